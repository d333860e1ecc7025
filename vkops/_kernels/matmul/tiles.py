"""The tiles of shaders/matmul/tile.glsl and cooperative_tile.glsl, and the choice among them."""

import bisect
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from vkops import _dtypes
from vkops._concolic import opaque
from vkops._dtypes import DType
from vkops._kernels.matmul.epilogue import sum_dtype
from vkops._layout import MAX_REMEMBERED, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.device_profile import DeviceProfile, built_in_profile
from vkops._runtime.kernel import is_built, variant

# The most of the inner axis for one workgroup, which bounds its loop, and the least to split off.
MAX_SPLIT_DEPTH = 1 << 15
MIN_SPLIT_DEPTH = 64
# No launch is shorter than one workgroup, and emulated float64 makes that hundreds of times longer.
MAX_EMULATED_DEPTH = 1 << 12
# The numbers of splits that split-K tries.
SPLITS = sorted(n << e for e in range(10) for n in (1, 3))
# The model of costs sees only so many bits of a size, so that neighbouring sizes share its answer.
MODEL_BITS = 6
# The registers for a load's address, and for all else that is neither a sum nor an operand.
ADDRESS_REGISTERS = 2
OTHER_REGISTERS = 16
# A tile that needs more than so many times the register budget takes long to compile.
ROOM_TO_SPILL = 2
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
        lean: Whether it only stands in where registers rule other tiles out.
    """

    rows: int
    columns: int
    depth: int
    part: tuple[int, int]
    speed: float = 1.0
    crowd: int = 1
    overhead: int = 2
    lean: bool = False

    @property
    def parts(self) -> int:
        return self.rows // self.part[0] * (self.columns // self.part[1])


Tiles = tuple[Tile, ...]

TILES = (
    Tile(128, 128, 16, (8, 8), 0.73, 2, 3),
    Tile(64, 128, 16, (8, 8), 0.72, 3),
    Tile(64, 64, 16, (8, 4), 0.65, 2),
    Tile(32, 64, 32, (4, 4), 0.57, 1),
    Tile(32, 32, 16, (4, 4), 0.5, 4),
    Tile(16, 64, 16, (4, 4), 0.4, 4),
    Tile(64, 16, 16, (4, 4), 0.4, 4),
)
# Twice the sums for each invocation, which only some GPUs have registers for.
ROOMY_TILE = Tile(128, 128, 16, (8, 16), 0.79, 8, 6)
# The speeds of lean tiles are guessed from their neighbours'.
LEAN_TILES = (
    Tile(64, 64, 16, (4, 4), 0.58, lean=True),
    Tile(16, 64, 8, (4, 4), 0.36, 4, lean=True),
    Tile(64, 16, 8, (4, 4), 0.36, 4, lean=True),
)
MATMUL_TILES = (ROOMY_TILE, *TILES, Tile(128, 64, 16, (8, 4), 0.66, lean=True), *LEAN_TILES)
# Convolutions often have many pixels and few outputs, and hold more to find each operand.
CONVOLUTION_TILES = (
    *TILES,
    Tile(128, 64, 16, (8, 8), 0.72, 3),
    Tile(128, 64, 8, (8, 4), 0.63, lean=True),
    *LEAN_TILES,
)
# Sums of 8 and 16 bytes leave registers for fewer of them.
WIDE_TILES = (Tile(64, 64, 8, (4, 4), 0.25, 1), Tile(32, 32, 8, (4, 4), 0.2, 4))
# Where doubles run at half of float32's rate, smaller parts wait for shared memory.
DOUBLE_TILES = (Tile(64, 128, 8, (8, 8), 0.3, 2, 4), *WIDE_TILES)
COOPERATIVE_TILES = (
    Tile(128, 256, 32, (64, 64), 4.2, 1),
    Tile(128, 128, 32, (64, 64), 4.0, 2),
    Tile(64, 64, 32, (32, 32), 2.2, 4),
    Tile(32, 32, 32, (16, 16), 1.0, 4),
    Tile(64, 64, 32, (16, 16), 1.3, lean=True),
)
CONVOLUTION_COOPERATIVE_TILES = (
    *COOPERATIVE_TILES,
    Tile(128, 64, 32, (64, 32), 3.0, 3),
    Tile(64, 128, 32, (32, 64), 3.0, 3),
)


class Cooperative(NamedTuple):
    """The cooperative matrices in use: a shader build's tags, and a fragment's M, N and K."""

    tags: tuple[str, ...]
    fragment: tuple[int, int, int]
    subgroup_size: int


# What multiplies a tile: cooperative matrices, or invocations with sums of this dtype.
Core: TypeAlias = Cooperative | DType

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


def candidates(device: Device, dtype: DType) -> dict[str, Tile]:
    """By name, the tiles that are worth timing for products of a dtype.

    They include those that the profile rules out, unless those would take long to compile. A speed
    under such a name in the profile's `tile_speeds` replaces the tile's own, and admits the tile.
    """
    sums, hardware = sum_dtype(dtype), built_in_profile(device._adapter)
    registers = ROOM_TO_SPILL * hardware.registers
    found = _runnable(device, sums, _all_tiles(sums), registers)
    if hardware.matrices_pay and (support := _matrices(device, dtype)):
        found |= _runnable(device, support, _all_tiles(support), registers)
    return found


def cooperative_support(device: Device, dtype: DType) -> Cooperative | None:
    """The cooperative matrices that products of a dtype run on, where those beat plain tiles."""
    return _paying_matrices(device, device._profile, dtype) if dtype in COOPERATIVE_BUILDS else None


def plain_tiles(device: Device, sums: DType, among: Tiles = MATMUL_TILES) -> Tiles:
    """The tiles of tile.glsl to choose from, which for sums of 4 bytes are `among` these."""
    if sums.itemsize > 4:
        is_native = sums == _dtypes.float64 and not device._profile.emulates(sums)
        among = DOUBLE_TILES if is_native and among is MATMUL_TILES else WIDE_TILES
    return _choices(device, device._profile, sums, among)


def cooperative_tiles(
    device: Device, support: Cooperative, among: Tiles = COOPERATIVE_TILES
) -> Tiles:
    """The tiles of cooperative_tile.glsl to choose from."""
    return _choices(device, device._profile, support, among)


@functools.lru_cache(maxsize=MAX_KINDS)
def _paying_matrices(device: Device, profile: DeviceProfile, dtype: DType) -> Cooperative | None:
    def fastest(core: Core) -> float:
        measured = profile.tile_speeds.items()
        return max((speed for name, speed in measured if name.startswith(_kind(core))), default=0)

    # Emulated matrices are not even asked for their shapes.
    if not (profile.matrices_pay or built_in_profile(device._adapter).matrices_pay):
        return None
    if (support := _matrices(device, dtype)) and fastest(support):
        return support if fastest(support) > fastest(sum_dtype(dtype)) else None
    return support if profile.matrices_pay else None


def _matrices(device: Device, dtype: DType) -> Cooperative | None:
    """The cooperative matrices for a dtype, if both the device and the build have an extension."""
    limits = device.limits
    fixed = limits["min_subgroup_size"] == limits["max_subgroup_size"]
    if "memory_model" not in device.features or not (
        fixed or "subgroup_size_control" in device.features
    ):
        return None
    for tags, features in COOPERATIVE_BUILDS.get(dtype, {}).items():
        if device.features.issuperset(features) and is_built(variant("matmul/cooperative", tags)):
            reported = device._adapter.matrix_tiles.get(features[-1], [])
            if usable := [shape for shape in reported if set(shape) <= {8, 16, 32}]:
                return Cooperative(tags, max(usable), device._profile.matrix_subgroup_size)
    return None


@functools.lru_cache(maxsize=MAX_KINDS)
def _choices(device: Device, profile: DeviceProfile, core: Core, among: Tiles) -> Tiles:
    """The tiles that were measured or that fit in the registers, and failing those the leanest."""
    runnable, measured = _runnable(device, core, among), profile.tile_speeds
    fitting = _runnable(device, core, among, profile.registers)
    lean = len(fitting) < len(runnable)
    chosen = {name: tile for name, tile in fitting.items() if lean or not tile.lean}
    for name, tile in _runnable(device, core, _all_tiles(core)).items():
        # Speeds are those of products. A convolution has no room beside the roomy tile's sums.
        if name in measured and (tile in among or tile is not ROOMY_TILE):
            chosen[name] = tile._replace(speed=measured[name])
    leanest = min(runnable.values(), key=lambda tile: registers_of(tile, core))
    return tuple(chosen.values()) or (leanest,)


def _all_tiles(core: Core) -> Tiles:
    if isinstance(core, Cooperative):
        return CONVOLUTION_COOPERATIVE_TILES
    return MATMUL_TILES + CONVOLUTION_TILES if core.itemsize == 4 else WIDE_TILES


def _runnable(
    device: Device, core: Core, tiles: Tiles, registers: float = math.inf
) -> dict[str, Tile]:
    """By name, the tiles that are within the device's limits, and need at most these registers."""
    return {
        f"{_kind(core)}{tile.rows}x{tile.columns}x{tile.depth}/{tile.part[0]}x{tile.part[1]}": tile
        for tile in tiles
        if _is_within_limits(device, tile, core) and registers_of(tile, core) <= registers
    }


