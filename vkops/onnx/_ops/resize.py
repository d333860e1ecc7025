"""Resize, an axis at a time. The taps' places and weights follow from shapes, on the host."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops import Array
from vkops._dtypes import DType
from vkops.nn import functional as F
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import Tensor, namespace, normalized, spread, widened

Floats = Sequence[float]
Transformation = Literal[
    "align_corners",
    "asymmetric",
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_crop_and_resize",
    "tf_half_pixel_for_nn",
]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]

# PyTorch multiplies by the reciprocal, and in float32 41 * (1 / 41) is the first to fall below 1.
_INEXACT_FACTOR = 41
_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


class _Axis(NamedTuple):
    axis: int
    old: int
    new: int
    scale: float
    # The new size before it is rounded.
    extent: float
    region: tuple[float, float]

    def sources(self, mapping: Transformation, dtype: DType) -> NDArray[Any]:
        """Where each new element lies among the old."""
        at: NDArray[np.floating] = np.arange(self.new, dtype=dtype)
        last, (start, end) = self.old - 1, self.region
        if mapping == "asymmetric":
            return at / self.scale
        if mapping == "tf_half_pixel_for_nn":
            return (at + 0.5) / self.scale
        if self.new == 1 and mapping in ("align_corners", "pytorch_half_pixel"):
            return at
        if mapping == "align_corners":
            return at * last / (self.new - 1)
        if mapping == "tf_crop_and_resize":
            along = at / (self.new - 1) if self.new > 1 else at + 0.5
            return (start + along * (end - start)) * last
        shift = self.old / 2 * (1 - self.new / self.extent) * (mapping == "half_pixel_symmetric")
        return (at + 0.5) / self.scale - 0.5 + shift


def cubic(distance: Tensor, a: float) -> Tensor:
    """Keys' kernel, at distances that are not negative."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    xp = namespace(distance)
    return xp.where(distance <= 1, near, xp.where(distance < 2, far, 0))


