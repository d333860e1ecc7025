"""Reads the elements that index arrays pick."""

from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._kernels.indexing.selection import Indexing, check_only, select, visit, widened
from vkops._layout import View


def gather(plan: Plan, x: View, *indices: View, how: Indexing) -> View:
    """New memory with the picked elements. A bad index gives zero, and is reported."""
    selection = select(x, indices, how)
    result = plan.empty(selection.shape, x.dtype)
    if result.size:
        visit(plan, "gather", *widened(selection, result), source=x, target=result)
    else:
        check_only(plan, x, indices, how)
    return result


GATHER = Primitive("gather", gather)
