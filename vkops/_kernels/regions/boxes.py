"""The bounding boxes of labels, in one pass; see shaders/regions/boxes.comp."""

from vkops import _dtypes
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous, zeros
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR


def _infer(device: Device, x: View, labels: int) -> View:
    return fresh((x.ndim, 2, labels), _dtypes.int32)


def _boxes(plan: Plan, x: View, labels: int) -> View:
    """How far each int32 from 1 to `labels` reaches from each axis's end, and from its start."""
    reaches = zeros(plan, _infer(plan.device, x, labels).shape, _dtypes.int32)
    if x.size:
        plan.launch(
            "regions/boxes",
            ceil_div(x.size, workgroup_of("regions/boxes", plan.device)),
            work=x.size * x.ndim * 2 * SECTOR,
            ends_early=True,
            PLAIN_ACCESS=plan.device._profile.tolerates_races,
            image=as_contiguous(plan, x),
            reaches=reaches,
            axes=axes_table(x.shape, x.strides, merge=False),
            cells=x.size,
            labels=labels,
        )
    return reaches


BOXES = Primitive("find_objects", _boxes, infer=_infer, vjp=None)
