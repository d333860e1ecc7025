"""Reads scipy.ndimage's arguments, and raises the types of error that it does."""

import numbers
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeGuard, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, as_dtype
from vkops._kernels.fft.phasors import COMPLEX
from vkops._kernels.filters.stencil import Stencil
from vkops._kernels.window.boundary import MODES
from vkops._layout import Shape, ShapeLike, is_sequence
from vkops._ops.data_types import astype
from vkops._tracing import TracedFloat, state

Output: TypeAlias = Array | NDArray[Any] | DTypeLike | None
Modes: TypeAlias = str | Sequence[str]
Axes: TypeAlias = ShapeLike | None

_MODES = {mode: mode for mode in MODES}
_MODES |= {"grid-constant": "constant", "grid-mirror": "reflect", "grid-wrap": "wrap"}


def as_image(op: str, value: ArrayLike, takes_complex: bool = False) -> Array:
    """The input, on a device."""
    x = as_array(value)
    if x.dtype.kind == "c" and not takes_complex:
        raise TypeError(f"{op}: dtype {x.dtype} is not supported")
    return x


def is_array(output: Output) -> TypeGuard[Array | NDArray[Any]]:
    """Whether `output` is something to write to, and not a dtype."""
    return isinstance(output, (Array, np.ndarray))


def output_dtype(
    op: str, output: Output, x: Array, shape: Shape | None = None, is_complex: bool = False
) -> DType:
    """The dtype that `output` asks for, which is x's by default.

    The result has x's shape unless `shape` is given, and is complex if x is or if `is_complex`.
    """
    shape = x.shape if shape is None else shape
    if is_array(output) and output.shape != shape:
        raise RuntimeError(f"{op}: output has shape {output.shape} but the result has {shape}")
    dtype = x.dtype if output is None else as_dtype(output.dtype if is_array(output) else output)
    is_complex = is_complex or x.dtype.kind == "c"
    if is_complex == (dtype.kind == "c"):
        return dtype
    if not is_complex or is_array(output) or isinstance(output, str):
        kind = "complex" if is_complex else "real"
        raise RuntimeError(f"{op}: output must have {kind} dtype, not {dtype}")
    if output is not None:
        warnings.warn("promoting specified output dtype to complex", UserWarning, stacklevel=3)
    return rule_of(x.device).promote_types(dtype, _dtypes.complex64)


def on_parts(
    function: Callable[[Array, DType, Any], Array], x: Array, dtype: DType, cval: Any
) -> Array:
    """`function(x, dtype, cval)`, which is linear and real. A complex x goes one part at a time."""
    if x.dtype.kind != "c":
        return function(x, dtype, cval)
    part = _dtypes.real_dtype(dtype)
    real, imag = (cval.real, cval.imag) if hasattr(cval, "imag") else (cval, cval)
    return COMPLEX(function(x.real, part, real), function(x.imag, part, imag))


def stored_as(dtype: DType) -> DType:
    """What a filter casts its values to. SciPy truncates to a byte on the way to a bool."""
    return _dtypes.uint8 if dtype.kind == "b" else dtype


def deliver(result: Array, dtype: DType, output: Output, x: Array | None = None) -> Array:
    """The result in `output` if that is an array, and otherwise in a `dtype` array other than x."""
    if not is_array(output):
        is_ready = result.dtype == dtype and result is not x
        return result if is_ready else astype(result, dtype)
    result = astype(result, dtype, copy=False)
    if isinstance(output, Array):
        output[...] = result
    else:
        output[...] = read_on_host("a NumPy output", "the input", result)
    return cast(Array, output)


def for_each(op: str, name: str, value: Any, count: int) -> list[Any]:
    """One value, or a sequence with one for each axis, as a list."""
    if isinstance(value, str) or not is_sequence(value):
        return [value] * count
    if len(value) != count:
        raise RuntimeError(f"{op}: {name} has {len(value)} values for {count} axes")
    return list(value)


def ints_for_each(op: str, name: str, value: Any, count: int) -> list[int]:
    """`for_each`, for integers."""
    try:
        return [operator.index(each) for each in for_each(op, name, value, count)]
    except TypeError:
        raise TypeError(f"{op}: {name} must be one or more integers, not {value!r}") from None


