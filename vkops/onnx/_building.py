"""Turns ONNX's protocol buffers into a Graph, and names all that it cannot."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto

import vkops as vk
from vkops._dtypes import DType
from vkops._layout import Shape
from vkops.onnx._edges import NodeArg, declared
from vkops.onnx._errors import ModelError, UnsupportedModelError
from vkops.onnx._functions import body_of
from vkops.onnx._graph import Graph, Node
from vkops.onnx._ops import NEWEST_OPSET, OLDEST_OPSET, defined_as_function, find_op
from vkops.onnx._reading import dtype_of, read_tensor

_LITERALS = {"value_float": "f4", "value_floats": "f4", "value_int": "i8", "value_ints": "i8"}


def build_graph(model: onnx.ModelProto, path: Path | None, device: vk.Device) -> Graph:
    """The model's graph, with its constants still on the host."""
    builder = _Builder(model.opset_import, path, device, {}, model.functions)
    graph = builder.graph(model.graph, set())
    builder.refuse_what_is_lacking()
    return graph


class _Builder:
    def __init__(
        self,
        opsets: Sequence[onnx.OperatorSetIdProto],
        path: Path | None,
        device: vk.Device,
        caller: Mapping[str, AttributeProto],
        functions: Sequence[onnx.FunctionProto] = (),
    ) -> None:
        self._opsets = _versions(opsets)
        self._functions = {(each.domain, each.name, each.overload): each for each in functions}
        self._calling: tuple[onnx.FunctionProto, ...] = ()
        self._path = path
        self._device = device
        # The attributes that a function's body may refer to.
        self._caller = caller
        self._lacking: dict[str, None] = {}

    def refuse_what_is_lacking(self) -> None:
        if self._lacking:
            listed = "".join(f"\n  {each}" for each in self._lacking)
            raise UnsupportedModelError(f"the model needs what vkops lacks:{listed}")

    @contextlib.contextmanager
    def _noting(self, subject: str) -> Iterator[None]:
        try:
            yield
        except NotImplementedError as reason:
            self._lacking[f"{subject}: {reason}" if reason.args else subject] = None

    def graph(self, proto: onnx.GraphProto, outer: set[str]) -> Graph:
        graph = Graph([], [], [], {})
        for edges, infos in ((graph.inputs, proto.input), (graph.outputs, proto.output)):
            for info in infos:
                with self._noting("an input or output"):
                    edges.append(declared(info))
        for tensor in proto.initializer:
            with self._noting("a weight"):
                graph.constants[tensor.name] = read_tensor(tensor, self._path)
        if proto.sparse_initializer:
            self._lacking["a weight: sparse storage"] = None
        named: Any = (
            *proto.input,
            *proto.initializer,
            *(x.values for x in proto.sparse_initializer),
        )
        defined = {"", *outer, *(each.name for each in named)}
        self._add_nodes(graph, proto.node, defined)
        if missing := [each.name for each in proto.output if each.name not in defined - {""}]:
            raise ModelError(f"no node makes the outputs {missing}")
        return graph

    def _add_nodes(self, graph: Graph, protos: Sequence[onnx.NodeProto], defined: set[str]) -> None:
        for proto in protos:
            label = f"{proto.op_type} node {proto.name or ''.join(proto.output[:1])!r}"
            if missing := [name for name in proto.input if name not in defined]:
                raise ModelError(f"{label} reads {missing}, which nothing before it makes")
            domain = _domain(proto.domain)
            kind = f"{domain}.{proto.op_type}".lstrip(".")
            with self._noting(f"{kind} (opset {self._opsets.get(domain, 'not declared')})"):
                try:
                    self._add_node(graph, proto, defined)
                except TypeError as error:
                    raise ModelError(f"{label} is not valid: {error}") from None
            defined.update(proto.output)

    def _add_node(self, graph: Graph, proto: onnx.NodeProto, defined: set[str]) -> None:
        given = dict(self._attributes_of(proto))
        if function := self._functions.get((proto.domain, proto.op_type, proto.overload)):
            self._inside(function, given)._add_nodes(graph, body_of(function, proto), defined)
            return
        subgraphs = {
            name: self.graph(each.g, defined) for name, each in given.items() if each.HasField("g")
        }
        schema = self._schema_of(proto, given)
        values: dict[str, Any] = {
            name: subgraphs.get(name) or self._value(each) for name, each in given.items()
        }
        if proto.op_type == "Constant":
            if len(values) != 1:
                raise TypeError("it must have one attribute")
            ((name, value),) = values.items()
            if name != "value" and name not in _LITERALS:
                raise NotImplementedError(name)
            graph.constants[proto.output[0]] = np.asarray(value, _LITERALS.get(name))
            return
        if op := find_op(proto.op_type, self._opsets[""]):
            for name in op.dtypes.intersection(values):
                values[name] = dtype_of(values[name]) if values[name] else None
            if "rng" in op.parameters:
                seed = values.pop("seed", None)
                seed = None if seed is None else int(np.float32(seed).view("u4"))
                values["rng"] = vk.random.default_rng(seed, device=self._device)
        elif op := defined_as_function(schema):
            call = onnx.NodeProto(op_type=proto.op_type, input=proto.input, output=proto.output)
            for name, each in given.items():
                call.attribute.add().CopyFrom(each)
                call.attribute[-1].name = name
            values = {"expand": functools.partial(self._expand, schema, call)}
        else:
            raise NotImplementedError
        op.check(len(proto.input), sum(map(bool, proto.output)), values)
        graph.nodes.append(Node(op, list(proto.input), list(proto.output), values, proto.name))

    def _inside(self, function: onnx.FunctionProto, given: dict[str, AttributeProto]) -> "_Builder":
        """The builder for a call's body. ONNX's own inliner drops the attributes' defaults."""
        if any(function is each for each in self._calling):
            raise TypeError("its function calls itself")
        inner = copy.copy(self)
        inner._opsets = self._opsets | _versions(function.opset_import)
        inner._caller = {each.name: each for each in function.attribute_proto} | given
        inner._calling = (*self._calling, function)
        return inner

    def _attributes_of(self, proto: onnx.NodeProto) -> Iterator[tuple[str, AttributeProto]]:
        for each in proto.attribute:
            if not each.ref_attr_name:
                yield each.name, each
            elif each.ref_attr_name in self._caller:
                yield each.name, self._caller[each.ref_attr_name]

    def _schema_of(
        self, proto: onnx.NodeProto, given: Mapping[str, AttributeProto]
    ) -> onnx.defs.OpSchema:
        """ONNX's definition of a node's op, once the node is checked against it."""
        opset = self._opsets.get("", 0)
        if _domain(proto.domain):
            raise NotImplementedError
        if not OLDEST_OPSET <= opset <= NEWEST_OPSET and not _is_unchanged(proto.op_type, opset):
            raise NotImplementedError(f"vkops has opsets {OLDEST_OPSET} to {NEWEST_OPSET}")
        if not onnx.defs.has(proto.op_type, opset):
            raise NotImplementedError
        schema = onnx.defs.get_schema(proto.op_type, opset)
        if not schema.min_input <= len(proto.input) <= schema.max_input:
            raise TypeError(f"it has {len(proto.input)} inputs")
        if not schema.min_output <= len(proto.output) <= schema.max_output:
            raise TypeError(f"it has {len(proto.output)} outputs")
        allowed: Any = schema.attributes
        for name, each in given.items():
            if name not in allowed or int(allowed[name].type) != each.type:
                raise TypeError(f"in opset {opset} it has no attribute {name!r} of that type")
        return schema

    def _value(self, attribute: AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == AttributeProto.TENSOR:
            return read_tensor(value, self._path)
        if attribute.type == AttributeProto.STRINGS:
            return [each.decode(errors="replace") for each in value]
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def _expand(
        self,
        schema: Any,
        call: onnx.NodeProto,
        types: Sequence[tuple[DType, Shape] | None],
    ) -> Graph:
        """The body of an op that ONNX defines as a function, which may depend on its inputs."""
        if schema.has_function:
            opset = min(schema.function_opset_versions)
            code = schema.get_function_with_opset_version(opset)
        else:
            opset = min(schema.context_dependent_function_opset_versions)
            code = schema.get_context_dependent_function_with_opset_version(
                opset, call.SerializeToString(), [_type_proto(each) for each in types]
            )
        body = onnx.FunctionProto.FromString(code)
        if not body.node:
            raise ValueError(f"{schema.name} is not defined for these attributes and inputs")
        defaults = {name: each.default_value for name, each in schema.attributes.items()}
        caller = {name: each for name, each in defaults.items() if each.type}
        caller |= {each.name: each for each in call.attribute}
        builder = _Builder(body.opset_import, None, self._device, caller)
        outputs = [
            NodeArg(inner if outer else "")
            for inner, outer in zip(body.output, call.output, strict=False)
        ]
        graph = Graph([NodeArg(name) for name in body.input], outputs, [], {"": None})
        builder._add_nodes(graph, body.node, {"", *body.input})
        builder.refuse_what_is_lacking()
        return graph.pruned()


def _versions(opsets: Sequence[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in opsets}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _is_unchanged(op_type: str, opset: int) -> bool:
    """Whether an op means, in an opset that vkops does not have, what it does in one it has."""
    if not 0 < opset <= onnx.defs.onnx_opset_version() or not onnx.defs.has(op_type, opset):
        return False
    if not onnx.defs.has(op_type, nearest := min(max(opset, OLDEST_OPSET), NEWEST_OPSET)):
        return False
    versions = {onnx.defs.get_schema(op_type, each).since_version for each in (opset, nearest)}
    return len(versions) == 1


def _type_proto(tensor: tuple[DType, Shape] | None) -> bytes:
    if tensor is None:
        return b""
    code = onnx.helper.np_dtype_to_tensor_dtype(tensor[0])
    return bytes(onnx.helper.make_tensor_type_proto(code, tensor[1]).SerializeToString())
