"""Batches of small matrices, with one launch for a whole solve or decomposition.

shaders/linalg/small.glsl tells how they share a workgroup. Each `small_*` function takes operands
that are not empty. If they are too large, it launches nothing and returns False or None.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.linalg.matrices import as_batch, build_of, field_of, transpose
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.matmul.primitive import reshaped
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.launch import Report

WORKGROUP = 128
BANKS = 32
# The entries that an invocation loads from shared memory at once.
RUN = 4
# From so many matrices on, a size gets pipelines of its own, which are up to twice as fast.
MANY = 1024
# The most rows of a matrix in registers, and for each method the most columns. Past those, teams
# and then the general kernels are faster on an H100.
MAX_HELD = 4
MAX_LU, MAX_QR, MAX_CHOLESKY, MAX_JACOBI = 32, 32, 20, 16
# Emulated doubles add loops, and with more rows those would pass lavapipe's bound.
MAX_EMULATED_JACOBI = 6
# Up to so many rows, an elimination is faster with two for each member of its team.
MAX_HALVED = 8
# The usual number of Jacobi sweeps.
SWEEPS = 8
# A rotation's multiply-adds that take as long as one of LU's, which waits for shared memory.
ROTATED_PER_TRIP = 6

_TASKS = ("solve", "inv", "det", "slogdet")
_MODES = ("reduced", "complete", "r", "raw")
_UNUSED = {"data": None, "batch": 0, "row": 0, "column": 0}


class Tableau(NamedTuple):
    """How a kernel lays out each matrix with its workspace. See `Teams` in small.glsl."""

    rows: int
    columns: int
    pitch: int
    slot: int
    matrices: int
    members: int
    is_held: bool = False


def _room(device: Device, dtype: DType) -> int:
    """The numbers in a workgroup's tableaux. One word of shared memory is left for a flag."""
    most = min(device.limits["shared_memory"], device._profile.shared_bytes * WORKGROUP)
    return (most - 4) // dtype.itemsize


def _is_specialized(device: Device, a: View) -> bool:
    return math.prod(a.shape[:-2]) >= MANY and not device._profile.emulates(a.dtype)


def _held(
    device: Device, a: View, sizes: tuple[int, int], height: int, width: int, held: int
) -> Tableau | None:
    """For one invocation, if the `held` numbers take at most a third of its registers."""
    profile, slot, itemsize = device._profile, height * width | 1, a.dtype.itemsize
    if (
        not _is_specialized(device, a)
        or max(sizes) > MAX_HELD
        or held * itemsize // 4 > profile.registers // 3
        or slot * itemsize > profile.shared_bytes
    ):
        return None
    matrices = WORKGROUP if slot * WORKGROUP <= _room(device, a.dtype) else WORKGROUP // 2
    return Tableau(*sizes, width, slot, matrices, 1, is_held=True)


def _shared(
    device: Device, a: View, sizes: tuple[int, int], height: int, width: int, members: int
) -> Tableau | None:
    """For the least team from `members` on that leaves room."""
    members = power_of_two(members, WORKGROUP)
    while members <= WORKGROUP:
        matrices, pitch = WORKGROUP // members, width | 1
        # The members that share a subgroup take neighbouring banks, and the teams those between.
        spread = ceil_div(BANKS, matrices)
        slot = (ceil_div(height * pitch, spread) | 1) * spread
        if matrices * slot <= _room(device, a.dtype):
            return Tableau(*sizes, pitch, slot, matrices, members)
        members *= 2
    return None


def _launch(plan: Plan, name: str, a: View, tableau: Tableau, products: int, **fields: Any) -> None:
    """`products` are one matrix's multiply-adds, each as slow as a number's trip from memory."""
    rows, columns, pitch, slot, matrices, members, is_held = tableau
    count, capacity = math.prod(a.shape[:-2]), matrices * slot
    if _is_specialized(plan.device, a):
        fields.update(SLOT=slot, PITCH=pitch, ROWS=rows, COLUMNS=columns)
    else:
        # Few workgroups can each have all the room, and then one pipeline serves every size.
        room = _room(plan.device, a.dtype)
        capacity = room if count < MANY else power_of_two(capacity, room)
    is_jacobi = name in ("eigh", "svd")
    teams = {"count": count, "matrices": matrices, "slot": slot, "pitch": pitch}
    plan.launch(
        f"linalg/small_{name}",
        ceil_div(count, matrices),
        tags=(*build_of(a.dtype), *(["held"] if is_held else [])),
        work=count * products * a.dtype.itemsize // (ROTATED_PER_TRIP if is_jacobi else 1),
        float64_work=work_of_products(count * products, a.dtype),
        ends_early=is_jacobi,
        WORKGROUP=matrices * members,
        CAPACITY=capacity,
        RUN=1 if is_held or plan.device._profile.emulates(a.dtype) else RUN,
        a=_field(plan, a),
        teams=teams | {"rows": rows, "columns": columns},
        **fields,
    )


def _field(plan: Plan, x: View | None) -> dict[str, Any]:
    return _UNUSED if x is None else field_of(as_batch(plan, x))


def _members(rows: int) -> int:
    return rows // 2 if rows <= MAX_HALVED else rows


