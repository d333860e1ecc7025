"""The watershed by the image foresting transform, in SciPy's order; see regions/flood.comp."""

from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous, assign, zeros
from vkops._kernels.sort.sorting import SORT
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The loop turns in one launch of the flood, and what one costs in bytes of memory traffic.
LOOP_TURNS = 1 << 15
TURN_WORK = 1 << 14
# The most neighbours that it loads at once, and the most lists that it keeps in shared memory.
MAX_GROUP, MAX_NEAR = 8, 1024
# The most links that a cell adds to the queue when it moves. Taking a cell off uses one up.
LINKS = 3


def _roots(device: Device, heights: View, signs: View, offsets: tuple[int, ...]) -> View:
    return fresh((heights.size,), _dtypes.int32)


def _flood(plan: Plan, heights: View, signs: View, offsets: tuple[int, ...]) -> View:
    """For each cell, 1 more than the index of the marker that it takes, with that one's sign.

    `signs` has the markers', and `offsets` lead to a cell's neighbours in C order.
    """
    count, levels = heights.size, 1 << 8 * heights.dtype.itemsize
    roots = plan.allocate(_roots(plan.device, heights, signs, offsets))
    buckets = plan.empty((levels, 2), _dtypes.int32)
    assign(plan, [buckets], [np.int32(-1)])
    group = MAX_GROUP if len(offsets) > MAX_GROUP // 2 else MAX_GROUP // 2
    neighbours = max(len(offsets), 1)
    turns = LOOP_TURNS // (neighbours + 2 * ceil_div(neighbours, group) + 2)
    fields: dict[str, Any] = {
        "GROUP": group,
        "MANY": neighbours > group,
        "NEAR": min(levels, MAX_NEAR),
        "HEIGHT_SIZE": heights.dtype.itemsize,
        "heights": as_contiguous(plan, heights),
        "signs": as_contiguous(plan, signs),
        "order": plan.empty((count,), _dtypes.int32),
        "cells": plan.empty((count, 4), _dtypes.int32),
        "buckets": buckets,
        "roots": roots,
        "level": zeros(plan, (), _dtypes.uint32),
        "offsets": {"at": [*offsets, *[0] * group]},
        "count": count,
        "levels": levels,
        "neighbours": neighbours,
        "turns": turns,
    }
    groups = ceil_div(count, workgroup_of("regions/flood", plan.device))
    plan.launch(
        "regions/flood", groups, links={"stage": "rank"}, work=count * neighbours * 4, **fields
    )
    (fields["order"],) = SORT.lowered(plan, [fields["order"]], (("axis", 0),))
    plan.launch("regions/flood", groups, links={"stage": "enlist"}, **fields)
    # A cell moves at most once for each edge, and launches past the flood's end do nothing.
    edges = count * len({abs(offset) for offset in offsets})
    plan.launch(
        "regions/flood",
        1,
        links={"stage": "flood"},
        traffic=LOOP_TURNS * TURN_WORK,
        ends_early=True,
        repeats=ceil_div(count + LINKS * edges + levels, turns),
        WORKGROUP=1,
        **fields,
    )
    return roots


FLOOD = Primitive("ndimage_flood", _flood, infer=_roots, vjp=None)
