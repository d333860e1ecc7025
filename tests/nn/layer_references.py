"""The layers by their definitions, in NumPy and float64."""

import numpy as np

# Rounding the result, and for float32 and float64 the steps before it too.
TOLERANCES = {"bfloat16": 8e-3, "float16": 1e-3, "float32": 4e-6, "float64": 1e-13}


def assert_near(got, want, dtype):
    """A device array has this dtype, and these values to within a share of the largest."""
    values, finite = np.asarray(got.detach()), np.abs(want[np.isfinite(want)])
    assert (values.dtype, values.shape) == (np.dtype(dtype), want.shape)
    allowed = TOLERANCES[dtype] * float(finite.max(initial=0))
    np.testing.assert_allclose(values.astype("float64"), want, rtol=0, atol=allowed)


def log_softmax(x, axis):
    with np.errstate(invalid="ignore"):
        shifted = x - x.max(axis, keepdims=True).astype("float64")
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x, axis):
    return np.exp(log_softmax(x, axis))


def standardized(x, axes, eps=1e-5):
    x = x.astype("float64")
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def attention(q, k, v, mask=True, scale=None):
    scores = q.astype("float64") @ k.mT * (scale or q.shape[-1] ** -0.5)
    scores = np.where(mask, scores, -np.inf) if np.result_type(mask) == "bool" else scores + mask
    blind = np.all(scores == -np.inf, -1, keepdims=True)
    return np.where(blind, 0, softmax(scores, -1)) @ v
