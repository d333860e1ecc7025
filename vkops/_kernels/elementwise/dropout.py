"""Inverted dropout (Srivastava et al., 2014): kept elements are divided by the share kept."""

from vkops._core.expression import Expr, call, cast, select
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._kernels.elementwise.pointwise import pointwise


def _dropped(x: Expr, kept: Expr, share: Expr) -> Expr:
    running = share.dtype
    factor = select(kept, call("reciprocal", share), running.type(0))
    return cast(call("multiply", cast(x, running), factor), x.dtype)


DROPOUT: Primitive = pointwise(
    "dropout", _dropped, Vjp("x kept share", x=lambda g, kept, share: DROPOUT(g, kept, share))
)
