"""Counts how often each integer occurs."""

from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous, assign
from vkops._kernels.indexing.scatter import scatter_add
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import ALIGNMENT, View, ceil_div

# Of shaders/indexing/histogram.comp.
MAX_SHARED_BINS = 4096
LOADS_PER_WORKGROUP = 4096


def histogram(plan: Plan, x: View, bins: int) -> View:
    """The count of each value in a vector whose values are known to lie in [0, bins)."""
    dtype = plan.device._default_int
    counts = plan.empty((bins,), dtype)
    assign(plan, [counts], [dtype.type(0)])
    if bins > MAX_SHARED_BINS:
        scatter_add(plan, counts, dtype.type(1), x, how=Indexing("bincount", (0,), 0, wraps=False))
        return counts
    lanes = ALIGNMENT // x.dtype.itemsize
    plan.launch(
        "indexing/histogram",
        ceil_div(x.size, lanes * LOADS_PER_WORKGROUP),
        SIZE=x.dtype.itemsize,
        BIN_SIZE=dtype.itemsize,
        LANES=lanes,
        values=as_contiguous(plan, x, ALIGNMENT),
        counts=counts,
        size=x.size,
        bins=bins,
    )
    return counts


HISTOGRAM = Primitive("bincount", histogram)
