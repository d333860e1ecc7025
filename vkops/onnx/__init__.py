"""ONNX models on the device: `InferenceSession` runs one, and `load` makes it trainable.

This needs the `onnx` package, which the extra of that name installs.
"""

import importlib.util

if importlib.util.find_spec("onnx") is None:
    raise ModuleNotFoundError("vkops.onnx needs the onnx package; run `pip install onnx`")

from vkops._public import publish as _publish
from vkops.onnx._edges import ModelMetadata, NodeArg
from vkops.onnx._errors import ModelError, UnsupportedModelError
from vkops.onnx._module import Model, load
from vkops.onnx._session import InferenceSession

__all__ = [
    "InferenceSession",
    "Model",
    "ModelError",
    "ModelMetadata",
    "NodeArg",
    "UnsupportedModelError",
    "load",
]

_publish(globals())
