"""An ONNX model as a module that can be trained."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

import vkops as vk
from vkops import nn
from vkops._dtypes import DType, float16, float32, is_floating, is_narrow, limits_of
from vkops._runtime.device import DeviceLike, as_device
from vkops.onnx._building import build_graph
from vkops.onnx._edges import NodeArg, checked, with_float_type
from vkops.onnx._graph import Graph
from vkops.onnx._mixed_precision.magnitudes import TINY, each_fits
from vkops.onnx._mixed_precision.rewriting import in_mixed_precision, narrow_constants
from vkops.onnx._mixed_precision.running import Float16Program
from vkops.onnx._ops.activations import softmax_giving
from vkops.onnx._patterns import with_fused_ops
from vkops.onnx._program import Program
from vkops.onnx._reading import Source, read_model
from vkops.onnx._values import HOST_LIMIT, Placement, Tensor, Value

# Each float dtype of the file, and what `to` has made of it.
_Floats = tuple[tuple[DType, DType], ...]


def load(
    path_or_bytes: Source,
    *,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    device: DeviceLike = None,
) -> "Model":
    """An ONNX model as a module whose float weights are parameters.

    Args:
        path_or_bytes: The model's file, or its contents.
        inputs: The tensors to feed, in place of the model's inputs.
        outputs: The tensors to return, in place of its outputs. Only the nodes and weights
            between the two are kept.
        device: Where its weights go; the default device if None.
    """
    proto, path = read_model(path_or_bytes)
    device = as_device(device)
    graph = build_graph(proto, path, device)
    graph.inputs = [each for each in graph.inputs if each.name not in graph.constants]
    # Some exporters, such as Paddle's, write every weight as a Constant node.
    weights = {tensor.name for tensor in proto.graph.initializer} or set(graph.constants)
    return Model(_with_masked_rows(with_fused_ops(_cut(graph, inputs, outputs))), weights, device)


def _cut(
    graph: Graph, inputs: str | Sequence[str] | None, outputs: str | Sequence[str] | None
) -> Graph:
    edges = {name: NodeArg(name) for node in graph.nodes for name in node.outputs if name}
    edges |= {each.name: each for each in (*graph.inputs, *graph.outputs)}

    def chosen(names: str | Sequence[str] | None, default: list[NodeArg]) -> list[NodeArg]:
        names = [names] if isinstance(names, str) else names
        if unknown := [name for name in names or () if name not in edges]:
            raise ValueError(
                f"load: the model has no tensor {unknown[0]!r}; see Model.tensor_names"
            )
        return default if names is None else [edges[name] for name in names]

    cut = dataclasses.replace(graph, inputs=chosen(inputs, graph.inputs))
    cut = cut.pruned(chosen(outputs, graph.outputs))
    if cut.captured:
        raise ValueError(
            f"load: the outputs also depend on {cut.captured}, which are not among the inputs"
        )
    if inputs is None and outputs is not None:
        used = set(cut.reads())
        cut.inputs = [each for each in cut.inputs if each.name in used]
    return cut


def _is_mask(weight: Tensor) -> bool:
    """Whether it holds -inf, the lowest float or the like, which an optimizer must leave alone."""
    return float(weight.min(initial=0)) <= limits_of(float16).min


def _untrained(graph: Graph) -> set[str]:
    """The weights that are a norm's statistics, an exponent or an epsilon."""
    found: set[str] = set()
    for node in reversed(graph.nodes):
        if node.op.name == "BatchNormalization":
            found.update(node.inputs[3:])
        elif node.op.name == "Pow":
            found.update(x for x in node.inputs[1:] if np.size(graph.constants.get(x, ())) == 1)
        elif node.op.name in ("Add", "Clip", "Max"):
            found.update(x for x in node.inputs if _is_epsilon(graph.constants.get(x)))
        # PyTorch's exporter stores equal tensors once, and makes the others with Identity.
        elif node.op.name == "Identity" and node.outputs[0] in found:
            found.update(node.inputs)
    return found


def _is_epsilon(weight: Tensor | None) -> bool:
    return weight is not None and weight.size == 1 and 0 < weight.item() < TINY


def _with_masked_rows(graph: Graph) -> Graph:
    """A row of a softmax that is all -inf passes on zeros, and no NaN to the gradients.

    It stays NaN where the model looks for that, or returns it.
    """
    looked_at = {name for node in graph.nodes if node.op.name == "IsNaN" for name in node.inputs}
    looked_at.update(each.name for each in graph.outputs)
    for node in graph.nodes:
        if node.op.name == "Softmax":
            node.op = softmax_giving(math.nan if node.outputs[0] in looked_at else 0, node.op)
    return graph


