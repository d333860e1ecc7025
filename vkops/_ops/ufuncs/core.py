"""The class of universal functions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import ShapeLike
from vkops._ops.ufuncs import calling, folds, updates

_OPERANDS = ("x1", "x2", "x3")


class ufunc:
    """A universal function, such as `add` or `sin`.

    A call takes its `nin` operands, and then these options:

    - `out`: the array to write to, or a tuple with an array or None for each result.
    - `where`: a mask of the elements to write. The others keep their values in `out`, or are 0.
    - `dtype`: the result's dtype, for which the operands are cast first.
    - `casting`: which casts of the operands and to `out` are allowed, as in `can_cast`.
    - `order`: a new result's layout: "C", "F", "A", or "K" for that of the operands.
    - `subok`: has no effect.

    A generalized ufunc, such as `matmul`, has `axes`, `axis` and `keepdims` in place of `where`.

    Attributes:
        nin: The number of operands.
        nout: The number of results.
        nargs: Their sum.
        identity: What `reduce` gives for no elements, or None.
        signature: The core axes of a generalized ufunc, or None.
    """

    def __init__(
        self,
        declaration: Callable[..., Any],
        nin: int,
        signature: str | None = None,
        name: str = "",
    ) -> None:
        ops = () if signature else declaration()
        self._ops: tuple[Elementwise, ...] = ops if isinstance(ops, tuple) else (ops,)
        self.nin, self.nout, self.signature = nin, len(self._ops) or 1, signature
        self.nargs = self.nin + self.nout
        # Of the names for one function, NumPy's own is not always the Array API's.
        numpys = getattr(np, declaration.__name__, declaration)
        self.identity: float | None = getattr(numpys, "identity", None)
        self.__name__: str = name or numpys.__name__
        self.__qualname__, self.__module__ = self.__name__, declaration.__module__
        self.__signature__, usage = _signature(nin, signature is not None)
        self.__doc__ = f"{self.__name__}{usage}\n\n{inspect.getdoc(declaration)}"
        self._plain: Callable[..., Any] = declaration
        if len(self._ops) == 1:
            self._plain = self._ops[0].__call__
        elif self._ops:
            self._plain = lambda *values: tuple(op(*values) for op in self._ops)

    def __call__(self, /, *args: Any, out: calling.Out = None, **options: Any) -> Any:
        """Apply the function."""
        if len(args) == self.nin and not options:
            if out is None:
                return self._plain(*args)
            if type(out) is Array and len(self._ops) == 1:
                return self._ops[0].write(out, args)
        name, values, outs = self.__name__, args[: self.nin], args[self.nin :]
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{name}: takes {self.nin} to {self.nargs} positional arguments, not {len(args)}"
            )
        for option in options:
            if option not in self.__signature__.parameters or option in ("x", *_OPERANDS):
                raise TypeError(f"{name}: got an unexpected keyword argument {option!r}")
        if outs and out is not None:
            raise TypeError(f"{name}: out was given both by position and by name")
        if outs:
            padded = (*outs, *[None] * (self.nargs - len(args)))
            out = outs[0] if self.nout == 1 else padded
        if self.signature:
            return calling.generalized(self, values, out, **options)
        return calling.elementwise(self, values, out, **options)

    def reduce(
        self,
        array: ArrayLike,
        axis: ShapeLike | None = 0,
        dtype: DTypeLike | None = None,
        out: calling.Out = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array:
        """Combine the elements along an axis, from the first to the last.

        A function for which the order does not matter takes several axes, or None for all. Each
        line starts from the scalar `initial`, and takes the elements at which `where` is true.
        A function with no `identity` needs `initial` for an empty line, and for `where`.
        """
        op = self._folding("reduce")
        target = calling.sole_target(op, out)
        x = as_array(array, device_of((array, target, where)))
        return folds.reduce(op, self, x, axis, dtype, target, keepdims, initial, where)

    def accumulate(
        self,
        array: ArrayLike,
        axis: SupportsIndex = 0,
        dtype: DTypeLike | None = None,
        out: calling.Out = None,
    ) -> Array:
        """For each element, `reduce` of its line up to and including it."""
        op = self._folding("accumulate")
        target = calling.sole_target(op, out)
        x = as_array(array, device_of((array, target)))
        return folds.accumulate(op, self, x, axis, dtype, target)

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: SupportsIndex = 0,
        dtype: DTypeLike | None = None,
        out: calling.Out = None,
    ) -> Array:
        """`reduce` of each slice from one index to the next, and from the last to the end.

        An index that is not below the next gives its own element. One that is negative or too
        large raises IndexError by the next read-back.
        """
        op = self._folding("reduceat")
        target = calling.sole_target(op, out)
        x = as_array(array, device_of((array, indices, target)))
        return folds.reduceat(op, self, x, indices, axis, dtype, target)

    def outer(self, A: ArrayLike, B: ArrayLike, /, **options: Any) -> Any:
        """The function of each element of `A` with each of `B`, in shape `A.shape + B.shape`."""
        if self.signature or self.nin != 2:
            error = TypeError if self.signature else ValueError
            raise error(f"{self.__name__}.outer: needs an elementwise function of two operands")
        device = device_of((A, B))
        a, b = as_array(A, device), as_array(B, device)
        return self(vk.reshape(a, a.shape + (1,) * b.ndim), b, **options)

    def at(self, a: Array, indices: Any, b: ArrayLike | None = None, /) -> None:
        """`a[indices] = f(a[indices], b)`, applied again each time that an index repeats.

        `indices` is anything that `[]` takes. A function of one operand takes no `b`.
        """
        op = f"{self.__name__}.at"
        if len(self._ops) != 1 or self.nin > 2:
            error = TypeError if self.signature else ValueError
            raise error(f"{op}: needs an elementwise function with one result, of 1 or 2 operands")
        if (b is None) != (self.nin == 1):
            raise ValueError(f"{op}: {'needs a' if b is None else 'takes no'} second operand")
        updates.at(op, self, a, indices, b)

    def _folding(self, method: str) -> str:
        """What errors call a method that feeds the function its own results."""
        op = f"{self.__name__}.{method}"
        if self.nin != 2 or len(self._ops) != 1:
            error = RuntimeError if self.signature else ValueError
            raise error(f"{op}: needs an elementwise function with two operands and one result")
        return op

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"


@functools.cache
def _signature(nin: int, generalized: bool) -> tuple[inspect.Signature, str]:
    """That of a call, and its text without the types."""
    whole = inspect.signature(calling.generalized if generalized else calling.elementwise)
    operands = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY, annotation=ArrayLike)
        for name in (["x"] if nin == 1 else _OPERANDS[:nin])
    ]
    parameters = [*operands, *list(whole.parameters.values())[2:]]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return whole.replace(parameters=parameters), str(bare)
