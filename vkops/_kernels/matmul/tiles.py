"""The tiles of shaders/matmul/tile.glsl and cooperative_tile.glsl, and the choice among them."""

import bisect
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from vkops import _dtypes
from vkops._concolic import opaque
from vkops._dtypes import DType
from vkops._layout import MAX_REMEMBERED, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import is_built, variant

# The most of the inner axis for one workgroup, which bounds its loop, and the least to split off.
MAX_SPLIT_DEPTH = 1 << 15
MIN_SPLIT_DEPTH = 64
# The numbers of splits that split-K tries.
SPLITS = sorted(n << e for e in range(10) for n in (1, 3))
# The costs of split-K, in multiply-adds of one core: the second launch, and each partial sum.
SPLIT_COST = 550_000
PARTIAL_COST = 80
# The model of costs sees only so many bits of a size, so that neighbouring sizes share its answer.
MODEL_BITS = 6
# The most sums that an invocation's registers hold.
MAX_SUMS = 128
# Of an operand of cooperative matrices.
NARROW_BYTES = 2
# The entries in a cache of what depends on a device and a dtype, but on no shape.
MAX_KINDS = 64


class Tile(NamedTuple):
    """A workgroup's share of the result, and its step along the inner axis.

    Attributes:
        part: The rows and columns of one invocation, or with cooperative matrices of one subgroup.
        speed: Its rate on a full device, against plain float32 at the device's peak.
        crowd: How many such workgroups a core needs to reach that rate.
        overhead: How many steps take as long as its first loads and its stores.
    """

    rows: int
    columns: int
    depth: int
    part: tuple[int, int]
    speed: float = 1.0
    crowd: int = 1
    overhead: int = 2

    @property
    def parts(self) -> int:
        return self.rows // self.part[0] * (self.columns // self.part[1])


Tiles = tuple[Tile, ...]

TILES = (
    Tile(128, 128, 16, (8, 8), 0.73, 2),
    Tile(64, 128, 16, (8, 8), 0.72, 3),
    Tile(64, 64, 16, (8, 4), 0.65, 2),
    Tile(32, 64, 32, (4, 4), 0.57, 1),
    Tile(32, 32, 16, (4, 4), 0.5, 4),
    Tile(16, 64, 16, (4, 4), 0.4, 4),
    Tile(64, 16, 16, (4, 4), 0.4, 4),
)
# Twice the sums for each invocation, which only some GPUs have registers for.
ROOMY_TILE = Tile(128, 128, 16, (8, 16), 0.79, 8, 6)
# Sums of 8 and 16 bytes leave registers for fewer of them.
WIDE_TILES = (Tile(64, 64, 8, (4, 4), 0.25, 1), Tile(32, 32, 8, (4, 4), 0.2, 4))
COOPERATIVE_TILES = (
    Tile(128, 256, 32, (64, 64), 4.2, 1),
    Tile(128, 128, 32, (64, 64), 4.0, 2),
    Tile(64, 64, 32, (32, 32), 2.2, 4),
    Tile(32, 32, 32, (16, 16), 1.0, 4),
)


class Cooperative(NamedTuple):
    """The cooperative matrices in use: a shader build's tags, and a fragment's M, N and K."""

    tags: tuple[str, ...]
    fragment: tuple[int, int, int]


# For each dtype, best first: a build's tags, and the device features that it needs. The fragments
# are listed under the last of those.
COOPERATIVE_BUILDS: dict[DType, dict[tuple[str, ...], tuple[str, ...]]] = {
    _dtypes.float16: {
        ("khr",): ("float16", "cooperative_matrix_khr"),
        ("nv",): ("float16", "cooperative_matrix_nv"),
    },
    _dtypes.bfloat16: {
        ("khr", "bf16"): ("cooperative_matrix_khr", "cooperative_matrix_bfloat16"),
    },
}


@functools.lru_cache(maxsize=MAX_KINDS)
def cooperative_support(device: Device, dtype: DType) -> Cooperative | None:
    """What products of a dtype run on, if both the device and the build have an extension."""
    if dtype not in COOPERATIVE_BUILDS or "memory_model" not in device.features:
        return None
    limits = device.limits
    fixed = limits["min_subgroup_size"] == limits["max_subgroup_size"]
    if not fixed and "subgroup_size_control" not in device.features:
        return None
    for tags, features in COOPERATIVE_BUILDS[dtype].items():
        if device.features.issuperset(features) and is_built(variant("matmul/cooperative", tags)):
            reported = device._adapter.matrix_tiles.get(features[-1], [])
            if usable := [shape for shape in reported if set(shape) <= {8, 16, 32}]:
                return Cooperative(tags, max(usable))
    return None


