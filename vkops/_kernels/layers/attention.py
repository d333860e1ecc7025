"""Flash attention: one kernel, which needs no memory for the scores."""

import math
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import copy, evaluate
from vkops._kernels.layers.formats import format_of
from vkops._kernels.layers.unfused_attention import ATTENTION_VJP
from vkops._kernels.matmul.epilogue import has_runs
from vkops._kernels.matmul.primitive import check_prefix
from vkops._kernels.matmul.tiles import OTHER_REGISTERS
from vkops._layout import View, broadcast_shapes, ceil_div, memory_order
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar

# Of shaders/layers/attention.comp: the invocations that share queries, and the bytes in a quad.
ACROSS = 8
QUAD_BYTES = 16
# The registers for a quad in flight, with its address and its place in shared memory.
LOAD_REGISTERS = 8
# Fewer queries would leave most of a tile idle. The other two bound an invocation's loops.
MIN_QUERIES = 8
MAX_KEYS = 1 << 15
MAX_FEATURES = 128
# A multiply-add takes about as long as moving this many bytes.
BYTES_PER_PRODUCT = 0.25


class Tile(NamedTuple):
    """A workgroup's invocations, and the queries and the fours of keys that each one scores."""

    threads: int
    rows: int
    key_quads: int

    @property
    def queries(self) -> int:
        return self.threads // ACROSS * self.rows

    def shared_bytes(self, depth: int, value_depth: int) -> int:
        """For features of these many quads."""
        pitch, value_pitch = depth | 1, ceil_div(value_depth, ACROSS) * ACROSS + 1
        keys = 4 * ACROSS * self.key_quads
        for_each_query = pitch + keys // 4 + 1 + ACROSS // 4
        return QUAD_BYTES * (self.queries * for_each_query + keys * max(pitch, value_pitch))

    def registers(self, depth: int, value_depth: int) -> int:
        """About how many an invocation needs: for its rows, and for the quads that it fetches."""
        sums, scores = 4 * ceil_div(value_depth, ACROSS), 4 * self.key_quads
        loads = ceil_div(ACROSS * scores * max(depth, value_depth), self.threads)
        # A score may have a mask, and a row has a quad of its query and a running maximum.
        return self.rows * (sums + 2 * scores + 5) + LOAD_REGISTERS * loads + OTHER_REGISTERS


# The fastest on a full device comes first.
TILES = (Tile(128, 4, 1), Tile(128, 2, 1), Tile(128, 1, 1))
# These stand in where the profile rules others out. More invocations share the keys of a step.
LEAN_TILES = (Tile(256, 2, 1), Tile(512, 1, 1), Tile(256, 1, 1))


def suits(device: Device, query: View, value: View) -> bool:
    """Whether the kernel can take these."""
    (queries, depth), (keys, value_depth) = query.shape[-2:], value.shape[-2:]
    return (
        query.dtype != _dtypes.float64
        and queries >= MIN_QUERIES
        and 0 < keys <= MAX_KEYS
        and all(0 < n <= MAX_FEATURES and n % 4 == 0 for n in (depth, value_depth))
        and bool(_fitting_tiles(device, query, value))
    )


