"""Stable radix sorts of rows, and selection of their first elements, for bool and real dtypes.

Long rows take an LSD radix sort, in which each pass counts, scans and scatters tiles that are first
sorted in shared memory (Satish, Harris and Garland, 2009). Top-k is an MSD radix select (Alabi and
others, 2012) in each chunk of a row, and then a sort of what it keeps.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous, assign
from vkops._kernels.reduce.scan import scan
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The bits that one pass of shaders/sort/ takes, in a sort and in a partition.
DIGIT_BITS = 8
PARTITION_BITS = 4
# Placing an element by one digit takes about as long as so many bytes of memory traffic.
SCATTER_WORK = 24
# The most entries that an invocation moves at once where registers are few. More spill on Intel.
FEW_HELD = 5
# Entries for each invocation. The larger tile holds a row of 4096, but outgrows 16 KiB.
BASELINE_ITEMS = 15
ITEMS = 17
# Selection pays in rows at least this long, of which it keeps at most one in SELECTIVITY.
MIN_SELECTED_ROW = 512
SELECTIVITY = 4
# A workgroup selects from a chunk of about this many elements, or more if it must keep many.
CHUNK = 16384
# The most that it keeps, which bounds its loops.
MAX_SELECTED = 1 << 16


class Order(NamedTuple):
    """How elements are ordered. The two zeros are equal, and so are all NaNs."""

    descending: bool = False
    nan_first: bool = False

    def fields(self, dtype: DType) -> dict[str, int]:
        """An `Order` of shaders/sort/keys.glsl."""
        bits = min(8 * dtype.itemsize, 32)
        ones = (1 << bits) - 1
        infinity = np.array(np.inf, dtype).tobytes()[-4:] if _dtypes.is_floating(dtype) else b""
        return {
            "sign": 1 << bits - 1 if _dtypes.category_of(dtype) in "if" else 0,
            "infinity": int.from_bytes(infinity, "little"),
            "flip": ones if self.descending else 0,
            "nan": 0 if self.nan_first else ones,
            "ceiling": 1 if dtype.kind == "b" else ones,
        }


ASCENDING = Order()


class Sorted(NamedTuple):
    """The results that were asked for."""

    values: View | None
    indices: View | None


def infer_rows(
    elements: View, values: bool = True, indices: DType | None = None, keep: int | None = None
) -> Sorted:
    """The fresh views of what `sort_rows` gives."""
    shape = elements.shape if keep is None else (*elements.shape[:-1], keep)
    dtypes = (elements.dtype if values else None, indices)
    return Sorted(*(None if dtype is None else fresh(shape, dtype) for dtype in dtypes))


def sort_rows(
    plan: Plan,
    elements: View,
    order: Order = ASCENDING,
    *,
    values: bool = True,
    indices: DType | None = None,
    payload: View | None = None,
    bits: int | None = None,
    keep: int | None = None,
) -> Sorted:
    """Sort along the last axis, stably, into new memory in C order.

    Args:
        plan: The plan to add to.
        elements: Bool or real, with any strides.
        order: The direction, and the place of NaN.
        values: Whether the sorted elements are wanted.
        indices: The integer dtype, of 4 or 8 bytes, in which their places in the row are wanted.
        payload: Words of 4 bytes in the elements' shape, which `indices` holds instead of places.
        bits: For integers known to lie in [0, 2^bits), which saves a pass for every 8 bits.
        keep: How many of each sorted row to give; all of it if None.
    """
    result = allocated(plan, infer_rows(elements, values, indices, keep))
    keep = elements.shape[-1] if keep is None else keep
    width = 1 if elements.dtype.kind == "b" else 8 * elements.dtype.itemsize
    bits = width if bits is None else max(1, min(bits, width))
    if not (elements.size and keep):
        return result
    elements = as_contiguous(plan, elements)
    payload = None if payload is None else as_contiguous(plan, payload)
    while elements.shape[-1] >= max(MIN_SELECTED_ROW, SELECTIVITY * keep) and keep <= MAX_SELECTED:
        elements, payload = _select(plan, elements, payload, order, keep)
    if elements.shape[-1] <= longest_in_tile(plan.device):
        _sort_in_tiles(plan, elements, payload, order, bits, result)
        return result
    if keep == elements.shape[-1]:
        _sort_in_passes(plan, elements, payload, order, bits, result)
        return result
    whole = allocated(
        plan, infer_rows(elements, values, None if indices is None else _dtypes.uint32)
    )
    _sort_in_passes(plan, elements, payload, order, bits, whole)
    for target, source in zip(result, whole, strict=True):
        if target and source:
            assign(plan, [target], [source.sliced(source.ndim - 1, 0, keep)])
    return result


def longest_in_tile(device: Device) -> int:
    """The longest row that is sorted in shared memory, in one launch."""
    return workgroup_of("sort/rows", device) * _items(device)


def _items(device: Device) -> int:
    """The tile's entries for each invocation. scatter.comp also holds a word for each digit."""
    words = workgroup_of("sort/scatter", device) * ITEMS + (1 << DIGIT_BITS)
    return ITEMS if 4 * words <= device.limits["shared_memory"] else BASELINE_ITEMS


def allocated(plan: Plan, views: Sorted) -> Sorted:
    return Sorted(*(view and plan.allocate(view) for view in views))


