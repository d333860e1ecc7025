"""The least and the greatest element in one pass and one array, for a single read-back."""

from vkops import _dtypes
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The loads of an invocation of shaders/indexing/extremes.comp, and the most values in one.
LOADS = 8
LANES = 4


def _infer(device: Device, x: View) -> View:
    return fresh((2,), x.dtype)


def _extremes(plan: Plan, x: View) -> View:
    """Of a real array that is not empty."""
    lanes = min(LANES, ALIGNMENT // x.dtype.itemsize)
    chunks = ceil_div(x.size, lanes * LOADS * workgroup_of("indexing/extremes", plan.device))
    pairs = plan.empty((2 * chunks,), x.dtype)
    plan.launch(
        "indexing/extremes",
        chunks,
        tags=_dtypes.features_of(x.dtype),
        links={op: f"{op}_{NAMES[x.dtype]}" for op in ("minimum", "maximum")},
        SIZE=x.dtype.itemsize,
        LANES=lanes,
        values=as_contiguous(plan, x, ALIGNMENT),
        pairs=pairs,
        count=x.size,
        chunks=chunks,
    )
    return pairs if chunks == 1 else _extremes(plan, pairs)


EXTREMES = Primitive("extremes", _extremes, infer=_infer, vjp=None)
