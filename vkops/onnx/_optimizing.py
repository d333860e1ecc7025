"""Readies a graph for inference. Fusing of bias, activation and residual is left to vk.jit."""

import dataclasses
from collections import Counter

import numpy as np

from vkops._dtypes import float64
from vkops.onnx._edges import NodeArg
from vkops.onnx._graph import Graph, Node
from vkops.onnx._ops.convolution import channels_last
from vkops.onnx._ops.normalization import as_affine
from vkops.onnx._patterns import with_fused_ops
from vkops.onnx._program import Program
from vkops.onnx._values import Placement, Value, spread


def optimized(graph: Graph, placement: Placement) -> Graph:
    """An equivalent graph with its constants on the device. It takes those of `graph`."""
    graph = graph.pruned()
    for node in graph.nodes:
        node.attributes |= {key: optimized(x, placement) for key, x in node.subgraphs.items()}
    graph.constants = {name: placement.settled(value) for name, value in graph.constants.items()}
    graph = with_fused_ops(_with_constants_folded(graph, placement))
    graph = _with_batch_norms_folded(graph, placement)
    for name in {node.inputs[1] for node in graph.nodes if node.op.name == "Conv"}:
        if name in graph.constants:
            graph.constants[name] = channels_last(placement.on_device(graph.constants[name]))
    return graph


def pin_constants(graph: Graph, placement: Placement) -> None:
    """Copy to the device the host constants that may be needed there."""
    for each in graph.walk():
        settings = each.settings()
        for name, value in each.constants.items():
            if isinstance(value, np.ndarray) and name not in settings and value.dtype != float64:
                placement.pin(value)


def _with_constants_folded(graph: Graph, placement: Placement) -> Graph:
    constant, folded, rest = set(graph.constants), [], []
    for node in graph.nodes:
        if constant.issuperset(node.reads) and not node.subgraphs and "rng" not in node.attributes:
            constant.update(node.outputs)
            folded.append(node)
        else:
            rest.append(node)
    remaining = dataclasses.replace(graph, nodes=rest)
    names = [name for name in dict.fromkeys(remaining.reads()) if name in constant]
    folding = Graph([], [NodeArg(name) for name in names], folded, graph.constants)
    values = Program(folding, placement)([], {}, replay=False)
    return dataclasses.replace(remaining, constants=dict(zip(names, values, strict=True)))


def _with_batch_norms_folded(graph: Graph, placement: Placement) -> Graph:
    """Scale the weights of each convolution that feeds only a batch norm, and drop the norm."""
    uses = Counter(graph.reads())
    convolutions = {node.outputs[0]: node for node in graph.nodes if node.op.name == "Conv"}

    def constants_of(node: Node) -> list[Value] | None:
        names = [name for name in node.inputs[1:] if name]
        if not all(name in graph.constants for name in names):
            return None
        return [placement.on_device(graph.constants[name]) for name in names]

    for at, norm in enumerate(graph.nodes):
        if norm.op.name != "BatchNormalization" or norm.attributes.get("training_mode"):
            continue
        conv = convolutions.get(norm.inputs[0])
        if conv is None or uses[norm.inputs[0]] > 1 or len(norm.outputs) > 1:
            continue
        weights, statistics = constants_of(conv), constants_of(norm)
        if not weights or not statistics:
            continue
        kernel, *bias = weights
        if any(each.shape != kernel.shape[:1] for each in (*bias, *statistics)):
            continue
        scale, shift = as_affine(*statistics, epsilon=norm.attributes.get("epsilon", 1e-5))
        names = [f"{norm.outputs[0]} (folded {part})" for part in ("weight", "bias")]
        values = kernel * spread(scale, 0, kernel.ndim), bias[0] * scale + shift if bias else shift
        graph.constants.update(zip(names, (x.astype(kernel.dtype) for x in values), strict=True))
        # At once, or the device would hold every kernel twice.
        uses[conv.inputs[1]] -= 1
        if not uses[conv.inputs[1]]:
            del graph.constants[conv.inputs[1]]
        graph.nodes[at] = dataclasses.replace(
            conv, inputs=[conv.inputs[0], *names], outputs=norm.outputs
        )
    return graph.pruned()
