"""The COO class."""

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._dtypes import DType
from vkops._layout import MAX_RANK, Shape, ShapeLike, as_shape
from vkops._ops.creation import asarray, zeros
from vkops._ops.indexing.arguments import Indices
from vkops._primitives.apply import mixed_devices
from vkops._primitives.operands import device_of
from vkops._primitives.scatter import SCATTER_ADD
from vkops._primitives.selection import Indexing
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops.sparse._indices import stored_indices


class COO:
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

    __slots__ = ("_indices", "_shape", "_values")
    _jit_fields = ("_indices", "_values", "_shape")

    def __init__(
        self, indices: ArrayLike, values: ArrayLike, shape: ShapeLike, *, device: DeviceLike = None
    ) -> None:
        self._shape = as_shape(shape, "COO")
        place = device_of((values, indices)) if device is None else as_device(device)
        self._values = asarray(values, device=place)
        if isinstance(indices, Array):
            if device is None and indices.device is not place:
                raise mixed_devices("COO", indices.device, place)
            rows: Indices = asarray(indices, device=place)
        else:
            host = np.asarray(indices)
            if host.size == 0 and not isinstance(indices, np.ndarray):
                empty = (0, len(self._shape) - self._values.ndim + 1)
                host = np.zeros(empty if host.ndim == 1 else host.shape, _dtypes.int32)
            rows = host
        if rows.dtype.kind not in "iu":
            raise TypeError(f"COO: indices must be integers, not {rows.dtype}")
        _check_shapes(rows.shape, self._values.shape, self._shape)
        self._indices = stored_indices(rows, self._shape, place)

    @classmethod
    def _of(cls, indices: Array, values: Array, shape: Shape) -> "COO":
        """From parts that are known to be valid, with the indices as they are stored."""
        result = cls.__new__(cls)
        result._indices, result._values, result._shape = indices, values, shape
        return result

    @property
    def indices(self) -> Array:
        """The entries' indices, [nnz, S]: int32, or int64 where an axis needs it."""
        return self._indices

    @property
    def values(self) -> Array:
        """The entries' values, [nnz, *dense]."""
        return self._values

    @property
    def shape(self) -> Shape:
        """The size of each axis, the sparse ones first."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes, sparse and dense."""
        return len(self._shape)

    @property
    def nnz(self) -> int:
        """The number of entries, counting duplicates and stored zeros."""
        return self._indices.shape[0]

    @property
    def dtype(self) -> DType:
        """The values' type."""
        return self._values.dtype

    @property
    def device(self) -> Device:
        """The device whose memory holds the entries."""
        return self._values.device

    def to_dense(self) -> Array:
        """The array with its zeros written out, and with entries of the same index added."""
        dense = zeros(self._shape, self.dtype, device=self.device)
        axes = tuple(range(self._indices.shape[1]))
        columns = (self._indices[:, axis] for axis in axes)
        how = Indexing("to_dense", axes, 0, wraps=False)
        SCATTER_ADD.results(dense, self._values, *columns, how=how)
        return dense

    def __array__(self, dtype: object = None, copy: object = None) -> None:
        raise TypeError("a sparse array is never made dense implicitly; call .to_dense()")

    def __repr__(self) -> str:
        return f"COO(shape={self._shape}, dtype={self.dtype}, nnz={self.nnz})"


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
