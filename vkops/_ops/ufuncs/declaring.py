"""The decorators that make ufuncs, and the types under which checkers know each kind.

An elementwise ufunc is declared by a function that has its name and its docstring, and returns
its op, or an op for each of two results.
"""

# Each kind narrows the call of `ufunc`, which takes any arguments.
# mypy: disable-error-code="override"

from collections.abc import Callable
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack, cast, overload

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._dtypes import Casting
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import Order
from vkops._ops.ufuncs.calling import Out
from vkops._ops.ufuncs.core import ufunc

Ops: TypeAlias = tuple[Elementwise, Elementwise]

if TYPE_CHECKING:
    _One: TypeAlias = Array | tuple[Array | None] | EllipsisType | None
    _Two: TypeAlias = tuple[Array, Array]

    class _Options(TypedDict, total=False):
        casting: Casting
        order: Order
        dtype: DTypeLike | None
        subok: bool

    class _Masked(_Options, total=False):
        where: ArrayLike

    class _Axes(_Options, total=False):
        axes: Any
        axis: Any
        keepdims: bool

    class Unary(ufunc):
        def __call__(self, x: ArrayLike, /, out: _One = None, **_: Unpack[_Masked]) -> Array: ...

    class Binary(ufunc):
        def __call__(
            self, x1: ArrayLike, x2: ArrayLike, /, out: _One = None, **_: Unpack[_Masked]
        ) -> Array: ...

    class Ternary(ufunc):
        def __call__(
            self,
            x1: ArrayLike,
            x2: ArrayLike,
            x3: ArrayLike,
            /,
            out: _One = None,
            **_: Unpack[_Masked],
        ) -> Array: ...

    class UnaryPair(ufunc):
        def __call__(
            self, x: ArrayLike, /, *outs: Array | None, out: Out = None, **_: Unpack[_Masked]
        ) -> _Two: ...

    class BinaryPair(ufunc):
        def __call__(
            self,
            x1: ArrayLike,
            x2: ArrayLike,
            /,
            *outs: Array | None,
            out: Out = None,
            **_: Unpack[_Masked],
        ) -> _Two: ...

    class Generalized(ufunc):
        def __call__(
            self, x1: ArrayLike, x2: ArrayLike, /, out: _One = None, **_: Unpack[_Axes]
        ) -> Array: ...


@overload
def unary_ufunc(declaration: Callable[[], Elementwise]) -> "Unary": ...
@overload
def unary_ufunc(declaration: Callable[[], Ops]) -> "UnaryPair": ...
def unary_ufunc(declaration: Callable[[], Any]) -> ufunc:
    return ufunc(declaration, 1)


@overload
def binary_ufunc(declaration: Callable[[], Elementwise]) -> "Binary": ...
@overload
def binary_ufunc(declaration: Callable[[], Ops]) -> "BinaryPair": ...
def binary_ufunc(declaration: Callable[[], Any]) -> ufunc:
    return ufunc(declaration, 2)


def ternary_ufunc(declaration: Callable[[], Elementwise]) -> "Ternary":
    return cast("Ternary", ufunc(declaration, 3))


def generalized_ufunc(signature: str) -> "Callable[[Callable[[Any, Any], Array]], Generalized]":
    """For a function of two operands that works on their last axes, as `signature` says."""

    def decorate(function: Callable[[Any, Any], Array]) -> Any:
        return ufunc(function, 2, signature)

    return decorate