def _fitting_tiles(device: Device, query: View, value: View) -> list[Tile]:
    """Those within the profile's budgets, largest first, or else the least that the device runs."""
    depths, profile = (query.shape[-1] // 4, value.shape[-1] // 4), device._profile

    def runs(tile: Tile) -> bool:
        return (
            tile.shared_bytes(*depths) <= device.limits["shared_memory"]
            and tile.threads <= device.limits["workgroup_size"]
        )

    def fits(tile: Tile) -> bool:
        return (
            tile.registers(*depths) <= profile.registers
            and tile.shared_bytes(*depths) <= profile.shared_bytes * tile.threads
        )

    usual = list(filter(runs, TILES))
    if all(map(fits, usual)):
        return usual
    fitting = filter(fits, (*usual, *filter(runs, LEAN_TILES)))
    return sorted(fitting, key=lambda tile: -tile.queries) or usual[-1:]


def _infer(
    device: Device, query: View, key: View, value: View, scale: Scalar, *masks: View, causal: bool
) -> View:
    """The result lies as the query does, where the kernel reads that in place."""
    if not suits(device, query, value):
        raise ValueError(
            f"attention: no kernel takes {query.dtype} in shapes {query.shape} and {value.shape}"
        )
    batch = broadcast_shapes("attention", *(x.shape[:-2] for x in (query, key, value)))
    for mask in masks:
        mask.broadcast_to((*batch, query.shape[-2], key.shape[-2]), "attention")
    spread = query.broadcast_to(batch + query.shape[-2:])
    order = memory_order(spread) if _has_quads(query) and not spread.is_broadcast else None
    return fresh((*spread.shape[:-1], value.shape[-1]), query.dtype, order)


def attention(
    plan: Plan,
    query: View,
    key: View,
    value: View,
    scale: Scalar,
    *masks: View,
    causal: bool,
    prefix: Scalar | None = None,
) -> View:
    """New memory with the attention of operands that `suits`, to all keys or a `prefix` of them."""
    result = plan.allocate(_infer(plan.device, query, key, value, scale, *masks, causal=causal))
    if result.size == 0:
        return result
    batch = result.shape[:-2]
    (queries, depth), (keys, value_depth) = query.shape[-2:], value.shape[-2:]
    q, k, v = (_in_quads(plan, x).broadcast_to(batch + x.shape[-2:]) for x in (query, key, value))
    mask = masks[0] if masks else None
    if mask:
        if mask.dtype == _dtypes.float64:
            mask = evaluate(plan, cast(mask, _dtypes.float32))
        mask = mask.broadcast_to((*batch, queries, keys))
    operands = (q, k, v, mask) if mask else (q, k, v)

    heads, tiles = math.prod(batch), _fitting_tiles(plan.device, q, v)
    busy = (
        tile
        for tile in tiles
        if tile.queries < 2 * queries
        and heads * queries >= plan.device._profile.cores * tile.queries
    )
    tile = next(busy, tiles[-1])
    count = heads * ceil_div(queries, tile.queries)
    plan.launch(
        "layers/attention",
        count,
        work=int(BYTES_PER_PRODUCT * heads * queries * keys * (depth + value_depth)),
        THREADS=tile.threads,
        ROWS=tile.rows,
        KEY_QUADS=tile.key_quads,
        DEPTH=depth // 4,
        VALUE_DEPTH=value_depth // 4,
        FORMAT=format_of(q),
        MASK_FORMAT=format_of(mask),
        MASK_BY_ROW=bool(mask and mask.strides[-2]),
        PREFIX=prefix is not None,
        row_steps=[x.strides[-2] for x in operands],
        query=q,
        key=k,
        value=v,
        mask=mask,
        target=result,
        heads=axes_table(batch, *(x.strides[:-2] for x in operands)),
        target_heads=axes_table(batch, result.strides[:-2]),
        target_step=result.strides[-2],
        mask_step=mask.strides[-1] if mask else 0,
        count=count,
        tiles=count // heads,
        queries=queries,
        keys=keys,
        causal=causal,
        scale=scale,
        prefix=prefix or 0,
    )
    return result


def _has_quads(x: View) -> bool:
    """Whether the features lie in aligned fours."""
    return has_runs(x, x.ndim - 1, 4)


def _in_quads(plan: Plan, x: View) -> View:
    return x if _has_quads(x) else copy(plan, x)


def _infer_prefix(device: Device, keys: Scalar, *operands: Any, causal: bool) -> View:
    check_prefix("attention", keys)
    return _infer(device, *operands, causal=causal)


def _attend_to_prefix(plan: Plan, keys: Scalar, *operands: Any, causal: bool) -> View:
    check_prefix("attention", keys)
    return attention(plan, *operands, causal=causal, prefix=keys)


ATTENTION: Primitive = Primitive("attention", attention, infer=_infer, vjp=ATTENTION_VJP)
# Attends to the first `keys` keys, a uint32 scalar that each run brings anew, or to all if fewer.
ATTENTION_PREFIX = Primitive(
    "attention to a prefix", _attend_to_prefix, infer=_infer_prefix, vjp=None
)
