"""The methods of SciPy's sparse arrays, which every sparse array has."""

import operator
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._array.derived import frozen
from vkops._core.eager import mixed_devices
from vkops._core.operands import as_array
from vkops._dtypes import DType
from vkops._layout import Order, Shape, ShapeLike, as_shape
from vkops._ops.creation import asarray
from vkops._runtime.device import Device, DeviceLike
from vkops.sparse import _reductions, _scipy, _selection
from vkops.sparse._compressed import in_order
from vkops.sparse._duplicates import merge
from vkops.sparse._entries import Entries, to_dense, without_zeros
from vkops.sparse._manipulation import arranged, with_sparse_axes

if TYPE_CHECKING:
    from vkops.sparse._coo import COO

# The classes with SciPy's names, by their format and by whether they are matrices.
KINDS: dict[tuple[str, bool], "type[COO]"] = {}


def is_sparse(value: object) -> bool:
    """Whether it is a sparse array of ours or of SciPy's."""
    return hasattr(type(value), "tocoo")


def has_no_axes(value: object) -> bool:
    """Whether it is a number or a 0-d array."""
    return isinstance(value, (int, float, complex)) or getattr(value, "ndim", None) == 0


def opened(value: Any, device: DeviceLike) -> Any:
    """The entries of a sparse array of ours or of SciPy's; anything else as it is."""
    if isinstance(value, Methods):
        return value._entries
    return _scipy.from_scipy(value, device) if is_sparse(value) else value


def kind_of(format: str, is_matrix: bool, shape: Shape) -> "type[COO]":
    """The class for a format, which must be able to have this shape."""
    if (format, is_matrix) not in KINDS:
        raise ValueError(
            f"sparse: format must be one of {sorted({name for name, _ in KINDS})}, not {format!r}"
        )
    kind = KINDS[format, is_matrix]
    if len(shape) not in kind._ranks:
        raise ValueError(f"{kind.__name__}: cannot have {len(shape)} axes (shape {shape})")
    return kind


def formatted(a: Entries, format: str, is_matrix: bool, distinct: bool = False) -> "COO":
    """An array of one of the classes with SciPy's names."""
    kind = kind_of(format, is_matrix, a.shape)
    return kind._of(arranged(with_sparse_axes(a, a.ndim), kind._format, distinct))


