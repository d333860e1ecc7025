"""The COO class."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NoReturn, Self, SupportsIndex, TypeAlias, cast, overload

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._array.derived import frozen
from vkops._array.operators import OPERANDS
from vkops._core.eager import mixed_devices
from vkops._core.operands import device_of
from vkops._layout import MAX_RANK, Shape, ShapeLike, as_shape
from vkops._ops.creation import asarray
from vkops._ops.indexing.arguments import Indices
from vkops._public import check_format
from vkops._runtime.device import DeviceLike, as_device
from vkops.sparse import _duplicates, _manipulation, _products, _reductions, _scipy
from vkops.sparse._elementwise import FUNCTIONS, elementwise
from vkops.sparse._entries import Entries, to_dense
from vkops.sparse._indices import stored_indices
from vkops.sparse._methods import Methods, is_sparse, opened
from vkops.sparse._reductions import Request

# A pickle holds one call, `vkops.sparse._unpickle(version, *fields)`, which every later release
# must open. Version 1: the indices and the values, each pickled as an array, and the shape.
# Version 2, for the classes with SciPy's names: the class, and then the same.
_PICKLE_FORMAT = 2

_Binary: TypeAlias = Callable[["COO", Any], Any]


def _forward(name: str) -> _Binary:
    return lambda self, other: _operator(name, self, other)


def _both(name: str) -> tuple[_Binary, _Binary]:
    return _forward(name), lambda self, other: _operator(name, other, self)


def _operator(name: str, *operands: Any) -> Any:
    if not all(isinstance(each, OPERANDS) or is_sparse(each) for each in operands):
        return NotImplemented
    return mapped(name, *operands)


class COO(Methods):
    """A sparse array: a list of entries, each an index and a value.

    Entries may come in any order, and those with the same index add up.

    Args:
        indices: Integers of shape [nnz, S], which index the first S axes. They are copied. One
            outside the shape raises IndexError; checking those on a device waits for it.
        values: Of shape [nnz, *dense], where `dense` is the rest of the shape. A vkops array is
            shared, not copied.
        shape: The S sparse axes, and then the dense ones.
        device: Where to keep both; by default, where the arguments are.
    """

    __slots__ = ()

    def __init__(
        self, indices: ArrayLike, values: ArrayLike, shape: ShapeLike, *, device: DeviceLike = None
    ) -> None:
        sizes = as_shape(shape, "COO")
        place = device_of((values, indices)) if device is None else as_device(device)
        stored = asarray(values, device=place)
        if isinstance(indices, Array):
            if device is None and indices.device is not place:
                raise mixed_devices("COO", indices.device, place)
            rows: Indices = asarray(indices, device=place)
        else:
            host = as_numpy(indices)
            if host.size == 0 and not isinstance(indices, np.ndarray):
                empty = (0, len(sizes) - stored.ndim + 1)
                host = np.zeros(empty if host.ndim == 1 else host.shape, _dtypes.int32)
            rows = host
        if rows.dtype.kind not in "iu":
            raise TypeError(f"COO: indices must be integers, not {rows.dtype}")
        _check_shapes(rows.shape, stored.shape, sizes)
        self._entries = Entries(stored_indices(rows, sizes, place), stored, sizes)

    def _like(self, entries: Entries, format: str | None = None) -> "COO":
        return COO._of(entries)

    def _apply(self, name: str, *operands: Any) -> Any:
        if name != "matmul":
            return self._like(elementwise(name, *operands))
        result = _products.matmul(*operands)
        return self._like(result) if isinstance(result, Entries) else result

    @property
    def indices(self) -> Array:
        """The entries' indices, [nnz, S]: int32, or int64 where an axis needs it. Read-only."""
        return frozen(self._entries.indices)

    @property
    def values(self) -> Array:
        """The entries' values, [nnz, *dense]. They may be changed in place."""
        return self._entries.values

    @values.setter
    def values(self, values: Array) -> None:
        self.data = values

    @property
    def T(self) -> "COO":
        """The array with its axes reversed."""
        return self.transpose()

    def to_dense(self) -> Array:
        """The array with its zeros written out, and with entries of the same index added."""
        return to_dense(self._entries)

    def to_scipy(self) -> Any:
        """A `scipy.sparse.coo_array` with the same entries. Dense axes become sparse ones."""
        return _scipy.to_scipy(self._entries)

    def to_device(self, device: DeviceLike, /) -> Self:
        """The array on a device. If that is another one, it is copied through the host."""
        indices, values = self._entries.indices.to_device(device), self.values.to_device(device)
        return self._of(self._entries._replace(indices=indices, values=values))

    def copy(self) -> Self:
        """The array with values in memory of its own."""
        return self.with_values(self.values.copy())

    def coalesce(self) -> Self:
        """The array with one entry for each index, in C order (CSC: by columns). Zeros stay.

        Unless that is known to hold already, this waits for the device.
        """
        return self._of(self._canonical())

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Self:
        """The array in another dtype. With `copy=False`, values that have it already are shared."""
        wanted = _dtypes.as_dtype(dtype)
        if copy and wanted == self.dtype:
            return self.copy()
        return self._of(_duplicates.converted(self._entries, wanted))

    def reshape(self, *shape: Any) -> "COO":
        """See `vkops.sparse.reshape`. The sizes may also be given one by one."""
        sizes = shape[0] if len(shape) == 1 else shape
        return self._like(_manipulation.reshape(self._entries, sizes), "coo")

    def transpose(self, *axes: Any) -> "COO":
        """See `vkops.sparse.transpose`. The axes may also be given one by one."""
        order = axes[0] if len(axes) == 1 else axes or None
        return self._like(_manipulation.transpose(self._entries, order))

    def sum(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        keepdims: bool = False,
    ) -> Array:
        """See `vkops.sparse.sum`."""
        return cast(Array, _reductions.total(Request(self._entries, axis, keepdims), dtype))

    def mean(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        keepdims: bool = False,
    ) -> Array:
        """See `vkops.sparse.mean`."""
        return cast(Array, _reductions.mean(Request(self._entries, axis, keepdims), dtype))

    def prod(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        keepdims: bool = False,
    ) -> Array:
        """See `vkops.sparse.prod`."""
        return cast(Array, _reductions.prod(Request(self._entries, axis, keepdims), dtype))

    def max(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        """See `vkops.sparse.max`."""
        return cast(Array, _reductions.extreme(Request(self._entries, axis, keepdims), "maximum"))

    def min(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
        """See `vkops.sparse.min`."""
        return cast(Array, _reductions.extreme(Request(self._entries, axis, keepdims), "minimum"))

    __add__, __radd__ = _both("add")
    __sub__, __rsub__ = _both("subtract")
    __mul__, __rmul__ = _both("multiply")
    __truediv__, __rtruediv__ = _both("divide")
    __floordiv__, __rfloordiv__ = _both("floor_divide")
    __mod__, __rmod__ = _both("remainder")
    __pow__, __rpow__ = _both("pow")
    __and__, __rand__ = _both("bitwise_and")
    __or__, __ror__ = _both("bitwise_or")
    __xor__, __rxor__ = _both("bitwise_xor")
    __eq__ = _forward("equal")
    __ne__ = _forward("not_equal")
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")

    def __neg__(self) -> "COO":
        return mapped("negative", self)

    def __pos__(self) -> "COO":
        return mapped("positive", self)

    def __abs__(self) -> "COO":
        return mapped("abs", self)

    def __invert__(self) -> "COO":
        return mapped("bitwise_invert", self)

    @overload
    def __matmul__(self, other: "COO") -> Any: ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Array: ...
    def __matmul__(self, other: Any) -> Any:
        return _operator("matmul", self, other)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return cast(Array, _operator("matmul", other, self))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        known = getattr(np, name, None) is ufunc and (name in FUNCTIONS or name == "matmul")
        if not known or method != "__call__" or options:
            return NotImplemented
        return _operator(name, *inputs)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            "a sparse array is never made dense implicitly; use the functions of vkops.sparse, or "
            "call .to_dense()"
        )

    def __bool__(self) -> bool:
        if any(size != 1 for size in self.shape):
            raise ValueError(
                f"the truth value of a sparse array of shape {self.shape} is ambiguous"
            )
        return bool(self.to_dense())

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _unpickle, (1, self._entries.indices, self.values, self.shape)

    def __copy__(self) -> "COO":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "COO":
        return self.with_values(deepcopy(self.values, memo))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype}, nnz={self.nnz})"


