"""Reductions over any axes. Each takes an expression, which its kernel evaluates as it reads."""

import functools
from collections.abc import Callable
from typing import Any

from vkops import _dtypes
from vkops._concolic import opaque
from vkops._core.expression import Expr, Listing, call, cast, select
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, Vjp
from vkops._dtypes import NAMES, DType, accumulator_of
from vkops._kernels.elementwise.gradients import holomorphic, unary
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.reduce import gradients
from vkops._kernels.reduce.combining import Combiner, as_bits, identity
from vkops._kernels.reduce.gradients import Axes, line_length
from vkops._kernels.reduce.passes import Reducer, reduce_with, reduced_layout
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar


def reduce(
    plan: Plan,
    x: Expr,
    op: Combiner,
    axes: Axes,
    keepdims: bool = False,
    dtype: DType | None = None,
) -> View:
    """New memory with `op` over some axes of a node, which is first cast to `dtype` if given."""
    dtype = x.dtype if dtype is None else dtype
    running = accumulator_of(dtype)
    how = _plain(op, running, dtype)
    return reduce_with(plan, how, _converted(plan, x, dtype, running), axes, keepdims)


def _mean(plan: Plan, x: Expr, axes: Axes, keepdims: bool, dtype: DType) -> View:
    running = accumulator_of(dtype)
    how = _plain(
        "add", running, dtype, "divide", argument=_words_of(running, line_length(x.shape, axes))
    )
    return reduce_with(plan, how, _converted(plan, x, dtype, running), axes, keepdims)


@opaque
def _words_of(dtype: DType, count: int) -> tuple[int, ...]:
    return tuple(as_bits(dtype.type(count)))


def _count_nonzero(plan: Plan, x: Expr, axes: Axes, keepdims: bool, dtype: DType) -> View:
    how = _plain("add", _dtypes.int32, dtype)
    return reduce_with(plan, how, _converted(plan, x, _dtypes.bool_, _dtypes.int32), axes, keepdims)


def _place(plan: Plan, x: Expr, op: Combiner, axes: Axes, keepdims: bool, dtype: DType) -> View:
    """Where the first extreme is, counted in C order over `axes`."""
    running = accumulator_of(x.dtype)
    how = _first_extreme(op, running, dtype, "take_tag")
    return reduce_with(plan, how, _converted(plan, x, running), axes, keepdims)


def _extreme(plan: Plan, x: Expr, op: Combiner, axes: Axes, keepdims: bool, dtype: DType) -> View:
    """Complex numbers with a NaN differ in their other parts, so it matters that the first wins."""
    if x.dtype.kind != "c":
        return reduce(plan, x, op, axes, keepdims, dtype)
    return reduce_with(plan, _first_extreme(op, x.dtype, dtype), x, axes, keepdims)


def _first_extreme(op: Combiner, running: DType, dtype: DType, *finish: str) -> Reducer:
    orders = ("above", "below") if _dtypes.is_inexact(running) else ("greater", "less")
    # A line that never beats the identity equals it throughout, so the initial tag, 0, is right.
    return Reducer(
        identity(op, running),
        {"merge": "merge_places", "combine": f"{orders[op == 'minimum']}_{NAMES[running]}"},
        dtype,
        finish=finish,
        tagged=True,
        by_position=True,
    )


def _variance(
    plan: Plan, x: Expr, correction: Scalar, axes: Axes, keepdims: bool, dtype: DType, root: bool
) -> View:
    """The variance, or its root, in `correction`'s dtype.

    Real values take one pass, by the pairwise updates of Chan, Golub and LeVeque (1979).
    """
    running = correction.dtype
    if x.dtype.kind == "c":
        parts = [fitted(plan, x, functools.partial(_part, name)) for name in ("real", "imag")]
        spreads = [_variance(plan, p, correction, axes, keepdims, running, False) for p in parts]
        total = call("add", *spreads)
        return evaluate(plan, cast(call("sqrt", total) if root else total, dtype))
    pair, name = _dtypes.promote_types(running, _dtypes.complex64), NAMES[running]
    exact = x.dtype.kind in "iu" and running == _dtypes.float32
    center = f"offset_from_{NAMES[x.dtype]}" if exact else f"subtract_{name}"
    steps = ["take_variance", "sqrt"] if root else ["take_variance"]
    how = Reducer(
        pair.type(0),
        {"merge": f"merge_moments_{name}", "center": center},
        dtype,
        finish=_finish(steps, running, dtype),
        argument=correction,
        tagged=True,
    )
    return reduce_with(plan, how, x if exact else _converted(plan, x, running), axes, keepdims)


def _euclidean_norm(plan: Plan, x: Expr, axes: Axes, keepdims: bool, dtype: DType) -> View:
    """In one pass, which scales the sum of squares as it goes."""
    running = accumulator_of(dtype)
    x = _converted(plan, x, accumulator_of(x.dtype))
    how = Reducer(
        _dtypes.promote_types(running, _dtypes.complex64).type(0),
        {"merge": f"merge_squares_{NAMES[running]}", "center": f"scaled_square_{NAMES[x.dtype]}"},
        dtype,
        finish=_finish(["sqrt", "times_unit"], running, dtype),
    )
    return reduce_with(plan, how, x, axes, keepdims)


