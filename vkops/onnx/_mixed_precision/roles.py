"""What each op does to the range of its operands. An op that has no role here runs in float32."""

from collections.abc import Collection, Sequence

from vkops._dtypes import is_floating
from vkops.onnx._graph import Node
from vkops.onnx._ops import fused


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These read no values.
SHAPES = _names("Shape Size")
# These pick values from their first input, in whichever precision it has.
VIEWS = _names("""
    Compress DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Reshape
    ReverseSequence Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze""")
# These run in float16 even on operands that were in float32.
ATTENTIONS = frozenset({"Attention", fused.ATTENTION.name})
PRODUCTS = ATTENTIONS | _names("Conv ConvTranspose Einsum Gemm GroupedMatMul MatMul")

# These follow their input's precision, and give results of a modest size whatever its own.
TESTS = _names("ArgMax ArgMin Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual")
_CENTRING = {fused.LAYER_NORM.name} | _names("""
    BatchNormalization GroupNormalization InstanceNormalization LayerNormalization
    MeanVarianceNormalization""")
_SQUASHING = _names("Erf HardSigmoid Hardmax LpNormalization Sigmoid Sign Softmax Softsign Tanh")
BOUNDED = TESTS | _CENTRING | _SQUASHING | {"RMSNormalization"}

# These run in float16, unless an operand or a reader needs float32.
_JOINING = _names("Abs Concat Neg Pad TensorScatter Where")
_SELECTING = _names("Clip GlobalMaxPool Max MaxPool Min ReduceMax ReduceMin Relu ThresholdedRelu")
_LINEAR = _names("Add AveragePool Dropout Mean Mul Sub Sum")
PLAIN = (_JOINING | _SELECTING | _LINEAR) | _names("""
    Celu Div Elu GeGLU Gelu HardSwish LRN LeakyRelu Mish PRelu Resize RotaryEmbedding
    Scatter ScatterElements ScatterND Selu Softplus SwiGLU Swish Upsample""")

# These run in float32, and what needs their results exact needs their inputs so too.
TOTALS = _names("Cast CastLike CumSum GlobalAveragePool ReduceMean ReduceSum")
# A rounding of these inputs, or a small one that became zero, would change the result a lot.
_EXACT_INPUTS = {"Div": (1,), "GridSample": (1,), "Mod": (0, 1), "RoiAlign": (1,)} | dict.fromkeys(
    _names("BitCast Ceil Cos Floor Log Reciprocal Round Sin Sqrt Tan"), (0,)
)
# These inputs may hold a mask.
_MASKED_INPUTS = dict.fromkeys(ATTENTIONS, (3,)) | dict.fromkeys(
    _names("Exp Hardmax LogSoftmax ReduceLogSumExp Softmax"), (0,)
)

# An infinity in float16 comes out of these as it went in, and they make none.
MOVES_INFINITY = VIEWS | _JOINING
# It comes out of these as an infinity or a NaN, in every result that it bears on.
KEEPS_INFINITY = (PRODUCTS - ATTENTIONS) | _LINEAR | _CENTRING
NEVER_OVERFLOWS = MOVES_INFINITY | TESTS | _SELECTING | _SQUASHING | ATTENTIONS
_LOSES_NAN = TESTS | _names("CastLike Hardmax Sign ThresholdedRelu")
_WIDE_MATH = _names("""
    Cos Exp Log LogSoftmax Pow Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp
    ReduceSumSquare Sin Sqrt""")
_KEEPS_NAN = (VIEWS | PRODUCTS | BOUNDED | PLAIN | TOTALS | _WIDE_MATH) - _LOSES_NAN

# Where not all inputs are data: the others are indices, conditions, or of any precision.
_DATA_INPUTS: dict[str, Collection[int]] = {
    "Attention": (0, 1, 2, 4, 5),
    fused.ATTENTION.name: (0, 1, 2),
    "BatchNormalization": (0,),
    "RotaryEmbedding": (0, 1, 2),
    "TensorScatter": (0, 1),
    "Where": (1, 2),
    **dict.fromkeys(("Scatter", "ScatterElements", "ScatterND"), (0, 2)),
    **dict.fromkeys(VIEWS, (0,)),
    **dict.fromkeys(SHAPES, ()),
}


def kind_of(node: Node) -> str:
    """The name that its roles go by. More outputs, such as indices or statistics, void them."""
    plain = len(node.outputs) == 1 or node.op.name in VIEWS | ATTENTIONS
    return node.op.name if plain else ""


def data_positions(node: Node) -> list[int]:
    """The inputs that must all be in the precision that it runs in."""
    given = [at for at, name in enumerate(node.inputs) if name]
    data = _DATA_INPUTS.get(kind_of(node), given)
    return [at for at in given if at in data and at not in node.op.setting_positions]


def keeps_nan(node: Node) -> bool:
    return kind_of(node) in _KEEPS_NAN and not _truncates(node)


def exact_inputs(node: Node) -> list[str]:
    positions = (0,) if _truncates(node) else _EXACT_INPUTS.get(node.op.name, ())
    return _at(node, [*positions, *node.op.setting_positions])


def masked_inputs(node: Node) -> list[str]:
    return _at(node, _MASKED_INPUTS.get(node.op.name, ()))


def _truncates(node: Node) -> bool:
    return node.op.name == "Cast" and not is_floating(node.attributes["to"])


def _at(node: Node, positions: Sequence[int]) -> list[str]:
    return [name for at, name in enumerate(node.inputs) if name and at in positions]
