"""An ONNX model as a module that can be trained."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

import vkops as vk
from vkops import nn
from vkops._dtypes import DType
from vkops._runtime.device import DeviceLike, as_device
from vkops.onnx._building import build_graph
from vkops.onnx._edges import NodeArg, checked
from vkops.onnx._graph import Graph
from vkops.onnx._patterns import with_fused_ops
from vkops.onnx._program import Program
from vkops.onnx._reading import Source, read_model
from vkops.onnx._values import HOST_LIMIT, Placement, Tensor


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
    return Model(with_fused_ops(_cut(graph, inputs, outputs)), weights, device)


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
    """Whether it holds -inf or the lowest float, which an optimizer would turn into NaN."""
    return bool(weight.min(initial=0) <= np.finfo(weight.dtype).min)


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

        norms = (node for node in graph.nodes if node.op.name == "BatchNormalization")
        statistics = {name for node in norms for name in node.inputs[3:]}
        for node in reversed(graph.nodes):
            # PyTorch's exporter stores equal tensors once, and makes the others with Identity.
            if node.op.name == "Identity" and node.outputs[0] in statistics:
                statistics.update(node.inputs)
        placement, settings = Placement(device), graph.settings()
        for name, value in list(graph.constants.items()):
            learned = name in weights and value.dtype.kind == "f" and value.ndim > 0
            if name in settings or not (learned or value.size > HOST_LIMIT):
                continue
            array = placement.upload(graph.constants.pop(name))
            module, key = self._home(name)
            self._homes[name] = (None if module is self else module), key
            if array.dtype.kind == "f":
                self._samples.setdefault(array.dtype, name)
            if learned and name not in statistics and not _is_mask(value):
                module.register_parameter(key, nn.Parameter(array))
            else:
                module.register_buffer(key, array, persistent=name in weights)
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


class _Structure:
    """A model without its weights. Copies of the model share it."""

    def __init__(self, graph: Graph) -> None:
        self._inputs = graph.inputs
        self._program = functools.cache(lambda *where: Program(graph, Placement(*where)))

    def run(
        self,
        feeds: Mapping[str, Any],
        weights: Mapping[str, Any],
        device: vk.Device,
        floats: tuple[tuple[DType, DType], ...],
    ) -> list[Any]:
        program = self._program(device, floats)
        inputs = [checked(each, feeds.get(each.name), program.placement) for each in self._inputs]
        return [program.placement.on_device(x) for x in program(inputs, weights, replay=False)]

    def __deepcopy__(self, memo: object) -> "_Structure":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("an ONNX model is not pickled; keep its file, and save its state_dict()")
