"""The body of one of a model's own functions, with the names of one call."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import onnx


def body_of(function: onnx.FunctionProto, call: onnx.NodeProto) -> Sequence[onnx.NodeProto]:
    """Nodes that read the call's inputs and make its outputs. Their other names are new."""
    if len(call.input) > len(function.input) or len(call.output) > len(function.output):
        raise TypeError(f"it has {len(call.input)} inputs and {len(call.output)} outputs")
    if not {*function.output} <= {name for node in function.node for name in node.output}:
        raise TypeError("its function does not make all of its outputs")
    names = dict.fromkeys(["", *function.input], "")
    names.update(zip(function.input, call.input, strict=False))
    names.update(pair for pair in zip(function.output, call.output, strict=False) if pair[1])
    # No other call makes these outputs.
    prefix = f"{'+'.join(call.output)}/{function.name}/"
    body = onnx.GraphProto(node=function.node)
    _rename(body, lambda name: names.get(name, prefix + name))
    return body.node


def _rename(graph: onnx.GraphProto, new: Callable[[str], str]) -> None:
    named: Iterable[Any] = (*graph.input, *graph.output, *graph.initializer)
    for each in named:
        each.name = new(each.name)
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [new(name) for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, new)
