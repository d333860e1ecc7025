"""The sort along any axis, which is then innermost in the results' memory."""

from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import int32
from vkops._kernels.indexing.scatter import SCATTER
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.sort.radix import (
    ASCENDING,
    Order,
    Sorted,
    infer_rows,
    sort_rows,
)
from vkops._kernels.sort.selection import keep_first, keep_first_pays
from vkops._layout import View
from vkops._runtime.device import Device


def _as_rows(x: View, axis: int) -> View:
    return x.transposed([*range(axis), *range(axis + 1, x.ndim), axis])


def _from_rows(rows: Sorted, axis: int) -> tuple[View, ...]:
    """The results that were asked for, with their last axis back in its place."""
    return tuple(x.transposed([*range(axis), -1, *range(axis, x.ndim - 1)]) for x in rows if x)


def _infer(
    device: Device,
    x: View,
    payload: View | None = None,
    *,
    axis: int,
    order: Order = ASCENDING,
    bits: int | None = None,
    **wanted: Any,
) -> tuple[View, ...]:
    return _from_rows(infer_rows(_as_rows(x, axis), **wanted), axis)


def _lower(
    plan: Plan, x: View, payload: View | None = None, *, axis: int, **params: Any
) -> tuple[View, ...]:
    """The params are those of `sort_rows`."""
    rows, payload = _as_rows(x, axis), payload and _as_rows(payload, axis)
    order, keep = params.get("order", ASCENDING), params.get("keep") or 0
    if payload is None and keep_first_pays(plan.device, rows, order, keep):
        rows, payload = keep_first(plan, rows, order, keep)
    return _from_rows(sort_rows(plan, rows, payload=payload, **params), axis)


def _vjp(g: Array, x: Array, axis: int, order: Order, keep: int | None = None) -> Array:
    places = SORT(x, axis=axis, order=order, values=False, indices=int32, keep=keep)
    gradient = vk.zeros_like(x)
    SCATTER.results(gradient, g, places, how=Indexing("sort", (axis,), None), distinct=True)
    return gradient


SORT: Primitive = Primitive("sort", _lower, infer=_infer, vjp=Vjp("x *payload", x=_vjp))
