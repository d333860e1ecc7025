"""SpGEMM in shared memory: shaders/sparse/merge.comp for short rows, accumulate.comp for long ones.

Each runs twice, to count each workgroup's results and then to write them.
"""

from dataclasses import dataclass
from typing import Any

from vkops import _dtypes
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.sparse.product import arithmetic_of
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The slots that an invocation of merge.comp takes, and the sizes of its workgroup.
ITEMS = 4
WORKGROUPS = (128, 256, 512, 1024)
# A tile is chosen that holds this many of the longest rows, since it wastes the room of one.
ROWS_PER_TILE = 4
# As bytes of traffic: a slot's share of a round of merging, a product that is accumulated, and an
# entry of A for which a workgroup waits.
ROUND_WORK = 16
PRODUCT_WORK = 32
STEP_WORK = 2048

_MATRICES = [f"{matrix}_{part}" for matrix in "ab" for part in ("indices", "pointers", "values")]


def _workgroups(device: Device, dtype: DType) -> list[int]:
    """Those that the device allows. A slot takes a column, a product and a little more."""
    limits, slot_bytes = device.limits, 4.5 + max(4, dtype.itemsize)
    most = min(limits["workgroup_size"], limits["workgroup_size_x"])
    return [n for n in WORKGROUPS if n <= min(most, limits["shared_memory"] / slot_bytes / ITEMS)]


def longest_merged(device: Device, dtype: DType) -> int:
    """The most slots that a row of merge.comp may have."""
    return _workgroups(device, dtype)[-1] * ITEMS * 3 // 4


def tile_for(device: Device, dtype: DType, longest: int) -> int:
    """The slots in a tile of merge.comp, for rows of at most so many."""
    tiles = [workgroup * ITEMS for workgroup in _workgroups(device, dtype)]
    return next((tile for tile in tiles if tile >= ROWS_PER_TILE * longest), tiles[-1])


def window_for(device: Device, dtype: DType, width: int) -> int:
    """The columns in a window of accumulate.comp, which is a power of two."""
    room = device.limits["shared_memory"] * 3 // 4 // max(4, dtype.itemsize)
    most = min(room, 32 * workgroup_of("sparse/accumulate", device), max(2 * width - 1, 1024))
    return 1 << most.bit_length() - 1


@dataclass(frozen=True)
class Merging:
    """How merge.comp runs, on both matrices, `slots` and `bounds`."""

    tile: int
    rounds: int

    def tasks(self, last: View) -> int:
        return last.size - 1

    def launch(self, plan: Plan, tables: list[View], **fields: Any) -> None:
        (slots, bounds), tiles = tables, self.tasks(tables[-1])
        plan.launch(
            "sparse/merge",
            tiles,
            work=tiles * self.tile * (self.rounds + 2) * ROUND_WORK,
            float64_work=tiles * self.tile * fields["SIZE"],
            WORKGROUP=self.tile // ITEMS,
            ITEMS=ITEMS,
            slots=slots,
            bounds=bounds,
            tiles=tiles,
            rounds=self.rounds,
            **fields,
        )


@dataclass(frozen=True)
class Accumulating:
    """How accumulate.comp runs, on both matrices and `rows`. `products` is their count."""

    window: int
    windows: int
    products: int

    def tasks(self, last: View) -> int:
        return last.size * self.windows

    def launch(self, plan: Plan, tables: list[View], **fields: Any) -> None:
        (rows,) = tables
        tasks, steps = self.tasks(rows), fields["a_values"].size * self.windows
        plan.launch(
            "sparse/accumulate",
            tasks,
            work=self.products * PRODUCT_WORK + steps * STEP_WORK + tasks * self.window,
            float64_work=self.products * fields["SIZE"],
            WINDOW=self.window,
            CELLS=1 if fields["COUNTS"] else self.window,
            rows=rows,
            tasks=tasks,
            windows=self.windows,
            **fields,
        )


Method = Merging | Accumulating


def _launch(plan: Plan, operands: tuple[View, ...], method: Method, **fields: Any) -> None:
    for name, view in zip(_MATRICES, operands, strict=False):
        fields[name] = as_contiguous(plan, view, 8 if name == "a_indices" else 1)
    tables = [as_contiguous(plan, view) for view in operands[len(_MATRICES) :]]
    method.launch(plan, tables, **fields, **arithmetic_of(fields["a_values"].dtype))


def _infer_counts(device: Device, *operands: View, method: Method) -> View:
    return fresh((method.tasks(operands[-1]),), _dtypes.int32)


def _count(plan: Plan, *operands: View, method: Method) -> View:
    """The number of results of each workgroup. The shaders describe the operands."""
    counts = plan.allocate(_infer_counts(plan.device, *operands, method=method))
    unused = {"places": None, "indices": None, "values": None}
    _launch(plan, operands, method, COUNTS=True, counts=counts, **unused)
    return counts


def _infer_rows(device: Device, *operands: View, nnz: int, method: Method) -> tuple[View, View]:
    return fresh((nnz, 2), _dtypes.int32), fresh((nnz,), operands[2].dtype)


def _multiply(plan: Plan, *operands: View, nnz: int, method: Method) -> tuple[View, View]:
    """The product's indices and values. The last operand has each workgroup's first result."""
    wanted = _infer_rows(plan.device, *operands, nnz=nnz, method=method)
    indices, values = map(plan.allocate, wanted)
    results = {"counts": None, "indices": indices, "values": values}
    _launch(plan, operands[:-1], method, COUNTS=False, places=operands[-1], **results)
    return indices, values


COUNT_ROWS = Primitive("sparse.matmul count", _count, infer=_infer_counts, vjp=None)
MULTIPLY_ROWS = Primitive("sparse.matmul rows", _multiply, infer=_infer_rows, vjp=None)