@op("Resize", since=11, settings=["roi", "scales", "sizes"])
def resize(
    x: Array,
    roi: Floats | None = None,
    scales: Floats | None = None,
    sizes: Ints | None = None,
    *,
    antialias: int = 0,
    axes: Ints = (),
    coordinate_transformation_mode: Transformation = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
) -> Array:
    mapping = coordinate_transformation_mode
    crops = mapping == "tf_crop_and_resize"
    changes = _changes(x, axes, roi if crops else None, scales, sizes, keep_aspect_ratio_policy)
    shape = list(x.shape)
    for each in changes:
        shape[each.axis] = each.new
    # A result that is empty or too large shows here, before the host works out its taps.
    if not vk.empty_like(x, shape=shape).size:
        return vk.zeros_like(x, shape=shape)
    # As in ONNX Runtime and PyTorch, scales too near 1 to change any size change nothing.
    if tuple(shape) == x.shape and not crops:
        return x
    fast = None if antialias else _in_one_kernel(x, changes, shape, mode, mapping, nearest_mode)
    if fast is not None:
        return fast

    result, outside = x, []
    for each in changes:
        # Which neighbour is nearest can turn on the last bit, and other runtimes work in float32.
        sources = each.sources(mapping, vk.float32 if mode == "nearest" else vk.float64)
        if crops:
            beyond = vk.asarray((sources < 0) | (sources > each.old - 1), device=x.device)
            outside.append(spread(beyond, each.axis, x.ndim))
        if mode == "nearest":
            places = np.clip(_ROUNDINGS[nearest_mode](sources), 0, each.old - 1).astype(np.int32)
            result = vk.take(result, places, axis=each.axis)
            continue
        squeeze = min(each.scale, 1) if antialias else 1
        reach = math.ceil((1 if mode == "linear" else 2) / squeeze)
        places = np.floor(sources) + np.arange(1 - reach, reach + 1)[:, None]
        distances = abs(places - sources) * squeeze
        weights = (
            np.maximum(1 - distances, 0) if mode == "linear" else cubic(distances, cubic_coeff_a)
        )
        if exclude_outside:
            weights *= (places >= 0) & (places < each.old)
        result = _blend(result, each.axis, places.clip(0, each.old - 1), weights / weights.sum(0))
    for beyond in outside:
        result = vk.where(beyond, extrapolation_value, result)
    if x.dtype.kind in "iu" and result.dtype != x.dtype:
        result = vk.clip(vk.round(result), np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return result.astype(x.dtype, copy=False)


def _changes(
    x: Array, axes: Ints, roi: Floats | None, scales: Floats | None, sizes: Ints | None, policy: str
) -> list[_Axis]:
    """The axes that change, with those that shrink the most first."""
    axes = [normalized(axis, x.ndim) for axis in axes or range(x.ndim)]
    olds, given = [x.shape[axis] for axis in axes], sizes or scales or ()
    if len(given) != len(axes) or (scales and sizes) or not all(0 <= n < math.inf for n in given):
        raise ValueError(f"Resize: expected {len(axes)} scales or sizes, not {scales} and {sizes}")
    roi = roi or [0.0] * len(axes) + [1.0] * len(axes)
    extents = list(given) if sizes else [n * scale for n, scale in zip(olds, given, strict=True)]
    factors = [extent / (n or 1) for extent, n in zip(extents, olds, strict=True)]
    # In float32, as the scales were meant: 0.7 of 10 is 7.
    news = [int(each if sizes else np.float32(each)) for each in extents]
    if sizes and policy != "stretch":
        factors = [(min if policy == "not_larger" else max)(factors)] * len(axes)
        extents = [n * factors[0] for n in olds]
        news = [math.floor(each + 0.5) for each in extents]
    regions = zip(roi[: len(axes)], roi[len(axes) :], strict=True)
    found = map(_Axis._make, zip(axes, olds, news, factors, extents, regions, strict=True))
    changed = (each for each in found if each.old != each.extent or each.region != (0, 1))
    return sorted(changed, key=lambda each: each.scale)


def _in_one_kernel(
    x: Array,
    changes: list[_Axis],
    shape: Ints,
    mode: str,
    mapping: Transformation,
    rounding: Rounding,
) -> Array | None:
    """The result, if this is one of PyTorch's ways to resample."""
    if not 3 <= x.ndim <= 5 or any(each.axis < 2 or each.new != each.extent for each in changes):
        return None
    if (mode, mapping, rounding) == ("nearest", "asymmetric", "floor"):
        whole = all(each.new % each.old == 0 and each.scale < _INEXACT_FACTOR for each in changes)
        return F.interpolate(x, shape[2:]) if whole else None
    centred = mapping == "half_pixel" or (mapping == "pytorch_half_pixel" and 1 not in shape[2:])
    if mode == "linear" and x.dtype.kind == "f" and (centred or mapping == "align_corners"):
        name = ("linear", "bilinear", "trilinear")[x.ndim - 3]
        return F.interpolate(x, shape[2:], mode=name, align_corners=not centred)
    return None


def _blend(x: Array, axis: int, places: NDArray[Any], weights: NDArray[Any]) -> Array:
    dtype = vk.result_type(widened(x[..., :0]), 1.0)
    indices = vk.asarray(places.astype(np.int32), device=x.device)
    factors = vk.asarray(weights.astype(dtype), device=x.device)
    first, *others = (
        vk.take(x, each, axis=axis) * spread(factor, axis, x.ndim)
        for each, factor in zip(indices, factors, strict=True)
    )
    return sum(others, first)  # type: ignore[no-any-return]


@op("Upsample", "Resize", settings=["scales"])
def upsample(x: Array, scales: Floats, *, mode: Literal["nearest", "linear"] = "nearest") -> Array:
    """Upsample, and Resize in opset 10, which rounds up along the axes that shrink."""
    step = functools.partial(resize, mode=mode, coordinate_transformation_mode="asymmetric")
    x = step(x, scales=[min(each, 1) for each in scales], nearest_mode="ceil")
    return step(x, scales=[max(each, 1) for each in scales], nearest_mode="floor")
