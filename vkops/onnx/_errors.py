"""Why a model cannot be loaded."""


class ModelError(ValueError):
    """The file is not a whole, valid ONNX model."""


class UnsupportedModelError(ModelError):
    """The model is valid, but has ops or types that vkops lacks. The message names them all."""
