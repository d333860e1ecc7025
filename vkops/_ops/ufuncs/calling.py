"""The options of a call of a ufunc."""

import re
from collections.abc import Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, get_args

import numpy as np
from numpy.typing import DTypeLike

import vkops as vk
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array, as_arrays, classify, device_of
from vkops._dtypes import (
    Casting,
    DType,
    Promotable,
    as_dtype,
    bool_,
    can_cast,
    check_cast,
    is_inexact,
)
from vkops._kernels.elementwise.pointwise import ASSIGN, COPY
from vkops._layout import Order, ShapeLike, as_axes, broadcast_shapes
from vkops._ops.arguments import as_target
from vkops._runtime.device import Device

if TYPE_CHECKING:
    from vkops._ops.ufuncs.core import ufunc

Out: TypeAlias = Array | tuple[Array | None, ...] | EllipsisType | None


def elementwise(
    function: "ufunc",
    values: Sequence[Any],
    /,
    out: Out = None,
    *,
    where: ArrayLike = True,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    subok: bool = True,
) -> Array | tuple[Array, ...]:
    op, first = function.__name__, function._ops[0]
    _check_choices(op, casting, order)
    targets = _targets(op, out, function.nout)
    device = device_of((*values, *targets, where))
    operands, given = classify(values, device)
    if dtype is not None:
        # A list of floats is read again, since the default float may have rounded it.
        sources = [
            value if isinstance(value, (list, tuple)) and is_inexact(x.dtype) else x
            for value, x in zip(values, operands, strict=True)
        ]
        wanted = first.operand_dtypes(as_dtype(dtype), given)
        operands = _cast(op, sources, given, wanted, casting, device)
    elif casting in ("no", "equiv"):
        result_dtype = first.result_dtype(first.resolve(*operands)[1])
        _cast(op, operands, given, first.operand_dtypes(result_dtype, given), casting, device)
    is_direct = where is True and dtype is None and casting == "same_kind" and function.nout == 1
    if is_direct and targets[0] is not None:
        return first.write(targets[0], operands)
    mask = None if where is True else as_mask(op, where, device)
    if mask is not None:
        # What is left out must neither raise nor put NaN in a gradient.
        operands = [
            vk.where(mask, x, True) if isinstance(x, Array) and _may_spoil(op, x) else x
            for x in operands
        ]
    results = [each(*operands) for each in function._ops]
    if dtype is not None and results[0].dtype != as_dtype(dtype):
        raise TypeError(f"{op}: cannot give a result of dtype {as_dtype(dtype)}")
    for result, target in zip(results, targets, strict=True):
        _check_target(op, result, target, mask, casting)
    finished = [
        _finished(result.to_device(device), target, mask, order, operands, out is ...)
        for result, target in zip(results, targets, strict=True)
    ]
    return finished[0] if function.nout == 1 else tuple(finished)


def generalized(
    function: "ufunc",
    values: Sequence[Any],
    /,
    out: Out = None,
    *,
    axes: Sequence[ShapeLike] | None = None,
    axis: SupportsIndex | None = None,
    keepdims: bool = False,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    subok: bool = True,
) -> Array:
    op, operands = function.__name__, as_arrays(*values)
    _check_choices(op, casting, order)
    (target,), given = _targets(op, out, 1), [x.dtype for x in operands]
    if dtype is not None or casting in ("no", "equiv"):
        wanted = vk.result_type(*given) if dtype is None else as_dtype(dtype)
        operands = _cast(op, operands, given, [wanted] * len(given), casting, operands[0].device)
    signature = str(function.signature)
    contracts = signature == "(n),(n)->()"
    if (axis is not None or keepdims) and not contracts:
        raise TypeError(f"{op}: axis and keepdims do not suit the signature {signature}")
    if axis is not None and axes is not None:
        raise TypeError(f"{op}: give axis or axes, not both")
    places = [axis] * (2 + bool(keepdims)) if axis is not None else axes
    if places is not None:
        if len(places) != 3 and not (contracts and len(places) == 2):
            raise ValueError(f"{op}: axes needs an entry for each operand and for the result")
        ranks = [names.count(",") + 1 for names in re.findall(r"\((.*?)\)", signature)]
        for i, x in enumerate(operands):
            core = as_axes(places[i], x.ndim, op)
            if len(core) != min(x.ndim, ranks[i]):
                raise ValueError(f"{op}: axes {core} do not suit {signature}")
            operands[i] = vk.moveaxis(x, core, range(-len(core), 0))
    result: Array = function._plain(*operands)
    if keepdims:
        result = vk.expand_dims(result, -1)
    if places is not None and len(places) == 3:
        core = as_axes(places[2], result.ndim, op)
        result = vk.moveaxis(result, range(-len(core), 0), core)
    if target is not None and target.shape != result.shape:
        raise ValueError(f"{op}: out has shape {target.shape} but the result has {result.shape}")
    _check_target(op, result, target, None, casting)
    return _finished(result, target, None, order, operands, out is ...)