def as_mode(op: str, mode: Modes) -> str:
    """A boundary mode, under its usual name."""
    if not isinstance(mode, str) and is_sequence(mode):
        raise RuntimeError(f"{op}: only a separable filter takes a sequence of modes, not {mode}")
    if mode not in _MODES:
        raise RuntimeError(f"{op}: mode must be one of {', '.join(_MODES)}, not {mode!r}")
    return _MODES[str(mode)]


def on_host(
    op: str, name: str, values: ArrayLike, dtype: DTypeLike, takes_complex: bool = False
) -> NDArray[Any]:
    """Weights or a footprint, which the host needs in order to choose a kernel."""
    host = read_on_host(op, name, values)
    if host.dtype.kind == "c" and not takes_complex:
        raise TypeError(f"{op}: {name} must be real, not {host.dtype}")
    if host.size == 0:
        raise RuntimeError(f"{op}: {name} must not be empty (shape {host.shape})")
    return host.astype(complex if host.dtype.kind == "c" else dtype, copy=False)


def as_real(op: str, name: str, value: Any) -> Any:
    """One number, as Python's own, since arithmetic on NumPy's scalars wraps and rounds."""
    if type(value) in (float, int) or isinstance(value, TracedFloat):
        return value
    if getattr(value, "shape", None) == ():
        value = read_on_host(op, name, value).item()
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{op}: {name} must be a real number, not {value!r}")
    return value


def read_on_host(op: str, name: str, values: ArrayLike) -> NDArray[Any]:
    """An argument's values. No gradient can follow them to the host."""
    if isinstance(values, Array) and values.requires_grad and state.grad_enabled:
        raise RuntimeError(f"{op} is not differentiable in {name}; detach it")
    return as_numpy(values)


def warn_if_both(size: object, footprint: object) -> None:
    """Tell the caller of a public function that a footprint overrides a size."""
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=3)


def taps_before(op: str, taps: int, origin: int, reflected: bool) -> int:
    """How many taps precede a window's own cell, once the window is reflected or not."""
    before = taps // 2 + origin
    if not 0 <= before < taps:
        allowed = f"from {-(taps // 2)} to {(taps - 1) // 2}"
        raise ValueError(f"{op}: a window of {taps} takes an origin {allowed}, not {origin}")
    return taps - 1 - before if reflected else before


def line_stencil(
    op: str, ndim: int, axis: int, taps: int, origin: Any, mode: Modes, reflected: bool = False
) -> Stencil:
    """A window along one axis."""
    if (taps := operator.index(taps)) < 1:
        raise RuntimeError(f"{op}: size must be at least 1, not {taps}")
    shape, before = [1] * ndim, [0] * ndim
    shape[axis], before[axis] = taps, taps_before(op, taps, operator.index(origin), reflected)
    return Stencil(tuple(shape), tuple(before), as_mode(op, mode))


def footprint_stencil(
    op: str,
    shape: Shape,
    axes: Sequence[int],
    footprint: NDArray[np.bool_],
    origin: ShapeLike,
    mode: Modes,
    reflected: bool = False,
) -> Stencil:
    """A window over some axes of an array of `shape`. Its axes go to those in ascending order."""
    if footprint.ndim != len(axes):
        raise RuntimeError(
            f"{op}: the window has {footprint.ndim} axes but filters {len(axes)} "
            f"(shapes {footprint.shape} and {shape})"
        )
    sizes = dict(zip(sorted(axes), footprint.shape, strict=True))
    # As in SciPy, origins follow the order of `axes` only if that leaves some axis out.
    places = axes if len(axes) < len(shape) else range(len(shape))
    origins = dict(zip(places, ints_for_each(op, "origin", origin, len(axes)), strict=True))
    window = tuple(sizes.get(axis, 1) for axis in range(len(shape)))
    before = (taps_before(op, n, origins.get(k, 0), reflected) for k, n in enumerate(window))
    present = b"" if footprint.all() else (np.flip(footprint) if reflected else footprint).tobytes()
    return Stencil(window, tuple(before), as_mode(op, mode), present)
