"""The matmul primitive: NumPy's shapes and dtypes, brought to the form that the kernels take."""

import math
from collections.abc import Callable
from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import assign, copy, evaluate
from vkops._kernels.matmul.epilogue import Epilogue, has_runs, sums_node
from vkops._kernels.matmul.gradients import MATMUL_VJP
from vkops._kernels.matmul.kernels import Product, multiply
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import Shape, View, broadcast_shapes, merge_axes
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar

# With a side shorter than this, the GEMV kernel is as fast as a reduction even in narrow loads.
LONG_SIDE = 2048


def infer_matmul(device: Device, a: View, b: View, dtype: DType | None = None) -> View:
    if dtype is None:
        dtype = a.dtype if a.dtype is b.dtype else _dtypes.promote_types(a.dtype, b.dtype)
    return fresh(_result_shape(a.shape, b.shape), dtype)


def matmul(
    plan: Plan,
    a: View,
    b: View,
    epilogue: Callable[[Expr], Expr] | None = None,
    dtype: DType | None = None,
    prefix: Scalar | None = None,
) -> View:
    """New memory, in C order, with NumPy's `a @ b` in `dtype`, or with `epilogue` of that.

    With a `prefix`, only so many elements of the inner axis take part.
    """
    layout = infer_matmul(plan.device, a, b, dtype)
    dtype, shape = layout.dtype, layout.shape
    if 0 in shape or a.shape[-1] == 0:
        zeros = plan.allocate(layout)
        assign(plan, [zeros], [dtype.type(0)])
        return copy(plan, epilogue(zeros)) if epilogue else zeros

    if prefix is None and _suits_reduction(a, b, layout):
        sums = reduce(plan, call("multiply", *gemv_factors(a, b, layout)), "add", (1,))
        result = layout.in_slot(sums.slot)
        return copy(plan, epilogue(result)) if epilogue else result

    finish = Epilogue.rounding(dtype)
    if epilogue:
        sums = sums_node(shape, dtype)
        finish = Epilogue.of(sums, epilogue(cast(sums, dtype)))
        if not finish.fits(plan.device):
            return copy(plan, epilogue(matmul(plan, a, b, dtype=dtype, prefix=prefix)))
        layout = fresh(shape, finish.dtype)
    a, b = readable(plan, a, dtype), readable(plan, b, dtype)
    if len(a.shape) == len(b.shape) == 2 and 1 not in shape and not finish.inputs:
        product = _of_matrices(a, b, finish, prefix)
    else:
        batch = shape[: max(a.ndim, b.ndim, 2) - 2]
        product = _arranged(plan, _lines(a, batch, -2), _lines(b, batch, -1), finish, prefix)
    result = plan.allocate(layout)
    multiply(plan, product, result)
    return result


def is_gemv(a: View, b: View, result: View) -> bool:
    """Whether a product is of a matrix and a vector, or of two vectors, in float32 or float64."""
    return (
        result.dtype in (_dtypes.float32, _dtypes.float64)
        and all(x.dtype == result.dtype and x.ndim <= 2 for x in (a, b))
        and a.shape[-1] in (a.size, b.size)
    )


def gemv_factors(a: View, b: View, result: View) -> list[View]:
    """A GEMV's operands as [results, depth]. The rows of their product sum to its results."""
    shape = result.size, a.shape[-1]
    return [x.broadcast_to(shape) for x in (a, b.transposed(range(b.ndim)[::-1]))]


def _suits_reduction(a: View, b: View, result: View) -> bool:
    """Whether the GEMV kernel would read a large matrix across its lines, and in narrow loads."""
    if max(a.size, b.size) < LONG_SIDE**2 or not is_gemv(a, b, result):
        return False
    matrix = gemv_factors(a, b, result)[b.size > a.size]
    is_wide = matrix.dtype is _dtypes.float32 and has_runs(matrix, 0, 4)
    return matrix.strides[0] == 1 and min(matrix.shape) >= LONG_SIDE and not is_wide


