"""What is known of a ufunc's algebra, which decides how its methods may regroup elements."""

from typing import TYPE_CHECKING, Any

import vkops as vk
from vkops._array import Array
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import computed_dtype
from vkops._kernels.reduce.combining import Combiner

if TYPE_CHECKING:
    from vkops._ops.ufuncs.core import ufunc

# These take their own result's dtype, and are associative and commutative in it.
ASSOCIATIVE = frozenset(
    {
        *("add", "multiply", "maximum", "minimum", "fmax", "fmin", "gcd", "lcm"),
        *("hypot", "logaddexp", "logaddexp2", "bitwise_and", "bitwise_or", "bitwise_xor"),
        *("logical_and", "logical_or", "logical_xor", "equal", "not_equal"),
    }
)
# Applying one of these four times is the same as applying it twice.
PERIODIC = frozenset(
    {
        *("negative", "positive", "conjugate", "invert", "logical_not", "absolute", "fabs"),
        *("ceil", "floor", "trunc", "rint", "isnan", "isinf", "isfinite", "signbit"),
    }
)
_COMBINERS: dict[str, Combiner] = {
    "add": "add",
    "multiply": "multiply",
    "maximum": "maximum",
    "minimum": "minimum",
    "logical_or": "maximum",
    "logical_and": "minimum",
}


def regrouped(function: "ufunc", x: Array) -> tuple["ufunc", Array] | None:
    """An associative function, and values whose effect by it is that of `x` as right operands."""
    if function is vk.subtract:
        return vk.add, vk.negative(x)
    return (function, x) if function.__name__ in ASSOCIATIVE else None


def combiner_for(function: "ufunc", *arrays: Array) -> Combiner | None:
    """The function as the scan and scatter kernels know it, unless these arrays need more."""
    has_more = any(x.requires_grad or x.dtype.kind == "c" for x in arrays)
    return None if has_more else _COMBINERS.get(function.__name__)


def loop_dtypes(function: "ufunc", like: Array, *given: Any) -> tuple[DType, DType]:
    """The dtype in which the function computes on operands that promote so, and its result's."""
    (op,) = function._ops
    computed = computed_dtype(op, op.rule_of(like.device), *given)
    return computed, op.result_dtype(computed)
