"""Steps of conjugate gradients on a matrix of short rows, in two launches each.

The matrix is in ELLPACK form: [width, rows] of columns and of values, padded with zeros.
"""

from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._array.derived import Parts
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive, no_results
from vkops._dtypes import DType, int32, real_dtype
from vkops._kernels.linalg.matrices import build_of
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# One invocation takes a whole row, which bounds its entries; and so many in all, for its loops.
MAX_WIDTH, LONGEST_LOOP = 128, 4096
# The form may have twice the matrix's entries, and so many more.
FREE_PADDING, MAX_ENTRIES = 1 << 18, 1 << 28
# Every workgroup adds up the shares of all, so there are only as many as fill the cores.
INVOCATIONS_PER_CORE = 2048
# The entries, and the elements of vectors, that an invocation has in flight in single precision.
ENTRIES, ELEMENTS = 8, 4


def ellpack(indices: Array, size: int) -> Parts:
    """Each place's column, and its entry or -1. Both are None if the rows are long or uneven."""
    count, device = indices.shape[0], indices.device
    if not count or max(size, count) > MAX_ENTRIES:
        return None, None
    order = vk.argsort(indices[:, 0], stable=True).astype(int32)
    rows = vk.arange(size + 1, dtype=int32, device=device)
    starts = vk.searchsorted(vk.take(indices[:, 0], order), rows).astype(int32)
    width = int(vk.diff(starts).max())
    if width > MAX_WIDTH or width * size > min(2 * count + FREE_PADDING, MAX_ENTRIES):
        return None, None
    places = starts[:-1] + vk.arange(width, dtype=int32, device=device)[:, None]
    entries = vk.where(places < starts[1:], vk.take(order, vk.minimum(places, count - 1)), -1)
    return vk.where(entries < 0, rows[:-1], vk.take(indices[:, 1], entries)), entries


def groups_for(device: Device, width: int, size: int) -> int:
    """The workgroups of a launch."""
    workgroup = workgroup_of("sparse/cg_product", device)
    filling = device._profile.even_cores * INVOCATIONS_PER_CORE // workgroup
    needed = ceil_div(size * width, workgroup * LONGEST_LOOP)
    return min(ceil_div(size, workgroup), max(filling, needed))


def _steps(
    plan: Plan,
    x: View,
    r: View,
    directions: View,
    squares: View,
    rho: View,
    steps: View,
    decision: View,
    columns: View,
    values: View,
    tolerance: View,
    limit: View,
    diagonal: View | None = None,
    *,
    count: int,
) -> tuple[()]:
    """Takes `count` steps in place, but none after the residual is small enough or at `limit`.

    All are contiguous. `directions` and `rho` hold those of the last two steps, by their parity.
    `squares` has each workgroup's shares of `r . r` and `r . M r`. The shaders describe the rest.
    """
    (width, size), groups = columns.shape, squares.shape[0]
    shared: dict[str, Any] = {
        "tags": build_of(x.dtype),
        "JACOBI": diagonal is not None,
        "diagonal": diagonal,
        "r": r,
        "directions": directions,
        "q": plan.empty(x.shape, x.dtype),
        "curvatures": plan.empty(squares.shape, squares.dtype),
        "squares": squares,
        "rho": rho,
        "steps": steps,
        "decision": decision,
        "size": size,
        "groups": groups,
        "ends_early": True,
    }
    first: dict[str, Any] = shared | {
        "columns": columns,
        "values": values,
        "tolerance": tolerance,
        "limit": limit,
    }
    items = _in_flight(ceil_div(width, ceil_div(width, ENTRIES)), x.dtype)
    for _ in range(count):
        plan.launch("sparse/cg_product", groups, ITEMS=items, width=width, **first)
        plan.launch("sparse/cg_update", groups, ITEMS=_in_flight(ELEMENTS, x.dtype), x=x, **shared)
    return ()


def _in_flight(count: int, dtype: DType) -> int:
    """Doubles take more registers, and where they are emulated, long to compile."""
    return count if real_dtype(dtype).itemsize == 4 else 1


CG_STEPS = Primitive("cg", _steps, infer=no_results, vjp=None, writes=7)
