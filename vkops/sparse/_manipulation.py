"""Functions that rearrange a sparse array's entries."""

import math
import operator

from vkops._layout import MAX_RANK, ShapeLike, as_ints
from vkops._ops.creation import zeros
from vkops._primitives.sparse_tile import TILE_INDICES, TILE_VALUES
from vkops.sparse._coo import COO
from vkops.sparse._indices import index_dtype


def tile(a: COO, reps: ShapeLike) -> COO:
    """The sparse array whose dense form is `numpy.tile(a.to_dense(), reps)`.

    The result lists all of `a`'s entries once for each tile of the sparse axes, with the tiles in
    C order, so it is not sorted. Counts on dense axes tile the values. Counts beyond the rank of
    `a` add sparse axes in front.
    """
    if not isinstance(a, COO):
        raise TypeError(f"sparse.tile: expected a COO array, not {type(a).__name__}")
    counts = as_ints(reps)
    if any(count < 0 for count in counts):
        raise ValueError(f"sparse.tile: counts cannot be negative (reps {counts})")
    if len(counts) > MAX_RANK:
        raise ValueError(f"sparse.tile: at most {MAX_RANK} counts are allowed, not {len(counts)}")
    a = _with_leading_axes(a, len(counts) - a.ndim)
    counts = (1,) * (a.ndim - len(counts)) + counts
    shape, split = tuple(map(operator.mul, a.shape, counts)), a.indices.shape[1]
    dtype = index_dtype(shape[:split], "sparse.tile")
    indices = TILE_INDICES(a.indices, shape=a.shape[:split], reps=counts[:split], dtype=dtype)
    values = TILE_VALUES(a.values, reps=(math.prod(counts[:split]), *counts[split:]))
    return COO._of(indices, values, shape)


def _with_leading_axes(a: COO, count: int) -> COO:
    """`a` with `count` more sparse axes in front, each of size 1."""
    if count <= 0:
        return a
    indices = zeros((a.nnz, count + a.indices.shape[1]), a.indices.dtype, device=a.device)
    indices[:, count:] = a.indices
    return COO._of(indices, a.values, (1,) * count + a.shape)
