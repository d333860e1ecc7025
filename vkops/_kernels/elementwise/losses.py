"""The elementwise ops behind the losses of `vkops.nn.functional`."""

import vkops as vk
from vkops._core.expression import Expr, call
from vkops._core.vjp import Vjp
from vkops._dtypes import bool_
from vkops._kernels.elementwise.pointwise import Elementwise, to_bool

# PyTorch's bounds, which keep the loss of a probability of 0 or 1, and its gradient, finite.
LEAST_LOG = -100
LEAST_VARIANCE = 1e-12


def _binary(p: Expr, target: Expr) -> Expr:
    one, least = p.dtype.type(1), p.dtype.type(LEAST_LOG)
    hit = call("maximum", call("log", p), least)
    miss = call("maximum", call("log1p", call("negative", p)), least)
    negative = call("multiply", call("subtract", target, one), miss)
    return call("subtract", negative, call("multiply", target, hit))


def _outside(p: Expr, target: Expr) -> Expr:
    low = call("less", call("fmin", p, target), p.dtype.type(0), dtype=bool_)
    high = call("less", p.dtype.type(1), call("fmax", p, target), dtype=bool_)
    return call("bitwise_or", low, high)


OUTSIDE = Elementwise("outside [0, 1]", "f", vjp=None, result=to_bool, expression=_outside)
BINARY: Elementwise = Elementwise(
    "binary_cross_entropy_terms",
    "f",
    Vjp(
        "p target",
        p=lambda g, p, target: g * (p - target) / vk.maximum((1 - p) * p, LEAST_VARIANCE),
        target=lambda g, p: g * (BINARY(p, 1) - BINARY(p, 0)),
    ),
    expression=_binary,
)
