"""The module's functions, RandomState and BitGenerator, as NumPy programs use them."""

import copy
import inspect
import json
import pickle
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, run_python
from vkops import random

CALLS = {
    "rand": lambda r: r.rand(2, 3),
    "rand()": lambda r: r.rand(),
    "randn": lambda r: r.randn(4),
    "random": lambda r: r.random((2, 1)),
    "random_sample": lambda r: r.random_sample(size=0),
    "standard_normal": lambda r: r.standard_normal(3),
    "normal": lambda r: r.normal([0, 1], 2),
    "uniform": lambda r: r.uniform(-1, 1, 5),
    "randint": lambda r: r.randint(5),
    "randint of uint8": lambda r: r.randint(1, [3, 256], (4, 2), dtype="uint8"),
    "randint of bool": lambda r: r.randint(2, size=9, dtype=bool),
    "randint of nothing": lambda r: r.randint(0, size=(2, 0), dtype="int8"),
    "choice": lambda r: r.choice([1.5, 2.5], 3, p=[0.5, 0.5]),
    "choice of a range": lambda r: r.choice(range(9), size=3, replace=False),
    "permutation": lambda r: r.permutation(np.eye(3)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_functions_are_a_random_states_methods_with_numpys_shapes_and_dtypes(call):
    random.seed(3)
    got, theirs = call(random), np.asarray(call(np.random.RandomState(3)))
    assert (got.shape, got.dtype) == (theirs.shape, theirs.dtype)
    assert_same(got, call(random.RandomState(3)))


def test_functions_can_be_inspected_and_pickled():
    assert [*inspect.signature(random.randint).parameters] == ["low", "high", "size", "dtype"]
    for function in (random.normal, random.ranf, random.sample, random.seed):
        assert function.__doc__
        assert pickle.loads(pickle.dumps(function)) is function


def test_scalars_serve_as_lengths_and_seeds():
    rng = random.RandomState(0)
    three = rng.randint(3, 4)
    assert [*range(three)] == sorted(rng.permutation(three).tolist())
    assert type(rng.choice([1.0, 2.0], ())) is type(rng.beta(1, 1, ())) is vk.Array
    assert rng.rand(three, 2).shape == (3, 2)
    assert set(rng.choice(three, 50).tolist()) == {0, 1, 2}
    assert type(rng.normal(three, 1, ())) is type(rng.uniform(0, three, ())) is vk.Array
    assert_same(random.default_rng(three).random(2), random.default_rng(3).random(2))
    assert_same(random.default_rng([three, 1]).random(2), random.default_rng([3, 1]).random(2))


def test_legacy_bounds_may_be_floats_or_descend():
    rng = random.RandomState(0)
    for high in (2.9, [2.9], vk.asarray([2.9])):
        assert set(rng.randint(-1.5, high, 99).tolist()) == {-1, 0, 1}
    for high in (1, vk.ones(1)):
        assert set(vk.ceil(rng.uniform(3, high, 99)).tolist()) == {2, 3}
    with pytest.warns(DeprecationWarning, match="call randint"):
        assert set(rng.random_integers(3, size=99).tolist()) == {1, 2, 3}


def test_each_way_to_seed_gives_a_repeatable_stream_of_its_own():
    def firsts():
        shared = random.PCG64(1)
        made = [random.default_rng(1), random.RandomState(1), random.RandomState([1, 2])]
        made += [random.Generator(shared), random.Generator(bit_generator=shared)]
        made += [random.default_rng(shared.jumped()), random.RandomState(random.MT19937(1))]
        made += [random.default_rng(np.random.default_rng(2)), *made[0].spawn(2), *made[0].spawn(1)]
        return [each.random().item() for each in made]

    assert firsts() == firsts()
    assert len(set(firsts())) == len(firsts())
    assert repr(random.Generator(random.PCG64(1))).startswith("Generator(Philox4x32-10")
    assert isinstance(random.PCG64(1), random.BitGenerator)


def test_spawning_follows_the_seed_sequence_through_a_pickle():
    rng = random.default_rng(5)
    children = [*rng.spawn(1), *pickle.loads(pickle.dumps(rng)).spawn(1), rng]
    root = random.SeedSequence(5)
    for child, seeds in zip(children, [*root.spawn(2), root], strict=True):
        assert_same(child.random(2), random.default_rng(seeds).random(2))


def test_a_generator_stored_without_its_seeds_spawns_from_its_key():
    rng = random.default_rng(5)
    rng.__setstate__({"format": 1, "state": rng._state})
    first, second = (each.spawn(1)[0].random(2) for each in (copy.deepcopy(rng), rng))
    assert_same(first, second)


def test_streams_on_one_bit_generator_take_turns():
    bits = random.BitGenerator(4)
    parts = random.Generator(bits).random(2), random.RandomState(bits).rand(2)
    assert_same(vk.concat(parts), random.default_rng(4).random(4))


@pytest.mark.parametrize("legacy", [True, False])
def test_a_saved_state_repeats_the_numbers(legacy):
    saved, other = random.get_state(legacy), random.RandomState()
    want = random.randn(3)
    for rng in (random, other):
        rng.set_state(saved)
        assert_same(rng.randn(3), want)
    rng = random.default_rng()
    saved, want = rng.bit_generator.state, rng.random(3)
    rng.bit_generator.state = json.loads(json.dumps(saved))
    assert rng.bit_generator.state == saved
    assert_same(random.Generator(copy.copy(rng.bit_generator)).random(3), want)
    assert_same(rng.random(3), want)


def test_jit_draws_afresh_from_the_global_stream_and_follows_its_seed():
    step = vk.jit(lambda x: x + random.randn(2) + random.randint(9))
    random.seed(1)
    want = [step.__wrapped__(vk.zeros(2)).tolist() for _ in range(3)]
    for _ in range(2):
        random.seed(1)
        assert [step(vk.zeros(2)).tolist() for _ in range(3)] == want
    assert step.cache_info() == (1, 6, 0)


@pytest.mark.parametrize("rng", [lambda: random, random.RandomState], ids=["global", "own"])
def test_a_jitted_function_that_seeds_does_so_on_every_call(rng):
    rng = rng()
    rng.seed(2)
    want = rng.rand(2)
    step = vk.jit(lambda: (rng.seed(2), rng.rand(2))[1])
    for _ in range(3):
        assert_same(step(), want)


def test_threads_share_the_global_stream_without_a_repeat_or_a_gap():
    random.seed(6)
    with ThreadPoolExecutor(4) as pool:
        parts = [*pool.map(lambda _: random.rand(10), range(200))]
    assert_same(vk.sort(vk.concat(parts)), vk.sort(random.RandomState(6).rand(2000)))


def test_seeding_opens_no_device_and_the_first_draw_may_be_jitted():
    code = """
        vk.random.seed(1)
        print(vk.default_device()._opened)
        draw = vk.jit(lambda: vk.random.randint(1000, size=2))
        print(draw().tolist() + draw().tolist())
        """
    assert run_python(code) == f"None\n{random.RandomState(1).randint(1000, size=4).tolist()}"


@pytest.mark.parametrize("make", [random.default_rng, random.RandomState])
def test_host_objects_are_shuffled_and_chosen_by_indices_from_the_device(make):
    words = [*"abcdefg"]
    want = [words[i] for i in make(1).permutation(7).tolist()]
    for items in (words.copy(), deque(words), np.array(words), np.array(words, object)):
        make(1).shuffle(items)
        assert [*items] == want
    assert make(1).permutation(words).tolist() == want
    assert make(1).choice(words) == words[make(1).choice(7)]
    assert make(1).choice(words, 4).tolist() == [words[i] for i in make(1).choice(7, 4)]
    assert make(1).choice([None, {}], p=[0, 1]) == {}


@pytest.mark.parametrize("place", [list, vk.asarray])
def test_a_distinct_sample_follows_chances_that_float32_lacks(place):
    p = place([0, 1e-200, 1e-60, 1e-42, 1])
    assert random.choice(5, 4, replace=False, p=p).tolist() == [4, 3, 2, 1]


def test_permuted_orders_each_line_by_itself():
    rng, x = random.default_rng(0), vk.tile(vk.arange(3), (200, 1))
    assert len({*map(tuple, rng.permuted(x, axis=-1).tolist())}) == 6
    assert_same(vk.sort(rng.permuted(x, axis=1)), x)
    assert_same(rng.permuted(x, axis=0), x)
    assert rng.permuted(x, out=x) is x
    assert vk.bincount(x.ravel()).tolist() == [200] * 3
    assert (x.sum(1) != 3).any()


def test_bytes_are_the_streams_words():
    assert random.default_rng(0).bytes(7) == random.default_rng(0).bytes(16)[:7]
    assert len(set(random.bytes(10_000))) == 256
    assert random.bytes(0) == b""


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (AttributeError, "lacks NumPy's 'get_bit_generator'", lambda: random.get_bit_generator),
        (AttributeError, "lacks NumPy's 'tomaxint'; use", lambda: random.RandomState().tomaxint),
        (AttributeError, "has no attribute 'randn'", lambda: random.default_rng().randn),
        (ValueError, "non-negative", lambda: random.seed(-1)),
        (TypeError, "int", lambda: random.seed(1.5)),
        (TypeError, "integer", lambda: random.rand((2, 3))),
        (ValueError, "randint: low must be below high", lambda: random.randint(0)),
        (ValueError, "NaN", lambda: random.randint(np.nan)),
        (OverflowError, "not finite", lambda: random.default_rng().uniform(np.inf, 0)),
        (ValueError, "choice: a must be", lambda: random.choice([[1, 2]])),
        (NotImplementedError, "only axis 0", lambda: random.default_rng().shuffle([1], 1)),
        (ValueError, "not of MT19937", lambda: random.set_state(np.random.get_state())),
        (ValueError, "4 words", lambda: random.set_state(("Philox4x32-10", [1, 2]))),
        (TypeError, "state must be a dict", lambda: random.set_state(3)),
        (ValueError, "out has shape", lambda: random.default_rng().permuted([1], out=vk.ones(2))),
        (TypeError, "cannot write", lambda: random.default_rng().permuted([1j], out=vk.ones(1))),
    ],
)
def test_bad_arguments_are_refused(error, message, call):
    with pytest.raises(error, match=message):
        call()
