"""Reading and writing through `[]`."""

from typing import Any, cast

from vkops._array import Array, ArrayScalar, scalar_if_0d, upload
from vkops._array.derived import frozen
from vkops._core.interpreter import Operand
from vkops._kernels.elementwise.pointwise import ASSIGN, CAST, COPY
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER
from vkops._layout import Shape
from vkops._ops.elementwise.choice import WHERE
from vkops._ops.indexing.arguments import value_operand
from vkops._ops.indexing.keys import Key, parse
from vkops._ops.indexing.slicing import SLICE
from vkops._tracing import is_selected, is_tracing, state


def getitem(x: Array, key: Any) -> Array:
    """`x[key]`."""
    parsed = parse(x, key, "getitem")
    if not parsed.pickers and parsed.view._view.shape:
        return parsed.view
    items = key if isinstance(key, tuple) else (key,)
    is_whole = any(item is ... for item in items) or parsed.view.ndim > len(parsed.pickers)
    # As in NumPy, an integer scalar is no index array, and so gives a view.
    is_view = is_whole and all(type(each.indices) is ArrayScalar for each in parsed.pickers)
    if is_view and not parsed.pickers:
        return parsed.view
    if is_view and not is_tracing():
        return getitem(x, tuple(int(i) if type(i) is ArrayScalar else i for i in items))
    if state.recorder and _is_one_mask(parsed):
        mask, axis, _ = parsed.pickers[0]
        return cast(Array, state.recorder.masking.select(parsed.view, mask, axis))
    if parsed.pickers:
        array, indices, how = parsed.resolve("getitem")
        result = GATHER(array, *indices, how=how)
    else:
        result = COPY(parsed.view)
    if not is_view and (is_whole or result._view.shape):
        return result
    # Read-only, since a write to it would seem to be one to `x`.
    return frozen(result if is_view else scalar_if_0d(result))


def setitem(x: Array, key: Any, value: Any) -> None:
    """`x[key] = value`."""
    parsed = parse(x, key, "setitem")
    if state.recorder and is_selected(value) and _is_one_mask(parsed):
        mask, axis, _ = parsed.pickers[0]
        whole = state.recorder.masking.spread(value, parsed.view, mask, axis)
        _fill_mask(parsed, value_operand(whole, x, "setitem"))
        return
    source = value_operand(value, x, "setitem")
    if not parsed.pickers:
        # `x[1:] += 1` ends by assigning the view to itself.
        if not _is_same_view(source, parsed.view):
            ASSIGN.results(parsed.view, source)
    elif _fills_mask(parsed, source.shape if isinstance(source, Array) else ()):
        _fill_mask(parsed, source)
    else:
        array, indices, how = parsed.resolve("setitem")
        distinct = all(picker.is_mask for picker in parsed.pickers)
        SCATTER.results(array, source, *indices, how=how, distinct=distinct)


def _is_same_view(source: Operand, target: Array) -> bool:
    return (
        isinstance(source, Array)
        and source._buffer is target._buffer
        and (source._base, source._view) == (target._base, target._view)
        and not target._view.is_broadcast
    )


def _is_one_mask(key: Key) -> bool:
    """Whether the key's only array is a mask on the device, whose axis stays in its place."""
    if len(key.pickers) != 1:
        return False
    mask, axis, _ = picker = key.pickers[0]
    return picker.is_mask and isinstance(mask, Array) and mask.size > 0 and axis == key.place


def _fills_mask(key: Key, value_shape: Shape) -> bool:
    """Whether the key has one mask, whose true elements all get the same value."""
    picker = key.pickers[0]
    if len(key.pickers) > 1 or not picker.is_mask or not picker.indices.size:
        return False
    after = key.view.shape[picker.axis + picker.indices.ndim :]
    pairs = zip(value_shape[::-1], after[::-1], strict=False)
    return len(value_shape) <= len(after) and all(n in (1, size) for n, size in pairs)


def _fill_mask(key: Key, value: Operand) -> None:
    """One pass that needs no count of the mask, and so does not wait for the device."""
    target, (mask, axis, _) = key.view, key.pickers[0]
    if target._view.is_broadcast:
        raise ValueError("setitem: a broadcast view is read-only")
    if isinstance(value, Array) and value.dtype != target.dtype:
        value = CAST(value, dtype=target.dtype)
    if not isinstance(mask, Array):
        mask = upload(mask, target.device)
    spread = SLICE(mask, key=(..., *[None] * (target.ndim - axis - mask.ndim)))
    WHERE(spread, value, target, out=target)
