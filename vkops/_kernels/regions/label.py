"""Labels connected components, by union-find on runs of cells; see shaders/regions/forest.glsl."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.filters.bits import WORD, pack
from vkops._kernels.reduce.scan import scan
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# What a word's scattered accesses cost, in bytes of memory traffic.
WORD_WORK = 1024


def _results(device: Device, x: View, structure: bytes) -> tuple[View, View]:
    return fresh(x.shape, _dtypes.int32), fresh((), _dtypes.int32)


def _label(plan: Plan, x: View, structure: bytes) -> tuple[View, View]:
    """The labels of a non-empty array, and their count. `structure` has 3 bools on each axis."""
    whole = np.frombuffer(structure, bool).reshape((3,) * x.ndim)
    # An axis of one cell has no neighbours, and as the last it would leave words nearly empty.
    touches = whole[tuple(slice(None) if size > 1 else 1 for size in x.shape)]
    *rows, width = [size for size in x.shape if size > 1] or [1]
    touches = touches if x.size > 1 else np.zeros(3, bool)
    joined = bool(touches[(1,) * len(rows)][0])

    packed = pack(plan, x, width, border=False)
    image = packed.reshaped((*rows, packed.shape[1]))
    assert image is not None
    words, slot_bits = image.size, (ceil_div(min(width, WORD), 1 + joined) - 1).bit_length()
    forest = {"words": words, "slot_bits": slot_bits, "joined": joined * (2**WORD - 1)}
    parents, marks = (plan.empty((words << slot_bits,), _dtypes.uint32) for _ in range(2))
    leaders, counts = (plan.empty((words,), _dtypes.int32) for _ in range(2))
    labels, total = map(plan.allocate, _results(plan.device, x, structure))
    common: dict[str, Any] = {"image": image, "parents": parents, "forest": forest}
    common["PLAIN_ACCESS"] = plan.device._profile.tolerates_races

    def run(stage: str, count: int, **arrays: View) -> None:
        fields: dict[str, Any] = (
            common | dict.fromkeys(("leaders", "counts", "labels", "total")) | arrays
        )
        plan.launch(
            "regions/label",
            ceil_div(count, workgroup_of("regions/label", plan.device)),
            links={"stage": stage},
            marks=marks,
            width=divisor(width),
            row_words=image.shape[-1],
            count=count,
            **fields,
        )

    run("plant", words)
    for place in np.ndindex(touches.shape[:-1]):
        steps = [each - 1 for each in place]
        if not any(steps):
            _unite(plan, steps, np.array([joined and width > WORD, False, False]), **common)
            break
        _unite(plan, steps, touches[place], **common)
    run("flatten", words)
    run("elect", words, leaders=leaders, counts=counts)
    earlier = scan(plan, "add", counts, 0, include_initial=True)
    run("number", words, leaders=leaders, counts=earlier, total=total)
    run("paint", x.size, labels=labels)
    return labels, total


def _unite(
    plan: Plan, steps: list[int], touches: NDArray[np.bool_], image: View, **fields: Any
) -> None:
    """Unite each row with the one `steps` away, whose three nearest cells it `touches` or not."""
    ours = image
    for axis, step in enumerate(steps):
        ours = ours.sliced(axis, step < 0, image.shape[axis] - abs(step))
    count = ours.size if touches.any() else 0
    plan.launch(
        "regions/unite",
        ceil_div(count, workgroup_of("regions/unite", plan.device)),
        work=count * WORD_WORK,
        ends_early=True,
        image=image,
        places=axes_table(ours.shape, ours.strides, (*(0 for _ in steps), 1)),
        first=ours.offset,
        count=count,
        row_words=image.shape[-1],
        back=-sum(step * stride for step, stride in zip(steps, image.strides, strict=False)),
        **dict(zip(("before", "straight", "after"), touches.tolist(), strict=True)),
        **fields,
    )


LABEL = Primitive("ndimage_label", _label, infer=_results, vjp=None)
