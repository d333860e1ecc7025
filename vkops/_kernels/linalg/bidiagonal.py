"""The SVD of real upper bidiagonal matrices: values by bisection, vectors by divide and conquer.

A batch is [batch, 2 n], with the diagonal's elements and the superdiagonal's by turns. The last
is not read. The norms are at most near 1. The launches depend on the shape alone.
"""

from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, call, select
from vkops._core.plan import Plan
from vkops._kernels.elementwise.mapping import assign, copy
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.matrices import block, build_of, field_of
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import View, ceil_div
from vkops._runtime.kernel import workgroup_of

# The numbers that shaders/linalg/svd/merge.glsl keeps for each column.
FIELDS = 10
# The most invocations that seek one value, and how many of them keep a core busy.
MAX_TEAM, CORE_INVOCATIONS = 32, 512
# The terms that an invocation evaluates in one launch, unless one trial has more.
MAX_TERMS = 1 << 14
# The poles of a secular equation for each member of a team, and the steps that a slow root takes.
MEMBER_POLES, USUAL_STEPS = 16, 12
# A term takes as long as so many multiply-adds.
TERM_COST = 32


def singular_values(plan: Plan, bidiagonal: View) -> View:
    """[batch, n], in descending order."""
    batch, n, profile = bidiagonal.shape[0], bidiagonal.shape[1] // 2, plan.device._profile
    values = plan.empty((batch, n), bidiagonal.dtype)
    team = power_of_two(profile.cores * CORE_INVOCATIONS // values.size, MAX_TEAM)
    team = team if team > 2 else 1
    step = max(team.bit_length() - 1, 1)
    rounds = max(profile.loop_bound(MAX_TERMS, values.dtype, inner=16) // (2 * n + team), 1)
    fields = {"bidiagonal": bidiagonal, "values": values, "n": n, "count": values.size}
    for high in range(8 * values.dtype.itemsize - 1, 0, -rounds * step):
        low = max(high - rounds * step, 0)
        terms, bits = 2 * n * ceil_div(high - low, step), {"low": low, "high": high, "team": team}
        _launch(plan, "values", values, values.size * team, terms, **fields, **bits)
    return values


def singular_vectors(plan: Plan, bidiagonal: View) -> tuple[Expr, View]:
    """U and V, whose columns are in the order of `singular_values`."""
    batch, n, real = bidiagonal.shape[0], bidiagonal.shape[1] // 2, bidiagonal.dtype
    diagonal = bidiagonal.sliced(1, 0, n, 2)
    values = copy(plan, call("abs", diagonal))
    state, slots = plan.empty((FIELDS, batch * n), real), plan.empty((batch, n), _dtypes.uint32)
    levels, workgroup = (n - 1).bit_length(), workgroup_of("linalg/svd/secular", plan.device)
    left = right = _filled(plan, (batch << levels, 1, 1), values, 1)
    for depth in reversed(range(levels)):
        nodes, size, half = batch << depth, ceil_div(n, 1 << depth), left.shape[1]
        level = {"n": n, "depth": depth, "size": size, "total": values.size}
        common: dict[str, Any] = {"state": state, "level": level}
        entries = {"slots": slots, "values": values, **common}
        halves = {"bidiagonal": bidiagonal, "right": field_of(right), "nodes": nodes}
        _launch(plan, "deflate", values, nodes, 4 * size, **entries, **halves)
        team = power_of_two(ceil_div(size, MEMBER_POLES), workgroup)
        terms = USUAL_STEPS * ceil_div(size, team)
        _launch(plan, "secular", values, values.size * team, terms, team=team, **common)
        _launch(plan, "weights", values, values.size, size, **common)
        merges = [_filled(plan, (nodes, 2 * half, size), values, 0) for _ in range(2)]
        sides = {"left": field_of(merges[0]), "right": field_of(merges[1])}
        _launch(plan, "vectors", values, values.size, 2 * size, **entries, **sides)
        left, right = _merged(plan, left, merges[0]), _merged(plan, right, merges[1])
    rows = diagonal.restrided((batch, n, 1), (*diagonal.strides, 0))
    negated = call("less", rows, real.type(0), dtype=_dtypes.bool_)
    return select(negated, call("negative", left), left), right


def _filled(plan: Plan, shape: tuple[int, ...], like: View, value: int) -> View:
    result = plan.empty(shape, like.dtype)
    assign(plan, [result], [like.dtype.type(value)])
    return result


def _merged(plan: Plan, halves: View, merge: View) -> View:
    """The block diagonal matrix of each node's two halves, times its matrix in `merge`."""
    (count, half, _), size = halves.shape, merge.shape[2]
    product = merge
    if half > 1:
        product = plan.empty(merge.shape, merge.dtype)
        c, b = (x.restrided((count, half, size), (half * size, size, 1)) for x in (product, merge))
        gemm(plan, c, halves, b)
    return block(product, (0, size), (0, size))


def _launch(
    plan: Plan, kernel: str, like: View, invocations: int, terms: int, /, **fields: Any
) -> None:
    shader = f"linalg/svd/{kernel}"
    plan.launch(
        shader,
        ceil_div(invocations, workgroup_of(shader, plan.device)),
        tags=build_of(like.dtype),
        work=work_of_products(TERM_COST * invocations * terms, like.dtype),
        ends_early=True,
        **fields,
    )
