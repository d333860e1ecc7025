"""Sums of floats by key in long fixed-point accumulators, laid out by shaders/indexing/limbs.glsl.

Integer atomics add to them, so a sum is exact until it is rounded, and has no order.
"""

import math
from typing import Any

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.plan import Plan
from vkops._dtypes import NAMES, DType, accumulator_of
from vkops._kernels.elementwise.mapping import as_contiguous, copy
from vkops._kernels.indexing.selection import Rows, Selection, accumulate
from vkops._layout import ALIGNMENT, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# Of the shaders: the header's units of 8 bytes, and the wide loads of an invocation in a survey.
HEADER_CELLS = 4
SURVEY_LOADS = 8
# Every workgroup that clears accumulators reads what the survey found in each of its chunks.
MAX_CHUNKS = 512
# Limbs that are 16 bits apart have room for the carries of so many values, and at 8, of any number.
MAX_WIDELY_SPACED = 1 << 24
# Accumulators may reserve about twice the memory that a sort takes, and touch little of it.
CELLS_PER_ENTRY = 5
MAX_CELLS = 1 << 26


def fits_accumulators(device: Device, rows: Rows) -> bool:
    """Whether the entries are single floats, and are many enough for each key to repay one."""
    if "int64" not in device.features or not _dtypes.is_floating(rows.values.dtype):
        return False
    most = min(CELLS_PER_ENTRY * rows.entries, MAX_CELLS)
    return math.prod(rows.columns) == 1 and _planes(rows) * rows.no_key <= most


def add_exactly(plan: Plan, entries: Selection, rows: Rows) -> None:
    """Add each key's sum to its element."""
    values, target, keys = rows.values, rows.target, rows.no_key
    if _dtypes.is_narrow(values.dtype):
        values = copy(plan, cast(values, _dtypes.float32))
    memory = plan.empty((HEADER_CELLS + _planes(rows) * keys,), _dtypes.uint64)
    form: dict[str, Any] = {"DOUBLES": values.dtype == _dtypes.float64, "SPACING": _spacing(rows)}

    distinct = values if values.strides[0] else values.sliced(0, 0, 1)
    per_round = SURVEY_LOADS * ALIGNMENT * workgroup_of("indexing/survey", plan.device)
    nbytes = distinct.size * values.dtype.itemsize
    rounds = ceil_div(nbytes, per_round * MAX_CHUNKS)
    chunks = ceil_div(nbytes, per_round * rounds)
    ranges = plan.empty((chunks, 2), _dtypes.uint32)
    plan.launch(
        "indexing/survey",
        chunks,
        traffic=nbytes,
        DOUBLES=form["DOUBLES"],
        values=as_contiguous(plan, distinct, ALIGNMENT),
        memory=memory,
        ranges=ranges,
        count=distinct.size,
        rounds=rounds,
    )

    def for_each_key(links: dict[str, str]) -> None:
        plan.launch(
            "indexing/totals",
            ceil_div(keys, workgroup_of("indexing/totals", plan.device)),
            tags={"int64", *_dtypes.features_of(target.dtype)},
            links=links,
            ends_early=True,
            TARGET_SIZE=target.dtype.itemsize,
            memory=memory,
            target=target,
            keys=keys,
            ranges=ranges,
            chunks=chunks,
            key_step=rows.key_step,
            key_shift=rows.key_shift,
            **form,
        )

    for_each_key({"act": "clear"})
    keyed: dict[str, Any] = {"key_shift": rows.key_shift, "bad_key": keys}
    accumulate(plan, "add_floats", "sum", entries, values, memory, **keyed, **form)
    for_each_key({"act": "finish", **adding_to(target.dtype, "add")})


def adding_to(dtype: DType, op: str) -> dict[str, str]:
    """The links that combine an element with a total in its accumulator's dtype."""
    summed = accumulator_of(dtype)
    links = {"add": f"{op}_{NAMES[summed]}"}
    if summed != dtype:
        links["widen_target"] = f"to_{NAMES[summed]}_{NAMES[dtype]}"
        links["narrow"] = f"to_{NAMES[dtype]}_{NAMES[summed]}"
    return links


def _spacing(rows: Rows) -> int:
    return 16 if rows.entries <= MAX_WIDELY_SPACED else 8


def _planes(rows: Rows) -> int:
    """One for flags, and the limbs that the widest range of values would use."""
    exponents, reach = (2046, 32) if rows.values.dtype == _dtypes.float64 else (254, 0)
    return 1 + ceil_div(exponents + reach, _spacing(rows))