def _result_shape(a: Shape, b: Shape) -> Shape:
    if not a or not b:
        raise ValueError(f"matmul: operands need at least one dimension (shapes {a} and {b})")
    inner = b[-2] if len(b) > 1 else b[0]
    if a[-1] != inner:
        raise ValueError(f"matmul: inner sizes {a[-1]} and {inner} differ (shapes {a} and {b})")
    try:
        batch = broadcast_shapes("matmul", a[:-2], b[:-2]) if len(b) > 2 else a[:-2]
    except ValueError:
        raise ValueError(f"matmul: the batch axes do not broadcast (shapes {a} and {b})") from None
    return (*batch, *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


def readable(plan: Plan, x: View, dtype: DType) -> View:
    """The operand, or a copy of its distinct elements if it has another dtype or runs backwards."""
    if x.dtype is dtype and min(x.strides) >= 0 and 1 not in x.shape:
        return x
    sizes = [size if stride else 1 for size, stride in zip(x.shape, x.strides, strict=True)]
    distinct = x.restrided(
        sizes, [s if n > 1 else 0 for n, s in zip(sizes, x.strides, strict=True)]
    )
    if x.dtype != dtype or min(distinct.strides) < 0:
        distinct = evaluate(plan, cast(distinct, dtype))
    return distinct.broadcast_to(x.shape)


def _lines(x: View, batch: Shape, axis: int) -> View:
    """An operand as [*batch, lines, depth]. Its lines are along `axis`, and a vector is one."""
    if x.ndim > 1 and axis == -1:
        x = x.transposed([*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])
    return x.broadcast_to((*batch, *(1, *x.shape)[-2:]))


def _of_matrices(a: View, b: View, epilogue: Epilogue, prefix: Scalar | None) -> Product:
    """What `_arranged` gives for two matrices, without its search for axes to merge."""
    (rows, depth), columns = a.shape, b.shape[1]
    left = View(a.dtype, (1, rows, depth), (0, *a.strides), a.offset, a.slot)
    right = View(b.dtype, (1, columns, depth), (0, *b.strides[::-1]), b.offset, b.slot)
    return Product(left, right, 1, rows, columns, depth, epilogue, prefix)


def _arranged(plan: Plan, a: View, b: View, epilogue: Epilogue, prefix: Scalar | None) -> Product:
    """The product with the fewest batch axes: those along which b repeats become more rows."""
    columns, depth = b.shape[-2:]
    arrays = [reshaped(plan, x, (*a.shape[:-1], columns)) for x in epilogue.arrays]
    leading = [a.strides[:-1], (*b.strides[:-2], 0), *(x.strides[:-1] for x in arrays)]
    sizes, (a_steps, b_steps, *_) = merge_axes(a.shape[:-1], leading)
    if b_steps[-1]:
        sizes, a_steps, b_steps = (*sizes, 1), (*a_steps, 0), (*b_steps, 0)
    rows = sizes[-1]
    batch, (a_batch, b_batch) = merge_axes(sizes[:-1], [a_steps[:-1], b_steps[:-1]])
    a = a.restrided((*batch, rows, depth), (*a_batch, a_steps[-1], a.strides[-1]))
    b = b.restrided((*batch, columns, depth), (*b_batch, *b.strides[-2:]))
    if columns == 1:
        # A column lies in memory as a row does, so the kernels need only know vector times matrix.
        a, b, rows, columns = b, a, 1, rows
    shape = (math.prod(batch), rows, columns)
    arrays = [reshaped(plan, x, shape) for x in arrays]
    return Product(a, b, *shape, depth, epilogue.with_arrays(arrays), prefix)


def reshaped(plan: Plan, x: View, shape: Shape) -> View:
    """The same elements in another shape, copied if strides cannot give it."""
    return x.reshaped(shape) or reshaped(plan, copy(plan, x), shape)


def check_prefix(op: str, length: Scalar) -> None:
    if not isinstance(length, Scalar) or length.dtype != _dtypes.uint32:
        raise TypeError(f"{op}: the length of a prefix must be a uint32 scalar")


def _infer_prefix(
    device: Device, a: View, b: View, depth: Scalar, dtype: DType | None = None
) -> View:
    check_prefix("matmul", depth)
    return infer_matmul(device, a, b, dtype)


def _matmul_prefix(plan: Plan, a: View, b: View, depth: Scalar, **params: Any) -> View:
    check_prefix("matmul", depth)
    return matmul(plan, a, b, prefix=depth, **params)


MATMUL = Primitive("matmul", matmul, infer=infer_matmul, vjp=MATMUL_VJP, takes_epilogue=True)
# `a[..., :depth] @ b[..., :depth, :]`, for a uint32 scalar that each run brings anew.
MATMUL_PREFIX = Primitive(
    "matmul of a prefix", _matmul_prefix, infer=_infer_prefix, vjp=None, takes_epilogue=True
)