def _eliminate(
    plan: Plan, task: str, a: View, sides: int, b: View | None = None, **fields: Any
) -> bool:
    if max(a.shape[-1], sides) > MAX_LU:
        return False
    n, sides = sizes = int(a.shape[-1]), int(sides)
    tableau = _shared(plan.device, a, sizes, n + 1, n + sides, max(_members(n), sides))
    if tableau:
        fields |= {"TASK": _TASKS.index(task), "b": _field(plan, b)}
        _launch(plan, "lu", a, tableau, n * n * (n // 3 + sides + 4), **fields)
    return tableau is not None


def small_solve(plan: Plan, x: View, a: View, b: View | None, regular_for: str) -> bool:
    """Set `x` to the solutions, or with no `b` to the inverses.

    A singular matrix raises in the name of `regular_for`, and without that gives inf or NaN.
    """
    report = Report(invalid=f"{regular_for}: Singular matrix")
    fields = {"x": _field(plan, x), "logarithms": None, "RAISES": bool(regular_for)}
    return _eliminate(plan, "solve" if b else "inv", a, x.shape[-1], b, faults=report, **fields)


def small_determinant(plan: Plan, x: View, a: View, logarithms: View | None) -> bool:
    """Set `x` to the determinants, or with `logarithms` to their signs."""
    task = "slogdet" if logarithms else "det"
    return _eliminate(plan, task, a, 0, x=_UNUSED | {"data": x}, logarithms=logarithms)


def small_cholesky(plan: Plan, factor: View, a: View, lower: bool, report: Report) -> bool:
    """Set all of `factor` from one triangle of `a`."""
    if a.shape[-1] > MAX_CHOLESKY:
        return False
    n = int(a.shape[-1])
    layout = (n, 0), n, n
    tableau = _held(plan.device, a, *layout, n * n) or _shared(plan.device, a, *layout, _members(n))
    if tableau:
        a, factor = (a, factor) if lower else (transpose(a), transpose(factor))
        products = n * n * (n // 6 + 2)
        _launch(plan, "cholesky", a, tableau, products, factor=_field(plan, factor), faults=report)
    return tableau is not None


def small_qr(plan: Plan, results: Sequence[View], a: View, mode: str) -> bool:
    """Set Q and R, or R, or in raw mode the packed factors and tau."""
    if max(a.shape[-2:]) > MAX_QR:
        return False
    m, n = map(int, a.shape[-2:])
    width = n + {"reduced": min(m, n), "complete": m}.get(mode, 0)
    layout = (m, n), m + 2, width
    held = _held(plan.device, a, *layout, m * width) if m * n < MAX_HELD**2 else None
    tableau = held or _shared(plan.device, a, *layout, n)
    if tableau:
        q, r = None if mode == "r" else results[0], results[-1]
        if mode == "raw":
            q, r = reshaped(plan, r, (*r.shape[:-1], 1, r.shape[-1])), results[0]
        fields = {"MODE": _MODES.index(mode), "q": _field(plan, q), "r": _field(plan, r)}
        _launch(plan, "qr", a, tableau, m * min(m, n) * (width + 8), **fields)
    return tableau is not None


def _jacobi_tableau(device: Device, a: View, width: int) -> Tableau | None:
    """For matrices that are not wide, with so many vectors on the left, or none."""
    most_rows = MAX_EMULATED_JACOBI if device._profile.emulates(a.dtype) else 2 * MAX_JACOBI
    if max(a.shape[-1], width) > MAX_JACOBI or a.shape[-2] > most_rows:
        return None
    m, n = map(int, a.shape[-2:])
    rotated = m + n if width else m
    layout = (m, n), rotated + 2, max(int(width), n)
    return _held(device, a, *layout, rotated * n) or _shared(device, a, *layout, n // 2)


def _rotate(plan: Plan, name: str, a: View, tableau: Tableau, **fields: Any) -> None:
    m, n = tableau.rows, tableau.columns
    _launch(plan, name, a, tableau, SWEEPS * n * n * (6 * m + 3 * n + 30), **fields)


def small_eigh(
    plan: Plan, layouts: Sequence[View], a: View, lower: bool, op: str
) -> tuple[View, ...] | None:
    """The eigenvalues, and the vectors if there is a second layout."""
    has_vectors = len(layouts) > 1
    tableau = _jacobi_tableau(plan.device, a, a.shape[-1] if has_vectors else 0)
    if not tableau:
        return None
    results = tuple(map(plan.allocate, layouts))
    # The transpose has the conjugate vectors.
    _rotate(
        plan,
        "eigh",
        a if lower else transpose(a),
        tableau,
        VECTORS=has_vectors,
        values=results[0],
        vectors=_field(plan, results[1] if has_vectors else None),
        conjugated=int(not lower),
        faults=Report(invalid=f"{op}: eigenvalues did not converge; is the matrix finite?"),
    )
    return results


def small_svd(
    plan: Plan, s: View, bases: tuple[View, View] | None, a: View, report: Report
) -> bool:
    """Set `s` and the `bases` u and w, for which each matrix, not a wide one, is u diag(s) w^T."""
    u, w = bases or (None, None)
    width = u.shape[-1] if u else 0
    if tableau := _jacobi_tableau(plan.device, a, width):
        fields = {"left": _field(plan, u), "right": _field(plan, w), "values": s, "faults": report}
        _rotate(plan, "svd", a, tableau, VECTORS=bool(bases), FULL=width > a.shape[-1], **fields)
    return tableau is not None