@functools.lru_cache(maxsize=MAX_KINDS)
def plain_tiles(device: Device, sums: DType, among: Tiles = ()) -> Tiles:
    """The tiles of tile.glsl that the device has room for; for float32, `among` these if given."""
    # Vulkan does not tell the registers. Intel's, with narrow subgroups, and Apple's are fewer.
    roomy = device.kind == "discrete" and device.limits["min_subgroup_size"] >= 32
    usual = (ROOMY_TILE, *TILES) if roomy else TILES
    return tuple(
        tile
        for tile in ((among or usual) if sums.itemsize == 4 else WIDE_TILES)
        if tile.depth * (tile.rows + tile.columns + 8) * sums.itemsize
        <= device.limits["shared_memory"]
        and tile.parts <= device.limits["workgroup_size"]
    )


@functools.lru_cache(maxsize=MAX_KINDS)
def cooperative_tiles(device: Device, support: Cooperative, among: Tiles = ()) -> Tiles:
    """The tiles of cooperative_tile.glsl that the device has room and fragments for."""
    limits = device.limits
    rows, columns, _ = support.fragment
    return tuple(
        tile
        for tile in among or COOPERATIVE_TILES
        if tile.part[0] % rows == tile.part[1] % columns == 0
        and tile.part[0] * tile.part[1] <= MAX_SUMS * limits["subgroup_size"]
        and tile.parts * limits["subgroup_size"] <= limits["workgroup_size"]
        and _shared_bytes(tile, support) <= limits["shared_memory"]
    )


def _shared_bytes(tile: Tile, support: Cooperative) -> int:
    """Room for the padded operands in either orientation, and for the sums on their way out."""
    elements = sum(n * tile.depth + 8 * max(n, tile.depth) for n in (tile.rows, tile.columns))
    sums = tile.parts * support.fragment[0] * (tile.part[1] + 8)
    return max(elements * NARROW_BYTES, sums * _dtypes.float32.itemsize)


def tile_constants(device: Device, tile: Tile, support: Cooperative | None) -> dict[str, int]:
    """The specialization constants that give a kernel this tile."""
    shape = {
        "TILE_ROWS": tile.rows,
        "TILE_COLUMNS": tile.columns,
        "TILE_DEPTH": tile.depth,
    }
    rows, columns = tile.part
    if support is None:
        return shape | {"THREADS": tile.parts, "ROW_QUADS": rows // 4, "COLUMN_QUADS": columns // 4}
    return shape | {
        "THREADS": tile.parts * device.limits["subgroup_size"],
        "FRAGMENT_ROWS": support.fragment[0],
        "FRAGMENT_COLUMNS": support.fragment[1],
        "FRAGMENT_DEPTH": support.fragment[2],
        "DOWN": rows // support.fragment[0],
        "ACROSS": columns // support.fragment[1],
        "SHARED": _shared_bytes(tile, support) // 16,
    }


def choose_tile(
    device: Device, tiles: Sequence[Tile], batch: int, rows: int, columns: int, depth: int
) -> tuple[Tile, int]:
    """The tile, and the split of the inner axis for each workgroup, that should finish soonest."""
    sizes = _coarse(rows), _coarse(columns), _coarse(depth)
    tile, count = _cheapest(device._profile.cores, tuple(tiles), batch, *sizes)
    return tile, ceil_div(depth, count * tile.depth) * tile.depth


def _coarse(size: int) -> int:
    """A size rounded up to MODEL_BITS significant bits."""
    spare = size.bit_length() - MODEL_BITS
    return -(-size >> spare) << spare if spare > 0 else size


@opaque
@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _cheapest(
    cores: int, tiles: Tiles, batch: int, rows: int, columns: int, depth: int
) -> tuple[Tile, int]:
    """The tile and the number of splits that cost least."""
    share = batch * rows * columns / cores
    fewest = ceil_div(depth, MAX_SPLIT_DEPTH)
    most = min(depth // MIN_SPLIT_DEPTH, 4 * cores)
    best, least = (tiles[0], fewest), math.inf
    for tile in tiles:
        tile_rows, tile_columns, step, _, speed, crowd, overhead = tile
        # No tile beats full cores with no edges, and a split only adds to that.
        floor = share * depth / speed
        if floor >= least:
            continue
        in_layers = batch * ceil_div(rows, tile_rows) * ceil_div(columns, tile_columns)
        for count in (fewest, *SPLITS[bisect.bisect(SPLITS, fewest) : bisect.bisect(SPLITS, most)]):
            split_depth = ceil_div(depth, count * step) * step
            splits = ceil_div(depth, split_depth)
            adding = SPLIT_COST + PARTIAL_COST * splits * share if splits > 1 else 0
            if floor + adding >= least:
                break
            turns = ceil_div(in_layers * splits, cores)
            turns_taken = max(turns, (turns + crowd) / 2)
            cost = (
                turns_taken * tile_rows * tile_columns * (split_depth + overhead * step) / speed
                + adding
            )
            if cost < least:
                best, least = (tile, count), cost
    return best