def _logsumexp(plan: Plan, x: Expr, axes: Axes, keepdims: bool, dtype: DType) -> View:
    running = accumulator_of(dtype)
    peak = reduce(plan, x, "maximum", axes, True, running)

    def shift(peaks: View) -> Expr:
        return select(call("isfinite", peaks, dtype=_dtypes.bool_), peaks, running.type(0))

    terms = fitted(plan, x, lambda v: call("exp", call("subtract", cast(v, running), shift(peak))))
    total = reduce(plan, terms, "add", axes, keepdims)
    shown = [axis for axis in range(peak.ndim) if keepdims or axis not in axes]
    return evaluate(
        plan, cast(call("add", call("log", total), shift(peak.transposed(shown))), dtype)
    )


def _plain(op: Combiner, running: DType, dtype: DType, *steps: str, **fields: Any) -> Reducer:
    """The reduction whose state is one value of dtype `running`."""
    links = {"merge": "merge_values", "combine": f"{op}_{NAMES[running]}"}
    return Reducer(identity(op, running), links, dtype, _finish([*steps], running, dtype), **fields)


def _finish(steps: list[str], running: DType, dtype: DType) -> list[str]:
    """The functions that take these steps in `running`, and then cast to `dtype`."""
    steps = steps if running == dtype else [*steps, f"to_{NAMES[dtype]}"]
    return [f"{step}_{NAMES[running]}" for step in steps]


def _part(name: str, x: Expr) -> Expr:
    return call(name, x, dtype=_dtypes.real_dtype(x.dtype))


def fitted(plan: Plan, x: Expr, extend: Callable[[Expr], Expr]) -> Expr:
    """`extend(x)`, with x evaluated first if one kernel could not hold the whole."""
    whole = extend(x)
    return whole if Listing([whole]).fits else extend(evaluate(plan, x))


def _converted(plan: Plan, x: Expr, *dtypes: DType) -> Expr:
    """A node cast to each of the dtypes in turn."""
    return fitted(plan, x, lambda node: functools.reduce(cast, dtypes, node))


def _reduction(
    name: str,
    kernel: Callable[..., View],
    vjp: Vjp | None,
    *,
    counts: bool = False,
    real: bool = False,
    nonempty: bool = False,
    **fixed: Any,
) -> Primitive:
    """A reduction, whose result has the dtype that is given or fixed, or else its operand's.

    Args:
        name: What errors call it.
        kernel: Its lowering, which always gets the result's `dtype`.
        vjp: Its gradient rule.
        counts: Whether the result is a count or an index, and so has the default integer dtype.
        real: Whether it refuses complex numbers.
        nonempty: Whether it refuses lines of no elements.
        **fixed: More arguments for `kernel`.
    """
    fixed_dtype = fixed.pop("dtype", None)

    def checked_dtype(device: Device, x: Expr, axes: Axes, dtype: DType | None) -> DType:
        if real and x.dtype.kind == "c":
            raise TypeError(f"{name}: dtype {x.dtype} is not supported")
        if nonempty and line_length(x.shape, axes) == 0:
            raise ValueError(f"{name}: axes {axes} of an array of shape {x.shape} have no elements")
        if counts:
            return device._default_int
        return x.dtype if dtype is None else dtype

    def infer(
        device: Device,
        x: Expr,
        *scalars: Scalar,
        axes: Axes,
        keepdims: bool = False,
        dtype: DType | None = fixed_dtype,
    ) -> View:
        return reduced_layout(x, axes, keepdims, checked_dtype(device, x, axes, dtype))

    def lower(
        plan: Plan,
        x: Expr,
        *scalars: Scalar,
        axes: Axes,
        keepdims: bool = False,
        dtype: DType | None = fixed_dtype,
    ) -> View:
        dtype = checked_dtype(plan.device, x, axes, dtype)
        return kernel(plan, x, *scalars, axes=axes, keepdims=keepdims, dtype=dtype, **fixed)

    return Primitive(name, lower, infer=infer, vjp=vjp, takes_expression=True)


_OF_EXTREME = ComplexVjp("x", x=gradients.of_extreme)
SUM = _reduction("sum", reduce, holomorphic(gradients.of_sum), op="add")
PROD = _reduction("prod", reduce, holomorphic(gradients.of_prod), op="multiply")
MAX = _reduction("max", _extreme, _OF_EXTREME, nonempty=True, op="maximum")
MIN = _reduction("min", _extreme, _OF_EXTREME, nonempty=True, op="minimum")
ANY = _reduction("any", reduce, vjp=None, op="maximum", dtype=_dtypes.bool_)
ALL = _reduction("all", reduce, vjp=None, op="minimum", dtype=_dtypes.bool_)
MEAN = _reduction("mean", _mean, holomorphic(gradients.of_mean))
VAR = _reduction("var", _variance, ComplexVjp("x correction", x=gradients.of_var), root=False)
STD = _reduction("std", _variance, ComplexVjp("x correction", x=gradients.of_std), root=True)
EUCLIDEAN_NORM = _reduction("norm", _euclidean_norm, ComplexVjp("x", x=gradients.of_norm))
ARGMAX = _reduction("argmax", _place, vjp=None, counts=True, nonempty=True, op="maximum")
ARGMIN = _reduction("argmin", _place, vjp=None, counts=True, nonempty=True, op="minimum")
COUNT_NONZERO = _reduction("count_nonzero", _count_nonzero, vjp=None, counts=True)
LOGSUMEXP = _reduction("logsumexp", _logsumexp, unary(gradients.of_logsumexp), real=True)
