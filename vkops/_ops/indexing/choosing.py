"""Choosing and placing elements by masks and flat indices."""

from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, classify, device_of, with_scalars_as
from vkops._default_dtype import rule_of
from vkops._dtypes import Casting
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import Shape, broadcast_shapes
from vkops._ops.arguments import as_target, delivered
from vkops._ops.creation import asarray
from vkops._ops.elementwise.choice import WHERE
from vkops._ops.indexing.arguments import Mode, as_integers, either_side, in_mode, value_operand
from vkops._ops.indexing.functions import put_along, take, take_along_axis
from vkops._ops.indexing.masks import true_places
from vkops._ops.joining import check_casting, stack
from vkops._ops.manipulation import broadcast_arrays, reshape
from vkops._ops.repeating import resize
from vkops._ops.statistics.cumulative import cumsum
from vkops._runtime.device import Device

__all__ = ["choose", "compress", "copyto", "extract", "place", "put", "putmask", "select"]


def choose(
    a: ArrayLike,
    choices: Array | Iterable[ArrayLike],
    out: Array | None = None,
    mode: Mode = "raise",
) -> Array:
    """At each place, the element of `choices[a]`. The indices and the choices are broadcast.

    An index that is negative or too large raises ValueError; if it is on the device, by the next
    read-back. `mode` may be "wrap" or "clip" instead.
    """
    given = [choices] if isinstance(choices, (Array, np.ndarray)) else list(choices)
    device = device_of((a, *given, out))
    if isinstance(choices, (Array, np.ndarray)):
        table = as_array(choices, device)
    elif given:
        table = stack(broadcast_arrays(*_promoted(given, device)))
    if not given or not len(table):
        raise ValueError("choose: needs at least one choice")
    index = in_mode(as_integers(a, "choose"), len(table), mode, "choose")
    ndim = len(broadcast_shapes("choose", index.shape, table.shape[1:]))
    if mode == "raise":
        failed, problem = (index < 0) | (index >= len(table)), "choose: an index has no choice"
        if isinstance(index, Array):
            index = CHECK_VALUES(as_array(failed), index.clip(0, len(table) - 1), message=problem)
        elif failed.any():
            raise ValueError(problem)
    table = reshape(table, (len(table), *[1] * (ndim + 1 - table.ndim), *table.shape[1:]))
    index = index.reshape((*[1] * (ndim + 1 - index.ndim), *index.shape))
    return delivered("choose", take_along_axis(table, index, 0)[0, ...], out)


def _promoted(values: Sequence[Any], device: Device) -> list[Array]:
    """The values as arrays of the dtype in which they meet. Python numbers are weak."""
    operands, promotables = classify(values, device)
    dtype = rule_of(device).result_type(*promotables)
    return [asarray(x, dtype, device=device) for x in with_scalars_as(operands, dtype)]


def select(
    condlist: Array | Sequence[ArrayLike],
    choicelist: Array | Sequence[ArrayLike],
    default: ArrayLike = 0,
) -> Array:
    """At each place, the element of the first choice whose condition holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            "select: needs as many choices as conditions, and at least one, not "
            f"{len(choicelist)} and {len(condlist)}"
        )
    conditions, values = list(condlist), [*choicelist, default]
    device = device_of((*conditions, *values))
    *choices, result = _promoted(values, device)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = WHERE(_boolean("select", "a condition", condition, device), choice, result)
    return asarray(result)


def _boolean(op: str, name: str, value: ArrayLike, device: Device) -> Array:
    mask = as_array(value, device)
    if mask.dtype.kind != "b":
        raise TypeError(f"{op}: {name} must have dtype bool, not {mask.dtype}")
    return mask


def compress(
    condition: ArrayLike, a: ArrayLike, axis: SupportsIndex | None = None, out: Array | None = None
) -> Array:
    """The slices along an axis, or the elements, at which a vector is nonzero. It may be shorter.

    A condition on the device makes this wait for it.
    """
    x, mask = as_array(a, device_of((a, condition, out))), either_side(condition)
    if mask.ndim != 1:
        raise ValueError(f"compress: condition must have one dimension, not shape {mask.shape}")
    return take(x, true_places(mask, "compress"), axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """`compress` of the flattened arguments."""
    x = as_array(arr, device_of((arr, condition)))
    return take(x, true_places(either_side(condition), "extract"))


def cycled(op: str, values: ArrayLike, target: Array, shape: Shape) -> Operand | None:
    """What to write to a target: the values, repeated or cut to fill a shape. None for none."""
    source = value_operand(values, target, op)
    if not isinstance(source, Array) or source.size == 1 or source.shape == shape:
        return source
    return resize(source, shape) if source.size else None


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: Mode = "raise") -> None:
    """Write `v`, repeated as needed, at indices into the flattened `a`. See `take` for `mode`."""
    x = as_target("put", "a", a)
    index = in_mode(as_integers(ind, "put"), x.size, mode, "put").reshape(-1)
    if (values := cycled("put", v, x, index.shape)) is not None:
        put_along("put", x, index, values, None)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where the mask is nonzero, write the element that `resize(values, a.shape)` has there."""
    x = as_target("putmask", "a", a)
    chosen = _mask_for("putmask", x, mask, values)
    if (source := cycled("putmask", values, x, x.shape)) is not None:
        _write_where(x, chosen, source)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write `vals` in order, and repeated as needed, to the elements where the mask is nonzero."""
    x = as_target("place", "arr", arr)
    chosen, source = _mask_for("place", x, mask, vals), value_operand(vals, x, "place")
    if isinstance(source, Array) and source.size == 0:
        if chosen.any():
            raise ValueError("place: vals is empty, but the mask is not")
        return
    if isinstance(source, Array) and source.size > 1:
        ranks = cumsum(chosen, dtype=_dtypes.int32) - 1
        source = reshape(take(source, ranks, mode="wrap"), x.shape)
    _write_where(x, chosen, source)


def _mask_for(op: str, x: Array, mask: ArrayLike, values: ArrayLike) -> Array:
    """A user's mask in the shape of `x`, which must hold values that come in an array."""
    if isinstance(values, (Array, np.ndarray)) and values.ndim:
        rule = rule_of(x.device)
        if rule.result_type(x.dtype, rule.of_host(_dtypes.as_dtype(values.dtype))) != x.dtype:
            raise TypeError(f"{op}: cannot cast {values.dtype} to {x.dtype} safely")
    chosen = asarray(as_array(mask, x.device), _dtypes.bool_)
    if chosen.size != x.size:
        raise ValueError(f"{op}: the mask has {chosen.size} elements but the array has {x.size}")
    return reshape(chosen, x.shape)


def copyto(
    dst: Array, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True
) -> None:
    """`dst[...] = src`, if the rule `casting` allows it, and only where `where` is true."""
    x = as_target("copyto", "dst", dst)
    (_, source), (_, dtype) = classify([x, src], x.device)
    if isinstance(dtype, type):
        dtype = rule_of(x.device).result_type(x.dtype, dtype)
    check_casting("copyto", dtype, x.dtype, casting)
    if where is True:
        x[...] = source
    else:
        given = where if hasattr(where, "dtype") else asarray(where, bool, device=x.device)
        mask = _boolean("copyto", "where", given, x.device)
        _write_where(x, mask, value_operand(source, x, "copyto"))


def _write_where(x: Array, mask: Array, source: Operand) -> None:
    WHERE(mask, asarray(source, x.dtype) if isinstance(source, Array) else source, x, out=x)
