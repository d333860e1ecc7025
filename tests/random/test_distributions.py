"""What the methods draw. The seeds are fixed, so a statistical test gives one answer every time."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import vkops as vk
from tests.support import FLOATS, assert_same, sample
from vkops.random import _sampling

SIGNIFICANCE = 1e-4


@pytest.fixture
def rng():
    return vk.random.default_rng(0)


def assert_follows(values, distribution):
    values = np.asarray(values, "float64").ravel()
    assert stats.kstest(values, distribution.cdf).pvalue > SIGNIFICANCE
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / np.sqrt(values.size)


def assert_frequencies(outcomes, chances):
    seen = Counter(outcomes)
    assert seen.keys() <= chances.keys()
    expected = np.array(list(chances.values())) * seen.total()
    assert stats.chisquare([seen[each] for each in chances], expected).pvalue > SIGNIFICANCE


def equal_chances(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_follow_their_distributions(rng, dtype):
    made = [
        (rng.random(50_001, dtype), stats.uniform()),
        (rng.uniform(-3, 5, 50_002, dtype=dtype), stats.uniform(-3, 8)),
        (rng.standard_normal(50_003, dtype), stats.norm()),
        (rng.normal(2, 0.5, (500, 100), dtype=dtype), stats.norm(2, 0.5)),
    ]
    for values, distribution in made:
        assert values.dtype == dtype
        assert_follows(values, distribution)


def test_normals_have_their_tails(rng):
    z = np.abs(np.asarray(rng.standard_normal(1 << 20)))
    for bound in (3, 4):
        test = stats.binomtest(int((z > bound).sum()), z.size, 2 * stats.norm.sf(bound))
        assert test.pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [None, (1,)], ids=["scalar", "array"])
def test_rounding_never_gives_high(rng, shape, dtype):
    high = np.array(1 + 2 * np.finfo(dtype).eps, dtype)
    values = rng.uniform(1, high.item() if shape is None else high.reshape(shape), 200, dtype=dtype)
    assert set(values.tolist()) == {1, 1 + float(np.finfo(dtype).eps)}


def test_array_parameters_broadcast_and_give_what_scalars_give():
    first, second = np.array([[0], [2]], "float32"), vk.asarray([3.0, 4.5, 7.0])
    for method in ("normal", "uniform"):
        got = getattr(vk.random.default_rng(1), method)(first, second)
        assert got.shape == (2, 3)
        for i, j in np.ndindex(2, 3):
            scalars = first[i, 0], second[j].item()
            assert_same(
                got[i, j], getattr(vk.random.default_rng(1), method)(*scalars, (2, 3))[i, j]
            )


@pytest.mark.usefixtures("float32_rule")
def test_shapes_and_dtypes(rng):
    for one in (rng.random(), rng.normal(), rng.uniform(np.float64(0), np.int64(2))):
        assert (one.shape, one.dtype) == ((), vk.float32)
    for one in (
        rng.integers(5),
        rng.choice(np.array(5)),
        rng.choice(2, replace=False, p=[0.5, 0.5]),
    ):
        assert (one.shape, one.dtype) == ((), vk.int64)
    assert rng.normal(np.zeros(3), size=(2, 3)).dtype == vk.float64
    assert rng.uniform([1, 2], 5).dtype == vk.float32
    assert_same(rng.normal(3, 0, 2), np.full(2, 3, "float32"))
    assert_same(rng.uniform(3, 3, 2), np.full(2, 3, "float32"))


def test_empty_results(rng):
    assert rng.random((2, 0)).shape == rng.integers(3, size=(2, 0)).shape == (2, 0)
    assert rng.normal(vk.zeros(0), vk.zeros(0)).shape == rng.permutation(0).shape == (0,)
    for population, replace in itertools.product((0, 5, 10**6), (False, True)):
        assert rng.choice(population, 0, replace).shape == (0,)
    assert rng.choice(2, 0, False, [0.5, 0.5]).shape == (0,)


def test_out_takes_the_values(rng):
    x = vk.zeros((3, 4), "float16")
    view = x[:, ::2]
    assert rng.standard_normal(out=view) is view
    assert_same(x[:, ::2], vk.random.default_rng(0).standard_normal((3, 2), "float16"))
    assert_same(x[:, 1::2], np.zeros((3, 2), "float16"))


def test_integers_are_uniform_where_a_remainder_would_not_be(rng):
    assert_frequencies(rng.integers(-3, 4, 20_000).tolist(), equal_chances(range(-3, 4)))
    wide = np.asarray(rng.integers(3 << 30, size=20_000, dtype="uint32"))
    assert_frequencies((wide >> 30).tolist(), equal_chances(range(3)))
    assert_frequencies((wide % 3).tolist(), equal_chances(range(3)))


@pytest.mark.parametrize("convert", [list, np.array, vk.asarray])
def test_integer_bounds_broadcast(rng, convert):
    got = np.asarray(rng.integers(convert([0, 100, 250]), convert([256]), (3000, 3), "uint8"))
    assert (got.min(0).tolist(), got.max(0).tolist()) == ([0, 100, 250], [255] * 3)
    assert set(rng.integers(2.0, size=50, endpoint=True).tolist()) == {0, 1, 2}


def test_every_permutation_is_as_likely(rng):
    made = [rng.permutation(3) for _ in range(300)]
    outcomes = equal_chances(itertools.permutations(range(3)))
    assert_frequencies((tuple(each.tolist()) for each in made), outcomes)


def test_a_long_permutation_has_no_trend(rng):
    order = np.asarray(rng.permutation(20_000))
    np.testing.assert_array_equal(np.sort(order), np.arange(20_000))
    assert stats.spearmanr(order, np.arange(20_000)).pvalue > SIGNIFICANCE
    assert_follows(order, stats.uniform(0, 20_000))


def test_arrays_are_permuted_and_chosen_along_an_axis():
    a, fresh = sample((3, 8), "float32"), lambda: vk.random.default_rng(2)
    order, x = np.asarray(fresh().permutation(8)), vk.asarray(a)
    assert_same(fresh().permutation(a, axis=-1), a[:, order])
    fresh().shuffle(x.T)
    assert_same(x, a[:, order])
    assert_same(fresh().choice(a, (2, 5), axis=1), a[:, np.asarray(fresh().choice(8, (2, 5)))])
    assert_same(fresh().choice(a), a[fresh().choice(3).item()])


def test_choice_follows_p(rng):
    assert_frequencies(rng.choice(5, 5000).tolist(), equal_chances(range(5)))
    got = rng.choice(6, 20_000, p=[0, 0.1, 0, 0.65, 0.25, 0])
    assert_frequencies(got.tolist(), {1: 0.1, 3: 0.65, 4: 0.25})


def test_choice_keeps_probabilities_that_a_float_sum_would_lose(rng):
    p = np.zeros(100_001)
    p[0], p[2::2] = 1 - 1e-3, 2e-8
    got = np.asarray(rng.choice(p.size, 200_000, p=p))
    assert (got % 2 == 0).all()
    assert_follows(got[got > 0], stats.uniform(0, p.size))


def test_choice_without_replacement_draws_from_what_is_left(rng):
    p = [0.5, 0, 0.3, 0.2]
    chances = {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in itertools.permutations((0, 2, 3), 2)}
    assert_frequencies((tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(300)), chances)


@pytest.mark.parametrize("population", [3000, 3000 * (_sampling.SPARSITY + 3), 10**15])
def test_a_sample_without_replacement_is_distinct_and_uniform(rng, population):
    got = np.asarray(rng.choice(population, (30, 100), replace=False))
    assert np.unique(got).size == 3000
    assert 0 <= got.min() <= got.max() < population
    assert_follows(got, stats.uniform(0, population))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "random: dtype must be", lambda r: r.random(2, "int32")),
        (ValueError, "random: negative dimensions", lambda r: r.random(-1)),
        (TypeError, "random: out must be", lambda r: r.random(out=np.zeros(2))),
        (TypeError, "out has dtype float32", lambda r: r.random(2, "float64", vk.zeros(2, "f4"))),
        (ValueError, "not the shape of out", lambda r: r.random(3, out=vk.zeros(2))),
        (ValueError, "normal: scale cannot be negative", lambda r: r.normal(0, -1)),
        (
            ValueError,
            "normal: scale cannot be negative",
            lambda r: r.normal(0, vk.asarray([1, -1])),
        ),
        (TypeError, "normal: the parameters must be real", lambda r: r.normal(1j)),
        (ValueError, "do not broadcast to size", lambda r: r.normal([[0], [1]], size=3)),
        (ValueError, "uniform: high - low cannot be negative", lambda r: r.uniform(2, 1)),
        (ValueError, "uniform: high - low cannot be negative", lambda r: r.uniform([0, 2], 1)),
        (OverflowError, "not finite in float32", lambda r: r.uniform(-3e38, 3e38, dtype="f4")),
        (OverflowError, "not finite", lambda r: r.uniform(0, [1, np.nan])),
        (ValueError, "integers: low must be below", lambda r: r.integers(0)),
        (ValueError, "integers: low must be below", lambda r: r.integers(vk.asarray([1, 3]), 3)),
        (ValueError, "integers: low must be at most", lambda r: r.integers(2, 1, endpoint=True)),
        (ValueError, "low is out of bounds for uint8", lambda r: r.integers(-1, 3, dtype="u1")),
        (ValueError, "high is out of bounds for int8", lambda r: r.integers(129, dtype="i1")),
        (ValueError, "high is out of bounds for int64", lambda r: r.integers(2**70)),
        (TypeError, "bounds must be integers", lambda r: r.integers(2.5)),
        (TypeError, "bounds must be integers", lambda r: r.integers(vk.ones(2))),
        (TypeError, "integers: dtype must be", lambda r: r.integers(2, dtype="float32")),
        (ValueError, "permutation: x cannot be negative", lambda r: r.permutation(-1)),
        (np.exceptions.AxisError, "permutation", lambda r: r.permutation([1, 2], axis=1)),
        (TypeError, "shuffle: x must be", lambda r: r.shuffle((1, 2))),
        (ValueError, "cannot take 1 of 0", lambda r: r.choice([])),
        (ValueError, "cannot take 4 of 3 elements without", lambda r: r.choice(3, 4, False)),
        (ValueError, "choice: a must be", lambda r: r.choice(2.5)),
        (ValueError, "choice: a is out of bounds", lambda r: r.choice(2**70)),
        (ValueError, r"p must have shape \(3,\)", lambda r: r.choice(3, p=[0.5, 0.5])),
        (ValueError, "negative or NaN", lambda r: r.choice(2, p=[1.5, -0.5])),
        (ValueError, "negative or NaN", lambda r: r.choice(2, p=vk.asarray([1, np.nan]))),
        (ValueError, "must sum to 1", lambda r: r.choice(2, p=[0.5, 0.4])),
        (ValueError, "1 entries above 0", lambda r: r.choice(2, 2, False, [1, 0])),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_drawn(rng, error, message, call):
    with pytest.raises(error, match=message):
        call(rng)
    assert_same(rng._state, vk.random.default_rng(0)._state)


@pytest.mark.parametrize(("method", "message"), [("normal", "scale"), ("uniform", "high - low")])
def test_each_replay_checks_float_parameters(rng, method, message):
    draw = vk.jit(lambda spread: getattr(rng, method)(0.0, spread, 3))
    assert draw(0.0).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match=f"{message} cannot be negative"):
        draw(-1.0)


def test_float32_draws_may_go_to_a_default_array():
    out, want = vk.empty(3), vk.random.default_rng(0).random(3, "float32")
    assert_same(vk.random.default_rng(0).random(dtype="float32", out=out), np.float64(want))
