"""Counts the values in each bin, in a private histogram for each workgroup if that fits."""

from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous, assign, copy
from vkops._kernels.indexing import bins as binning
from vkops._kernels.indexing.scatter import scatter_add
from vkops._kernels.indexing.selection import Indexing, wide_workgroup
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The words of shared memory that shaders/indexing/histogram.comp takes, and takes if it can.
WORDS = 4096
MANY_WORDS = 12288
# Each slice of the bins reads every value. Past so many, atomics in device memory are faster.
MAX_SLICES = 4
# The values in a workgroup's chunk: more where there are more counts to pass on.
MIN_CHUNK = 1 << 14
MAX_CHUNK = 1 << 18
VALUES_PER_BIN = 16
# The loads that an invocation has in flight.
ITEMS = 4

_COUNTING = Indexing("bincount", (0,), 0, wraps=False)


def _infer(
    device: Device, x: View, edges: View | None = None, *, bins: int, even: bool = False
) -> View:
    return fresh((bins,), device._default_int)


def histogram(
    plan: Plan, x: View, edges: View | None = None, *, bins: int, even: bool = False
) -> View:
    """The count of a vector's values in each bin, as `find_bins` has them.

    Without edges, the values are the bins, and are known to lie in [0, bins).
    """
    has_room = plan.device.limits["shared_memory"] >= 4 * MANY_WORDS
    words = MANY_WORDS if bins > 2 * WORDS and has_room else WORDS
    slices = ceil_div(bins, 2 * words)
    if slices > MAX_SLICES and edges is not None:
        counts = histogram(plan, binning.find_bins(plan, x, edges, even), bins=bins + 1)
        return copy(plan, counts.sliced(0, 0, bins))
    if slices > 1 and edges is not None:
        # Or each slice would search again.
        x, edges = binning.find_bins(plan, x, edges, even), None
    counts = plan.allocate(_infer(plan.device, x, bins=bins))
    assign(plan, [counts], [counts.dtype.type(0)])
    if slices > MAX_SLICES:
        scatter_add(plan, counts, counts.dtype.type(1), x, how=_COUNTING)
    elif x.size and bins:
        _count_privately(plan, counts, x, edges, even, words)
    return counts


def _count_privately(
    plan: Plan, counts: View, x: View, edges: View | None, even: bool, words: int
) -> None:
    lanes, bins = min(binning.LANES, ALIGNMENT // x.dtype.itemsize), counts.size
    if edges is None:
        fields = {"edges": None, "guide": None, "bins": bins, "cells": 0}
        search = binning.Search(frozenset(), {}, fields, x.dtype.itemsize)
    else:
        search = binning.search_among(plan, edges, x, even)
        search.links.update(prepare="read_edges", place="place_by_edges")
    invocations = workgroup_of("indexing/histogram", plan.device)
    if bins > WORDS:
        invocations = wide_workgroup(plan.device)
    per_round = ITEMS * lanes * invocations
    slices = ceil_div(bins, 2 * words)
    rounds = ceil_div(_chunk(plan.device, x.size * slices, bins), per_round)
    plan.launch(
        "indexing/histogram",
        ceil_div(x.size, rounds * per_round) * slices,
        tags=search.tags,
        links=search.links,
        work=x.size * slices * search.work,
        float64_work=x.size * binning.FLOAT64_WORK,
        SIZE=x.dtype.itemsize,
        COUNT_SIZE=counts.dtype.itemsize,
        WORKGROUP=invocations,
        LANES=lanes,
        WORDS=words,
        HALVES=bins > words,
        values=as_contiguous(plan, x, ALIGNMENT),
        counts=counts,
        size=x.size,
        slices=slices,
        rounds=rounds,
        **search.fields,
    )


def _chunk(device: Device, values: int, bins: int) -> int:
    """The values for each workgroup, such that every core gets as many workgroups."""
    most, cores = min(max(MIN_CHUNK, VALUES_PER_BIN * bins), MAX_CHUNK), device._profile.cores
    return max(MIN_CHUNK, ceil_div(values, cores * ceil_div(values, cores * most)))


HISTOGRAM = Primitive("histogram", histogram, infer=_infer, vjp=None)
