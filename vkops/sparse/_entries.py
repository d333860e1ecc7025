"""The parts that make up a sparse array, and the way to and from dense arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import derived
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import COPY
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.sparse.dense import DENSIFY, InCellOrder
from vkops._layout import Shape, contiguous
from vkops._ops.creation import zeros
from vkops._ops.indexing.functions import take
from vkops._ops.indexing.masks import coordinates
from vkops._ops.statistics import reductions
from vkops._runtime.device import Device
from vkops._tracing import is_tracing


class Entries(NamedTuple):
    """What a COO holds.

    Attributes:
        indices: Inside the shape, in `index_dtype`, and never written to.
        values: Which users may change at any time, so nothing that depends on them is kept.
        shape: The sparse axes, then the dense ones.
        coalesced: Whether the indices are known to be distinct and in C order.
        by_columns: Whether they are known to be distinct and in Fortran order, as CSC has them.
    """

    indices: Array
    values: Array
    shape: Shape
    coalesced: bool = False
    by_columns: bool = False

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

    @property
    def device(self) -> Device:
        return self.values.device

    @property
    def distinct(self) -> bool:
        """Whether no two entries can have one index."""
        return self.coalesced or self.by_columns

    def holding(self, values: Array) -> "Entries":
        """The same indices with other values, whose dense axes may differ."""
        return self._replace(values=values, shape=(*self.sparse_shape, *values.shape[1:]))


def to_dense(a: Entries) -> Array:
    """New memory with the entries added to zeros."""
    cells = math.prod(a.sparse_shape)
    if contiguous(a.shape, a.dtype).size and cells > a.nnz > 0 and not a.distinct:
        form = derived(InCellOrder(a.sparse_shape), a.indices)
        return DENSIFY(a.values, *(x for x in form if x is not None), count=cells).reshape(a.shape)
    dense = zeros(a.shape, a.dtype, device=a.device)
    axes = tuple(range(a.split))
    columns = (a.indices[:, axis] for axis in axes)
    how = Indexing("to_dense", axes, 0, wraps=False)
    if a.distinct:
        # The sum turns a negative zero into a plain one.
        SCATTER.results(dense, a.values + a.dtype.type(0), *columns, how=how, distinct=True)
    else:
        SCATTER_ADD.results(dense, a.values, *columns, how=how)
    return dense


def from_dense(x: Array, split: int) -> Entries:
    """An entry for each block, of the axes from `split` on, that is not all zeros."""
    mask = x if split == x.ndim else reductions.any(x, tuple(range(split, x.ndim)))
    indices = COPY(nonzero_indices(mask, "sparse.from_dense"))
    return Entries(indices, picked(x, indices, range(split)), x.shape, coalesced=True)


def filtered(a: Entries, mask: Array, op: str) -> Entries:
    """The entries where the mask is not zero, in their order. This waits for the device."""
    kept = nonzero_indices(mask, op)[:, 0]
    indices = a.indices if kept.size == a.nnz else take(a.indices, kept, 0)
    return a._replace(indices=indices, values=take(a.values, kept, 0))


def without_zeros(a: Entries, op: str) -> Entries:
    """`a` less its stored zeros; itself if it has none. This waits for the device."""
    values = a.values.detach()
    mask = values if values.ndim == 1 else reductions.any(values, tuple(range(1, values.ndim)))
    return a if read_for_shape(reductions.all(mask), op) else filtered(a, mask, op)


def pruned(a: Entries) -> Entries:
    """A result less its zeros, as SciPy gives it. They stay for a gradient, and under jit."""
    return a if is_tracing() or a.values.requires_grad else without_zeros(a, "sparse")


def nonzero_indices(mask: Array, op: str) -> Array:
    """[found, mask.ndim], in int32. This waits for the device."""
    return coordinates(mask.detach(), mask.shape, _dtypes.int32, mask.device, op).T


def picked(x: Array, indices: Array, axes: Sequence[int]) -> Array:
    """For each entry, the block of `x` whose leading axes its indices on `axes` name."""
    how = Indexing("sparse", tuple(range(len(axes))), 0, wraps=False)
    return GATHER(x, *(indices[:, axis] for axis in axes), how=how)
