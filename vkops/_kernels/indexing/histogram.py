"""Counts how often each integer occurs, in a private histogram for each workgroup if that fits."""

from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous, assign
from vkops._kernels.indexing.scatter import scatter_add
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# Of shaders/indexing/histogram.comp: the most bins, and the loads of one invocation.
MAX_SHARED_BINS = 4096
LOADS = 16


def _infer(device: Device, x: View, bins: int) -> View:
    return fresh((bins,), device._default_int)


def histogram(plan: Plan, x: View, bins: int) -> View:
    """The count of each value in a vector whose values are known to lie in [0, bins)."""
    counts = plan.allocate(_infer(plan.device, x, bins))
    dtype = counts.dtype
    assign(plan, [counts], [dtype.type(0)])
    if bins > MAX_SHARED_BINS:
        scatter_add(plan, counts, dtype.type(1), x, how=Indexing("bincount", (0,), 0, wraps=False))
        return counts
    lanes = ALIGNMENT // x.dtype.itemsize
    plan.launch(
        "indexing/histogram",
        ceil_div(x.size, lanes * LOADS * workgroup_of("indexing/histogram", plan.device)),
        SIZE=x.dtype.itemsize,
        BIN_SIZE=dtype.itemsize,
        LANES=lanes,
        values=as_contiguous(plan, x, ALIGNMENT),
        counts=counts,
        size=x.size,
        bins=bins,
    )
    return counts


HISTOGRAM = Primitive("bincount", histogram, infer=_infer, vjp=None)
