"""Chamfer distances: the fewest steps from each cell to a zero. See shaders/regions/chamfer.comp.

Distances are uint32 with all ones for a cell that no path has reached, and sites are int32 indices
in C order. Arrays are contiguous and not empty.
"""

import operator
from typing import Any, TypeAlias

from vkops import _dtypes
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._layout import Shape, View, ceil_div, contiguous_strides
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# How far it goes on each axis, from -2 to 2. Its length is the largest of these.
Step: TypeAlias = tuple[int, ...]
RADIX = 8
_ARRAYS = "distances", "sites", "earlier", "new_distances", "new_sites"


def _like(device: Device, *arrays: View, steps: tuple[Step, ...]) -> tuple[View, ...]:
    return tuple(fresh(each.shape, each.dtype) for each in arrays)


def _sites(device: Device, distances: View, earlier: View, steps: tuple[Step, ...]) -> View:
    return fresh((distances.size,), _dtypes.int32)


def _relax(plan: Plan, *arrays: View, steps: tuple[Step, ...]) -> tuple[View, ...]:
    """The distances, and any sites, once paths may repeat each of the steps in turn."""
    shape, arrays = arrays[0].shape, tuple(as_contiguous(plan, each) for each in arrays)
    for step in steps:
        for apart in _powers(min(size for size, leg in zip(shape, step, strict=True) if leg)):
            results = tuple(map(plan.allocate, _like(plan.device, *arrays, steps=steps)))
            named = dict(zip(("distances", "sites"), arrays, strict=False))
            named |= zip(("new_distances", "new_sites"), results, strict=False)
            _launch(plan, "relax", shape, step, apart, named)
            arrays = results
    return arrays


def _descend(plan: Plan, distances: View, earlier: View, steps: tuple[Step, ...]) -> View:
    """Where each cell's shortest path meets one whose distance is still the `earlier` one.

    The path always takes the first of the steps that it can.
    """
    shape, sites = distances.shape, iota(plan, distances.size)
    named = {"distances": as_contiguous(plan, distances), "earlier": as_contiguous(plan, earlier)}
    for step in reversed(steps):
        _launch(plan, "point", shape, step, 1, named | {"new_sites": sites})
    # The steps all go one way in C order, so only those of earlier axes can undo an axis's.
    for _ in _powers(min(distances.size, sum(shape) << len(shape) - 1)):
        further = plan.allocate(_sites(plan.device, distances, earlier, steps))
        _launch(plan, "jump", shape, (0,) * len(shape), 1, {"sites": sites, "new_sites": further})
        sites = further
    return sites


def _powers(length: int) -> list[int]:
    """The powers of RADIX below a length, and at least 1."""
    powers = [1]
    while powers[-1] * RADIX < length:
        powers.append(powers[-1] * RADIX)
    return powers


def _launch(
    plan: Plan, stage: str, shape: Shape, step: Step, apart: int, arrays: dict[str, View]
) -> None:
    count = next(iter(arrays.values())).size
    legs = [{"size": divisor(size), "step": leg} for size, leg in zip(shape, step, strict=True)]
    fields: dict[str, Any] = dict.fromkeys(_ARRAYS) | arrays
    plan.launch(
        "regions/chamfer",
        ceil_div(count, workgroup_of("regions/chamfer", plan.device)),
        links={"stage": stage},
        work=count * RADIX * 4,
        ends_early=True,
        RADIX=RADIX,
        legs={"axis": legs[::-1]},
        offset=sum(map(operator.mul, step, contiguous_strides(shape))),
        cost=max(map(abs, step)),
        apart=apart,
        rank=len(shape),
        count=count,
        has_sites="sites" in arrays,
        **fields,
    )


RELAX = Primitive("ndimage_chamfer", _relax, infer=_like, vjp=None)
DESCEND = Primitive("ndimage_chamfer_sites", _descend, infer=_sites, vjp=None)
