"""The bits, the state, and the generator as an object."""

import copy
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, run_python
from vkops._kernels.random.draws import DRAW

# From the authors' Random123 library: counter, key, block.
KNOWN_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([2**32 - 1] * 4, [2**32 - 1] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


def words_of(counter):
    return [counter >> 32 * i & 0xFFFFFFFF for i in range(4)]


def number_of(words):
    return sum(int(word) << 32 * i for i, word in enumerate(words))


def philox(state, blocks):
    """The next blocks of a state, one to a row."""
    state = np.asarray(state).astype("uint64")
    counters = [words_of(number_of(state[:4]) + i) for i in range(blocks)]
    (a, b, c, d), key, low = np.array(counters, "uint64").T, state[4:], np.uint64(0xFFFFFFFF)
    for _ in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = second >> 32 ^ b ^ key[0], second & low, first >> 32 ^ d ^ key[1], first & low
        key = key + np.array([0x9E3779B9, 0xBB67AE85], "uint64") & low
    return np.stack([a, b, c, d], -1).astype("uint32")


def bits(state, count):
    return DRAW(state, sampler="bits", shape=(count,), dtype=np.dtype("uint32"))


@pytest.mark.parametrize(("counter", "key", "block"), KNOWN_ANSWERS)
def test_known_answers(counter, key, block):
    assert_same(bits(vk.asarray(counter + key, "uint32"), 4), np.array(block, "uint32"))


@pytest.mark.parametrize("counter", [5, 2**32 - 3, 2**96 - 700, 2**128 - 2])
def test_blocks_follow_the_counter_through_its_carries(counter):
    start = np.array([*words_of(counter), 11, 12], "uint32")
    state = vk.asarray(start)
    assert_same(bits(state, 9001), philox(start, 2251).ravel()[:9001])
    assert_same(state, np.array([*words_of(counter + 2251), 11, 12], "uint32"))


def test_floats_are_the_leading_bits():
    rng = vk.random.default_rng(1)
    want = (philox(rng._state, 25).ravel() >> 8).astype("float32") / 2**24
    assert_same(rng.random(100, "float32"), want)
    want = (philox(rng._state, 50).view("uint64").ravel() >> 11) / 2**53
    assert_same(rng.random(100), want)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 2e-15)])
def test_normals_are_box_and_mullers(dtype, tolerance):
    rng, info = vk.random.default_rng(2), np.finfo(dtype)
    radial, angular = philox(rng._state, 500).view(f"uint{info.bits}").reshape(-1, 2).T
    radius = np.sqrt(-2 * np.log((radial.astype(dtype) + 0.5).astype("float64") / 2**info.bits))
    rest = (angular >> info.nexp) / 2 ** (info.nmant + 1) - 0.5
    want = radius * np.exp(0.5j * np.pi * rest) * np.array([1, 1j, -1, -1j])[angular % 4]
    got = np.asarray(rng.standard_normal(2 * want.size, dtype))
    np.testing.assert_allclose(got, want.view("float64"), rtol=tolerance, atol=0)


@pytest.mark.parametrize(("counter", "word"), [(38471471, 2**32 - 20), (17758991, 121)])
def test_the_highest_and_the_lowest_words_give_finite_normals(counter, word):
    rng = vk.random.default_rng(0)
    rng._state[:] = [counter, 0, 0, 0, 0, 0]
    assert philox(rng._state, 1)[0, 0] == word
    radius = np.sqrt(-2 * np.log(np.float32((word + 0.5) / 2**32)))
    np.testing.assert_allclose(
        np.hypot(*rng.standard_normal(2, "float32").tolist()), radius, rtol=1e-6
    )


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 2, "bool"),
        (-128, 128, "int8"),
        (3, 256, "uint8"),
        (-7, 1000, "int16"),
        (5, 6, "int32"),
        (0, 2**32, "uint32"),
        (-(2**31), 2**30, "int32"),
        (-5, 2**32 + 5, "int64"),
        (-(2**63), 2**63, "int64"),
        (0, 2**64, "uint64"),
        (1, 3 * 2**62 + 12345, "uint64"),
    ],
)
def test_integers_are_exact_shares_of_128_bits(low, high, dtype):
    rng = vk.random.default_rng(3)
    for endpoint in (False, True):
        want = [low + (number_of(block) * (high - low) >> 128) for block in philox(rng._state, 300)]
        got = rng.integers(low, high - endpoint, 300, dtype, endpoint)
        assert_same(got, np.array(want, dtype))


@pytest.mark.parametrize("counter", [0, 2**32 - 5000])
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-9, 2**22 - 10, "int64"), (-128, 128, "int8"), (7, 8, "uint32"), (1, 2**32, "uint32")],
)
def test_many_integers_are_those_shares_too(counter, low, high, dtype):
    rng = vk.random.default_rng(3)
    rng._state[0] = counter
    want = [low + (number_of(block) * (high - low) >> 128) for block in philox(rng._state, 13_000)]
    assert_same(rng.integers(low, high, 13_000, dtype), np.array(want, dtype))