def _kind(core: Core) -> str:
    """What the names of a core's tiles begin with."""
    return "cooperative " if isinstance(core, Cooperative) else f"{core} "


def _is_within_limits(device: Device, tile: Tile, core: Core) -> bool:
    if isinstance(core, Cooperative):
        if tile.part[0] % core.fragment[0] or tile.part[1] % core.fragment[1]:
            return False
        threads, shared = tile.parts * core.subgroup_size, _shared_bytes(tile, core)
    else:
        threads, shared = tile.parts, tile.depth * (tile.rows + tile.columns + 8) * core.itemsize
    return threads <= device.limits["workgroup_size"] and shared <= device.limits["shared_memory"]


def registers_of(tile: Tile, core: Core) -> int:
    """About how many registers an invocation needs, where its operands are loaded one by one.

    It holds its sums, and its share of the next step's operands with an address for each. Integers
    have no fused multiply-add, so their products wait in registers too.
    """
    sums = tile.part[0] * tile.part[1]
    loads = tile.depth * (tile.rows + tile.columns) // tile.parts
    if isinstance(core, Cooperative):
        words = loads * NARROW_BYTES // 4
        return (sums + (1 + ADDRESS_REGISTERS) * words) // core.subgroup_size + OTHER_REGISTERS
    words = core.itemsize // 4
    products = tile.part[0] if core.kind == "u" else 0
    return words * (sums + products + loads) + ADDRESS_REGISTERS * loads + OTHER_REGISTERS


