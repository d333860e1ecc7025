"""Matrices that are known by their products.

The operators defined here are pytrees, so that one trace serves all of the same form.
"""

import numbers
import operator
import re
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._ops.creation import zeros
from vkops._ops.joining import concat
from vkops._runtime.device import Device, default_device
from vkops.sparse._coo import COO
from vkops.sparse._formats import issparse
from vkops.sparse._functions import from_scipy

__all__ = ["LinearOperator", "aslinearoperator"]

T = TypeVar("T")
Function: TypeAlias = Callable[[Array], Any]


class LinearOperator:
    """A matrix that is known only by its products with vectors.

    Make one as `LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None,
    rmatmat=None)`, where `matvec(v)` gives `A @ v` and `rmatvec(v)` gives `A.H @ v`. Without a
    `dtype`, one product with zeros finds it. The functions get vkops arrays, and may return any
    array.

    Or subclass it: call `super().__init__(dtype, shape)`, and define `_matvec` or `_matmat`, and
    for the adjoint `_rmatvec`, `_rmatmat` or `_adjoint`.

    `A + B`, `A - B`, `A @ B`, `2 * A`, `A / 2`, `A ** 2`, `A.T` and `A.H` are operators too, and
    compute nothing until they meet an array.

    Attributes:
        shape: The rows and the columns.
        dtype: That of the matrix's elements.
    """

    ndim = 2
    shape: tuple[int, int]
    dtype: Any
    _needs_numpy = False
    # NumPy then leaves `array @ operator` to the operator.
    __array_ufunc__ = None
    __class_getitem__: Any = classmethod(types.GenericAlias)

    def __new__(cls, *args: Any, **options: Any) -> Any:
        if cls is LinearOperator:
            return object.__new__(Functions)
        if not _defines(cls, "_matvec", "_matmat"):
            message = f"{cls.__name__}: a LinearOperator needs _matvec or _matmat"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return object.__new__(cls)

    def __init__(self, dtype: DTypeLike | None, shape: Sequence[int]) -> None:
        sizes = tuple(shape)
        if len(sizes) != 2 or not all(isinstance(n, numbers.Integral) and n >= 0 for n in sizes):
            raise ValueError(f"LinearOperator: invalid shape {sizes}; it must be two sizes")
        self.shape = int(sizes[0]), int(sizes[1])
        self.dtype = None if dtype is None else np.dtype(dtype)

    def _init_dtype(self) -> None:
        if self.dtype is None:
            self.dtype = dtype_of(self, default_device())

    def _matvec(self, x: Array) -> Any:
        return self.matmat(x.reshape(self.shape[1], 1))

    def _matmat(self, X: Array) -> Any:
        return _by_columns(self.matvec, X, self.shape[0])

    def _rmatvec(self, x: Array) -> Any:
        if _defines(type(self), "_adjoint"):
            return self.H.matvec(x)
        if _defines(type(self), "_rmatmat"):
            return self._rmatmat(x.reshape(self.shape[0], 1))
        raise NotImplementedError(f"{self!r} has no rmatvec")

    def _rmatmat(self, X: Array) -> Any:
        if _defines(type(self), "_adjoint"):
            return self.H.matmat(X)
        return _by_columns(self.rmatvec, X, self.shape[1])

    def _adjoint(self) -> "LinearOperator":
        return Adjoint(self)

    def _transpose(self) -> "LinearOperator":
        return Conjugate(Adjoint(self))

    def _on_vector(
        self, op: str, function: Function, x: ArrayLike, rows: int, columns: int
    ) -> Array:
        given = _dense(op, x)
        if given.shape not in ((columns,), (columns, 1)):
            raise ValueError(
                f"{op}: dimension mismatch: {columns} columns meet shape {given.shape}"
            )
        return self._call(function, given.reshape(-1)).reshape(rows, *given.shape[1:])

    def _on_matrix(self, op: str, function: Function, X: ArrayLike, columns: int) -> Array:
        given = _dense(op, X)
        if given.ndim != 2 or given.shape[0] != columns:
            raise ValueError(
                f"{op}: dimension mismatch: {columns} columns meet shape {given.shape}"
            )
        return self._call(function, given)

    def _call(self, function: Callable[[Any], Any], x: Array) -> Array:
        """A function that refuses our arrays, or adds them to NumPy's in place, gets NumPy's."""
        if not self._needs_numpy:
            try:
                return as_array(function(x), x.device)
            except TypeError as error:
                if not re.search(r"(not|got) \S*\bArray\b|out must be a vkops array", str(error)):
                    raise
        result = as_array(function(np.asarray(x)), x.device)
        vars(self)["_needs_numpy"] = True
        return result

    def matvec(self, x: ArrayLike) -> Array:
        """`A @ x`, for a vector or a single column."""
        return self._on_vector("matvec", self._matvec, x, *self.shape)

    def rmatvec(self, x: ArrayLike) -> Array:
        """`A.H @ x`, for a vector or a single column."""
        return self._on_vector("rmatvec", self._rmatvec, x, *self.shape[::-1])

    def matmat(self, X: ArrayLike) -> Array:
        """`A @ X`, for a dense matrix."""
        return self._on_matrix("matmat", self._matmat, X, self.shape[1])

    def rmatmat(self, X: ArrayLike) -> Array:
        """`A.H @ X`, for a dense matrix."""
        return self._on_matrix("rmatmat", self._rmatmat, X, self.shape[0])

    def dot(self, x: Any) -> Any:
        """The product with an array, which is an array, or with an operator or a number."""
        if isinstance(x, LinearOperator):
            return Product(self, x)
        if _is_number(x):
            return Scaled(self, x)
        given = _dense("dot", x)
        return self.matvec(given) if given.shape[1:] in ((), (1,)) else self.matmat(given)

    def adjoint(self) -> "LinearOperator":
        """The conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> "LinearOperator":
        """The transpose."""
        return self._transpose()

    @property
    def H(self) -> "LinearOperator":
        """The conjugate transpose."""
        return self.adjoint()

    @property
    def T(self) -> "LinearOperator":
        """The transpose."""
        return self.transpose()

    def __call__(self, x: Any) -> Any:
        """`A @ x`."""
        return self @ x

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    def __rmul__(self, x: Any) -> Any:
        return Scaled(self, x) if _is_number(x) else self.T.dot(_dense("dot", x).T).T

    def __matmul__(self, x: Any) -> Any:
        return self * _no_number(x)

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_no_number(x))

    def __truediv__(self, x: Any) -> "LinearOperator":
        if not _is_number(x):
            raise ValueError("LinearOperator: only a scalar can divide an operator")
        return Scaled(self, 1 / x)

    def __pow__(self, exponent: Any) -> "LinearOperator":
        return Power(self, exponent) if _is_number(exponent) else NotImplemented

    def __add__(self, x: Any) -> "LinearOperator":
        return Sum(self, x) if isinstance(x, LinearOperator) else NotImplemented

    def __sub__(self, x: Any) -> "LinearOperator":
        return Sum(self, -x) if isinstance(x, LinearOperator) else NotImplemented

    def __neg__(self) -> "LinearOperator":
        return Scaled(self, -1)

    def __repr__(self) -> str:
        dtype = getattr(self, "dtype", None)
        held = "unspecified dtype" if dtype is None else f"dtype={dtype}"
        name = "LinearOperator" if isinstance(self, Composed) else type(self).__name__
        return f"<{self.shape[0]}x{self.shape[1]} {name} with {held}>"


def aslinearoperator(A: Any) -> LinearOperator:
    """A dense or sparse matrix, ours or the host's, as an operator.

    Any object with `shape` and `matvec` will do as well, such as one of SciPy's operators.
    """
    return as_operator(A, default_device())


def as_operator(A: Any, device: Device) -> LinearOperator:
    """`aslinearoperator`, which uploads a matrix of the host's to this device."""
    if isinstance(A, LinearOperator):
        return A
    if issparse(A):
        return Matrix(A if isinstance(A, COO) else from_scipy(A, device=device))
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        names = "rmatvec", "matmat", "dtype", "rmatmat"
        return Functions(A.shape, A.matvec, **{name: getattr(A, name, None) for name in names})
    if not isinstance(A, (Array, list, tuple)) and not hasattr(A, "__array__"):
        raise TypeError(f"aslinearoperator: a {type(A).__name__} is no matrix and has no matvec")
    dense = as_array(A, device)
    return Matrix(dense.reshape(1, dense.size) if dense.ndim < 2 else dense)


