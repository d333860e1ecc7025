"""bfloat16 in reductions, scans, gradient rules and generators, against float64."""

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, sample
from vkops.nn import functional

# The error of one rounding.
ROUNDING = 2.0**-8
X = sample((6, 50), "float64").astype(vk.bfloat16)
EXACT = X.astype("float64")


def assert_near(got, want, roundings=1, atol=0.0):
    assert (got.dtype, got.shape) == (vk.bfloat16, np.shape(want))
    values = np.asarray(got).astype("float64")
    np.testing.assert_allclose(values, want, rtol=roundings * ROUNDING, atol=atol)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "var", "cumsum"])
def test_a_reduction_rounds_once(name):
    assert_near(getattr(vk, name)(vk.asarray(X), axis=1), getattr(np, name)(EXACT, axis=1))


def test_places_and_logsumexp():
    assert_same(vk.argmax(vk.asarray(X), axis=1), EXACT.argmax(axis=1))
    assert_near(vk.logsumexp(vk.asarray(X), axis=1), np.log(np.exp(EXACT).sum(axis=1)))


def test_a_long_sum_runs_in_float32():
    # In bfloat16, 256 + 1 is 256.
    ones = vk.asarray(np.ones(3 << 14, vk.bfloat16), requires_grad=True)
    assert float(vk.sum(ones.detach())) == ones.size
    vk.mean(ones).backward()
    assert_near(ones.grad, np.full(ones.size, 1 / ones.size))


def test_an_extreme_of_infinities_is_not_the_identity():
    lowest = np.array([-np.inf, -3e38, np.inf], "float32").astype(vk.bfloat16)
    assert_near(vk.max(vk.asarray(lowest)[:2]), np.float64(lowest[1]))
    highest = float(vk.finfo(vk.bfloat16).max)
    assert_near(vk.nan_to_num(vk.asarray(lowest)), [-highest, float(lowest[1]), highest])


def test_round_scales_in_float32():
    assert_near(vk.round(vk.asarray(X), 1), np.round(EXACT, 1))


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (vk.exp, np.exp),
        (lambda x: vk.clip(x, -1, 2), lambda x: (x >= -1) & (x <= 2)),
        (functional.silu, lambda x: (1 + x / (1 + np.exp(x))) / (1 + np.exp(-x))),
        (lambda x: functional.mse_loss(x, vk.zeros_like(x)), lambda x: 2 * x / x.size),
    ],
)
def test_gradients(function, slope):
    got = vk.grad(lambda x: function(x).sum())(vk.asarray(X))
    assert_near(got, slope(EXACT), atol=1e-6)


def test_dropout_scales_what_it_keeps():
    got = functional.dropout(vk.asarray(X), 0.25)
    kept = np.asarray(got).astype("float64") != 0
    assert 0.5 < kept.mean() < 0.95
    assert_near(got, kept * EXACT / 0.75)


def test_draws_are_those_of_float32_rounded():
    def drawn(method, dtype):
        return getattr(vk.random.default_rng(1), method)(1000, dtype)

    assert_near(
        drawn("standard_normal", vk.bfloat16), np.asarray(drawn("standard_normal", "float32"))
    )
    rounded = np.asarray(drawn("random", "float32")).astype(vk.bfloat16).astype("float64")
    assert_near(drawn("random", vk.bfloat16), rounded % 1, roundings=0)


def test_choice_takes_probabilities_that_sum_to_1_within_their_precision():
    p = np.array([1 / 3, 0, 1 / 3, 1 / 3]).astype(vk.bfloat16)
    assert set(vk.random.default_rng(0).choice(4, 100, p=p).tolist()) == {0, 2, 3}