class Methods:
    """The base of COO."""

    __slots__ = ("_entries",)
    _jit_fields = __slots__

    _entries: Entries
    _is_matrix: ClassVar[bool] = False
    _ranks: ClassVar[range]
    _format: ClassVar[str] = "coo"

    @classmethod
    def _of(cls, entries: Entries) -> Self:
        result = cls.__new__(cls)
        result._entries = entries
        return result

    def _like(self, entries: Entries, format: str | None = None) -> "COO":
        """The result of an op on this array, by default in its format."""
        raise NotImplementedError

    def _apply(self, name: str, *operands: Any) -> Any:
        """An elementwise function or `matmul`, of operands that are `opened`."""
        raise NotImplementedError

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise _scipy.lacking(f"{type(self).__name__!r} object", name)

    def _canonical(self) -> Entries:
        return arranged(self._entries, "csc" if self._format == "csc" else "csr")

    def _cells(self) -> Entries:
        return with_sparse_axes(self._entries, self.ndim)

    @property
    def shape(self) -> Shape:
        """The size of each axis, the sparse ones first."""
        return self._entries.shape

    @property
    def ndim(self) -> int:
        """The number of axes, sparse and dense."""
        return self._entries.ndim

    @property
    def nnz(self) -> int:
        """The number of entries, counting duplicates and stored zeros."""
        return self._entries.nnz

    @property
    def dtype(self) -> DType:
        """The values' type."""
        return self._entries.dtype

    @property
    def device(self) -> Device:
        """The device whose memory holds the entries."""
        return self._entries.device

    @property
    def format(self) -> str:
        """The order of the entries: "csr" by rows, "csc" by columns, or "coo" for any."""
        return self._format

    @property
    def data(self) -> Array:
        """The entries' values, which may be changed in place or replaced."""
        return self._entries.values

    @data.setter
    def data(self, values: ArrayLike) -> None:
        # `a.data *= 2` changes the array in place, and then assigns it.
        if values is not self.data:
            self._entries = self.with_values(values)._entries

    @property
    def coords(self) -> tuple[Array, ...]:
        """The entries' indices on each sparse axis. Read-only."""
        indices = frozen(self._entries.indices)
        return tuple(indices[:, axis] for axis in range(indices.shape[1]))

    @property
    def row(self) -> Array:
        """The entries' indices on the last sparse axis but one; zeros for a vector. Read-only."""
        return self.coords[-2] if self._entries.split > 1 else frozen(self.col * 0)

    @property
    def col(self) -> Array:
        """The entries' indices on the last sparse axis. Read-only."""
        return self.coords[-1]

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are known to be sorted, with no duplicates."""
        return self._entries.by_columns if self._format == "csc" else self._entries.coalesced

    @property
    def real(self) -> "COO":
        """The real part of each cell."""
        return self._mapped("real")

    @property
    def imag(self) -> "COO":
        """The imaginary part of each cell."""
        return self._mapped("imag")

    def with_values(self, values: ArrayLike, /) -> Self:
        """An array with the same indices and other values, of the same shape and any dtype.

        Nothing is checked or sorted again, so this is how to train values or to pass them to jit.
        """
        given = as_array(values, self.device)
        if given.device is not self.device:
            raise mixed_devices("with_values", self.device, given.device)
        if given.shape != self.data.shape:
            raise ValueError(
                f"with_values: values must have shape {self.data.shape}, not {given.shape}"
            )
        return self._of(self._entries.holding(given))

    def toarray(self, order: Order = None, out: Array | None = None) -> Array:
        """`to_dense`, in C or Fortran order, or written to `out`."""
        if out is None:
            return asarray(to_dense(self._entries), order=order)
        if order is not None or (out.shape, out.dtype) != (self.shape, self.dtype):
            raise ValueError(
                f"toarray: out needs shape {self.shape} and dtype {self.dtype}, and no order"
            )
        out[...] = to_dense(self._entries)
        return out

    def todense(self, order: Order = None, out: Array | None = None) -> Array:
        """`toarray`."""
        return self.toarray(order, out)

    def asformat(self, format: str | None, copy: bool = False) -> "COO":
        """The array as "coo", "csr" or "csc". The last two add up duplicates."""
        format = format or self._format
        result: Any = self
        if type(self) is not kind_of(format, self._is_matrix, self.shape):
            result = formatted(self._entries, format, self._is_matrix)
            copy = copy or format != "coo" or self._format == "csc"
        shares = result.data._buffer is self.data._buffer
        converted: COO = result.copy() if copy and shares else result
        return converted

    def tocoo(self, copy: bool = False) -> "COO":
        """The array as a `coo_array`. That of a CSR array shares its values, unless `copy`."""
        return self.asformat("coo", copy)

    def tocsr(self, copy: bool = False) -> "COO":
        """The array as a `csr_array`."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> "COO":
        """The array as a `csc_array`."""
        return self.asformat("csc", copy)

    def tolil(self, copy: bool = False) -> "COO":
        """The array as a `lil_array`."""
        return self.asformat("lil", copy)

    def todok(self, copy: bool = False) -> "COO":
        """The array as a `dok_array`."""
        return self.asformat("dok", copy)

    def sum_duplicates(self) -> None:
        """Sort the entries in place, and add up those of one index."""
        self._entries = self._canonical()

    def eliminate_zeros(self) -> None:
        """Drop the stored zeros in place. This waits for the device."""
        self._entries = without_zeros(self._entries, "eliminate_zeros")

    def nonzero(self) -> tuple[Array, ...]:
        """For each axis, the indices of the entries that are not zero."""
        cells = without_zeros(self._cells(), "nonzero")
        indices = (in_order(cells) if self._format == "csc" else cells).indices
        return tuple(indices[:, axis].copy() for axis in range(self.ndim))

    def count_nonzero(self, axis: ShapeLike | None = None) -> Array:
        """The number of cells that are not zero, in all or along an axis."""
        flags = asarray(merge(self._entries).values != 0, self.device._default_int)
        request = _reductions.Request(self._entries.holding(flags), axis, False)
        total = _reductions.total(request, flags.dtype)
        assert isinstance(total, Array)
        return scalar_if_0d(total)

    def diagonal(self, k: SupportsIndex = 0) -> Array:
        """The cells (i, i + k) of a matrix, as a dense vector."""
        return _selection.diagonal(self._cells(), operator.index(k))

    def trace(self, offset: SupportsIndex = 0) -> Array:
        """The sum of a diagonal."""
        return self.diagonal(offset).sum()

    def setdiag(self, values: ArrayLike, k: SupportsIndex = 0) -> None:
        """Set the cells (i, i + k) to a scalar, or as many of them as a vector has elements."""
        self._become(_selection.with_diagonal(self._cells(), values, operator.index(k)))

    def resize(self, *shape: Any) -> None:
        """Change the sizes of the axes in place, dropping the entries that fall outside."""
        sizes = as_shape(shape[0] if len(shape) == 1 else shape, "resize")
        self._become(_selection.resized(self._cells(), sizes))

    def _become(self, entries: Entries) -> None:
        self._entries = arranged(entries, self._format)

    def __getitem__(self, key: Any) -> Any:
        result = _selection.selected(self._cells(), key, self._is_matrix)
        return self._like(result) if isinstance(result, Entries) else result

    def __setitem__(self, key: Any, values: Any) -> None:
        self._become(_selection.assigned(self._cells(), key, opened(values, self.device)))

    def _mapped(self, name: str, *others: Any) -> "COO":
        result: COO = self._apply(name, self._entries, *(opened(x, self.device) for x in others))
        return result

    def dot(self, other: Any) -> Any:
        """The matrix product, or the product with a scalar."""
        return self._mapped("multiply" if has_no_axes(other) else "matmul", other)

    def multiply(self, other: Any) -> "COO":
        """The elementwise product."""
        return self._mapped("multiply", other)

    def maximum(self, other: Any) -> "COO":
        """The elementwise maximum."""
        return self._mapped("maximum", other)

    def minimum(self, other: Any) -> "COO":
        """The elementwise minimum."""
        return self._mapped("minimum", other)

    def power(self, n: Any, dtype: DTypeLike | None = None) -> "COO":
        """Each entry to a power other than 0, computed in `dtype` if that is given."""
        base = self if dtype is None else self.with_values(asarray(self.data, dtype))
        return base._mapped("pow", n)

    def conjugate(self, copy: bool = True) -> "COO":
        """The complex conjugate of each cell."""
        return self._mapped("conj")

    conj = conjugate