def dtype_of(A: LinearOperator, device: Device) -> DType:
    """An operator's dtype, found by a product if it names none."""
    dtype: DType | None = getattr(A, "dtype", None)
    if dtype is None:
        return A.matvec(zeros(A.shape[1], _dtypes.int8, device=device)).dtype
    return np.dtype(dtype)


class Composed(LinearOperator):
    """An operator that consists of its `args`."""

    _jit_fields = ("args", "shape", "dtype")

    def __init__(self, dtype: DTypeLike | None, shape: Sequence[int], *args: Any) -> None:
        super().__init__(dtype, shape)
        self.args = args


class Functions(Composed):
    """What `LinearOperator(...)` makes."""

    def __init__(
        self,
        shape: Sequence[int],
        matvec: Function | None,
        rmatvec: Function | None = None,
        matmat: Function | None = None,
        dtype: DTypeLike | None = None,
        rmatmat: Function | None = None,
    ) -> None:
        super().__init__(dtype, shape, matvec, matmat, rmatvec, rmatmat)
        self._init_dtype()

    def _matvec(self, x: Array) -> Any:
        matvec, matmat = self.args[:2]
        if matvec is None and matmat is None:
            raise NotImplementedError(f"{self!r} is the adjoint of an operator with no rmatvec")
        return super()._matvec(x) if matvec is None else matvec(x)

    def _matmat(self, X: Array) -> Any:
        return super()._matmat(X) if self.args[1] is None else self.args[1](X)

    def _adjoint(self) -> LinearOperator:
        matvec, matmat, rmatvec, rmatmat = self.args
        return Functions(self.shape[::-1], rmatvec, matvec, rmatmat, self.dtype, matmat)


