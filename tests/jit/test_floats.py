"""A float argument acts as a float, or raises TraceError."""

import copy
import functools
import math
import numbers

import numpy as np
import pytest

import vkops as vk
from vkops import nn, optim
from vkops.nn import functional as F


def _matched(t):
    match t:
        case float():
            return t
    return -1


def _caught(t):
    try:
        return 1 / (t - 2)
    except ZeroDivisionError:
        return 7


ACTS = {
    "isinstance": lambda t: t if isinstance(t, float) else -1,
    "isinstance of NumPy's": lambda t: t if isinstance(t, np.floating) else -1,
    "isinstance after a ufunc": lambda t: t if isinstance(np.sqrt(t), np.float64) else -1,
    "abstract class": lambda t: t if isinstance(t, numbers.Real) else -1,
    "isscalar": lambda t: t if np.isscalar(t) else -1,
    "type": lambda t: t if type(t) is float else -1,
    "type of a result": lambda t: t if type(t * 2) is float else -1,
    "hasattr": lambda t: t if hasattr(t, "dtype") else -1,
    "match": _matched,
    "text": lambda t: {"2.0": 5}.get(str(t), len(f"{t:.3f}")),
    "copy": lambda t: copy.deepcopy(t).real,
    "exception": _caught,
}
RAISES = {
    "key": lambda t: {2.0: 5}.get(t, -1),
    "member": lambda t: t in {1.0, 2.0},
    "range": lambda t: t in range(3),
    "bounds": lambda t: 0 <= t <= 1,
    "cache": functools.cache(lambda t: 1),
    "math": math.floor,
    "method": lambda t: t.is_integer(),
}


@pytest.mark.parametrize("use", ACTS)
def test_it_acts_as_a_float(use):
    def f(x, t):
        return x * ACTS[use](t)

    jitted, x = vk.jit(f), vk.ones(1, "float32")
    for t in (0.5, 2.0, 12.0, np.float32(2), np.float64(2), 0.5):
        if use == "exception" and isinstance(t, np.floating):
            continue
        got, want = jitted(x, t), f(x, t)
        assert (got.dtype, got.tolist()) == (want.dtype, want.tolist())


@pytest.mark.parametrize("use", RAISES)
def test_it_raises(use):
    with pytest.raises(vk.TraceError, match="static_argnames"):
        vk.jit(lambda t: RAISES[use](t))(2.0)


def _set_rate(x, rate):
    OPTIMIZER.param_groups[0]["lr"] = rate


OPTIMIZER = optim.SGD([nn.Parameter(np.ones(1, "float32"))])


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (F.dropout, 0.5, 1.5),
        (lambda x, low: F.hardtanh(x, low), 0.5, 2.0),
        (F.celu, 0.5, 0.0),
        (lambda x, scale: vk.random.default_rng(0).normal(0, scale), 0.5, -1.0),
        (lambda x, limit: nn.utils.clip_grad_value_([], limit), 0.5, -1.0),
        (_set_rate, 0.5, -1.0),
    ],
)
def test_a_range_is_checked_on_every_call(function, good, bad):
    x = vk.ones(2, "float32")
    for first in ([], [good, good / 2]):
        jitted = vk.jit(function)
        for value in first:
            jitted(x, value)
        assert jitted.cache_info() == (len(first) // 2, len(first), 0)
        with pytest.raises(ValueError, match=r"must|greater|negative"):
            jitted(x, bad)
