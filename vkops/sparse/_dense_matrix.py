"""Stands in for the `numpy.matrix` that SciPy's older sparse classes give."""

from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar

import numpy as np

from vkops._array import Array
from vkops._ops.creation import asarray
from vkops.linalg import matrix_power
from vkops.sparse._methods import has_no_axes

Result = TypeVar("Result")


def as_dense_matrix(result: Result) -> Result:
    """Turns a new array of two axes into a matrix, in place. Anything else stays as it is."""
    value: Any = result
    if type(value) is Array and value.ndim == 2:
        value.__class__ = _DenseMatrix
    return result


def _staying_a_matrix(name: str) -> Callable[..., Any]:
    return lambda self, *others: as_dense_matrix(getattr(Array, name)(self, *others))


class _DenseMatrix(Array):
    """An array whose `*` and `**` are a matrix's. Arithmetic on it gives another."""

    __slots__ = ()

    @property
    def A(self) -> Array:
        return asarray(self).copy()

    @property
    def A1(self) -> Array:
        return self.A.reshape(-1)

    @property
    def T(self) -> Array:
        return as_dense_matrix(super().T)

    def __mul__(self, other: Any) -> Any:
        return as_dense_matrix(self.A * other if has_no_axes(other) else self.A @ other)

    def __rmul__(self, other: Any) -> Any:
        return as_dense_matrix(other * self.A if has_no_axes(other) else other @ self.A)

    def __imul__(self, other: Any) -> Any:
        self[...] = self * other
        return self

    def __pow__(self, power: Any) -> Any:
        return as_dense_matrix(matrix_power(self.A, power))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        result = super().__array_ufunc__(ufunc, method, *inputs, **options)
        return result if "out" in options else as_dense_matrix(result)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return self.A.__reduce_ex__(protocol)

    __add__, __radd__, __sub__, __rsub__ = map(
        _staying_a_matrix, ("__add__", "__radd__", "__sub__", "__rsub__")
    )
    __truediv__, __rtruediv__, __matmul__, __rmatmul__ = map(
        _staying_a_matrix, ("__truediv__", "__rtruediv__", "__matmul__", "__rmatmul__")
    )
    __neg__, __abs__ = map(_staying_a_matrix, ("__neg__", "__abs__"))
