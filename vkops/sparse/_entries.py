"""The parts that make up a sparse array, and the way to and from dense arrays."""

from collections.abc import Sequence
from typing import NamedTuple

from vkops import _dtypes
from vkops._array import Array
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import COPY
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import Shape
from vkops._ops.creation import zeros
from vkops._ops.indexing.masks import coordinates
from vkops._ops.statistics import reductions


class Entries(NamedTuple):
    """What a COO holds.

    Attributes:
        indices: Inside the shape, in `index_dtype`, and never written to.
        values: Which users may change at any time, so nothing that depends on them is kept.
        shape: The sparse axes, then the dense ones.
        coalesced: Whether the indices are known to be distinct and in C order.
    """

    indices: Array
    values: Array
    shape: Shape
    coalesced: bool = False

    @property
    def nnz(self) -> int:
        return self.indices.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def split(self) -> int:
        """The number of sparse axes."""
        return self.indices.shape[1]

    @property
    def sparse_shape(self) -> Shape:
        return self.shape[: self.split]

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    def holding(self, values: Array) -> "Entries":
        """The same indices with other values, whose dense axes may differ."""
        return self._replace(values=values, shape=(*self.sparse_shape, *values.shape[1:]))


def to_dense(a: Entries) -> Array:
    """New memory with the entries added to zeros."""
    dense = zeros(a.shape, a.dtype, device=a.values.device)
    axes = tuple(range(a.split))
    columns = (a.indices[:, axis] for axis in axes)
    how = Indexing("to_dense", axes, 0, wraps=False)
    SCATTER_ADD.results(dense, a.values, *columns, how=how)
    return dense


def from_dense(x: Array, split: int) -> Entries:
    """An entry for each block, of the axes from `split` on, that is not all zeros."""
    mask = x if split == x.ndim else reductions.any(x, tuple(range(split, x.ndim)))
    indices = COPY(nonzero_indices(mask, "sparse.from_dense"))
    return Entries(indices, picked(x, indices, range(split)), x.shape, coalesced=True)


def nonzero_indices(mask: Array, op: str) -> Array:
    """[found, mask.ndim], in int32. This waits for the device."""
    return coordinates(mask.detach(), mask.shape, _dtypes.int32, mask.device, op).T


def picked(x: Array, indices: Array, axes: Sequence[int]) -> Array:
    """For each entry, the block of `x` whose leading axes its indices on `axes` name."""
    how = Indexing("sparse", tuple(range(len(axes))), 0, wraps=False)
    return GATHER(x, *(indices[:, axis] for axis in axes), how=how)
