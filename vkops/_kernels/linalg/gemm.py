"""GEMM in place, on the kernels of matmul: where blocked factorizations spend their time."""

from vkops._core.expression import Expr, call
from vkops._core.plan import Plan
from vkops._kernels.elementwise.mapping import assign, evaluate
from vkops._kernels.matmul.primitive import matmul
from vkops._layout import View


def gemm(
    plan: Plan,
    c: View,
    a: View,
    b: View,
    *,
    update: str | None = None,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
) -> None:
    """Set `c` to `a @ b`, or with an `update` of "add" or "subtract", to that of `c` and `a @ b`.

    All three are batches of one dtype. They may be blocks of one matrix, if `c` shares no element.
    """
    a, b = (
        evaluate(plan, call("conj", x)) if conjugate and x.dtype.kind == "c" else x
        for x, conjugate in ((a, conjugate_a), (b, conjugate_b))
    )
    result: Expr = matmul(plan, a, b)
    assign(plan, [c], [call(update, c, result) if update else result])
