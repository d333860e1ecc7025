"""Searches outwards from peaks, on a pyramid of extremes; see shaders/signal/peaks.comp."""

from typing import Any, Literal

from vkops import _dtypes
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR, Report

FAN = 8


def _places(device: Device, samples: View, peaks: View, *more: View, **_: object) -> View:
    return fresh((2, peaks.size), _dtypes.int32)


def _search(
    plan: Plan,
    samples: View,
    peaks: View,
    heights: View | None = None,
    bases: View | None = None,
    *,
    goal: Literal["bases", "crossings", "rivals"],
    reach: int = 0,
    invalid: str = "",
) -> View:
    """A place to the left of each peak and one to its right, in two rows.

    The samples, of which there are some, and the heights are both float32 or both float64. Places
    are int32, and `invalid` is the message for one that is out of range.
    """
    size, result = samples.size, plan.allocate(_places(plan.device, samples, peaks))
    fields: dict[str, Any] = {
        "SIZE": samples.dtype.itemsize,
        "samples": as_contiguous(plan, samples),
        "pyramid": plan.empty((size // (FAN - 1) + 1, 4), _dtypes.uint32),
        "faults": Report(invalid=invalid),
        "size": size,
        "reach": reach,
    }

    def run(stage: str, count: int, level: int, work: int, **arrays: View | None) -> None:
        given: dict[str, Any] = dict.fromkeys(("peaks", "heights", "bases", "result"))
        given |= {name: each and as_contiguous(plan, each) for name, each in arrays.items()}
        groups = ceil_div(count, workgroup_of("signal/peaks", plan.device))
        plan.launch(
            "signal/peaks",
            groups,
            links={"stage": stage},
            traffic=count * work,
            ends_early=stage == goal,
            count=count,
            level=level,
            **fields,
            **given,
        )

    level = 1
    while blocks := size // FAN**level:
        run("summarize", blocks, level, FAN * (samples.dtype.itemsize if level == 1 else 16))
        level += 1
    arrays = {"peaks": peaks, "heights": heights, "bases": bases, "result": result}
    run(goal, result.size, 0, level * FAN * SECTOR, **arrays)
    return result


SEARCH_FROM_PEAKS = Primitive("search_from_peaks", _search, infer=_places, vjp=None)