def test_exponentials_keep_the_digits_of_both_tails():
    rng = vk.random.default_rng(2)
    u = (philox(rng._state, 5000).ravel() + 0.5) / 2**32
    got = np.asarray(rng.standard_exponential(u.size, "float32"))
    np.testing.assert_allclose(got, -np.log(u), rtol=5e-7, atol=0)


def draws(rng):
    made = rng.random(5), rng.normal(size=5), rng.integers(9, size=5), rng.permutation(5)
    return np.concatenate([np.asarray(each) for each in made]).tolist()


def test_a_seed_fixes_the_stream_and_every_call_moves_on():
    seeds = [0, 1, 2**32, 2**200, [1, 2], np.random.SeedSequence(1).spawn(1)[0], None, None]
    generators = [vk.random.default_rng(seed) for seed in seeds]
    streams = [tuple(draws(rng)) for rng in generators * 2]
    assert len(set(streams)) == len(streams)
    assert tuple(draws(vk.random.default_rng(np.int64(1)))) == streams[1]
    assert vk.random.default_rng(generators[0]) is generators[0]


def test_a_seeds_numbers_never_change():
    state = [0, 0, *np.random.SeedSequence(7).generate_state(4)]
    assert_same(bits(vk.random.default_rng(7)._state, 8), philox(state, 2).ravel())


@pytest.mark.parametrize(("seed", "error"), [(-1, ValueError), (1.5, TypeError), ("a", TypeError)])
def test_bad_seeds_are_refused(seed, error):
    with pytest.raises(error):
        vk.random.default_rng(seed)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_goes_on_from_the_same_place(clone):
    rng = vk.random.default_rng(4)
    rng.random(3)
    other = clone(rng)
    assert draws(rng) == draws(other)


def test_a_pickle_of_an_unknown_format_is_refused():
    rng = vk.random.default_rng(4)
    with pytest.raises(pickle.UnpicklingError, match="stored in format 2"):
        rng.__setstate__(rng.__getstate__() | {"format": 2})


def test_jit_draws_what_eager_calls_would():
    def step(rng, scale, p):
        rng.random(7)
        noise = rng.normal(0.0, scale, 3) + rng.uniform(-scale, p) + rng.uniform(0.0, scale)
        return noise, rng.choice(3, 4, p=p), rng.integers(rng.permutation(4) + 1)

    eager, passed, captured = (vk.random.default_rng(5) for _ in range(3))
    with_argument, with_capture = vk.jit(step), vk.jit(lambda *args: step(captured, *args))
    p = vk.asarray([0.25, 0.25, 0.5])
    for scale in (1.0, 2.5, 2.5):
        wanted = step(eager, scale, p)
        for results in (with_argument(passed, scale, p), with_capture(scale, p)):
            for got, want in zip(results, wanted, strict=True):
                assert_same(got, want)


def test_jit_refuses_to_freeze_entropy():
    with pytest.raises(vk.TraceError, match="make it outside"):
        vk.jit(lambda x: x + vk.random.default_rng().random())(vk.zeros(2))


def test_the_numbers_need_no_optional_feature():
    code = """
        rng = vk.random.default_rng(6)
        made = rng.integers(10**6, size=4), rng.permutation(9), rng.choice(3, 9, p=[0.5, 0, 0.5])
        print([each.tolist() for each in (*made, rng.normal(np.float64(1), size=2))], made[0].dtype)
        """
    rng = vk.random.default_rng(6)
    made = rng.integers(10**6, size=4), rng.permutation(9), rng.choice(3, 9, p=[0.5, 0, 0.5])
    want = [each.tolist() for each in (*made, rng.normal(1, size=2, dtype="float32"))]
    assert run_python(code, VKOPS_DISABLE="int64,float64") == f"{want} int32"


@pytest.mark.parametrize(
    ("draw", "good", "bad"),
    [
        (lambda rng, x: rng.normal(0, x), [1.0, 0.0], [1.0, -1.0]),
        (lambda rng, x: rng.uniform(0, x), [1.0, 0.0], [1.0, -1.0]),
        (lambda rng, x: rng.integers(2, x), [3, 4], [3, 2]),
        (lambda rng, x: rng.integers(x, 9, dtype="uint8"), [3, 4], [3, -2]),
        (lambda rng, x: rng.choice(2, p=x), [0.5, 0.5], [0.5, 0.6]),
        (lambda rng, x: rng.choice(2, 2, False, x), [0.5, 0.5], [1.0, 0.0]),
    ],
)
def test_a_replay_checks_the_parameters_that_are_arrays(draw, good, bad):
    rng, jitted = vk.random.default_rng(0), vk.jit(draw)
    jitted(rng, vk.asarray(good)).tolist()
    with pytest.raises(ValueError, match=r"normal|uniform|integers|choice"):
        jitted(rng, vk.asarray(bad)).tolist()
    assert jitted.cache_info() == (1, 2, 0)