class Matrix(Composed):
    """A dense or a sparse array."""

    def __init__(self, A: Array | COO) -> None:
        super().__init__(A.dtype, A.shape, A)

    @property
    def A(self) -> Any:
        """The array as it is now. A sparse one of any class is a plain COO."""
        given = self.args[0]
        return COO._of(given._entries) if isinstance(given, COO) else given

    def _matmat(self, X: Array) -> Any:
        return self.A @ X

    def _matvec(self, x: Array) -> Any:
        return self.A @ x

    def _transpose(self) -> LinearOperator:
        return Matrix(self.A.T)

    def _adjoint(self) -> LinearOperator:
        return Conjugate(self.T) if self.dtype.kind == "c" else self.T


class Derived(Composed):
    """An operator that is made of others, and treats vectors and matrices alike."""

    def _matvec(self, x: Array) -> Any:
        return self._matmat(x)


class Adjoint(Composed):
    """The adjoint of an operator that does not make its own."""

    def __init__(self, A: LinearOperator) -> None:
        super().__init__(getattr(A, "dtype", None), A.shape[::-1], A)

    def _matvec(self, x: Array) -> Any:
        return self.args[0].rmatvec(x)

    def _matmat(self, X: Array) -> Any:
        return self.args[0].rmatmat(X)

    def _adjoint(self) -> Any:
        return self.args[0]


class Conjugate(Derived):
    def __init__(self, A: LinearOperator) -> None:
        super().__init__(A.dtype, A.shape, A)

    def _matmat(self, X: Array) -> Any:
        return conjugate(self.args[0].dot(conjugate(X)))

    def _adjoint(self) -> LinearOperator:
        return Conjugate(self.args[0].H)


