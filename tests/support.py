"""What the tests share: inputs in every layout, comparisons, golden cases and subprocesses."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import vkops as vk
from vkops._runtime.budget import start_budget

ROOT = Path(__file__).parent.parent

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
REALS = INTEGERS + FLOATS
DTYPES = ["bool", *REALS, *COMPLEX]
# One dtype of each size, for kernels that only move bits.
SIZES = ["uint8", "float16", "float32", "int64", "complex128"]
LAYOUTS = ["contiguous", "transposed", "reversed", "offset", "stepped"]


def sample(shape, dtype, seed=0):
    """Random values: integers over their whole range, floats of order one."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = 3 * rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 3j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def edge_values(dtype):
    """The values at which ops go wrong. Subnormals are left out: drivers may flush them."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        small = [0, 1, 2, 3, 7, -1, -2, -3, -7] if low else [0, 1, 2, 3, 7]
        return np.array([*small, low, low + 1, high // 2, high // 2 + 1, high - 1, high], dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1.0, -2.5, np.inf, -np.inf, np.nan]
        return np.array([complex(re, im) for re in parts for im in parts], dtype)
    limits = np.finfo(dtype)
    positive = np.array([0, 0.5, 1, 1.5, 2, 3, 6, limits.tiny, limits.max, np.inf], dtype)
    return np.concatenate([positive, -positive, np.array([np.nan], dtype)])


def on_device(values, layout="contiguous"):
    """A device array with these values, lying in memory as `layout` says."""
    values = np.asarray(values)
    if layout == "transposed":
        return vk.asarray(values.T.copy()).T
    if layout == "reversed":
        backwards = (slice(None, None, -1),) * values.ndim
        return vk.asarray(values[(*backwards, ...)].copy())[(*backwards, ...)]
    if layout == "offset":
        padded = np.concatenate([sample(1, values.dtype), values.ravel()])
        return vk.asarray(padded)[1:].reshape(values.shape)
    if layout == "stepped":
        return vk.asarray(np.stack([sample(values.shape, values.dtype), values], -1))[..., 1]
    assert layout == "contiguous"
    return vk.asarray(values)


def _on_host(got, want):
    assert isinstance(got, vk.Array)
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    return got, want


def _parts(values):
    return np.stack([values.real, values.imag], -1) if values.dtype.kind == "c" else values


def assert_same(got, want, *, zero_signs=True):
    """A device array has this dtype and shape and exactly these values, NaN equalling NaN."""
    got, want = map(_parts, _on_host(got, want))
    np.testing.assert_array_equal(got, want)
    if zero_signs and want.dtype.kind == "f":
        zeros = want == 0
        np.testing.assert_array_equal(
            np.signbit(got[zeros]), np.signbit(want[zeros]), "zeros' signs"
        )


def assert_close(got, want, *, rtol, atol=0.0):
    """A device array has this dtype and shape, and these values within a tolerance."""
    np.testing.assert_allclose(*_on_host(got, want), rtol=rtol, atol=atol)


def golden_cases(*ops):
    """Cases from tensor-js and TensorFlow.js, with their inputs and outputs as NumPy arrays."""

    def decode(entry):
        if "data" not in entry:
            return entry
        values = [float(value) if isinstance(value, str) else value for value in entry["data"]]
        return np.array(values, entry["dtype"]).reshape(entry["shape"])

    golden = json.loads((ROOT / "tests/data/golden.json").read_text("utf-8"), object_hook=decode)
    cases = [case for case in golden["cases"] if case["op"] in ops]
    assert cases
    return cases


def run_command(*arguments, returncode=0, **environment):
    """Run a fresh Python with these arguments and environment variables."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == returncode, done.stdout + done.stderr
    assert "Vulkan validation" not in done.stderr
    return done


def run_python(code, **environment):
    """Run code, with `np`, `vk` and `pytest` imported, in a fresh process; return its output."""
    program = "import numpy as np, pytest, vkops as vk\n" + textwrap.dedent(code)
    return run_command("-c", program, **environment).stdout.strip()


def launches(function, *args, **kwargs):
    """The names of the kernels that a call launches."""
    with vk.profile() as profile:
        function(*args, **kwargs)
    return [event.name for event in profile.events]


@contextlib.contextmanager
def split_launches():
    """Gives launches a tiny budget, and fails unless one is split."""
    device = vk.default_device()
    handle = device._handle
    before = handle.budget()[2]
    start_budget(handle, device._profile, tiny=True)
    try:
        yield
    finally:
        device._start_budget(handle)
    assert handle.budget()[2] > before, "no launch was split"
