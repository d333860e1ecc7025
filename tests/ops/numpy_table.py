"""Runs an expression with NumPy and with vkops, and compares the outcomes."""

import math
import operator

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, on_device

_MODULES = {"np": np, "math": math, "operator": operator}
ARRAYS = {
    "v": np.array([3.0, -1.0, 0.0, 4.0, np.nan, -5.0], "float32"),
    "m": np.arange(12.0).reshape(3, 4) - 5,
    "c": np.arange(24, dtype="int16").reshape(2, 3, 4) * 7 % 11,
    "i": np.array([4, -1, 0, 4]),
    "e": np.zeros((0, 3), "float32"),
}


def evaluated(source, xp, layout="transposed"):
    """The expression's value. If that is None, it has written in place, so all the arrays."""
    arrays = {k: on_device(x, layout) if xp is vk else x.copy() for k, x in ARRAYS.items()}
    result = eval(source, {"xp": xp, **_MODULES, **arrays})
    return tuple(arrays.values()) if result is None else result


def assert_alike(got, want, rtol=0):
    if isinstance(want, tuple | list):
        assert isinstance(got, tuple | list)
        for pair in zip(got, want, strict=True):
            assert_alike(*pair, rtol)
    elif rtol:
        assert_close(got, want, rtol=rtol)
    else:
        assert_same(got, want)


def check(source, rtol=0):
    assert_alike(evaluated(source, vk), evaluated(source, np), rtol)


def check_error(source):
    """Both raise one type of error; vkops at the latest when the device has finished."""
    with pytest.raises((ArithmeticError, IndexError, TypeError, ValueError)) as theirs:
        evaluated(source, np)
    with pytest.raises(theirs.type):
        _ = evaluated(source, vk), vk.synchronize()


def check_traced(source):
    """The expression of the arrays reads nothing back, and so `jit` replays it."""
    code = compile(f"lambda {', '.join(ARRAYS)}: ({source})", "<table>", "eval")
    function, arrays = (
        vk.jit(eval(code, {"xp": vk, **_MODULES})),
        [*map(on_device, ARRAYS.values())],
    )
    result = function(*arrays)
    assert_alike(arrays if result is None else result, evaluated(source, np), 1e-6)
    assert function.cache_info().op_by_op == 0


def each(table):
    """A test for each line."""
    return pytest.mark.parametrize("source", [x.strip() for x in table.strip().splitlines()])