class Sum(Derived):
    def __init__(self, A: LinearOperator, B: LinearOperator) -> None:
        if A.shape != B.shape:
            raise ValueError(f"cannot add {A} and {B}: shape mismatch")
        super().__init__(_common_dtype(A, B), A.shape, A, B)

    def _matmat(self, X: Array) -> Any:
        return self.args[0].dot(X) + self.args[1].dot(X)

    def _adjoint(self) -> LinearOperator:
        return Sum(self.args[0].H, self.args[1].H)


class Product(Derived):
    def __init__(self, A: LinearOperator, B: LinearOperator) -> None:
        if A.shape[1] != B.shape[0]:
            raise ValueError(f"cannot multiply {A} and {B}: shape mismatch")
        super().__init__(_common_dtype(A, B), (A.shape[0], B.shape[1]), A, B)

    def _matmat(self, X: Array) -> Any:
        return self.args[0].dot(self.args[1].dot(X))

    def _adjoint(self) -> LinearOperator:
        return Product(self.args[1].H, self.args[0].H)


class Scaled(Derived):
    def __init__(self, A: LinearOperator, factor: Any) -> None:
        super().__init__(_common_dtype(A, factor), A.shape, A, factor)

    def _matmat(self, X: Array) -> Any:
        return self.args[1] * self.args[0].dot(X)

    def _adjoint(self) -> LinearOperator:
        return Scaled(self.args[0].H, conjugate(self.args[1]))


class Power(Derived):
    def __init__(self, A: LinearOperator, exponent: Any) -> None:
        if A.shape[0] != A.shape[1]:
            raise ValueError(f"only a square operator has powers, not {A}")
        if not isinstance(exponent, numbers.Integral) or int(exponent) < 0:
            raise ValueError(f"an operator's power must be a non-negative integer, not {exponent}")
        super().__init__(_common_dtype(A), A.shape, A, operator.index(exponent))

    def _matmat(self, X: Array) -> Any:
        X = X.copy()
        for _ in range(self.args[1]):
            X = self.args[0].dot(X)
        return X

    def _adjoint(self) -> LinearOperator:
        return Power(self.args[0].H, self.args[1])


def conjugate(x: T) -> T:
    """Of an array or a number. A real one is returned as it is."""
    value: Any = x
    is_complex = value.dtype.kind == "c" if hasattr(x, "dtype") else isinstance(x, complex)
    return cast(T, value.conjugate()) if is_complex else x


def _defines(kind: type, *names: str) -> bool:
    return any(getattr(kind, name) is not getattr(LinearOperator, name) for name in names)


def _is_number(x: object) -> bool:
    return isinstance(x, (numbers.Number, np.generic)) or (isinstance(x, Array) and not x.ndim)


def _no_number(x: Any) -> Any:
    if _is_number(x):
        raise ValueError("LinearOperator: a scalar cannot be an operand of @; use *")
    return x


def _common_dtype(*parts: Any) -> DType:
    """That of operators and numbers. A Python number counts as the default dtype of its kind."""
    device = device_of(parts)
    dtypes = [
        dtype_of(x, device) if isinstance(x, LinearOperator) else getattr(x, "dtype", None)
        for x in parts
    ]
    rule = rule_of(device)
    found = (
        rule.of_number(x.__class__) if dtype is None else _dtypes.as_dtype(dtype)
        for x, dtype in zip(parts, dtypes, strict=True)
    )
    return rule.result_type(*found)


def _dense(op: str, x: Any) -> Array:
    if issparse(x):
        raise TypeError(f"{op}: an operator takes no sparse matrix; wrap it in aslinearoperator")
    return as_array(x)


def _by_columns(matvec: Callable[[Array], Array], X: Array, rows: int) -> Array:
    if not X.shape[1]:
        return zeros((rows, 0), X.dtype, device=X.device)
    return concat([matvec(X[:, j : j + 1]) for j in range(X.shape[1])], axis=1)
