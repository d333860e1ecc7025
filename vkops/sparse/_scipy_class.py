"""What the classes with SciPy's names share: its constructors, operators and reductions."""

import contextlib
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NoReturn, Self, SupportsIndex, cast

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import device_of
from vkops._kernels.reduce.combining import Combiner
from vkops._layout import MAX_RANK, Order, Shape, ShapeLike, as_shape, broadcast_shapes
from vkops._ops.creation import asarray, empty, zeros
from vkops._ops.joining import check_casting
from vkops._ops.manipulation import expand_dims
from vkops._runtime.device import DeviceLike, as_device
from vkops._tracing import assumed
from vkops.sparse import _compressed, _products, _reductions
from vkops.sparse._coo import _PICKLE_FORMAT, COO, _unpickle
from vkops.sparse._duplicates import coalesce
from vkops.sparse._elementwise import (
    FUNCTIONS,
    FillError,
    at_entries,
    broadcast,
    elementwise,
    is_scalar,
    would_fill,
)
from vkops.sparse._entries import Entries, from_dense, pruned, to_dense
from vkops.sparse._extremes import first_extremes
from vkops.sparse._indices import index_dtype
from vkops.sparse._manipulation import transpose, with_leading_axes, with_sparse_axes
from vkops.sparse._methods import KINDS, formatted, has_no_axes, is_sparse, kind_of, opened
from vkops.sparse._reductions import Request
from vkops.sparse._scipy import to_scipy
from vkops.sparse._selection import values_at

_CHOICES = frozenset(
    {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "maximum", "minimum"}
)


def _on_dense(name: str, operands: Sequence[Any]) -> Array:
    shapes = {x.shape for x in operands if isinstance(x, Entries)}
    if len(shapes) > 1:
        raise ValueError(f"sparse.{name}: sparse operands need one shape, not {sorted(shapes)}")
    return FUNCTIONS[name](*(to_dense(x) if isinstance(x, Entries) else x for x in operands))


def _chosen(name: str, operands: Sequence[Any]) -> Entries:
    """A comparison, a maximum or a minimum, which as in SciPy may fill the array."""
    # A scalar on the device is read, since whether zeros stay zeros depends on it.
    numbers = [x.item() if isinstance(x, (Array, np.ndarray)) else x for x in operands]
    with contextlib.suppress(FillError):
        return pruned(elementwise(name, *numbers))
    result = _on_dense(name, operands)
    return from_dense(result, result.ndim)


def _broadcast_product(a: Entries, b: Entries) -> Entries:
    """The smaller operand is looked up at the other's entries, and so need not be tiled."""
    shape = broadcast_shapes("sparse.multiply", a.shape, b.shape)
    a, b = (with_leading_axes(with_sparse_axes(x, x.ndim), len(shape) - x.ndim) for x in (a, b))
    if b.shape == shape or (a.shape != shape and a.shape[-1] > 1):
        a, b = b, a
    if a.shape != shape and len(shape) == 2:
        return cast(Entries, _products.matmul(a, b))
    a = coalesce(broadcast(a, shape))
    cells = a.indices * np.array([size != 1 for size in b.shape], a.indices.dtype)
    return a.holding(a.values * values_at(b, cells))


def _refuse_zero_power(power: object) -> None:
    if power == 0:
        raise would_fill("pow", "each zero becomes 1")


def _no_out(out: Array | None) -> Array | None:
    if out is not None:
        raise ValueError("sparse: this reduction takes no out")
    return out


def _unary(name: str) -> Callable[[COO], COO]:
    def method(self: COO) -> COO:
        return self._mapped(name)

    method.__name__, method.__doc__ = name, f"`{name}` of each cell."
    return method


class SciPyClass(COO):
    """The base of `sparray` and `spmatrix`."""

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
            return self._product(*operands)
        fills = name in _CHOICES or name in ("add", "subtract")
        if (dense and fills) or (len(sparse) == 2 and name == "divide"):
            return self._dense(_on_dense(name, operands))
        if name in _CHOICES:
            return self._like(_chosen(name, operands), compressed)
        if len(sparse) == 2:
            if name == "multiply" and sparse[0].shape != sparse[1].shape:
                return self._like(pruned(_broadcast_product(*sparse)), compressed)
            return self._like(pruned(elementwise(name, *operands)), compressed)
        # As in SciPy, `a * inf` and `a.power(-1)` leave the cells with no entry at zero.
        if name in ("multiply", "divide", "pow") and is_scalar(operands[1]):
            if name == "pow":
                assumed(_refuse_zero_power, operands[1])
            return self._like(at_entries(name, *operands))
        if name == "multiply" and is_scalar(operands[0]):
            return self._like(at_entries(name, *operands))
        return self._like(elementwise(name, *operands), "coo" if dense else None)

    def _product(self, a: Any, b: Any) -> Any:
        matrices = all(isinstance(x, Entries) and x.ndim == 2 for x in (a, b))
        if self._format == "csc" and matrices and a.shape[1] == b.shape[0]:
            # The transposed product comes out by columns.
            flipped = _products.matmul(transpose(b, None), transpose(a, None))
            return self._like(transpose(pruned(cast(Entries, flipped)), None))
        result = _products.matmul(a, b)
        if isinstance(result, Array):
            return scalar_if_0d(result)
        return self._like(pruned(result), "csr" if result.ndim == 2 else "coo")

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
        if out.shape != (result.shape or (1, 1) * self._is_matrix):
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

    def max(
        self,
        axis: ShapeLike | None = None,
        out: None = None,
        *,
        explicit: bool = False,
        keepdims: bool = False,
    ) -> Any:
        """The largest cell, or a sparse array of those along axes. `explicit` skips the gaps."""
        request = self._request(axis, keepdims, sparse=True)
        return self._reduced(_reductions.extreme(request, "maximum", explicit), _no_out(out))

    def min(
        self,
        axis: ShapeLike | None = None,
        out: None = None,
        *,
        explicit: bool = False,
        keepdims: bool = False,
    ) -> Any:
        """The least cell, or a sparse array of those along axes. `explicit` skips the gaps."""
        request = self._request(axis, keepdims, sparse=True)
        return self._reduced(_reductions.extreme(request, "minimum", explicit), _no_out(out))

    def argmax(self, axis: int | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """The place of the first largest cell, of all in C order or along an axis."""
        return self._placed(axis, out, "maximum", explicit)

    def argmin(self, axis: int | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """The place of the first least cell, of all in C order or along an axis."""
        return self._placed(axis, out, "minimum", explicit)

    def _placed(self, axis: int | None, out: None, op: Combiner, explicit: bool) -> Any:
        places = first_extremes(self._entries, axis, op, explicit)
        keeps = self._is_matrix and axis is not None
        return self._reduced(expand_dims(places, axis or 0) if keeps else places, _no_out(out))

    def __round__(self, ndigits: SupportsIndex = 0) -> COO:
        return self._mapped("round", operator.index(ndigits))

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
