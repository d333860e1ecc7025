"""The maximum or the minimum of each window, which the rank filters and grey morphology share."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._dtypes import DType
from vkops._kernels.filters.stencil import Rule, Stencil
from vkops._kernels.window.elements import widened
from vkops._layout import ShapeLike, as_axes
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import maximum, minimum
from vkops._tracing import TracedFloat
from vkops.ndimage._arguments import (
    Axes,
    Modes,
    Output,
    as_image,
    deliver,
    footprint_stencil,
    for_each,
    line_stencil,
    on_host,
    output_dtype,
    stored_as,
)
from vkops.ndimage._cval import cast_cval, used_cval
from vkops.ndimage._windows import fold

Extreme: TypeAlias = Literal["maximum", "minimum"]


class Window(NamedTuple):
    """A public function's name, and its arguments that describe the window."""

    op: str
    size: ShapeLike | None
    footprint: ArrayLike | None
    structure: ArrayLike | None
    mode: Modes
    cval: float
    origin: ShapeLike
    axes: Axes

    def extreme(
        self, which: Extreme, input: ArrayLike, output: Output = None, reflected: bool = False
    ) -> Array:
        """Each window's maximum or minimum."""
        op, x = self.op, as_image(self.op, input)
        dtype, axes = output_dtype(op, output, x), as_axes(self.axes, x.ndim, op)
        footprint, structure = self._arrays()
        if footprint is None or (structure is None and footprint.all()):
            sizes = self.size if footprint is None else footprint.shape
            result = x
            for stencil in self._lines(x.ndim, axes, sizes, reflected):
                result = along_axis(op, which, result, stencil, dtype, self.cval)
            return deliver(result, dtype, output, x)

        stencil = footprint_stencil(op, x.shape, axes, footprint, self.origin, self.mode, reflected)
        cval = used_cval(op, stencil, self.cval)
        if structure is None or not structure[footprint].any():
            result = _in_own_dtype(which, x, stencil, _flat_result(x, dtype, cval), cval)
        else:
            heights = np.flip(structure) if reflected else structure
            result = _structured(which, x, stencil, heights.reshape(stencil.shape), dtype, cval)
        return deliver(result, dtype, output)

    def _arrays(self) -> tuple[NDArray[np.bool_] | None, NDArray[Any] | None]:
        op, footprint, structure = self.op, None, None
        if self.footprint is not None:
            footprint = on_host(op, "footprint", self.footprint, bool)
            if not footprint.any():
                raise ValueError(f"{op}: the footprint has no true cell")
        if self.structure is not None:
            structure = on_host(op, "structure", self.structure, float)
            if footprint is None:
                footprint = np.ones(structure.shape, bool)
            if footprint.shape != structure.shape:
                shapes = f"{footprint.shape} but structure has {structure.shape}"
                raise RuntimeError(f"{op}: footprint has shape {shapes}")
        if footprint is None and self.size is None:
            raise RuntimeError(f"{op}: give a size or a footprint")
        return footprint, structure

    def _lines(self, ndim: int, axes: Sequence[int], sizes: Any, reflected: bool) -> list[Stencil]:
        """A box, as a window along each of its axes."""
        windows = zip(
            axes,
            map(int, for_each(self.op, "size", sizes, len(axes))),
            for_each(self.op, "origin", self.origin, len(axes)),
            for_each(self.op, "mode", self.mode, len(axes)),
            strict=True,
        )
        return [line_stencil(self.op, ndim, *each, reflected) for each in windows if each[1] > 1]


def along_axis(
    op: str, which: Extreme, x: Array, stencil: Stencil, dtype: DType, cval: float
) -> Array:
    """The extremes along one axis, where SciPy compares with `cval` before it casts anything."""
    cval, wide = used_cval(op, stencil, cval), widened(x.dtype)
    if _dtypes.is_floating(wide):
        wide = _dtypes.float64 if dtype == _dtypes.float64 else wide
    elif isinstance(cval, TracedFloat):
        wide = _float_for(x)
    else:
        low, high = np.iinfo(wide).min, np.iinfo(wide).max
        cval = max(cval, low) if which == "maximum" else min(cval, high)
        if not (low <= cval <= high and (not _dtypes.is_floating(dtype) or cval == int(cval))):
            wide = _float_for(x)
    rule = Rule(which, wide, _flat_result(x, dtype, cval))
    return fold(x, stencil, rule, cast_cval(cval, wide))


def _float_for(x: Array) -> DType:
    """The narrowest float that holds x's integers as well as SciPy's does."""
    return _dtypes.float32 if x.itemsize < 4 else _dtypes.float64


def _flat_result(x: Array, dtype: DType, cval: float) -> DType:
    """The dtype to store a flat window's extreme in. That of bools is a bool already."""
    bools = x.dtype.kind == "b" and not isinstance(cval, TracedFloat) and cval in (0, 1)
    return dtype if bools else stored_as(dtype)


def _in_own_dtype(which: Extreme, x: Array, stencil: Stencil, dtype: DType, cval: float) -> Array:
    """The extremes, with `cval` cast to x's dtype first."""
    wide = widened(x.dtype)
    return fold(x, stencil, Rule(which, wide, dtype), cast_cval(cval, x.dtype, wide))


def _structured(
    which: Extreme, x: Array, stencil: Stencil, heights: NDArray[Any], dtype: DType, cval: float
) -> Array:
    """The extremes of the cells plus or minus `heights`.

    SciPy adds in x's dtype, where integers wrap, except at the first tap, which it adds in float64.
    """
    wide, present = widened(x.dtype), stencil.present().copy()
    with np.errstate(all="ignore"):
        weights = (heights if _dtypes.is_floating(wide) else heights.astype(np.int64)).astype(wide)
    weighted = stencil._replace(weights=weights.tobytes())
    first = np.argmax(present)
    height = float(heights.flat[first])
    if height == 0 or (_dtypes.is_floating(wide) and dtype == x.dtype):
        return _in_own_dtype(which, x, weighted, stored_as(dtype), cval)

    exact = (
        _float_for(x)
        if height.is_integer() and not _dtypes.is_floating(wide)
        else x.device._widest_float
    )
    alone = np.arange(present.size) == first
    result = _in_own_dtype(which, x, stencil._replace(footprint=alone.tobytes()), exact, cval)
    result += height if which == "maximum" else -height
    present.flat[first] = False
    if present.any():
        rest = _in_own_dtype(which, x, weighted._replace(footprint=present.tobytes()), exact, cval)
        result = (maximum if which == "maximum" else minimum)(result, rest)
    return astype(result, stored_as(dtype), copy=False)
