"""GEMM in place, on the kernels of matmul: where blocked factorizations spend their time."""

from typing import Literal

from vkops._core.plan import Plan
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.linalg.matrices import transpose
from vkops._kernels.matmul.epilogue import Epilogue
from vkops._kernels.matmul.kernels import Product, multiply
from vkops._kernels.matmul.primitive import readable
from vkops._layout import View

_TRIANGLES = {"lower": -1, None: 0, "upper": 1}


def gemm(
    plan: Plan,
    c: View,
    a: View,
    b: View,
    *,
    update: str | None = None,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
    triangle: Literal["lower", "upper"] | None = None,
) -> None:
    """Set `c` to `a @ b`, or with an `update` of "add" or "subtract", to that of `c` and `a @ b`.

    All three are batches of one dtype, with any strides. They may be blocks of one matrix, if `c`
    shares no element. It takes one launch, or two where split-K pays.

    With a `triangle`, as for SYRK and HERK, the rest of `c` is skipped and keeps its values, except
    in the 4 by 4 squares on the diagonal. `c` need not be square.
    """
    (batch, rows, columns), depth = c.shape, a.shape[-1]
    if 0 in (batch, rows, columns, depth):
        if not update:
            assign(plan, [c], [c.dtype.type(0)])
        return
    is_complex = c.dtype.kind == "c"
    conjugates = is_complex and bool(conjugate_a), is_complex and bool(conjugate_b)
    a = readable(plan, a, c.dtype).broadcast_to((batch, rows, depth))
    b = readable(plan, transpose(b), c.dtype).broadcast_to((batch, columns, depth))
    side = _TRIANGLES[triangle]
    # The kernels store along rows, and take a vector as a row.
    if columns == 1 or (rows > 1 and abs(c.strides[1]) < abs(c.strides[2])):
        c, a, b, conjugates, side = transpose(c), b, a, conjugates[::-1], -side
    epilogue = Epilogue.updating(c, update)
    product = Product(a, b, batch, c.shape[1], c.shape[2], depth, epilogue, None, conjugates, side)
    multiply(plan, product, c)
