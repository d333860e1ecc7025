"""The classes with SciPy's names: COO arrays, of which CSR and CSC keep their entries in order."""

import operator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, scalar_if_0d
from vkops._array.derived import frozen
from vkops._default_dtype import rule_of
from vkops._layout import Shape
from vkops._ops.creation import zeros
from vkops._ops.ranges import arange
from vkops._runtime.device import DeviceLike
from vkops.sparse import _compressed
from vkops.sparse._coo import COO
from vkops.sparse._dense_matrix import as_dense_matrix
from vkops.sparse._entries import Entries, pruned
from vkops.sparse._manipulation import arranged
from vkops.sparse._methods import KINDS, has_no_axes, is_sparse
from vkops.sparse._scipy_class import SciPyClass

__all__ = [
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "dok_array",
    "dok_matrix",
    "issparse",
    "isspmatrix",
    "isspmatrix_coo",
    "isspmatrix_csc",
    "isspmatrix_csr",
    "lil_array",
    "lil_matrix",
    "sparray",
    "spmatrix",
]


class _Compressed(SciPyClass):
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


class _Editable(_Compressed):
    """Stands in for LIL and DOK: CSR that has its own values, and stores no assigned zero."""

    __slots__ = ()
    _format = "csr"

    def _converted(self, given: Any, dtype: DTypeLike | None, device: DeviceLike) -> Entries:
        entries = super()._converted(given, dtype, device)
        return entries.holding(entries.values.copy())

    def _become(self, entries: Entries) -> None:
        super()._become(pruned(entries))


class sparray(SciPyClass):
    """The base of `coo_array`, `csr_array` and `csc_array`."""

    __slots__ = ()


class spmatrix(SciPyClass):
    """The base of SciPy's older classes, which have two axes, and whose `*` is `@`."""

    __slots__ = ()
    _is_matrix = True
    _ranks = range(2, 3)

    def _dense(self, result: Array) -> Array:
        return scalar_if_0d(as_dense_matrix(result))

    def __getitem__(self, key: Any) -> Any:
        result = super().__getitem__(key)
        return self._dense(result) if isinstance(result, Array) else result

    def __mul__(self, other: Any) -> Any:
        return self.dot(other) if has_no_axes(other) else self.__matmul__(other)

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

    def asfptype(self) -> Self:
        """The matrix in a floating dtype, sharing its values if they have one."""
        return self.astype(rule_of(self.device).floating(self.dtype), copy=False)

    def get_shape(self) -> Shape:
        """`shape`."""
        return self.shape

    def getH(self) -> COO:
        """The conjugate transpose."""
        return self.T.conj()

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


class lil_array(_Editable, sparray):
    """For programs that fill a `scipy.sparse.lil_array` by assignment. Its format is CSR."""

    __slots__ = ()
    _ranks = range(2, 3)


class dok_array(_Editable, sparray):
    """For programs that fill a `scipy.sparse.dok_array` by assignment. Its format is CSR."""

    __slots__ = ()
    _ranks = range(1, 3)


class lil_matrix(_Editable, spmatrix):
    """`lil_array` as an `spmatrix`."""

    __slots__ = ()


class dok_matrix(_Editable, spmatrix):
    """`dok_array` as an `spmatrix`."""

    __slots__ = ()


KINDS.update(
    ((kind.__name__[:3], kind._is_matrix), kind)
    for kind in (*sparray.__subclasses__(), *spmatrix.__subclasses__())
)
KINDS.update({("dia", False): csr_array, ("dia", True): csr_matrix})
KINDS.update({("bsr", False): coo_array, ("bsr", True): coo_matrix})


def issparse(x: object) -> bool:
    """Whether `x` is a sparse array or matrix, of vkops or of SciPy."""
    return is_sparse(x)


def isspmatrix(x: object) -> bool:
    """Whether `x` is an `spmatrix`."""
    return isinstance(x, spmatrix)


def isspmatrix_coo(x: object) -> bool:
    """Whether `x` is a `coo_matrix`."""
    return isinstance(x, coo_matrix)


def isspmatrix_csc(x: object) -> bool:
    """Whether `x` is a `csc_matrix`."""
    return isinstance(x, csc_matrix)


def isspmatrix_csr(x: object) -> bool:
    """Whether `x` is a `csr_matrix`."""
    return isinstance(x, csr_matrix)
