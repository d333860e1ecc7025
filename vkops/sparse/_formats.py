"""The classes with SciPy's names: COO arrays that keep an order and follow SciPy's operators."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, Self, SupportsIndex, cast

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._array.derived import frozen
from vkops._core.operands import device_of
from vkops._layout import MAX_RANK, Order, Shape, ShapeLike, as_shape, broadcast_shapes
from vkops._ops.creation import asarray, empty, zeros
from vkops._ops.joining import check_casting
from vkops._ops.ranges import arange
from vkops._runtime.device import DeviceLike, as_device
from vkops.sparse import _compressed, _products, _reductions
from vkops.sparse._coo import _PICKLE_FORMAT, COO, _unpickle
from vkops.sparse._elementwise import FUNCTIONS, broadcast, elementwise
from vkops.sparse._entries import Entries, from_dense, pruned, to_dense
from vkops.sparse._indices import index_dtype
from vkops.sparse._manipulation import arranged, transpose, with_leading_axes, with_sparse_axes
from vkops.sparse._methods import KINDS, formatted, has_no_axes, is_sparse, kind_of, opened
from vkops.sparse._reductions import Request
from vkops.sparse._scipy import to_scipy

__all__ = [
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "issparse",
    "isspmatrix",
    "sparray",
    "spmatrix",
]

_COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
# With a dense operand these give a dense result, as does a quotient of two sparse arrays.
_FILLING = _COMPARISONS | {"add", "subtract", "maximum", "minimum"}


def _unary(name: str) -> Callable[[COO], COO]:
    def method(self: COO) -> COO:
        return self._mapped(name)

    method.__name__, method.__doc__ = name, f"`{name}` of each cell."
    return method


class _SciPy(COO):
    """What the arrays and the matrices of all formats share."""

    __slots__ = ()
    _ranks: ClassVar[range] = range(1, MAX_RANK + 1)

    def __init__(
        self,
        arg1: Any,
        shape: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        device: DeviceLike = None,
    ) -> None:
        op, sizes = type(self).__name__, None if shape is None else as_shape(shape, "sparse")
        source = arg1.data if isinstance(arg1, COO) else arg1
        if sizes is not None:
            kind_of(self._format, self._is_matrix, sizes)
        if isinstance(arg1, tuple) and not all(map(has_no_axes, arg1)):
            source, entries = arg1[0], self._from_parts(arg1, sizes, dtype, device)
        else:
            entries = self._converted(arg1, dtype, device)
        if sizes not in (None, entries.shape):
            raise ValueError(f"{op}: shape is {sizes}, but the data has shape {entries.shape}")
        shares = isinstance(source, Array) and source._buffer is entries.values._buffer
        self._entries = entries.holding(entries.values.copy()) if copy and shares else entries

    def _converted(self, given: Any, dtype: DTypeLike | None, device: DeviceLike) -> Entries:
        """From a shape, a dense array or a sparse one."""
        if isinstance(given, tuple):
            shape = as_shape(given, type(self).__name__)
            kind_of(self._format, self._is_matrix, shape)
            indices = empty((0, len(shape)), index_dtype(shape, "sparse"), device=device)
            return Entries(indices, zeros(0, dtype, device=device), shape, True, True)
        if isinstance(given, COO):
            given = given if device is None else given.to_device(device)
            given = kind_of(given.format, self._is_matrix, given.shape)._of(given._cells())
            entries: Entries = given.asformat(self._format)._entries
        elif is_sparse(given) and given.format == self._format != "coo":
            return self._from_parts(
                (given.data, given.indices, given.indptr), given.shape, dtype, device
            )
        else:
            entries = entries_from(given, self._is_matrix, device, dtype)
            entries = formatted(entries, self._format, self._is_matrix)._entries
        return entries.holding(asarray(entries.values, dtype))

    def _from_parts(
        self,
        parts: tuple[Any, ...],
        shape: Shape | None,
        dtype: DTypeLike | None,
        device: DeviceLike,
    ) -> Entries:
        """From `(data, coords)` or `(data, indices, indptr)`."""
        op = type(self).__name__
        if len(parts) != 2 and (len(parts) != 3 or self._format == "coo"):
            error = TypeError if self._format == "coo" else ValueError
            raise error(f"{op}: cannot make an array of a tuple of {len(parts)} parts")
        others = parts[1] if len(parts) == 2 and isinstance(parts[1], (tuple, list)) else parts[1:]
        place = device_of((parts[0], *others)) if device is None else as_device(device)
        values = asarray(parts[0], dtype, device=place)
        if len(parts) == 2:
            entries = _compressed.from_coordinates(op, values, list(parts[1]), shape)
            return formatted(entries, self._format, self._is_matrix)._entries
        sizes = shape and shape[:: -1 if self._format == "csc" else 1]
        return self._by_rows(_compressed.from_pointers(op, values, parts[1], parts[2], sizes))

    @classmethod
    def _by_rows(cls, entries: Entries) -> Entries:
        """CSC's entries as those of the transposed CSR array, and back."""
        return transpose(entries, None) if cls._format == "csc" else entries

    @classmethod
    def _restored(cls, entries: Entries) -> COO:
        kind_of(cls._format, cls._is_matrix, entries.shape)
        entries = with_sparse_axes(entries, entries.ndim)
        if cls._format != "coo":
            entries = cls._by_rows(_compressed.in_rows(cls._by_rows(entries)))
        return cls._of(entries)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _unpickle, (_PICKLE_FORMAT, type(self), self._entries.indices, self.data, self.shape)

    def _like(self, entries: Entries, format: str | None = None) -> COO:
        if format is None and entries.indices is self._entries.indices:
            return self._of(entries)
        wanted = format or self._format
        if entries.ndim != 2 and self.ndim != entries.ndim:
            wanted = "coo"
        return formatted(entries, wanted, self._is_matrix and entries.ndim == 2)

    def _apply(self, name: str, *operands: Any) -> Any:
        sparse = [each for each in operands if isinstance(each, Entries)]
        dense = [x for x in operands if not (isinstance(x, Entries) or x is None or has_no_axes(x))]
        compressed = "csr" if self._format == "coo" and self.ndim <= 2 else None
        if name == "matmul":
            result = _products.matmul(*operands)
            if isinstance(result, Array):
                return scalar_if_0d(result)
            return self._like(pruned(result), compressed if result.ndim == 2 else "coo")
        if (dense and name in _FILLING) or (len(sparse) == 2 and name == "divide"):
            full = (to_dense(x) if isinstance(x, Entries) else x for x in operands)
            result = FUNCTIONS[name](*full)
            if name in ("maximum", "minimum"):
                return self._like(from_dense(result, result.ndim), compressed)
            return self._dense(result)
        if len(sparse) == 2:
            if name == "multiply":
                shape = broadcast_shapes("multiply", *(each.shape for each in sparse))
                operands = tuple(broadcast(each, shape) for each in sparse)
            return self._like(pruned(elementwise(name, *operands)), compressed)
        if name in _COMPARISONS or name in ("maximum", "minimum"):
            # A scalar on the device is read, since whether zeros stay zeros depends on it.
            numbers = (x.item() if isinstance(x, (Array, np.ndarray)) else x for x in operands)
            return self._like(pruned(elementwise(name, *numbers)), compressed)
        return self._like(elementwise(name, *operands), "coo" if dense else None)

    def _dense(self, result: Array) -> Array:
        return scalar_if_0d(result)

    @property
    def size(self) -> int:
        """The number of entries, as `nnz`."""
        return self.nnz

    def todense(self, order: Order = None, out: Array | None = None) -> Array:
        """`toarray`."""
        return self._dense(self.toarray(order)) if out is None else self.toarray(order, out)

    def to_scipy(self) -> Any:
        """SciPy's array or matrix of the same format."""
        return to_scipy(self._entries, "coo_matrix" if self._is_matrix else "coo_array").asformat(
            self._format
        )

    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = True) -> Self:
        """The array in another dtype. With `copy=False`, values that have it already are shared."""
        check_casting("astype", self.dtype, _dtypes.as_dtype(dtype), casting)
        return super().astype(dtype, copy=copy)

    def transpose(self, *order: Any, axes: ShapeLike | None = None, copy: bool = False) -> COO:
        """The array with its axes permuted. CSR becomes CSC, with the same values, and back."""
        entries = transpose(self._entries, order[0] if len(order) == 1 else order or axes)
        format = self._format
        if self.ndim == 2 and entries.indices is not self._entries.indices:
            format = {"csr": "csc", "csc": "csr"}.get(format, format)
        result = KINDS[format, self._is_matrix]._of(entries)
        return result.copy() if copy else result

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> COO:
        """The array in a new shape, filled in C or Fortran order, in the format "coo"."""
        if order not in ("C", "F"):
            raise ValueError(f"reshape: order must be 'C' or 'F', not {order!r}")
        if order == "F":
            result = self.T.reshape(np.ravel(shape).tolist()[::-1]).T
        else:
            result = super().reshape(*shape)
        if self._is_matrix and result.ndim != 2:
            raise ValueError(f"reshape: a matrix has two axes, not shape {result.shape}")
        return result.copy() if copy else result

    def _reduced(self, result: Array | Entries, out: Array | None) -> Any:
        if isinstance(result, Entries):
            return self._like(pruned(result), "coo")
        if out is None:
            return self._dense(result)
        if out.shape != result.shape:
            raise ValueError(f"sparse: out must have shape {result.shape}, not {out.shape}")
        out[...] = result
        return out

    def _request(self, axis: ShapeLike | None, keepdims: bool, sparse: bool = False) -> Request:
        some_stay = axis is not None and np.size(cast(Any, axis)) < self.ndim
        keeps = keepdims or (self._is_matrix and some_stay)
        return Request(self._entries, axis, keeps, sparse and some_stay)

    def sum(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        *,
        keepdims: bool = False,
    ) -> Any:
        """The sum over some axes, which is dense, or over all of them."""
        return self._reduced(_reductions.total(self._request(axis, keepdims), dtype), out)

    def mean(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        *,
        keepdims: bool = False,
    ) -> Any:
        """The mean over some axes, which is dense, or over all of them."""
        return self._reduced(_reductions.mean(self._request(axis, keepdims), dtype), out)

    def max(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Any:
        """The largest cell of all; or those along some axes, as a sparse array."""
        request = self._request(axis, keepdims, sparse=True)
        return self._reduced(_reductions.extreme(request, "maximum"), None)

    def min(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Any:
        """The smallest cell of all; or those along some axes, as a sparse array."""
        request = self._request(axis, keepdims, sparse=True)
        return self._reduced(_reductions.extreme(request, "minimum"), None)

    def __imul__(self, other: Any) -> Any:
        if not has_no_axes(other):
            return NotImplemented
        self.data *= other
        return self

    def __itruediv__(self, other: Any) -> Any:
        if not has_no_axes(other):
            return NotImplemented
        self.data /= other
        return self

    def __len__(self) -> NoReturn:
        raise TypeError("the length of a sparse array is ambiguous; use .nnz or .shape[0]")

    arcsin, arcsinh, arctan, arctanh = map(_unary, ("asin", "asinh", "atan", "atanh"))
    sin, sinh, tan, tanh = map(_unary, ("sin", "sinh", "tan", "tanh"))
    ceil, floor, rint, trunc = map(_unary, ("ceil", "floor", "rint", "trunc"))
    expm1, log1p, sign, sqrt = map(_unary, ("expm1", "log1p", "sign", "sqrt"))
    deg2rad, rad2deg = map(_unary, ("deg2rad", "rad2deg"))


class _Compressed(_SciPy):
    """Entries in the order of their rows, for CSR, or of their columns, for CSC."""

    __slots__ = ()

    @property
    def indices(self) -> Array:
        """Each entry's column in CSR, and its row in CSC. Read-only."""
        return self.row if self._format == "csc" else self.col

    @property
    def indptr(self) -> Array:
        """The first entry of each row in CSR, or column in CSC, and then nnz. Read-only."""
        if self.ndim == 1:
            return frozen(arange(2, dtype=_dtypes.int32, device=self.device) * self.nnz)
        return _compressed.row_pointers(self._by_rows(self._entries))

    @property
    def has_sorted_indices(self) -> bool:
        """Whether `indices` ascends within each row of CSR, or column of CSC."""
        entries = self._by_rows(self._entries)
        return entries.coalesced or _compressed.is_sorted(entries, strictly=False)

    def sort_indices(self) -> None:
        """Sort `indices` in place, within each row of CSR, or column of CSC. Duplicates stay."""
        if not self.has_canonical_format:
            self._entries = self._by_rows(_compressed.in_order(self._by_rows(self._entries)))

    def sorted_indices(self) -> Self:
        """A copy after `sort_indices`."""
        result = self.copy()
        result.sort_indices()
        return result

    def _become(self, entries: Entries) -> None:
        same = entries.indices is self._entries.indices
        self._entries = entries if same else arranged(entries, self._format)


class sparray(_SciPy):
    """The base of `coo_array`, `csr_array` and `csc_array`."""

    __slots__ = ()


class _DenseMatrix(Array):
    """Stands in for the `numpy.matrix` that SciPy's matrices give. Ops on it give plain arrays."""

    __slots__ = ()

    @property
    def A(self) -> Array:
        return asarray(self).copy()

    @property
    def A1(self) -> Array:
        return self.A.reshape(-1)

    def __mul__(self, other: Any) -> Any:
        return self.A * other if has_no_axes(other) else self.A @ other

    def __rmul__(self, other: Any) -> Any:
        return other * self.A if has_no_axes(other) else other @ self.A


class spmatrix(_SciPy):
    """The base of SciPy's older classes, which have two axes, and whose `*` is `@`."""

    __slots__ = ()
    _is_matrix = True
    _ranks = range(2, 3)

    def _dense(self, result: Array) -> Array:
        if result.ndim == 2:
            result.__class__ = _DenseMatrix
        return scalar_if_0d(result)

    def __getitem__(self, key: Any) -> Any:
        result = super().__getitem__(key)
        return self._dense(result) if isinstance(result, Array) else result

    def __mul__(self, other: Any) -> Any:
        return self.dot(other)

    def __rmul__(self, other: Any) -> Any:
        return self.dot(other) if has_no_axes(other) else self.__rmatmul__(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # This is how `x * a` arrives, for a NumPy array x.
        if ufunc is np.multiply and not any(map(has_no_axes, inputs)):
            ufunc = np.matmul
        return super().__array_ufunc__(ufunc, method, *inputs, **options)

    def __pow__(self, power: Any) -> Any:
        if self.shape[0] != self.shape[1]:
            raise TypeError(f"sparse: a matrix power needs a square matrix, not {self.shape}")
        if not hasattr(power, "__index__") or (count := operator.index(power)) < 0:
            raise ValueError(f"sparse: a matrix power must be an integer from 0 on, not {power}")
        if count == 0:
            identity = self[:0].tocsr()
            identity.resize(self.shape)
            identity.setdiag(1)
            return identity
        if count == 1:
            return self.copy()
        half = self ** (count // 2)
        return self @ half @ half if count % 2 else half @ half

    def getnnz(self, axis: int | None = None) -> Any:
        """The number of entries, in all or along an axis."""
        if axis is None:
            return self.nnz
        ones = zeros(self.nnz, _dtypes.int32, device=self.device) + 1
        return COO._of(self._entries.holding(ones)).sum(axis, _dtypes.int32)

    def getrow(self, i: int) -> Any:
        """`self[i, :]`."""
        return self[i, :].tocsr()

    def getcol(self, j: int) -> Any:
        """`self[:, j]`."""
        return self[:, j]


class coo_array(sparray):
    """A sparse array of any rank whose entries are in any order, as `scipy.sparse.coo_array`.

    Args:
        arg1: A dense array, a sparse array of vkops or of SciPy, a shape, or
            `(data, (row, col))`.
        shape: By default, the least that holds the entries.
        dtype: By default, that of the data.
        copy: Whether to copy values that are on the device already.
        device: By default, where the arguments are.
    """

    __slots__ = ()


class csr_array(_Compressed, sparray):
    """A sparse matrix or vector with its entries by rows, as `scipy.sparse.csr_array`.

    It takes what `coo_array` does, and adds up duplicates; or `(data, indices, indptr)`.
    """

    __slots__ = ()
    _format, _ranks = "csr", range(1, 3)


class csc_array(_Compressed, sparray):
    """A sparse matrix with its entries by columns, as `scipy.sparse.csc_array`.

    It takes what `coo_array` does, and adds up duplicates; or `(data, indices, indptr)`.
    """

    __slots__ = ()
    _format, _ranks = "csc", range(2, 3)


class coo_matrix(spmatrix):
    """`coo_array` as an `spmatrix`."""

    __slots__ = ()


class csr_matrix(_Compressed, spmatrix):
    """`csr_array` as an `spmatrix`."""

    __slots__ = ()
    _format = "csr"


class csc_matrix(_Compressed, spmatrix):
    """`csc_array` as an `spmatrix`."""

    __slots__ = ()
    _format = "csc"


KINDS.update(
    ((kind._format, kind._is_matrix), kind)
    for kind in (coo_array, csr_array, csc_array, coo_matrix, csr_matrix, csc_matrix)
)


def issparse(x: object) -> bool:
    """Whether `x` is a sparse array or matrix, of vkops or of SciPy."""
    return is_sparse(x)


def isspmatrix(x: object) -> bool:
    """Whether `x` is an `spmatrix`."""
    return isinstance(x, spmatrix)


def entries_from(
    given: COO | ArrayLike, two_axes: bool, device: DeviceLike, dtype: DTypeLike | None = None
) -> Entries:
    """The cells of a sparse or a dense array. With `two_axes`, a vector becomes a row."""
    entries = opened(given, device)
    if not isinstance(entries, Entries):
        dense = asarray(entries, dtype, device=device)
        if not (dense.ndim or two_axes):
            raise TypeError("sparse: a sparse array needs at least one axis")
        entries = from_dense(dense.reshape(dense.shape or 1), max(dense.ndim, 1))
    cells: Entries = with_sparse_axes(entries, entries.ndim)
    return with_leading_axes(cells, 2 - cells.ndim) if two_axes else cells
