"""Runs a client's function on NumPy's arrays and on ours, and compares."""

import numpy as np

import vkops as vk
from tests.support import assert_close

_rng = np.random.default_rng(0)
# A case names the inputs that it wants as its parameters.
INPUTS = {
    "x": _rng.uniform(0.1, 1, (12, 4)).astype("float32"),
    "y": _rng.uniform(0.1, 1, (12, 4)).astype("float32"),
    "labels": np.arange(12) % 3,
    "guesses": _rng.integers(0, 3, 12),
}


def check(case, convert=vk.asarray, finish=lambda result: result):
    """The case gives an array on the device, with the values that it gives for NumPy's arrays."""
    inputs = [INPUTS[name] for name in case.__code__.co_varnames[: case.__code__.co_argcount]]
    want = np.asarray(case(*(values.copy() for values in inputs)))
    got = finish(case(*map(convert, inputs)))
    # A client's default float is float64 with NumPy, and float32 here.
    if (want.dtype, got.dtype) == (np.float64, np.float32):
        want = want.astype(np.float32)
    assert_close(got, want, rtol=1e-4, atol=1e-5)