def row_fields(elements: View, order: Order) -> dict[str, Any]:
    """What every kernel is told of the rows that it reads."""
    return {
        "SIZE": elements.dtype.itemsize,
        "elements": elements,
        "order": order.fields(elements.dtype),
        "rows": math.prod(elements.shape[:-1]),
        "row_length": elements.shape[-1],
    }


def _moved_fields(payload: View | None, result: Sorted) -> dict[str, Any]:
    """What a kernel that moves elements is told of their indices and their new places."""
    return {
        "payload": payload,
        "has_payload": payload is not None,
        "values": result.values,
        "indices": result.indices,
        "value_size": result.values.dtype.itemsize if result.values else 0,
        "index_size": result.indices.dtype.itemsize if result.indices else 0,
    }


def _sort_in_tiles(
    plan: Plan, elements: View, payload: View | None, order: Order, bits: int, result: Sorted
) -> None:
    length, items = elements.shape[-1], _items(plan.device)
    rows = elements.size // length
    rows_per_tile = min(rows, workgroup_of("sort/rows", plan.device) * items // length)
    fields = row_fields(elements, order) | _moved_fields(payload, result)
    fields["row_length"] = divisor(length)
    plan.launch(
        "sort/rows",
        ceil_div(rows, rows_per_tile),
        work=bits * elements.size,
        ITEMS=items,
        rows_per_tile=rows_per_tile,
        keep=next(each for each in result if each).shape[-1],
        key_bits=bits,
        row_bits=(rows_per_tile - 1).bit_length(),
        **fields,
    )


def _sort_in_passes(
    plan: Plan, elements: View, payload: View | None, order: Order, bits: int, result: Sorted
) -> None:
    """One pass over memory for each digit, from the lowest.

    If the values are not wanted, a pass hands on only the key's later digits, in a narrower dtype.
    """
    shape, consume = elements.shape, result.values is None
    for done in range(0, bits, DIGIT_BITS):
        moved, left = result, bits - done - DIGIT_BITS
        if left > 0:
            moved = Sorted(
                _empty_keys(plan, elements, left) if consume else plan.empty(shape, elements.dtype),
                result.indices and plan.empty(shape, _dtypes.uint32),
            )
        radix_pass(plan, elements, payload, order, moved, 0 if consume else done, consume)
        elements, payload = moved.values or elements, moved.indices
        order = ASCENDING if consume else order


def radix_pass(
    plan: Plan,
    elements: View,
    payload: View | None,
    order: Order,
    moved: Sorted,
    first_bit: int = 0,
    consume: bool = False,
    pivots: View | None = None,
    base: Expr | None = None,
) -> None:
    """A counting sort of contiguous rows by one digit, as shaders/sort/pass.glsl defines it."""
    items = _items(plan.device)
    tiles = ceil_div(elements.shape[-1], workgroup_of("sort/scatter", plan.device) * items)
    groups = math.prod(elements.shape[:-1]) * tiles
    fields: dict[str, Any] = row_fields(elements, order) | {
        "ITEMS": items,
        "PIVOTS": pivots.shape[-1] if pivots else 0,
        "pivots": pivots,
        "OFFSETS": base is not None,
        "base": () if base is None else base,
        "tiles": tiles,
        "first_bit": first_bit,
    }
    counts = plan.empty((groups << (PARTITION_BITS if pivots else DIGIT_BITS),), _dtypes.uint32)
    plan.launch("sort/count", groups, counts=counts, **fields)
    fields |= _moved_fields(payload, moved) | {"ends": scan(plan, "add", counts, 0)}
    fields["VALUE_SIZE"] = fields.pop("value_size")
    most = FEW_HELD if plan.device._profile.short_of_registers else items
    fields["HELD"] = max(count for count in range(1, most + 1) if items % count == 0)
    fields["keep"] = next(each for each in moved if each).shape[-1]
    plan.launch(
        "sort/scatter", groups, work=SCATTER_WORK * elements.size, consume=consume, **fields
    )


def _empty_keys(plan: Plan, elements: View, bits: int) -> View:
    """Memory for an unsigned key of `bits` bits for each element."""
    if bits > 32:
        # A device may have float64 and lack uint64, which these kernels do not need.
        return plan.empty(elements.shape, elements.dtype).reinterpreted(_dtypes.uint64)
    return plan.empty(elements.shape, np.min_scalar_type((1 << bits) - 1))


def _select(
    plan: Plan, elements: View, payload: View | None, order: Order, keep: int
) -> tuple[View, View]:
    """Shorter rows that still hold the first `keep` of each, in their old order; and indices."""
    length = elements.shape[-1]
    chunks = max(1, length // max(CHUNK, 2 * SELECTIVITY * keep))
    shape = (*elements.shape[:-1], chunks * keep)
    values, indices = plan.empty(shape, elements.dtype), plan.empty(shape, _dtypes.uint32)
    plan.launch(
        "sort/select",
        values.size // keep,
        work=4 * elements.size * elements.dtype.itemsize,
        payload=payload,
        has_payload=payload is not None,
        values=values,
        indices=indices,
        chunks=chunks,
        chunk=length // chunks,
        longer=length % chunks,
        keep=keep,
        **row_fields(elements, order),
    )
    return values, indices
