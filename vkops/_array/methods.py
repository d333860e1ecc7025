"""NumPy's methods of an array, each of which calls the function of the same meaning."""

import operator
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

import vkops
from vkops._dtypes import Casting, real_dtype
from vkops._layout import Order, ShapeLike, as_order

if TYPE_CHECKING:
    from vkops._array import Array, ArrayLike


def _byteswapped(x: "Array") -> "Array":
    raw = vkops.ascontiguousarray(x).reshape(-1).view(np.uint8)
    swapped = raw.reshape(-1, real_dtype(x.dtype).itemsize)[:, ::-1].flatten()
    return swapped.view(x.dtype).reshape(x.shape)


def _refuse_byteswap(*_: object) -> NoReturn:
    raise RuntimeError("backward: byteswap is not differentiable; detach its operands")


def _spread(values: tuple[Any, ...]) -> Any:
    """Values that were given one by one, or as one sequence."""
    return values[0] if len(values) == 1 else values


def _check_byte_order(op: str, dtype: DTypeLike) -> None:
    """Refuses a request for swapped bytes, which the result would silently lack."""
    if not np.dtype(dtype).isnative:
        raise TypeError(
            f"{op}: vkops arrays have native byte order, not that of {np.dtype(dtype)}; "
            f"use x.byteswap(), or x.get().{op}(...) on the host"
        )


