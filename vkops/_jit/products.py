"""Rewrites a GEMV of an elementwise result as a sum of products, which can take that result in.

The matmul kernels read their operands from memory. In `(alpha * a) @ x`, that would write a whole
matrix only to read it once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from vkops._core.plan import Plan
from vkops._dtypes import float32, float64
from vkops._jit.trace import Record
from vkops._kernels.elementwise.pointwise import PointwisePrimitive
from vkops._kernels.matmul.primitive import MATMUL
from vkops._kernels.reduce.reductions import SUM
from vkops._layout import View
from vkops._ops.elementwise.arithmetic import MULTIPLY

# A smaller matrix is stored in less time than a launch for the product's epilogue would take.
MIN_MATRIX_SIZE = 1 << 20


def with_fused_gemvs(
    plan: Plan, records: Sequence[Record], results: Sequence[View]
) -> Iterator[Record]:
    """The records, with each such product replaced. Its terms get a new slot of the plan."""
    uses = Counter(x.slot for each in records for x in each.operands if isinstance(x, View))
    uses.update(view.slot for view in results)
    # The elementwise results that have one reader, and are no product's epilogue.
    unstored: set[int] = set()
    products: set[int] = set()
    for record in records:
        arrays = [x for x in record.operands if isinstance(x, View)]
        if isinstance(record.primitive, PointwisePrimitive) and not record.primitive.writes:
            (result,) = record.results
            if any(x.slot in products and x.size == result.size for x in arrays):
                products.add(result.slot)
            elif uses[result.slot] == 1:
                unstored.add(result.slot)
        elif record.primitive.takes_epilogue:
            products.add(record.results[0].slot)
        if record.primitive is MATMUL and any(
            x.slot in unstored and _is_read_once(x, record) for x in arrays
        ):
            yield from _as_reduction(plan, record)
        else:
            yield record


def _is_read_once(matrix: View, product: Record) -> bool:
    """Whether a product of floats has one term for each element of this large operand."""
    a, result = product.operands[0], product.results[0]
    return (
        result.dtype in (float32, float64)
        and all(x.dtype == result.dtype and len(x.shape) <= 2 for x in product.operands)
        and matrix.size == result.size * a.shape[-1] >= MIN_MATRIX_SIZE
    )


def _as_reduction(plan: Plan, product: Record) -> list[Record]:
    (a, b), (result,) = product.operands, product.results
    assert isinstance(a, View)
    assert isinstance(b, View)
    shape, params = (result.size, a.shape[-1]), (("dtype", result.dtype),)
    lines = [x.broadcast_to(shape) for x in (a, b.transposed(range(b.ndim)[::-1]))]
    terms = plan.allocate(*MULTIPLY.primitive.inferred(plan.device, lines, params))
    sums = result.restrided((result.size,), (1,))
    return [
        Record(MULTIPLY.primitive, lines, params, [terms]),
        Record(SUM, [terms], (("axes", (1,)), *params), [sums]),
    ]
