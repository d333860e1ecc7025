"""The ops behind the activations of `vkops.nn.functional`, which `vkops.packed` runs too."""

from collections.abc import Sequence

import numpy as np

from vkops._array import Array
from vkops._core.expression import Call, Expr, call, cast
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar, classify, device_of
from vkops._default_dtype import float32_rule_of
from vkops._dtypes import DType, Promotable, bool_, float32, is_floating
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import Shape, broadcast_shapes
from vkops._ops.elementwise.choice import CLIP, Clip


class Activation(Elementwise):
    """Promotes as in PyTorch, so no integer or NumPy scalar takes a model into float64."""

    rule_of = staticmethod(float32_rule_of)


class _Hardtanh(Activation, Clip):
    pass


def _inexact(name: str) -> Activation:
    return Activation(name, "f", converts={"biu": float32})


class ClipBackward(Clip):
    """`(grad, x, low, high)`. The dtype is that of the comparison; the result has grad's."""

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        device = device_of(values)
        (grad, x), promotables = classify(values[:2], device)
        if not isinstance(grad, Array):
            grad = as_scalar(grad, self.rule_of(device).result_type(*promotables))
        compared, dtype = super().resolve(x, *values[2:])
        return [grad, *compared], dtype

    def deciding(self, promotables: Sequence[Promotable]) -> Sequence[Promotable]:
        x = promotables[0]
        if isinstance(x, type) or not is_floating(x):
            return promotables
        # Real bounds are rounded to x's dtype. Complex ones stay, to be refused.
        return [x, *(bound for bound in promotables[1:] if np.dtype(bound).kind == "c")]

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        shape = broadcast_shapes(self.name, *(operand.shape for operand in operands))
        grad = operands[0]
        x, low, high = (cast(operand, dtype) for operand in operands[1:])
        below, above = call("less", x, low, dtype=bool_), call("greater", x, high, dtype=bool_)
        return Call("zero_where", (grad, call("logical_or", below, above)), grad.dtype, shape)


def _flat_outside(grad: Expr, y: Expr, low: Expr, high: Expr | None = None) -> Expr:
    """`grad`, and 0 where `y` is on a bound or beyond it."""
    flat = call("less_equal", y, low, dtype=bool_)
    if high is not None:
        flat = call("logical_or", flat, call("greater_equal", y, high, dtype=bool_))
    return Call("zero_where", (grad, flat), grad.dtype, broadcast_shapes("", grad.shape, y.shape))


CLIP_BACKWARD = ClipBackward("clip_backward", "biuf")
ELU_BACKWARD = _inexact("elu_backward")
PRELU = Activation("prelu", "iuf")
LEAKY_RELU = Activation("leaky_relu", "iuf", expression=lambda x, slope: call("prelu", x, slope))
RELU = Activation("relu", "iuf")
RELU_BACKWARD = Activation(
    "relu_backward", "f", expression=lambda grad, y: _flat_outside(grad, y, y.dtype.type(0))
)
HARDTANH = _Hardtanh(
    "hardtanh", "iuf", expression=lambda *args: CLIP.expression(*args, dtype=args[0].dtype)
)
HARDTANH_BACKWARD = Activation("hardtanh_backward", "f", expression=_flat_outside)
ELU = _inexact("elu")
# For an alpha that may not be 1. The slope at 0 is then alpha, and not that of ELU_BACKWARD.
ANY_ELU = Activation(
    "elu of any alpha", "f", converts=ELU.converts, expression=lambda *args: call("elu", *args)
)
CELU = _inexact("celu")
SELU = _inexact("selu")
SIGMOID = _inexact("sigmoid")
HARDSIGMOID = _inexact("hardsigmoid")
HARDSWISH = _inexact("hardswish")
SOFTPLUS = _inexact("softplus")
SOFTSIGN = _inexact("softsign")
SILU = _inexact("silu")
SILU_BACKWARD = _inexact("silu_backward")
GELU = _inexact("gelu")
GELU_BACKWARD = _inexact("gelu_backward")
GELU_TANH = _inexact("gelu_tanh")
GELU_TANH_BACKWARD = _inexact("gelu_tanh_backward")


def prelu_weight_shape(x: Shape, weight: Shape) -> Shape:
    """The shape in which a weight broadcasts against x. One of rank 1 goes along axis 1."""
    if len(weight) != 1:
        return weight
    if len(x) < 2:
        return () if weight == (1,) else weight
    if weight[0] not in (1, x[1]):
        raise ValueError(
            f"prelu: weight has {weight[0]} channels but x has {x[1]} (shapes {weight} and {x})"
        )
    return (*weight, *(1,) * (len(x) - 2))