def entries_of(a: object, op: str) -> Entries:
    """The parts of an argument that must be sparse."""
    if not isinstance(a, COO):
        raise TypeError(f"sparse.{op}: expected a COO array, not {type(a).__name__}")
    return a._entries


def mapped(name: str, *operands: object) -> COO:
    """The elementwise function of this name, or `matmul`, as the first sparse operand has it."""
    for lead in operands:
        if isinstance(lead, COO):
            return cast(COO, lead._apply(name, *(opened(each, lead.device) for each in operands)))
    raise TypeError(f"sparse.{name}: expected a COO array, not {type(operands[0]).__name__}")


def _unpickle(version: int, *fields: Any) -> COO:
    """The stored array, with its indices checked like any others."""
    check_format("sparse array", version, _PICKLE_FORMAT)
    if version == 1:
        return COO(*fields)
    kind, *parts = fields
    return cast(COO, kind._restored(COO(*parts)._entries))


def _check_shapes(indices: Shape, values: Shape, shape: Shape) -> None:
    if len(shape) > MAX_RANK:
        raise ValueError(f"COO: an array has at most {MAX_RANK} dimensions, not {len(shape)}")
    if len(indices) != 2 or not 1 <= indices[1] <= len(shape):
        raise ValueError(
            f"COO: indices must have shape (nnz, S), with S from 1 to the rank of shape {shape}, "
            f"not {indices}"
        )
    expected = (indices[0], *shape[indices[1] :])
    if values != expected:
        raise ValueError(
            f"COO: with indices of shape {indices} in shape {shape}, values must have shape "
            f"{expected}, not {values}"
        )
