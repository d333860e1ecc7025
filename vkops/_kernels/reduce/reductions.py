"""Reductions over any axes. Each takes an expression, which its kernel evaluates as it reads."""

import functools
import math
from collections.abc import Callable
from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, Listing, call, cast, select
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType, accumulator_of
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.reduce.combining import Combiner, identity
from vkops._kernels.reduce.folding import Fold, fold
from vkops._layout import View
from vkops._runtime.launch import Scalar

Axes = tuple[int, ...]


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
    return fold(plan, how, _converted(plan, x, dtype, running), axes, keepdims)


def _extreme(plan: Plan, x: Expr, op: Combiner, axes: Axes, keepdims: bool) -> View:
    _require_extreme(op[:3], x, axes)
    return reduce(plan, x, op, axes, keepdims)


def _mean(plan: Plan, x: Expr, axes: Axes, keepdims: bool, dtype: DType) -> View:
    running = accumulator_of(dtype)
    how = _plain("add", running, dtype, "divide", argument=running.type(_count(x, axes)))
    return fold(plan, how, _converted(plan, x, dtype, running), axes, keepdims)


def _count_nonzero(plan: Plan, x: Expr, axes: Axes, keepdims: bool) -> View:
    how = _plain("add", _dtypes.int32, plan.device._default_int)
    return fold(plan, how, _converted(plan, x, _dtypes.bool_, _dtypes.int32), axes, keepdims)


def _place(plan: Plan, x: Expr, op: Combiner, axes: Axes, keepdims: bool) -> View:
    """Where the first extreme is, counted in C order over `axes`."""
    _require_extreme(f"arg{op[:3]}", x, axes)
    running = accumulator_of(x.dtype)
    orders = ("above", "below") if _dtypes.is_floating(running) else ("greater", "less")
    # A line that never beats the identity equals it throughout, so the initial tag, 0, is right.
    how = Fold(
        identity(op, running),
        {"merge": "merge_places", "combine": f"{orders[op == 'minimum']}_{NAMES[running]}"},
        plan.device._default_int,
        finish=["take_tag"],
        tagged=True,
        by_position=True,
    )
    return fold(plan, how, _converted(plan, x, running), axes, keepdims)


def _variance(
    plan: Plan, x: Expr, correction: Scalar, axes: Axes, keepdims: bool, dtype: DType, root: bool
) -> View:
    """The variance, or its root, in one pass for real values. It runs in `correction`'s dtype."""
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
    how = Fold(
        pair.type(0),
        {"merge": f"merge_moments_{name}", "center": center},
        dtype,
        finish=_finish(steps, running, dtype),
        argument=correction,
        tagged=True,
    )
    return fold(plan, how, x if exact else _converted(plan, x, running), axes, keepdims)


def _logsumexp(plan: Plan, x: Expr, axes: Axes, keepdims: bool, dtype: DType) -> View:
    _require_real("logsumexp", x)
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


def _require_real(name: str, x: Expr) -> None:
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: dtype {x.dtype} is not supported")


def _require_extreme(name: str, x: Expr, axes: Axes) -> None:
    _require_real(name, x)
    if _count(x, axes) == 0:
        raise ValueError(f"{name}: axes {axes} of an array of shape {x.shape} have no elements")


def _plain(op: Combiner, running: DType, dtype: DType, *steps: str, **fields: Any) -> Fold:
    """The reduction whose state is one value of dtype `running`."""
    links = {"merge": "merge_values", "combine": f"{op}_{NAMES[running]}"}
    return Fold(identity(op, running), links, dtype, _finish([*steps], running, dtype), **fields)


def _finish(steps: list[str], running: DType, dtype: DType) -> list[str]:
    """The functions that take these steps in `running`, and then cast to `dtype`."""
    steps = steps if running == dtype else [*steps, f"to_{NAMES[dtype]}"]
    return [f"{step}_{NAMES[running]}" for step in steps]


def _count(x: Expr, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _part(name: str, x: Expr) -> Expr:
    return call(name, x, dtype=_dtypes.real_dtype(x.dtype))


def fitted(plan: Plan, x: Expr, extend: Callable[[Expr], Expr]) -> Expr:
    """`extend(x)`, with x evaluated first if one kernel could not hold the whole."""
    whole = extend(x)
    return whole if Listing([whole]).fits else extend(evaluate(plan, x))


def _converted(plan: Plan, x: Expr, *dtypes: DType) -> Expr:
    """A node cast to each of the dtypes in turn."""
    return fitted(plan, x, lambda node: functools.reduce(cast, dtypes, node))


def _reduction(name: str, lower: Callable[..., View], **fixed: Any) -> Primitive:
    return Primitive(name, functools.partial(lower, **fixed), takes_expression=True)


SUM = _reduction("sum", reduce, op="add")
PROD = _reduction("prod", reduce, op="multiply")
MAX = _reduction("max", _extreme, op="maximum")
MIN = _reduction("min", _extreme, op="minimum")
ANY = _reduction("any", reduce, op="maximum", dtype=_dtypes.bool_)
ALL = _reduction("all", reduce, op="minimum", dtype=_dtypes.bool_)
MEAN = _reduction("mean", _mean)
VAR = _reduction("var", _variance, root=False)
STD = _reduction("std", _variance, root=True)
ARGMAX = _reduction("argmax", _place, op="maximum")
ARGMIN = _reduction("argmin", _place, op="minimum")
COUNT_NONZERO = _reduction("count_nonzero", _count_nonzero)
LOGSUMEXP = _reduction("logsumexp", _logsumexp)
