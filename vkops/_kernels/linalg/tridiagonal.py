"""The eigenproblem of real symmetric tridiagonal matrices, by Cuppen's divide and conquer.

A matrix is torn into a power of two of leaves, and each level merges all pairs of blocks at once.
A merge needs only the first and last elements of its halves' vectors, and these are kept apart. So
the eigenvalues take O(n^2) work, and are the same with the vectors as without.
"""

from typing import Any

from vkops._core.plan import Plan
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.matrices import block, build_of, transpose
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import View, ceil_div
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Report

# As in shaders/linalg/tridiagonal/: the largest leaf, and the rows of a spectrum and of the table.
LEAF = 16
SPECTRUM_ROWS = 3
TABLE_ROWS = 9
# The places of a block for each member of a team, until a team is a workgroup.
PLACES_PER_MEMBER = 16
# The time for each pair of places in a block, in multiply-adds of a matrix product.
LEAF_COST = 1500
STEP_COSTS = {"deflate": 40, "roots": 400, "fit": 50, "vectors": 100}


def tridiagonal_eigh(
    plan: Plan, diagonal: View, off_diagonal: View, *, vectors: bool, op: str
) -> tuple[View, View | None]:
    """The ascending eigenvalues, and if asked, matrices with the eigenvectors as columns.

    The diagonals are [batch, n] and [batch, n - 1], and at least four times short of overflow. One
    that is not finite is reported as a LinAlgError of `op`.
    """
    batch, n = diagonal.shape
    leaves = power_of_two(ceil_div(n, LEAF), n)
    size = ceil_div(n, leaves)
    couplings = _field(off_diagonal if n > 1 else diagonal)
    blocks = {"n": n, "size": size, "per_matrix": leaves, "count": batch * leaves}
    spectra, q = _results(plan, diagonal, blocks, vectors)
    plan.launch(
        "linalg/tridiagonal/leaves",
        ceil_div(blocks["count"] * LEAF, _workgroup(plan)),
        **_costs(spectra, size, LEAF_COST),
        VECTORS=vectors,
        diagonal=_field(diagonal),
        off_diagonal=couplings,
        spectra=spectra,
        vectors=q,
        faults=Report(invalid=f"{op}: eigenvalues did not converge; is the matrix finite?"),
        blocks=blocks,
    )
    while leaves > 1:
        leaves, size = leaves // 2, size * 2
        blocks = {"n": n, "size": size, "per_matrix": leaves, "count": batch * leaves}
        spectra, q = _merge(plan, couplings, blocks, spectra, q)
    return spectra.restrided((batch, n), (size, 1)), q and block(q, (0, n), (0, n))


def _merge(
    plan: Plan, couplings: dict[str, Any], blocks: dict[str, int], halves: View, q: View | None
) -> tuple[View, View | None]:
    """The spectra and the vectors of blocks, from those of their halves."""
    count, size = blocks["count"], blocks["size"]
    team = power_of_two(ceil_div(size, PLACES_PER_MEMBER), _workgroup(plan))
    table = plan.empty((TABLE_ROWS, count, size), halves.dtype)
    spectra, merged = _results(plan, halves, blocks, q is not None)
    mixing = q and plan.empty((2 * count, size, size // 2), q.dtype)
    last = {"VECTORS": q is not None, "spectra": spectra, "vectors": mixing}
    for step, cost in STEP_COSTS.items():
        plan.launch(
            f"linalg/tridiagonal/{step}",
            ceil_div(count * size * team, _workgroup(plan)),
            **_costs(spectra, size, cost),
            **(last if step == "vectors" else {"spectra": None, "vectors": None}),
            ends_early=step == "roots",
            off_diagonal=couplings,
            halves=halves,
            table=table,
            blocks=blocks,
            team=team,
        )
    if q and mixing and merged:
        rows = merged.restrided((2 * count, size // 2, size), (size * size // 2, size, 1))
        gemm(plan, rows, q, transpose(mixing))
    return spectra, merged


def _results(
    plan: Plan, like: View, blocks: dict[str, int], vectors: bool
) -> tuple[View, View | None]:
    count, size = blocks["count"], blocks["size"]
    spectra = plan.empty((SPECTRUM_ROWS, count, size), like.dtype)
    return spectra, plan.empty((count, size, size), like.dtype) if vectors else None


def _field(diagonal: View) -> dict[str, Any]:
    return {"data": diagonal, "batch": diagonal.strides[0], "step": diagonal.strides[1]}


def _workgroup(plan: Plan) -> int:
    return workgroup_of("linalg/tridiagonal/leaves", plan.device)


def _costs(spectra: View, size: int, cost: int) -> dict[str, Any]:
    pairs = spectra.size // SPECTRUM_ROWS * size
    return {"tags": build_of(spectra.dtype), "work": work_of_products(cost * pairs, spectra.dtype)}
