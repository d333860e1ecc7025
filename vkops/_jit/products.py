"""Rewrites a GEMV of an elementwise result as a sum of products, which can take that result in.

The matmul kernels read their operands from memory. In `(alpha * a) @ x`, that would write a whole
matrix only to read it once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from vkops._core.plan import Plan
from vkops._jit.trace import Record
from vkops._kernels.elementwise.pointwise import PointwisePrimitive
from vkops._kernels.matmul.primitive import MATMUL, gemv_factors, is_gemv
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
        if record.primitive is MATMUL:
            (a, b), (result,) = arrays, record.results
            if _has_unstored_matrix(a, b, result, unstored):
                yield from _as_reduction(plan, a, b, result)
                continue
        yield record


def _has_unstored_matrix(a: View, b: View, result: View, unstored: set[int]) -> bool:
    least = max(a.size, b.size, MIN_MATRIX_SIZE)
    return is_gemv(a, b, result) and any(x.slot in unstored and x.size == least for x in (a, b))


def _as_reduction(plan: Plan, a: View, b: View, result: View) -> list[Record]:
    factors, params = gemv_factors(a, b, result), (("dtype", result.dtype),)
    terms = plan.allocate(*MULTIPLY.primitive.inferred(plan.device, factors, params))
    sums = result.restrided((result.size,), (1,))
    return [
        Record(MULTIPLY.primitive, factors, params, [terms]),
        Record(SUM, [terms], (("axes", (1,)), *params), [sums]),
    ]
