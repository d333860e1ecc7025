"""Assignments through boolean masks, which jit traces without knowing how many are true."""

import contextlib

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, launches, sample

SHAPE = (4, 4, 3)


def run(source):
    """The function that runs some statements, and returns its arrays."""
    scope = {"np": np, "vk": vk, "contextlib": contextlib}
    exec(f"def function(x, y, s):\n m = x > s\n {source}\n return x, y", scope)
    return scope["function"]


@pytest.mark.parametrize(
    "source",
    [
        "x[m] = x[m] ** 2 + y[m]",
        "x[x > s / 2] = 1 / x[x > s / 2]",
        "x[m] *= s; y[~m] -= 1",
        "y[m] = np.where(y[m] > 0, np.sqrt(abs(y[m])), x.max())",
        "v = x[m]; x += 1; v *= 2; y[m] = v",
        "y[m] = x[m].astype('int8')",
        "k = m[..., 0]; x[k] = y[k] * y[0, 0] + y[:1, 1] + x[..., :1][k]",
        "k = m[0, :, 0]; x[:, k] = y[:, k] - y[:, :1] + y[0][k]",
        "k = m[0]; x[:, k] = y[0][k] * y[:, :1, 0]",
        "k = m[1:, ::-1]; x[1:][k] = x[:-1][k]",
        "k = x[0, 0, 0] > s; x[k] = -y[k]",
    ],
)
def test_an_elementwise_function_of_selections_is_assigned(source):
    function = run(source)
    jitted = vk.jit(function)
    for seed, threshold in enumerate([0.25, 1e9, -1e9]):
        x, y = sample(SHAPE, "float32", seed), sample(SHAPE, "float32", seed + 3)
        got = jitted(vk.asarray(x), vk.asarray(y), threshold)
        for ours, theirs in zip(got, function(x, y, threshold), strict=True):
            assert_close(ours, theirs, rtol=1e-5, atol=1e-5)
    assert jitted.cache_info() == (1, 3, 0)


def test_each_line_of_a_batch_has_its_own_mask():
    def function(line):
        line = line.copy()
        line[line > line.mean()] *= line.max()
        return line

    x = sample(SHAPE, "float32")
    jitted = vk.jit(lambda x: vk.apply_along_axis(function, 1, x))
    assert_close(jitted(vk.asarray(x)), np.apply_along_axis(function, 1, x), rtol=1e-5)
    assert jitted.cache_info().replays == 1


def test_it_takes_one_kernel():
    @vk.jit
    def function(x, y):
        inner, mask = x[1:-1, 1:], y[1:-1, 1:] > 0
        inner[mask] = vk.log(y[1:-1, 1:][mask]) - inner[mask]

    assert len(launches(function, vk.ones(SHAPE), vk.ones(SHAPE))) == 1


@pytest.mark.parametrize(
    "source",
    [
        "return x[m] + 1",
        "return x[m].shape",
        "x[0] = x[m].sum()",
        "x[0] = x[m][0]",
        "x[0] = len(x[m])",
        "x[0] = x[m].size",
        "x[0] = getattr(x[m].shape[0], 'real', 0)",
        "x[0] = x[m].shape == (48,)",
        "x[m] = vk.cumsum(x[m])",
        "x[m] = x[m][::-1]",
        "n = y.astype('int32'); n[m] **= n[m]",
        "x[m] = x[m] + y.ravel()",
        "x[m] = x[y > s]",
        "x[m] = x[m] + x[y > s]",
        "x[...] = x[m].reshape(x.shape)",
        "vk.add(x[m], 1, out=y.ravel())",
        "y.ravel()[:] = vk.full(48, x[m])",
        "v = x[m]; m[0] = False; x[m] = v",
        "v = x[x > 0]; x -= 1; x[x > 0] = v",
        "v = x[x > s]; x[x > -s] = v",
        "k = m[0, :, 0]; x[k] = y[:, k]",
        "k = m[0, 0]; x[0, :, k] = y[0][:, k]",
        "x[m] = x[m] * y[0, 0, 0].copy().requires_grad_()",
        "x[m] = y.copy().requires_grad_()[m]",
    ],
)
def test_any_other_use_of_a_selection_is_refused(source):
    with pytest.raises(vk.TraceError, match="needs an array's values"):
        vk.jit(run(source))(vk.ones(SHAPE), vk.ones(SHAPE), 0.5)


def test_the_length_of_a_selection_cannot_leave_in_an_argument():
    found = {}
    with pytest.raises(vk.TraceError, match="needs an array's values"):
        vk.jit(lambda x, found: found.update(shape=x[x > 0].shape))(vk.ones(SHAPE), found)
    assert not found


def test_a_function_that_catches_the_refusal_runs_op_by_op():
    jitted = vk.jit(run("with contextlib.suppress(vk.TraceError): y[0] = len(x[m])"))
    assert jitted(vk.ones(SHAPE), vk.ones(SHAPE), 0.5)[1][0, 0, 0] == 48
