"""Runs a graph's nodes, which jit replays in pieces once their shapes have been seen."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vkops._jit.pieces import Piecewise, Scope, Step
from vkops.onnx._edges import NodeArg
from vkops.onnx._graph import Graph, Node
from vkops.onnx._interpreter import evaluate
from vkops.onnx._values import HOST_LIMIT, Placement, Tensor, Value

REMEMBERED_EXPANSIONS = 16


class Program(Piecewise):
    """A graph, ready to run."""

    def __init__(self, graph: Graph, placement: Placement) -> None:
        self.graph = graph
        self.captured = graph.captured
        self.placement = placement
        self._settings = graph.settings()
        self._inner = {node: self._programs_in(node) for node in graph.nodes}
        steps = [Step(node.reads, node.outputs, node.op.alone) for node in graph.nodes]
        # A trace would drop what is picked in vain, and with it the check of its indices.
        kept = [*(each.name for each in graph.outputs), *graph.picked_in_vain()]
        super().__init__(steps, kept, graph.constants)

    def _programs_in(self, node: Node) -> dict[str, Any]:
        if expand := node.attributes.get("expand"):
            cache, placement = functools.lru_cache(REMEMBERED_EXPANSIONS), self.placement
            return {"expand": cache(lambda types: Program(expand(types), placement))}
        return {name: Program(graph, self.placement) for name, graph in node.subgraphs.items()}

    def __call__(
        self, inputs: Sequence[Value], outer: Mapping[str, Value], replay: bool
    ) -> list[Value]:
        """The outputs. An input stays on the host only if it is small and is never data."""
        if len(inputs) != len(self.graph.inputs):
            raise ValueError(f"a graph of {len(self.graph.inputs)} inputs is given {len(inputs)}")
        scope = dict(outer)
        for edge, value in zip(self.graph.inputs, inputs, strict=True):
            stays = edge.name in self._settings and getattr(value, "size", 0) <= HOST_LIMIT
            if stays and isinstance(value, np.ndarray):
                # A trace may keep it, and the caller may then write to its own.
                value = value.copy()
            scope[edge.name] = value if stays else self.placement.fed(edge.name, value)
        return self._run(scope, replay)

    def _run(self, scope: Scope, replay: bool) -> list[Value]:
        self.run_steps(scope, replay)
        return [self._get(each.name, scope) for each in self.graph.outputs]

    def _get(self, name: str, scope: Scope) -> Value:
        return scope[name] if name in scope else self.graph.constants[name] if name else None

    def evaluate(self, at: int, scope: Scope, replay: bool) -> Iterable[Value]:
        node = self.graph.nodes[at]
        inputs = [self._get(name, scope) for name in node.inputs]
        bodies = {key: self._bound(each, scope, replay) for key, each in self._inner[node].items()}
        return evaluate(node, inputs, self.placement, bodies)

    def _bound(self, inner: Any, scope: Scope, replay: bool) -> Callable[..., list[Value]]:
        if isinstance(inner, Program):
            return _Subgraph(
                inner, {name: self._get(name, scope) for name in inner.captured}, replay
            )

        def call(*inputs: Tensor) -> list[Value]:
            program: Program = inner(tuple(x if x is None else (x.dtype, x.shape) for x in inputs))
            names = [each.name for each in program.graph.inputs]
            return program._run(dict(itertools.zip_longest(names, inputs)), replay)

        return call


class _Subgraph:
    """A subgraph as a function: the `Body` that If, Loop and Scan get."""

    def __init__(self, program: Program, outer: Mapping[str, Value], replay: bool) -> None:
        self.outputs: Sequence[NodeArg] = program.graph.outputs
        self._run = functools.partial(program, outer=outer, replay=replay)

    def __call__(self, *inputs: Value) -> list[Value]:
        return list(self._run(inputs))
