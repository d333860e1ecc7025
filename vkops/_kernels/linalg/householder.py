"""Products of Householder reflectors, applied by GEMM in compact WY form (Schreiber and Van Loan).

Reflectors are stored as LAPACK's geqrf leaves them: `v` is [batch, m, k], and column j holds the
tail of reflector j below the diagonal. `tau` is [batch, k], and Q = H[0] H[1] ... H[k - 1].
"""

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, evaluate
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.matrices import block, build_of, field_of, transpose
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import View, ceil_div
from vkops._runtime.kernel import workgroup_of

# The reflectors in a block. Every device's workgroup has an invocation for each.
BLOCK = 128
# The rows of the Gram matrix that an invocation loads at once.
GRAM_ROWS = 8


def apply_reflectors(plan: Plan, v: View, tau: View, c: View, *, adjoint: bool = False) -> None:
    """Overwrite `c` with Q @ c, or with Q^H @ c (LAPACK's ormqr and unmqr)."""
    if tau.size and c.size:
        counting, starts = iota(plan, v.shape[1]), range(0, tau.shape[1], BLOCK)
        for start in starts if adjoint else reversed(starts):
            below = c.sliced(1, start, c.shape[1] - start)
            apply_block(plan, *_block_at(v, tau, start), below, counting, adjoint)


def form_q(plan: Plan, v: View, tau: View, q: View) -> None:
    """Set `q` to Q's first columns, which are at least k (LAPACK's orgqr and ungqr)."""
    _, rows, columns = q.shape
    counting = iota(plan, rows)
    assign(plan, [q], [compare_indices("equal", counting, rows, columns)])
    # The columns before a block's are still those of the identity, and it leaves them alone.
    for start in reversed(range(0, tau.shape[1], BLOCK)):
        corner = block(q, (start, rows), (start, columns))
        apply_block(plan, *_block_at(v, tau, start), corner, counting, adjoint=False)


def apply_block(plan: Plan, v: View, tau: View, c: View, counting: View, adjoint: bool) -> None:
    """`apply_reflectors` for at most BLOCK of them (larfb). `counting` is an iota of the rows."""
    batch, rows, size = v.shape
    below, on = (compare_indices(op, counting, rows, size) for op in ("greater", "equal"))
    v = evaluate(plan, select(below, v, cast(on, v.dtype)))
    gram = plan.empty((batch, size, size), v.dtype)
    gemm(plan, gram, transpose(v), v, conjugate_a=True)
    along, loss = (plan.empty((batch, size, c.shape[2]), v.dtype) for _ in range(2))
    gemm(plan, along, transpose(v), c, conjugate_a=True)
    t = _triangular_factor(plan, gram, tau)
    gemm(plan, loss, transpose(t) if adjoint else t, along, conjugate_a=adjoint)
    gemm(plan, c, v, loss, update="subtract")


def compare_indices(op: str, counting: View, rows: int, columns: int) -> Expr:
    """A matrix of bools: each element's row compared with its column, both from an iota."""
    row, column = counting.restrided((rows, 1), (1, 0)), counting.sliced(0, 0, columns)
    return call(op, row, column, dtype=_dtypes.bool_)


def _block_at(v: View, tau: View, start: int) -> tuple[View, View]:
    size = min(BLOCK, tau.shape[1] - start)
    return block(v, (start, v.shape[1]), (start, start + size)), tau.sliced(1, start, size)


def _triangular_factor(plan: Plan, gram: View, tau: View) -> View:
    batch, size, _ = gram.shape
    t, team = plan.empty(gram.shape, gram.dtype), power_of_two(size, BLOCK)
    plan.launch(
        "linalg/block_reflector",
        ceil_div(batch * size * team, workgroup_of("linalg/block_reflector", plan.device)),
        tags=build_of(t.dtype),
        work=work_of_products(16 * t.size * team, t.dtype),
        float64_work=work_of_products(2 * t.size * team, t.dtype),
        ITEMS=1 if plan.device._profile.emulates(t.dtype) else GRAM_ROWS,
        gram=field_of(gram),
        t=field_of(t),
        tau=tau,
        tau_batch=tau.strides[0],
        tau_step=tau.strides[1],
        size=size,
        team=team,
        count=batch * size,
    )
    return t
