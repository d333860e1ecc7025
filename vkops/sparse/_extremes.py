"""argmax and argmin of a sparse array, counting the cells that have no entry as zeros."""

import math

from vkops import _dtypes
from vkops._array import Array
from vkops._kernels.reduce.combining import Combiner
from vkops._kernels.sparse.groups import FOLD, group_sums
from vkops._layout import Shape, as_axis
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.choice import minimum, where
from vkops._ops.indexing.functions import take
from vkops._ops.ranges import arange
from vkops.sparse._compressed import row_pointers
from vkops.sparse._duplicates import coalesce
from vkops.sparse._entries import Entries
from vkops.sparse._manipulation import reshape, transpose
from vkops.sparse._reductions import Request, extreme


def first_extremes(a: Entries, axis: int | None, op: Combiner, explicit: bool) -> Array:
    """The first place that has the maximum or the minimum, or a NaN."""
    shape: Shape
    if axis is None:
        shape, length = (), math.prod(a.shape)
    else:
        along = as_axis(axis, a.ndim, f"sparse.arg{op[:3]}")
        a = transpose(a, [*range(along), *range(along + 1, a.ndim), along])
        shape, length = a.shape[:-1], a.shape[-1]
    lines = coalesce(reshape(a.holding(a.values.detach()), (math.prod(shape), length)))
    best = extreme(Request(lines, 1, False), op, explicit)
    assert isinstance(best, Array)
    rows, values = lines.indices[:, 0], lines.values
    columns = asarray(lines.indices[:, 1], a.device._default_int)
    wins = (values == take(best, rows)) | (values != values)
    no_zeros = zeros((best.size, 1), _dtypes.float32, device=a.device)
    places = FOLD(where(wins, columns, length)[:, None, None], rows, no_zeros, op="minimum")[:, 0]
    # A line's first cell with no entry follows the entries whose columns are their ranks.
    ranks = arange(lines.nnz, dtype=_dtypes.int32, device=a.device) - take(
        row_pointers(lines), rows
    )
    in_place = asarray(columns == ranks, columns.dtype)[:, None, None]
    gaps = group_sums(in_place, rows, best.size)[:, 0]
    counts_gap = places >= length if explicit else best == 0
    return where(counts_gap, minimum(places, gaps), places).reshape(shape)
