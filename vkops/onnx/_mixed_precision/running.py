"""Runs a graph in mixed precision, and raises OverflowError if float16 could not hold a value."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence

import vkops as vk
from vkops._kernels.reduce.checking import CHECK_OVERFLOW
from vkops._tracing import is_tracing
from vkops.onnx._graph import Graph
from vkops.onnx._mixed_precision import steps
from vkops.onnx._mixed_precision.rewriting import subject_of
from vkops.onnx._program import Program
from vkops.onnx._values import Placement, Value

_WAY_OUT = "float16, whose largest value is 65,504; run the model in float32"


class Float16Program:
    """A `Program` for what `in_mixed_precision` gives in float16.

    The flag also rises for a NaN or an infinity that is the model's own, and for a feed that is
    too small for float16. So a flagged run is audited: repeated in float32, which either finds the
    first true overflow or gives the right results.
    """

    def __init__(self, graph: Graph, placement: Placement) -> None:
        self.placement = placement
        self._narrow = Program(graph, placement)

    @functools.cached_property
    def _audit(self) -> Program:
        return Program(_audited(self._narrow.graph), self.placement)

    def __call__(
        self, inputs: Sequence[Value], outer: Mapping[str, Value], replay: bool
    ) -> list[Value]:
        device = self.placement.device
        flag = steps.new_flag(device)
        if is_tracing():
            return [
                self._checked_later(x, flag) for x in self._narrow([*inputs, flag], outer, replay)
            ]
        try:
            results = self._narrow([*inputs, flag], outer, replay)
            if not flag.item():
                return results
        except (IndexError, ValueError):
            # What follows from a NaN may be an index or a shape.
            if not flag.item():
                raise
        with contextlib.suppress(IndexError):
            vk.synchronize(device)

        flag = steps.new_flag(device)
        results = self._audit([*inputs, flag], outer, replay)
        if code := int(flag.item()):
            raise OverflowError(f"{subject_of(self._narrow.graph, code)} overflows {_WAY_OUT}")
        return results

    def _checked_later(self, result: Value, flag: vk.Array) -> Value:
        """A caller's trace cannot wait for the flag, so the next read-back raises."""
        if isinstance(result, list):
            return [self._checked_later(each, flag) for each in result]
        if not isinstance(result, vk.Array):
            return result
        message = f"a tensor of an ONNX model holds NaN, or is outside the range of {_WAY_OUT}"
        sound = CHECK_OVERFLOW(flag != 0, flag == 0, message=message).reshape(())
        return vk.where(sound, result, vk.zeros_like(result, shape=()))


def _audited(graph: Graph) -> Graph:
    nodes = [
        dataclasses.replace(
            node,
            op=steps.IN_AUDIT.get(node.op, node.op),
            attributes=node.attributes | {key: _audited(x) for key, x in node.subgraphs.items()},
        )
        for node in graph.nodes
    ]
    return dataclasses.replace(graph, nodes=nodes)