def sole_target(op: str, out: Out) -> Array | None:
    """The `out` of a method."""
    return _targets(op, out, 1)[0]


def as_mask(op: str, where: ArrayLike, device: Device) -> Array:
    """A `where` argument. An array must hold bools, and other values are taken as such."""
    if not isinstance(where, (Array, np.ndarray)):
        return vk.asarray(where, bool_, device=device)
    if where.dtype != bool_:
        raise TypeError(f"{op}: where must have dtype bool, not {where.dtype}")
    return as_array(where, device)


def _may_spoil(op: str, x: Array) -> bool:
    return x.requires_grad or (op == "power" and x.dtype.kind == "i")


def _check_choices(op: str, casting: str, order: Order) -> None:
    if casting not in get_args(Casting):
        raise ValueError(f"{op}: casting must be one of {get_args(Casting)}, not {casting!r}")
    if order is not None and order not in (*"CFAKcfak",):
        raise ValueError(f"{op}: order must be 'C', 'F', 'A' or 'K', not {order!r}")


def _targets(op: str, out: Out, count: int) -> list[Array | None]:
    """An array or None for each result."""
    if out is None or out is ...:
        return [None] * count
    if count > 1 and not isinstance(out, tuple):
        raise TypeError(f"{op}: out must be a tuple, with an entry for each of {count} results")
    entries = out if isinstance(out, tuple) else (out,)
    if len(entries) != count:
        raise ValueError(f"{op}: out has {len(entries)} entries for {count} results")
    return [None if each is None else as_target(op, "out", each) for each in entries]


def _cast(
    op: str,
    operands: Sequence[Any],
    given: Sequence[Promotable],
    wanted: Sequence[DType | None],
    casting: Casting,
    device: Device,
) -> list[Any]:
    """Each operand in the dtype that is wanted of it, if any."""
    converted = []
    for x, source, target in zip(operands, given, wanted, strict=True):
        if target is not None:
            if isinstance(source, np.dtype):
                allowed = can_cast(source, target, casting)
            else:
                # A weak scalar has only a kind.
                least = np.dtype({bool: "?", int: "B"}.get(source, source))
                allowed = can_cast(least, target, "unsafe" if casting == "unsafe" else "same_kind")
            if not allowed:
                raise TypeError(
                    f"{op}: cannot cast {np.dtype(source)} to {target} with casting={casting!r}"
                )
            x = vk.asarray(x, target, device=device)
        converted.append(x)
    return converted


def _check_target(
    op: str, result: Array, target: Array | None, mask: Array | None, casting: Casting
) -> None:
    shape = broadcast_shapes(op, *(x.shape for x in (result, target, mask) if x is not None))
    if target is None:
        return
    if shape != target.shape:
        raise ValueError(f"{op}: out has shape {target.shape} but the result has {shape}")
    if not can_cast(result.dtype, target.dtype, casting):
        raise TypeError(f"{op}: cannot write a {result.dtype} result to a {target.dtype} array")
    check_cast(op, result.dtype, target.dtype)


def _finished(
    result: Array,
    target: Array | None,
    mask: Array | None,
    order: Order,
    operands: Sequence[Any],
    as_variable: bool,
) -> Array:
    """The result where the mask holds: in the target, or else laid out in `order`."""
    if target is not None:
        if mask is None:
            ASSIGN.results(target, result)
        else:
            vk.where(mask, vk.astype(result, target.dtype, copy=False), target, out=target)
        return target
    if mask is not None:
        result = vk.where(mask, result, False)
    letter = (order or "K").upper()
    if letter == "A":
        letter = "F" if all(x._view.is_fortran for x in operands if isinstance(x, Array)) else "C"
    if letter == "C" and not result._view.is_contiguous:
        result = COPY(result)
    if letter == "F" and not result._view.is_fortran:
        result = COPY(result.T).T
    return vk.asarray(result) if as_variable else scalar_if_0d(result)
