"""Recognises layer norm, GELU and attention in the forms that exporters take them apart into.

A match replaces only its last node, so whatever else reads the steps before it keeps them.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from vkops.onnx._graph import Graph, Node
from vkops.onnx._ops import NEWEST_OPSET, find_op, fused
from vkops.onnx._ops.activations import softmax_giving

# A variable; a scalar constant; (op, *inputs), where "op:variable" names the node; or a list of
# alternatives, with the longest first.
Pattern: TypeAlias = str | float | tuple[Any, ...] | list[Any]
Match: TypeAlias = dict[str, Any]


def _product(a: Pattern, b: Pattern, c: Pattern) -> Pattern:
    return [("Mul", ("Mul", x, y), z) for x, y, z in ((a, b, c), (a, c, b), (b, c, a))]


def _scaled(pattern: Pattern, name: str) -> Pattern:
    return [("Mul", pattern, f"{name} factor"), ("Div", pattern, f"{name} divisor"), pattern]


def _mean(pattern: Pattern, name: str) -> Pattern:
    return [(f"ReduceMean:{name}", pattern, f"{name} axes"), (f"ReduceMean:{name}", pattern)]


_CENTRED = ("Sub", "x", _mean("x", "mean"))
_VARIANCE = _mean([("Pow", _CENTRED, 2.0), ("Mul", _CENTRED, _CENTRED)], "variance")
_NORMED = ("Div", _CENTRED, ("Sqrt", ("Add", _VARIANCE, "epsilon")))
_LAYER_NORM = [("Add", ("Mul", _NORMED, "scale"), "bias"), ("Mul", _NORMED, "scale"), _NORMED]

_ERF = ("Erf", [("Div", "x", math.sqrt(2)), ("Mul", "x", math.sqrt(0.5))])
_CUBIC = ("Add", "x", ("Mul", [("Pow", "x", 3.0), ("Mul", "x", ("Mul", "x", "x"))], 0.044715))
_TANH = ("Tanh:tanh", ("Mul", _CUBIC, math.sqrt(2 / math.pi)))
_GELU = _product("x", 0.5, ("Add", [_ERF, _TANH], 1.0))

_SCORES = _scaled(("MatMul", _scaled("q", "q"), _scaled("k", "k")), "score")
_WEIGHTS = ("Softmax:softmax", [("Add", _SCORES, "mask"), _SCORES])
_ATTENTION = ("MatMul", [("Where:guard", ("IsNaN", _WEIGHTS), "zero", _WEIGHTS), _WEIGHTS], "v")


def with_fused_ops(graph: Graph) -> Graph:
    finder = _Finder(graph)
    return dataclasses.replace(graph, nodes=[finder.fused(node) for node in graph.nodes]).pruned()


class _Finder:
    def __init__(self, graph: Graph) -> None:
        self._constants = graph.constants
        self._makers = {node.outputs[0]: node for node in graph.nodes if len(node.outputs) == 1}

    def fused(self, node: Node) -> Node:
        rules: list[tuple[Pattern, Callable[[Match], Node | None]]] = [
            (_LAYER_NORM, self._layer_norm),
            (_GELU, self._gelu),
            (_ATTENTION, self._attention),
            (("Pow", "x", 2.0), lambda match: _standard("Mul", [match["x"]] * 2)),
        ]
        for pattern, rule in rules:
            for match in self._matches(pattern, node.outputs[0], {}):
                if found := rule(match):
                    return dataclasses.replace(found, outputs=node.outputs, name=node.name)
        return node

    def _matches(self, pattern: Pattern, name: str, match: Match) -> Iterator[Match]:
        if isinstance(pattern, list):
            for each in pattern:
                yield from self._matches(each, name, match)
        elif isinstance(pattern, str):
            if match.get(pattern, name) == name:
                yield {**match, pattern: name}
        elif isinstance(pattern, float):
            if math.isclose(self._scalar(name), pattern, rel_tol=1e-6):
                yield match
        elif node := self._makers.get(name):
            op, _, variable = pattern[0].partition(":")
            if node.op.name != op or len(node.inputs) != len(pattern) - 1:
                return
            if variable and match.get(variable, node) is not node:
                return
            match = {**match, variable: node} if variable else match
            yield from self._match_all(pattern[1:], node.inputs, match)
            if op in ("Add", "Mul"):
                yield from self._match_all(pattern[1:], node.inputs[::-1], match)

    def _match_all(
        self, patterns: Sequence[Pattern], names: Sequence[str], match: Match
    ) -> Iterator[Match]:
        if not patterns:
            yield match
            return
        for first in self._matches(patterns[0], names[0], match):
            yield from self._match_all(patterns[1:], names[1:], first)

    def _scalar(self, name: str) -> float:
        """A 0-d constant's value, and otherwise NaN."""
        value = self._constants.get(name)
        return float(value) if isinstance(value, np.ndarray) and not value.ndim else math.nan

    def _mean_axes(self, match: Match, name: str) -> list[int] | None:
        axes = match[name].attributes.get(
            "axes", self._constants.get(match.get(f"{name} axes", ""))
        )
        if not match[name].attributes.get("keepdims", 1) or not isinstance(
            axes, (list, np.ndarray)
        ):
            return None
        return sorted(np.ravel(axes).tolist())

    def _layer_norm(self, match: Match) -> Node | None:
        axes, epsilon = self._mean_axes(match, "mean"), self._scalar(match["epsilon"])
        if not axes or axes != self._mean_axes(match, "variance") or math.isnan(epsilon):
            return None
        inputs = [match.get(name, "") for name in ("x", "scale", "bias")]
        return Node(fused.LAYER_NORM, inputs, [], {"axes": axes, "epsilon": epsilon})

    def _gelu(self, match: Match) -> Node:
        return _standard("Gelu", [match["x"]], approximate="tanh" if "tanh" in match else "none")

    def _attention(self, match: Match) -> Node | None:
        softmax, zero = match["softmax"], self._constants.get(match.get("zero", ""))
        if "guard" in match and not (isinstance(zero, np.ndarray) and zero.tolist() in (0, [0])):
            return None
        axis = softmax.attributes.get("axis", -1 if softmax.op.since >= 13 else 1)
        if axis != -1 and softmax.op.since < 13 and axis != 3:
            return None
        # A factor that is data cannot be told from the tensor that it scales until it runs.
        parts = [f"{x} {part}" for x in ("q", "k", "score") for part in ("factor", "divisor")]
        inputs = [match.get(name, "") for name in ("q", "k", "v", "mask", *parts)]
        attributes = {"softmax": softmax_giving(0, softmax.op).function, "axis": axis}
        return Node(fused.ATTENTION, inputs, [], attributes)


def _standard(name: str, inputs: Sequence[str], **attributes: Any) -> Node:
    op = find_op(name, NEWEST_OPSET)
    assert op is not None
    return Node(op, inputs, [], attributes)
