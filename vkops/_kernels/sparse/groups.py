"""Combines the values of a sparse array's entries in groups."""

from vkops import _dtypes
from vkops._core.expression import call, select
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.indexing.scatter import add_sorted, scatter_add
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.reduce.combining import Combiner, identity
from vkops._layout import View


def sum_runs(plan: Plan, values: View, numbers: View, order: View, *, count: int) -> View:
    """The sum of each run of `values[order]`. `numbers` gives each place's run, from 1 to count."""
    result = plan.empty((count, *values.shape[1:]), values.dtype)
    assign(plan, [result], [values.dtype.type(0)])
    add_sorted(plan, result, values, numbers, order, first_key=1)
    return result


def fold(plan: Plan, values: View, groups: View, implicit: View, *, op: Combiner) -> View:
    """[count, k]: the values [nnz, cells, k] combined by `op`, for each of the entries' groups.

    A zero joins in where `implicit`, which is [count, 1], is positive.
    """
    dtype = values.dtype
    result = plan.empty((implicit.shape[0], values.shape[2]), dtype)
    has_zero = call("greater", implicit, implicit.dtype.type(0), dtype=_dtypes.bool_)
    assign(plan, [result], [select(has_zero, dtype.type(0), identity(op, dtype))])
    each_cell = groups.restrided(values.shape[:2], (groups.strides[0], 0))
    scatter_add(plan, result, values, each_cell, how=Indexing(op, (0,), 0, wraps=False), op=op)
    return result


SUM_RUNS = Primitive("sparse.coalesce", sum_runs)
FOLD = Primitive("sparse.fold", fold)
