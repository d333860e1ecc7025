"""Calls one node's op, with each input where the op wants it."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vkops import Array
from vkops.onnx._graph import Node
from vkops.onnx._integers import GROWING, unwrapped
from vkops.onnx._values import Placement, Value


def evaluate(
    node: Node, inputs: Sequence[Value], placement: Placement, bodies: Mapping[str, Any]
) -> list[Value]:
    """A node's outputs. `bodies` has a function for each attribute that is a graph."""
    op, arguments = node.op, list(inputs)
    try:
        for position in op.setting_positions:
            if position < len(arguments) and arguments[position] is not None:
                arguments[position] = _Setting(arguments[position].tolist())
        if op.place == "device":
            arguments = [placement.on_device(each) for each in arguments]
        elif op.place == "either" and "placement" not in op.parameters:
            arguments = placement.together(arguments)
        arguments = [each.value if isinstance(each, _Setting) else each for each in arguments]
        extras = op.extras(placement, len(node.outputs))
        function = functools.partial(op.function, **{**node.attributes, **bodies, **extras})
        with np.errstate(all="ignore"):
            results = function(*arguments)
        if (
            op.name in GROWING
            and isinstance(results, Array)
            and results.dtype in placement.stand_ins
        ):
            results, placement.may_fault = unwrapped(op.name, results, function, arguments), True
        if op.indices is not None and isinstance(results, Array):
            # One index that the host knows is checked there.
            indices = arguments[op.indices] if op.indices < len(arguments) else None
            placement.may_fault |= not isinstance(indices, np.ndarray) or indices.ndim > 0
        results = results if isinstance(results, tuple) else (results,)
        if any(node.outputs[len(results) :]):
            raise ValueError(f"it has {len(node.outputs)} outputs, but makes {len(results)}")
        return [placement.settled(each) for each in results[: len(node.outputs)]]
    except Exception as error:
        error.add_note(f"in {node}, whose inputs are {', '.join(map(_described, inputs))}")
        raise


class _Setting:
    """Keeps a list of numbers from being taken for a sequence of tensors."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _described(value: Value) -> str:
    if isinstance(value, list):
        return f"a sequence of {len(value)}"
    return "absent" if value is None else f"{value.dtype}{list(value.shape)}"