class Methods:
    """The methods of Array that have a function of the same name."""

    __slots__ = ()

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: Order = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> "Array":
        """See `vkops.astype`. `order` is that of `vkops.copy`, and `casting` that of `can_cast`."""
        _check_byte_order("astype", dtype)
        if casting != "unsafe" and not vkops.can_cast(self, dtype, casting):
            raise TypeError(f"astype: {casting!r} does not cast {self.dtype} to {np.dtype(dtype)}")
        x = vkops.astype(self, dtype, copy=copy)
        if order == "K" or not x.ndim:
            return x
        return vkops.asarray(x, order=as_order(order or "K", "astype", self._view))

    def view(self: Any, dtype: DTypeLike | None = None, type: Any = None) -> "Array":
        """The same memory as another dtype. A change of element size rescales the last axis."""
        if vkops.Array in getattr(dtype, "__mro__", ()):
            dtype, type = None, dtype
        if type not in (None, vkops.Array):
            raise TypeError("view: vkops cannot view an array as a subclass, which ops would drop")
        wanted = self.dtype if dtype is None else dtype
        _check_byte_order("view", wanted)
        return vkops._ops.data_types.view_as(self, wanted)

    def byteswap(self: Any, inplace: bool = False) -> "Array":
        """The elements, or each part of a complex one, with their bytes in reverse order."""
        result: Array = vkops.custom_gradient(_refuse_byteswap)(_byteswapped)(self)
        if inplace:
            self[...] = result
        return self if inplace else result

    def copy(self: Any, order: Order = "C") -> "Array":
        """A copy in new memory, in C order by default. See `vkops.copy`."""
        return vkops.copy(self, order)

    def fill(self: Any, value: "ArrayLike") -> None:
        """Set every element to `value`."""
        self[...] = value

    def reshape(self: Any, *shape: Any, order: Order = "C", copy: bool | None = None) -> "Array":
        """See `vkops.reshape`. The sizes may be given one by one."""
        return vkops.reshape(self, _spread(shape), order, copy=copy)

    def ravel(self: Any, order: Order = "C") -> "Array":
        """See `vkops.ravel`."""
        return vkops.ravel(self, order)

    def flatten(self: Any, order: Order = "C") -> "Array":
        """A copy with one axis, in any order of `vkops.ravel`."""
        return vkops._ops.manipulation.flattened(self, order, True)

    def transpose(self: Any, *axes: Any) -> "Array":
        """See `vkops.transpose`. The axes may be given one by one."""
        return vkops.transpose(self, _spread(axes) if axes else None)

    def swapaxes(self: Any, axis1: SupportsIndex, axis2: SupportsIndex, /) -> "Array":
        """See `vkops.swapaxes`."""
        return vkops.swapaxes(self, axis1, axis2)

    def squeeze(self: Any, axis: ShapeLike | None = None) -> "Array":
        """See `vkops.squeeze`."""
        return vkops.squeeze(self, axis)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> "Array":
        """See `vkops.diagonal`."""
        return vkops.diagonal(self, offset, axis1, axis2)

    def repeat(self: Any, repeats: "ArrayLike", axis: int | None = None) -> "Array":
        """See `vkops.repeat`."""
        return vkops.repeat(self, repeats, axis=axis)

    def take(self: Any, indices: "ArrayLike", *rest: Any, **options: Any) -> "Array":
        """See `vkops.take`."""
        return vkops.take(self, indices, *rest, **options)

    def put(self: Any, indices: "ArrayLike", values: "ArrayLike", /, mode: Any = "raise") -> None:
        """See `vkops.put`."""
        vkops.put(self, indices, values, mode)

    def choose(self: Any, *choices: Any, **options: Any) -> "Array":
        """See `vkops.choose`. The choices may be given one by one."""
        return vkops.choose(self, _spread(choices), **options)

    def compress(self: Any, condition: "ArrayLike", *rest: Any, **options: Any) -> "Array":
        """See `vkops.compress`."""
        return vkops.compress(condition, self, *rest, **options)

    def nonzero(self: Any) -> tuple["Array", ...]:
        """See `vkops.nonzero`."""
        return vkops.nonzero(self)

    def clip(
        self: Any,
        min: "ArrayLike | None" = None,
        max: "ArrayLike | None" = None,
        out: "Array | None" = None,
        **options: Any,
    ) -> "Array":
        """See `vkops.clip`."""
        return vkops.clip(self, min, max, out, **options)

    def round(self: Any, decimals: int = 0, out: "Array | None" = None) -> "Array":
        """See `vkops.round`."""
        return vkops.round(self, decimals, out)

    def conj(self: Any) -> "Array":
        """See `vkops.conj`."""
        return vkops.conj(self)

    conjugate = conj

    def dot(self: Any, other: "ArrayLike", /, out: "Array | None" = None) -> "Array":
        """See `vkops.dot`."""
        return vkops.dot(self, other, out)

    def trace(self: Any, offset: int = 0, *rest: Any, **options: Any) -> "Array":
        """See `vkops.trace`."""
        return vkops.trace(self, offset, *rest, **options)

    def sum(
        self: Any,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.sum`."""
        return vkops.sum(self, axis, dtype, *rest, **options)

    def prod(
        self: Any,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.prod`."""
        return vkops.prod(self, axis, dtype, *rest, **options)

    def mean(
        self: Any,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.mean`."""
        return vkops.mean(self, axis, dtype, *rest, **options)

    def var(
        self: Any,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.var`."""
        return vkops.var(self, axis, dtype, *rest, **options)

    def std(
        self: Any,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.std`."""
        return vkops.std(self, axis, dtype, *rest, **options)

    def max(self: Any, axis: ShapeLike | None = None, *rest: Any, **options: Any) -> "Array":
        """See `vkops.max`."""
        return vkops.max(self, axis, *rest, **options)

    def min(self: Any, axis: ShapeLike | None = None, *rest: Any, **options: Any) -> "Array":
        """See `vkops.min`."""
        return vkops.min(self, axis, *rest, **options)

    def all(self: Any, axis: ShapeLike | None = None, *rest: Any, **options: Any) -> "Array":
        """See `vkops.all`."""
        return vkops.all(self, axis, *rest, **options)

    def any(self: Any, axis: ShapeLike | None = None, *rest: Any, **options: Any) -> "Array":
        """See `vkops.any`."""
        return vkops.any(self, axis, *rest, **options)

    def argmax(self: Any, axis: int | None = None, *rest: Any, **options: Any) -> "Array":
        """See `vkops.argmax`."""
        return vkops.argmax(self, axis, *rest, **options)

    def argmin(self: Any, axis: int | None = None, *rest: Any, **options: Any) -> "Array":
        """See `vkops.argmin`."""
        return vkops.argmin(self, axis, *rest, **options)

    def cumsum(
        self: Any,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.cumsum`."""
        return vkops.cumsum(self, axis, dtype, *rest, **options)

    def cumprod(
        self: Any,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **options: Any,
    ) -> "Array":
        """See `vkops.cumprod`."""
        return vkops.cumprod(self, axis, dtype, *rest, **options)

    def sort(self: Any, axis: int = -1, *rest: Any, **options: Any) -> None:
        """Sort in place. See `vkops.sort`."""
        self[...] = vkops.sort(self, operator.index(axis), *rest, **options)

    def argsort(self: Any, axis: int | None = -1, *rest: Any, **options: Any) -> "Array":
        """See `vkops.argsort`."""
        return vkops.argsort(self, axis, *rest, **options)

    def partition(self: Any, kth: Any, axis: int = -1, *rest: Any, **options: Any) -> None:
        """Partition in place. See `vkops.partition`."""
        self[...] = vkops.partition(self, kth, operator.index(axis), *rest, **options)

    def argpartition(self: Any, kth: Any, *rest: Any, **options: Any) -> "Array":
        """See `vkops.argpartition`."""
        return vkops.argpartition(self, kth, *rest, **options)

    def searchsorted(self: Any, v: "ArrayLike", *rest: Any, **options: Any) -> "Array":
        """See `vkops.searchsorted`."""
        return vkops.searchsorted(self, v, *rest, **options)
