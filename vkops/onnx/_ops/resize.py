"""Resize, an axis at a time. The taps' places and weights follow from shapes, on the host."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops import Array
from vkops._dtypes import is_floating
from vkops.nn import functional as F
from vkops.onnx._ops.coordinates import HALF, Axis, Rounding, Transformation, as_meant, scaled_size
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import Tensor, namespace, normalized, spread, widened

Floats = Sequence[float]

# F.interpolate multiplies by a float32 reciprocal, as PyTorch does. That is exact for whole factors
# and for sizes below these: 41 * (1 / 41) is the first product to fall below 1.
_INEXACT_FACTOR = 41
_INEXACT_SIZE = 1 << 22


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
        if crops:
            beyond = vk.asarray(each.outside(mapping), device=x.device)
            outside.append(spread(beyond, each.axis, x.ndim))
        if mode == "nearest":
            result = vk.take(result, each.nearest(mapping, nearest_mode), axis=each.axis)
            continue
        sources = each.places(mapping)
        squeeze = min(float(each.scale), 1) if antialias else 1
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
) -> list[Axis]:
    """The axes that change, with those that shrink the most first."""
    axes = [normalized(axis, x.ndim) for axis in axes or range(x.ndim)]
    olds, given = [x.shape[axis] for axis in axes], sizes or scales or ()
    if len(given) != len(axes) or (scales and sizes) or not all(0 <= n < math.inf for n in given):
        raise ValueError(f"Resize: expected {len(axes)} scales or sizes, not {scales} and {sizes}")
    ends = [as_meant(each) for each in roi or [0] * len(axes) + [1] * len(axes)]
    pairs = list(zip(olds, given, strict=True))
    factors = [Fraction(each) / (n or 1) if sizes else Fraction(each) for n, each in pairs]
    news = [int(each) if sizes else scaled_size(n, each) for n, each in pairs]
    if sizes and policy != "stretch":
        factors = [(min if policy == "not_larger" else max)(factors)] * len(axes)
        news = [math.floor(n * factors[0] + HALF) for n in olds]
    regions = zip(ends[: len(axes)], ends[len(axes) :], strict=True)
    found = (
        Axis(axis, old, new, factor, not sizes, region)
        for axis, old, new, factor, region in zip(axes, olds, news, factors, regions, strict=True)
    )
    changed = (x for x in found if x.scale != 1 or x.new != x.old or list(x.region) != [0, 1])
    return sorted(changed, key=lambda each: each.scale)


def _in_one_kernel(
    x: Array,
    changes: list[Axis],
    shape: Ints,
    mode: str,
    mapping: Transformation,
    rounding: Rounding,
) -> Array | None:
    """The result, if this is one of PyTorch's ways to resample."""
    if not 3 <= x.ndim <= 5 or any(it.axis < 2 or it.new != it.old * it.scale for it in changes):
        return None
    if (mode, mapping, rounding) == ("nearest", "asymmetric", "floor"):
        whole = all(each.new % each.old == 0 and each.scale < _INEXACT_FACTOR for each in changes)
        return F.interpolate(x, shape[2:]) if whole and max(shape[2:]) < _INEXACT_SIZE else None
    centred = mapping == "half_pixel" or (mapping == "pytorch_half_pixel" and 1 not in shape[2:])
    if mode == "linear" and is_floating(x.dtype) and (centred or mapping == "align_corners"):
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
