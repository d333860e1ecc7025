"""The filter that hands whole arrays of windows to a user's function."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._kernels.window.boundary import MODES
from vkops._layout import MAX_SIZE, ShapeLike, as_axes, as_ints, is_sequence
from vkops._ops.creation import asarray
from vkops._ops.joining import concat
from vkops._ops.manipulation import moveaxis
from vkops._ops.padding import pad
from vkops._tracing import TracedFloat
from vkops.lib.stride_tricks import sliding_window_view
from vkops.ndimage._arguments import Axes, deliver, on_host

__all__ = ["vectorized_filter"]

_OP = "vectorized_filter"
# The modes of `pad`. Here alone, SciPy's "grid-mirror" is its "mirror".
_MODES = MODES | {"grid-constant": "constant", "grid-mirror": "reflect", "grid-wrap": "wrap"}


def vectorized_filter(
    input: ArrayLike,
    function: Callable[..., Any],
    *,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    output: Array | NDArray[Any] | None = None,
    mode: str = "reflect",
    cval: complex | None = None,
    origin: ShapeLike | None = None,
    axes: Axes = None,
    batch_memory: float = 2**30,
) -> Array:
    """`function(windows, axis=...)`, which reduces the last axes of an array of windows.

    Args:
        input: An array of any rank.
        function: Such as `vkops.std`. It gets a read-only view, or a copy if there is a footprint.
        size: The box of a window, on each of `axes` or on all.
        footprint: In place of `size`: the cells of a window, which `function` gets along one axis.
        output: An array to write to.
        mode: One of `correlate`'s, or "valid" for only the windows that lie within the input.
        cval: The value past the ends for "constant"; 0 by default.
        origin: Shifts the window towards lower indices.
        axes: The axes to filter; all by default.
        batch_memory: The most bytes of windows for one call of `function`.
    """
    x = as_array(input, device_of([input, output]))
    _check(function, size, footprint, mode, cval, batch_memory)
    if axes is not None and len(as_ints(axes)) > x.ndim:
        raise ValueError(f"{_OP}: axes {axes} are more than the input has (shape {x.shape})")
    chosen = as_axes(axes, x.ndim, _OP)
    present = None if footprint is None else on_host(_OP, "footprint", footprint, bool)
    window = _integers("size", size if present is None else present.shape, len(chosen))
    origins = _integers("origin", 0 if origin is None else origin, len(chosen))
    if min(window, default=1) < 1:
        raise ValueError(f"{_OP}: size must be positive, not {size}")
    if mode == "valid" and any(origins):
        raise ValueError(f"{_OP}: mode 'valid' takes no origin")
    if x.size == 0:
        return x
    if x.ndim == 0 and present is not None:
        # SciPy's result then has one axis.
        x = x[present]

    last = tuple(range(-len(chosen), 0))
    x = moveaxis(x, chosen, last)
    if mode != "valid" and chosen:
        widths = [(n // 2 + k, (n - 1) // 2 - k) for n, k in zip(window, origins, strict=True)]
        widths = [(0, 0)] * (x.ndim - len(chosen)) + widths
        x = pad(x, widths, _MODES[mode], constant_values=cval)

    def reduced(cells: Array) -> Array:
        windows = sliding_window_view(cells, window, last)
        if present is None:
            return as_array(function(windows, axis=last), x.device)
        return as_array(function(windows[..., present], axis=-1), x.device)

    parts = [reduced(cells) for cells in _batches(x, window, batch_memory)]
    result = moveaxis(parts[0] if len(parts) == 1 else concat(parts), last, chosen)
    if output is not None:
        return deliver(result, output.dtype, output)
    # The function may have given a view of its windows.
    return asarray(result, copy=True)


def _check(
    function: object, size: object, footprint: object, mode: str, cval: Any, batch_memory: object
) -> None:
    if not callable(function):
        raise ValueError(f"{_OP}: function must be callable, not {function!r}")
    if (size is None) == (footprint is None):
        raise ValueError(f"{_OP}: give either a size or a footprint")
    if mode != "valid" and mode not in _MODES:
        raise ValueError(f"{_OP}: mode must be one of {', '.join(_MODES)}, valid, not {mode!r}")
    if cval is not None and _MODES.get(mode) != "constant":
        raise ValueError(f"{_OP}: only mode 'constant' takes cval, not {mode!r}")
    on_device = isinstance(cval, (TracedFloat, Array))
    if not (cval is None or on_device or np.asarray(cval).dtype.kind in "iufc"):
        raise ValueError(f"{_OP}: cval must be a number, not {cval!r}")
    if not isinstance(batch_memory, numbers.Real) or not float(batch_memory) > 0:
        raise ValueError(f"{_OP}: batch_memory must be a positive number, not {batch_memory!r}")


def _integers(name: str, value: Any, count: int) -> tuple[int, ...]:
    """One integer for each of `count` axes."""
    values = np.asarray(value if is_sequence(value) else [value] * count)
    if values.shape != (count,) or (count and values.dtype.kind not in "iu"):
        raise ValueError(f"{_OP}: {name} must be an integer for each of {count} axes, not {value}")
    return tuple(values.tolist())


def _batches(padded: Array, window: tuple[int, ...], batch_memory: float) -> list[Array]:
    """Overlapping parts of the first axis, each with few enough windows."""
    taps = (1,) * (padded.ndim - len(window)) + window
    counts = [size - n + 1 for size, n in zip(padded.shape, taps, strict=True)]
    if not window or min(counts) < 1:
        return [padded]
    cells = math.prod(counts[1:]) * math.prod(window)
    rows = int(min(batch_memory / padded.itemsize, MAX_SIZE) // cells)
    if rows < 1:
        needed = f"{cells * padded.itemsize} bytes for one index of the first axis"
        raise ValueError(f"{_OP}: batch_memory is {batch_memory}, but the windows take {needed}")
    return [padded[first : first + rows + taps[0] - 1] for first in range(0, counts[0], rows)]