def _shared_bytes(tile: Tile, support: Cooperative) -> int:
    """Room for the padded operands in either orientation, and for the sums on their way out."""
    elements = sum(n * tile.depth + 8 * max(n, tile.depth) for n in (tile.rows, tile.columns))
    sums = tile.parts * support.fragment[0] * (tile.part[1] + 8)
    return max(elements * NARROW_BYTES, sums * _dtypes.float32.itemsize)


def tile_constants(tile: Tile, support: Cooperative | None) -> dict[str, int]:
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
        "THREADS": tile.parts * support.subgroup_size,
        "FRAGMENT_ROWS": support.fragment[0],
        "FRAGMENT_COLUMNS": support.fragment[1],
        "FRAGMENT_DEPTH": support.fragment[2],
        "DOWN": rows // support.fragment[0],
        "ACROSS": columns // support.fragment[1],
        "SHARED": _shared_bytes(tile, support) // 16,
    }


def choose_tile(
    device: Device,
    tiles: Sequence[Tile],
    dtype: DType,
    batch: int,
    rows: int,
    columns: int,
    depth: int,
) -> tuple[Tile, int]:
    """The tile, and the split of the inner axis for each workgroup, that should finish soonest."""
    profile, sizes = device._profile, (_coarse(rows), _coarse(columns), _coarse(depth))
    costs = profile.cores, profile.split_cost, profile.partial_cost
    tile, count = _cheapest(costs, tuple(tiles), batch, *sizes)
    if profile.emulates(dtype):
        count = max(count, ceil_div(depth, MAX_EMULATED_DEPTH))
    return tile, ceil_div(depth, count * tile.depth) * tile.depth


def _coarse(size: int) -> int:
    """A size rounded up to MODEL_BITS significant bits."""
    spare = size.bit_length() - MODEL_BITS
    return -(-size >> spare) << spare if spare > 0 else size


@opaque
@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _cheapest(
    costs: tuple[int, int, int], tiles: Tiles, batch: int, rows: int, columns: int, depth: int
) -> tuple[Tile, int]:
    """The tile and the number of splits that cost least."""
    cores, split_cost, partial_cost = costs
    share = batch * rows * columns / cores
    fewest = ceil_div(depth, MAX_SPLIT_DEPTH)
    most = min(depth // MIN_SPLIT_DEPTH, 4 * cores)
    best, least = (tiles[0], fewest), math.inf
    for tile in tiles:
        tile_rows, tile_columns, step, _, speed, crowd, overhead, _ = tile
        # No tile beats full cores with no edges, and a split only adds to that.
        floor = share * depth / speed
        if floor >= least:
            continue
        in_layers = batch * ceil_div(rows, tile_rows) * ceil_div(columns, tile_columns)
        for count in (fewest, *SPLITS[bisect.bisect(SPLITS, fewest) : bisect.bisect(SPLITS, most)]):
            split_depth = ceil_div(depth, count * step) * step
            splits = ceil_div(depth, split_depth)
            adding = split_cost + partial_cost * splits * share if splits > 1 else 0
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
