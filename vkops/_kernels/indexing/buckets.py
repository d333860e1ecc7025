"""Writes single elements all over a large array, after a radix partition into buckets of keys.

shaders/indexing/buckets.glsl has the layout. Tiles whose entries crowd into a few buckets are left
to atomics in device memory, which are fast for just those.
"""

import math
from typing import Any

from vkops import _dtypes
from vkops._core.plan import Plan
from vkops._kernels.indexing.selection import (
    Rows,
    Selection,
    claim,
    launch_on_picks,
    wide_workgroup,
)
from vkops._layout import ceil_div
from vkops._runtime.device import Device
from vkops._runtime.launch import SECTOR

# Of the shaders: the entries in a tile, the keys in a bucket, and the shared memory that they take.
TILE = 4096
BUCKET = 4096
SHARED_BYTES = 32768
# With fewer keys, claims stay in the device's cache.
MIN_KEYS = 1 << 21
MAX_KEYS = TILE * BUCKET
# This bounds a workgroup's loop.
MAX_ENTRIES = 1 << 26


def fits_buckets(device: Device, rows: Rows) -> bool:
    """Whether a write is of the kind and the size that a partition speeds up."""
    is_small = math.prod(rows.columns) == 1 and rows.values.dtype.itemsize <= 4
    has_room = device.limits["shared_memory"] >= SHARED_BYTES
    in_range = MIN_KEYS <= rows.no_key <= MAX_KEYS and rows.entries <= MAX_ENTRIES
    return is_small and has_room and in_range


def write_by_buckets(plan: Plan, entries: Selection, rows: Rows) -> None:
    """Write each key's last value."""
    tiles, buckets = ceil_div(rows.entries, TILE), ceil_div(rows.no_key, BUCKET)
    grouped = plan.empty((tiles, TILE, 2), _dtypes.uint32)
    segments = plan.empty((tiles, buckets), _dtypes.uint32)
    crowded = plan.empty((tiles,), _dtypes.uint32)
    claims = plan.empty((buckets * BUCKET,), _dtypes.uint32)
    both: dict[str, Any] = {"segments": segments, "claims": claims, "buckets": buckets}
    both |= {"key_shift": rows.key_shift, "WORKGROUP": wide_workgroup(plan.device)}
    launch_on_picks(
        plan,
        "indexing/partition",
        TILE,
        entries,
        rows.values,
        links={"bring": "bring_values"},
        source=rows.values,
        target=grouped,
        crowded=crowded,
        **both,
    )
    claim(plan, entries, rows, claims, only=crowded)
    plan.launch(
        "indexing/settle",
        buckets,
        traffic=(tiles * buckets + rows.entries // 2) * SECTOR,
        SIZE=rows.values.dtype.itemsize,
        TEAM=4 if 2 * buckets <= TILE else 1,
        entries=grouped,
        values=rows.values,
        target=rows.target,
        tiles=tiles,
        row_step=rows.values.strides[0],
        key_step=rows.key_step,
        **both,
    )