class Model(nn.Module):
    """What `load` returns. Call it on the inputs, in order or by name.

    It returns an array, or a tuple if there are several outputs. Its state dict has the weights'
    names in the file. The graph is the same in `train` and `eval` mode: batch norms keep their
    statistics, which are buffers.

    Attributes:
        input_names: The names of its inputs.
        output_names: The names of its outputs.
        tensor_names: The names at which `load` can cut it.
    """

    def __init__(self, graph: Graph, weights: set[str], device: vk.Device) -> None:
        self.input_names = [each.name for each in graph.inputs]
        self.output_names = [each.name for each in graph.outputs]
        self.tensor_names = [name for node in graph.nodes for name in node.outputs if name]
        self._device = device
        self._homes: dict[str, tuple[nn.Module | None, str]] = {}
        # For each float dtype in the file, a weight that shows what `to` has made of it.
        self._samples: dict[DType, str] = {}

        graph.inputs = with_float_type(graph.inputs, graph.dtypes())
        placement, settings, untrained = Placement(device), graph.settings(), _untrained(graph)
        for name, value in list(graph.constants.items()):
            learned = name in weights and is_floating(value.dtype) and value.ndim > 0
            if name in settings or not (learned or value.size > HOST_LIMIT):
                continue
            array = placement.on_device(graph.constants.pop(name))
            module, key = self._home(name)
            self._homes[name] = (None if module is self else module), key
            trained = learned and name not in untrained and not _is_mask(value)
            if trained:
                module.register_parameter(key, nn.Parameter(array))
            else:
                module.register_buffer(key, array, persistent=name in weights)
            if not trained and value.itemsize > 2 and not each_fits(value):
                # As a norm's statistics do, it stays in float32 when the model is narrowed.
                module._running_buffers = (*module._running_buffers, key)
            elif is_floating(array.dtype):
                self._samples.setdefault(array.dtype, name)
        self._structure = _Structure(graph)

    def _home(self, name: str) -> tuple[nn.Module, str]:
        """The module and the attribute for a dotted name. A part that is taken gains a `_`."""
        module: nn.Module = self
        *path, key = name.split(".")
        for part in path:
            while type(child := getattr(module, part, None)) is not nn.Module:
                if part and not hasattr(module, part) and part != "_structure":
                    module.add_module(part, nn.Module())
                else:
                    part += "_"
            module = child
        while not key or hasattr(module, key) or key == "_structure":
            key += "_"
        return module, key

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Run the graph."""
        feeds = dict(zip(self.input_names, args, strict=False))
        if len(args) > len(feeds) or not set(kwargs) <= set(self.input_names[len(args) :]):
            raise TypeError(f"the model takes the inputs {self.input_names}, each once")
        weights = {name: getattr(home or self, key) for name, (home, key) in self._homes.items()}
        device = next((each.device for each in weights.values()), self._device)
        floats = tuple((dtype, weights[name].dtype) for dtype, name in self._samples.items())
        results = self._structure.run(feeds | kwargs, weights, device, floats)
        return results[0] if len(results) == 1 else tuple(results)


def _program(
    graph: Graph, device: vk.Device, floats: _Floats, weights: tuple[tuple[str, DType], ...]
) -> Program | Float16Program:
    """The weights' dtypes are given if the model has been narrowed, and so mixes precisions."""
    narrow = _narrowed_to(floats)
    wide = [(own, float32) for own, _ in floats if own != narrow]
    placement = Placement(device, floats if narrow is None else wide)
    placement.expect(graph.dtypes())
    if narrow is None:
        return Program(graph, placement)
    narrowed = {name: not is_floating(dtype) or dtype == narrow for name, dtype in weights}
    graph = in_mixed_precision(graph, narrow, defaults={}, weights=narrowed, narrow_outputs=True)
    narrow_constants(graph, narrow)
    return (Float16Program if narrow == float16 else Program)(graph, placement)


def _narrowed_to(floats: _Floats) -> DType | None:
    """The narrow float that `to` has moved the model to, if any."""
    return next((moved for own, moved in floats if own != moved and is_narrow(moved)), None)


def _narrow_result(result: Value, narrow: DType) -> Value:
    if isinstance(result, list):
        return [_narrow_result(each, narrow) for each in result]
    return result.astype(narrow) if result is not None and result.dtype == float32 else result


class _Structure:
    """A model without its weights. Copies of the model share it."""

    def __init__(self, graph: Graph) -> None:
        self._inputs = graph.inputs
        self._program = functools.cache(functools.partial(_program, graph))

    def run(
        self,
        feeds: Mapping[str, Any],
        weights: Mapping[str, Any],
        device: vk.Device,
        floats: _Floats,
    ) -> list[Any]:
        narrow = _narrowed_to(floats)
        dtypes = () if narrow is None else tuple((name, x.dtype) for name, x in weights.items())
        # Under this rule, integers that meet floats do not bring float64.
        with vk.set_default_dtype("float32"):
            program = self._program(device, floats, dtypes)
            placement = program.placement
            inputs = [checked(x, feeds.get(x.name), placement, narrow) for x in self._inputs]
            results = [placement.on_device(x) for x in program(inputs, weights, replay=False)]
        return results if narrow is None else [_narrow_result(x, narrow) for x in results]

    def __deepcopy__(self, memo: object) -> "_Structure":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("an ONNX model is not pickled; keep its file, and save its state_dict()")
