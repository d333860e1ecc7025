"""Maxima and minima by key, as integer atomics on words that are ordered as the values are."""

from vkops import _dtypes
from vkops._core.expression import Expr, call, select
from vkops._core.plan import Plan
from vkops._dtypes import bool_, uint32
from vkops._kernels.elementwise.mapping import assign, evaluate
from vkops._kernels.indexing.selection import Selection, accumulate
from vkops._kernels.reduce.combining import Combiner
from vkops._layout import View

_SIGN, _ALL = uint32.type(1 << 31), uint32.type((1 << 32) - 1)


def fits_atomics(op: Combiner, x: View, source: View) -> bool:
    """Whether `x` is of real words, and the values are enough to repay recoding all of it."""
    is_word = x.dtype in (uint32, _dtypes.int32, _dtypes.float32)
    return op in ("maximum", "minimum") and is_word and x.size <= source.size


def keep_extremes(plan: Plan, op: Combiner, selection: Selection, x: View, source: View) -> None:
    """Combine the picked elements of `x` with `source`, which has their shape. NaN wins."""
    words = x.reinterpreted(uint32)
    recoded = (op, x.dtype) != ("maximum", uint32)
    if recoded:
        sizes = [
            size if step else 1 for size, step in zip(source.shape, source.strides, strict=True)
        ]
        distinct = source.restrided(sizes, source.strides)
        source = evaluate(plan, _ordered(op, distinct)).broadcast_to(source.shape)
        assign(plan, [words], [_ordered(op, x)])
    accumulate(plan, "offer_values", "maximum", selection, source, words)
    if recoded:
        assign(plan, [words], [_restored(op, words, x.dtype)])


def _ordered(op: Combiner, x: View) -> Expr:
    """Words of which the greatest is that of the value that `op` keeps."""
    words = x.reinterpreted(uint32)
    is_negative = call("greater_equal", words, _SIGN, dtype=bool_)
    ordered = call("bitwise_xor", words, _flips(op, x.dtype, is_negative))
    if x.dtype != _dtypes.float32:
        return ordered
    return select(call("isnan", x, dtype=bool_), _ALL, ordered)


def _restored(op: Combiner, words: View, dtype: _dtypes.DType) -> Expr:
    is_negative = call("less" if op == "maximum" else "greater_equal", words, _SIGN, dtype=bool_)
    return call("bitwise_xor", words, _flips(op, dtype, is_negative))


def _flips(op: Combiner, dtype: _dtypes.DType, is_negative: Expr) -> Expr:
    """The bits in which a value and its word differ."""
    reverse = _ALL if op == "minimum" else uint32.type(0)
    if dtype == _dtypes.float32:
        return select(is_negative, reverse ^ _ALL, reverse ^ _SIGN)
    flips: Expr = reverse if dtype == uint32 else reverse ^ _SIGN
    return flips
