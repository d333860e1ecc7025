"""Convolution and correlation of sequences."""

from typing import Any, Literal, TypeAlias

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_arrays
from vkops._kernels.convolution.correlation import CORRELATE
from vkops._ops.arguments import common_dtype
from vkops._ops.elementwise.representation import conj
from vkops._ops.manipulation import atleast_1d

__all__ = ["convolve", "correlate"]

_Mode: TypeAlias = Literal["valid", "same", "full"]
# NumPy also takes a mode by its place here.
_MODES = ("valid", "same", "full")


def convolve(a: ArrayLike, v: ArrayLike, mode: _Mode = "full") -> Array:
    """The convolution of two sequences: at k, the sum over n of `a[n] * v[k - n]`.

    "full" gives each place at which they overlap, "valid" those at which the shorter lies within
    the longer, and "same" as many from the middle as the longer has. Integers wrap.
    """
    x, y = _sequences("convolve", *map(atleast_1d, as_arrays(a, v)))
    long, short = (x, y) if x.size >= y.size else (y, x)
    return _slid("convolve", long, short[::-1], mode, short.size // 2)


def correlate(a: ArrayLike, v: ArrayLike, mode: _Mode = "valid") -> Array:
    """The cross-correlation of two sequences: at k, the sum over n of `a[n + k] * conj(v[n])`.

    The modes are those of `convolve`.
    """
    x, y = _sequences("correlate", *as_arrays(a, v))
    y = conj(y) if y.dtype.kind == "c" else y
    if x.size >= y.size:
        return _slid("correlate", x, y, mode, y.size // 2)
    return _slid("correlate", y[::-1], x[::-1], mode, (x.size - 1) // 2)


def _sequences(op: str, x: Array, y: Array) -> tuple[Array, Array]:
    if x.ndim != 1 or y.ndim != 1 or x.size == 0 or y.size == 0:
        raise ValueError(f"{op}: shapes {x.shape} and {y.shape} must be 1-d and not empty")
    return x, y


def _slid(op: str, long: Array, short: Array, mode: Any, middle: int) -> Array:
    """The sums as `short` slides along `long`. In mode "same" it starts `middle` before that."""
    if not isinstance(mode, (str, int)):
        raise TypeError(f"{op}: mode must be a string, not {mode!r}")
    if mode not in (*_MODES, *range(len(_MODES))):
        raise ValueError(f"{op}: mode must be 'valid', 'same' or 'full', not {mode!r}")
    place = _MODES.index(mode) if isinstance(mode, str) else mode
    reach = short.size - 1
    origin, count = (0, -middle, -reach)[place], long.size + (place - 1) * reach
    dtype = common_dtype(op, (long, short))
    return CORRELATE(long, short, origin=(origin,), shape=(count,), dtype=dtype)
