"""What a model declares of itself, its inputs and its outputs, and the check of a feed."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

import vkops as vk
from vkops._dtypes import DType, can_cast, float32, float64, is_floating, promote_types
from vkops.onnx._reading import dtype_of, type_name
from vkops.onnx._values import Placement, Tensor, Value

_UPGRADE = (
    '; cast it with astype("float32"), or call vkops.set_default_dtype("float32") before making '
    "vkops arrays"
)


@dataclass(frozen=True, repr=False)
class NodeArg:
    """An input or an output of a model, as ONNX Runtime describes it.

    Attributes:
        name: Its name in the graph.
        type: Such as "tensor(float)" or "seq(tensor(int64))"; empty if the model does not say.
    """

    name: str
    type: str = ""
    _dtype: DType | None = None
    # None if the rank is unknown.
    _shape: tuple[int | str | None, ...] | None = None
    # If it declares no dtype: the model's widest float, unless that is float64.
    _widest: DType | None = None

    @property
    def shape(self) -> list[int | str | None]:
        """A size, a name or None for each axis; empty for a scalar or an unknown rank."""
        return list(self._shape or ())

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says of itself, under ONNX Runtime's names."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str] = field(hash=False)


def metadata_of(model: onnx.ModelProto) -> ModelMetadata:
    return ModelMetadata(
        producer_name=model.producer_name,
        graph_name=model.graph.name,
        graph_description=model.graph.doc_string,
        domain=model.domain,
        description=model.doc_string,
        version=model.model_version,
        custom_metadata_map={each.key: each.value for each in model.metadata_props},
    )


def declared(info: onnx.ValueInfoProto) -> NodeArg:
    text, kind = "{}", info.type
    while (which := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
        text = text.format("seq({})" if which == "sequence_type" else "optional({})")
        kind = getattr(kind, which).elem_type
    if which is None:
        return NodeArg(info.name)
    if which != "tensor_type":
        raise NotImplementedError(f"the type {which.removesuffix('_type')}")
    tensor = kind.tensor_type
    if not tensor.elem_type:
        return NodeArg(info.name)
    ranked = tensor.HasField("shape") and "seq" not in text
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    )
    text = text.format(f"tensor({type_name(tensor.elem_type)})")
    return NodeArg(info.name, text, dtype_of(tensor.elem_type), shape if ranked else None)


def checked(edge: NodeArg, feed: Any, placement: Placement, narrow: DType | None = None) -> Value:
    """A feed as a value. Lists of numbers take the input's dtype; arrays must have it.

    In mixed precision, its `narrow` float will do for any wider float.
    """
    if feed is None:
        if not edge.type.startswith("optional"):
            form = f" ({edge.type}, shape {edge.shape})" if edge.type else ""
            raise ValueError(f"input {edge.name!r}{form} is missing")
        return None
    if "seq" not in edge.type:
        return _checked_tensor(edge, feed, placement, narrow)
    if not isinstance(feed, (list, tuple)):
        raise TypeError(f"input {edge.name!r} is a {edge.type}, which takes a list of arrays")
    return [_checked_tensor(edge, each, placement, narrow) for each in feed]


def with_float_type(edges: list[NodeArg], dtypes: set[DType]) -> list[NodeArg]:
    """Inputs that declare no type, as at a cut, refuse float64 unless the model has some."""
    floats = [each for each in dtypes if is_floating(each)]
    if not floats or float64 in floats:
        return edges
    widest = functools.reduce(promote_types, floats)
    return [x if x._dtype else dataclasses.replace(x, _widest=widest) for x in edges]


def _as_host_array(feed: Any, wanted: DType | None) -> Tensor:
    """Where no dtype is declared, as at a cut, Python's floats are float32."""
    host = np.asarray(feed)
    dtype = host.dtype.newbyteorder("=")
    if hasattr(feed, "dtype"):
        return np.asarray(feed, dtype)
    if wanted is None:
        return np.asarray(feed, float32 if is_floating(dtype) else dtype)
    kind = np.dtype(int) if wanted.kind == "u" else wanted
    fits = not host.size or can_cast(dtype, kind, "same_kind")
    with np.errstate(over="ignore"):
        result = np.asarray(feed, wanted if fits else dtype)
    floats = is_floating(dtype) and is_floating(result.dtype)
    if floats and np.any(np.isinf(result) & np.isfinite(host)):
        raise OverflowError(f"a value is out of bounds for {wanted}")
    return result


def _checked_tensor(edge: NodeArg, feed: Any, placement: Placement, narrow: DType | None) -> Value:
    if isinstance(feed, vk.Array):
        if feed.device != placement.device:
            raise ValueError(
                f"input {edge.name!r} is on {feed.device}, but the model is on {placement.device}"
            )
    else:
        try:
            feed = _as_host_array(feed, edge._dtype)
        except OverflowError as error:
            raise OverflowError(f"input {edge.name!r}: {error}") from None
        except ValueError as error:
            raise ValueError(f"input {edge.name!r}: {error}") from None
    stored = placement.stored(edge._dtype or float32)
    if narrow is not None and (feed.dtype, stored) == (narrow, float32):
        feed = feed.astype(float32)
    wanted = edge._dtype or (edge._widest if feed.dtype == float64 else None)
    if wanted is not None and feed.dtype not in (wanted, placement.stored(wanted)):
        way_out = _UPGRADE if (feed.dtype, wanted) == (float64, float32) else ""
        raise TypeError(f"input {edge.name!r} must be {wanted}, but is {feed.dtype}{way_out}")
    if (shape := edge._shape) is not None and (
        feed.ndim != len(shape)
        or any(isinstance(a, int) and a != b for a, b in zip(shape, feed.shape, strict=True))
    ):
        raise ValueError(f"input {edge.name!r} must have shape {shape}, but has shape {feed.shape}")
    return placement.converted(feed) if isinstance(feed, vk.Array) else feed
