"""SpGEMM for rows whose partial products fit in shared memory: shaders/sparse/merge.comp."""

from typing import Any

from vkops import _dtypes
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._layout import View
from vkops._runtime.device import Device

# The slots of an invocation, and the invocations of a workgroup, from the smallest tile on.
TILES = ((4, 128), (4, 256), (4, 512), (4, 1024))
# A tile is chosen that holds this many of the longest rows, since it wastes the room of one.
ROWS_PER_TILE = 4
# A slot's share of a round of merging, as bytes of traffic.
ROUND_WORK = 16


def _tiles(device: Device, dtype: DType) -> list[tuple[int, int]]:
    """Those that the device allows. A slot takes a column, a product and a little more."""
    limits, slot_bytes = device.limits, 4.5 + max(4, dtype.itemsize)
    return [
        (items, workgroup)
        for items, workgroup in TILES
        if workgroup <= min(limits["workgroup_size"], limits["workgroup_size_x"])
        and items * workgroup * slot_bytes <= limits["shared_memory"]
    ]


def longest_row(device: Device, dtype: DType) -> int:
    """The most slots that a row may have."""
    items, workgroup = _tiles(device, dtype)[-1]
    return items * workgroup * 3 // 4


def tile_for(device: Device, dtype: DType, longest: int) -> tuple[int, int]:
    """One of TILES, for rows of at most so many slots."""
    tiles = _tiles(device, dtype)
    return next((x for x in tiles if x[0] * x[1] >= ROWS_PER_TILE * longest), tiles[-1])


_MATRICES = [f"{matrix}_{part}" for matrix in "ab" for part in ("indices", "pointers", "values")]
_OPERANDS = [*_MATRICES, "slots", "bounds"]


def _launch(
    plan: Plan, operands: tuple[View, ...], tile: tuple[int, int], rounds: int, **fields: Any
) -> None:
    named: dict[str, Any] = {
        name: as_contiguous(plan, view, 8 if name == "a_indices" else 1)
        for name, view in zip(_OPERANDS, operands, strict=True)
    }
    dtype, tiles = named["a_values"].dtype, named["bounds"].size - 1
    slots = tiles * tile[0] * tile[1]
    plan.launch(
        "sparse/merge",
        tiles,
        tags=_dtypes.features_of(dtype),
        links={hook: f"{hook}_{NAMES[dtype]}" for hook in ("add", "multiply")},
        work=slots * (rounds + 2) * ROUND_WORK,
        float64_work=slots * dtype.itemsize,
        WORKGROUP=tile[1],
        ITEMS=tile[0],
        SIZE=dtype.itemsize,
        tiles=tiles,
        rounds=rounds,
        **named,
        **fields,
    )


def _infer_counts(device: Device, *operands: View, **params: Any) -> View:
    return fresh((operands[-1].size - 1,), _dtypes.int32)


def _count(plan: Plan, *operands: View, tile: tuple[int, int], rounds: int) -> View:
    """The number of results in each tile. The shader describes the operands."""
    counts = plan.allocate(_infer_counts(plan.device, *operands))
    unused = {"places": None, "indices": None, "values": None}
    _launch(plan, operands, tile, rounds, COUNTS=True, counts=counts, **unused)
    return counts


def _infer_rows(device: Device, *operands: View, nnz: int, **params: Any) -> tuple[View, View]:
    return fresh((nnz, 2), _dtypes.int32), fresh((nnz,), operands[2].dtype)


def _merge(
    plan: Plan, *operands: View, nnz: int, tile: tuple[int, int], rounds: int
) -> tuple[View, View]:
    """The product's indices and values. The last operand has each tile's first result."""
    indices, values = map(plan.allocate, _infer_rows(plan.device, *operands, nnz=nnz))
    results = {"counts": None, "indices": indices, "values": values}
    _launch(plan, operands[:-1], tile, rounds, COUNTS=False, places=operands[-1], **results)
    return indices, values


COUNT_MERGED = Primitive("sparse.matmul count", _count, infer=_infer_counts, vjp=None)
MERGE_ROWS = Primitive("sparse.matmul merge", _merge, infer=_infer_rows, vjp=None)
