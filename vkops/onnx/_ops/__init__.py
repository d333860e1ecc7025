"""ONNX's operators, written with vkops's public functions. Each module registers a family."""

from vkops.onnx._ops import (  # noqa: F401
    activations,
    arithmetic,
    attention,
    control,
    convolution,
    detection,
    fused,
    indexing,
    linear,
    normalization,
    pooling,
    quantization,
    random,
    recurrent,
    reductions,
    resize,
    sampling,
    sequences,
    shapes,
    signal,
)
from vkops.onnx._ops.control import defined_as_function
from vkops.onnx._ops.registry import NEWEST_OPSET, OLDEST_OPSET, find_op

__all__ = ["NEWEST_OPSET", "OLDEST_OPSET", "defined_as_function", "find_op", "fused"]
