"""Runs a graph: op by op for shapes that are new, and from traces for shapes seen before.

A trace cannot hold a node that reads values back, as one with a data-dependent shape does. Such a
node shows itself by raising while it is traced. From then on it runs alone, between two pieces.
"""

import bisect
import functools
import itertools
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, cast

import numpy as np

import vkops as vk
from vkops._jit.function import Jitted
from vkops.onnx._edges import NodeArg
from vkops.onnx._graph import Graph, Node
from vkops.onnx._interpreter import evaluate
from vkops.onnx._values import HOST_LIMIT, Placement, Tensor, Value

# As many as vk.jit keeps traces for.
REMEMBERED_SIGNATURES = 64
REMEMBERED_EXPANSIONS = 16

Scope = dict[str, Value]


class Program:
    """A graph, ready to run."""

    def __init__(self, graph: Graph, placement: Placement) -> None:
        self.graph = graph
        self.captured = graph.captured
        self.placement = placement
        self._settings = graph.settings()
        self._reads = [node.reads for node in graph.nodes]
        self._last_read = {name: at for at, names in enumerate(self._reads) for name in names}
        self._last_read |= {each.name: len(graph.nodes) for each in graph.outputs}
        # A trace would drop these, and with them the check of their indices.
        self._last_read |= dict.fromkeys(graph.picked_in_vain(), len(graph.nodes))
        self._inner = {node: self._programs_in(node) for node in graph.nodes}
        alone = (at for at, node in enumerate(graph.nodes) if node.op.alone)
        self._stops = [*alone, len(graph.nodes)]
        self._pieces: dict[int, _Piece] = {}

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
        at, hurry = 0, False
        while at < len(self.graph.nodes):
            stop = self._stops[bisect.bisect_left(self._stops, at)]
            if stop == at or not replay:
                self._step(at, scope, replay)
                at += 1
                continue
            if (piece := self._pieces.get(at)) is None or piece.span.stop != stop:
                piece = self._pieces[at] = _Piece(self, range(at, stop))
            try:
                piece.run(scope, hurry)
                at = stop
            except _ReadsBack as found:
                self._stops, hurry = sorted({*self._stops, found.at}), True
        return [self._get(each.name, scope) for each in self.graph.outputs]

    def _get(self, name: str, scope: Scope) -> Value:
        return scope[name] if name in scope else self.graph.constants[name] if name else None

    def _step(self, at: int, scope: Scope, replay: bool) -> None:
        node = self.graph.nodes[at]
        inputs = [self._get(name, scope) for name in node.inputs]
        bodies = {key: self._bound(each, scope, replay) for key, each in self._inner[node].items()}
        results = evaluate(node, inputs, self.placement, bodies)
        scope.update(zip(node.outputs, results, strict=False))
        for name in ("", *self._reads[at], *node.outputs):
            if not name or self._last_read.get(name, at) <= at:
                scope.pop(name, None)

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


class _ReadsBack(Exception):
    def __init__(self, at: int) -> None:
        self.at = at


class _Piece:
    """A run of nodes that one trace holds."""

    def __init__(self, program: Program, span: range) -> None:
        self.span = span
        # Weak references, so that a dropped session frees its weights without the collector.
        self._program = cast(Program, weakref.proxy(program))
        this = weakref.proxy(self)
        made = dict.fromkeys(
            name for at in span for name in program.graph.nodes[at].outputs if name
        )
        reads = dict.fromkeys(name for at in span for name in program._reads[at])
        self._inputs = [x for x in reads if x not in made and x not in program.graph.constants]
        self._outputs = [name for name in made if program._last_read.get(name, -1) >= span.stop]
        self._dead = [name for name in self._inputs if program._last_read[name] < span.stop]
        self._jitted = Jitted(lambda inputs: this._traced(inputs), watched=False)
        self._sightings = functools.lru_cache(REMEMBERED_SIGNATURES)(lambda _: itertools.count())

    def run(self, scope: Scope, hurry: bool) -> None:
        """A trace costs several runs, so shapes get one on their second visit, unless hurried."""
        inputs = [_frozen(scope[name]) for name in self._inputs]
        if not next(self._sightings(_signature(inputs))) and not hurry:
            del inputs
            for at in self.span:
                self._program._step(at, scope, replay=False)
            return
        scope.update(zip(self._outputs, _thawed(self._jitted(inputs)), strict=True))
        for name in self._dead:
            del scope[name]

    def _traced(self, inputs: list[Any]) -> Any:
        scope = dict(zip(self._inputs, _thawed(inputs), strict=True))
        for at in self.span:
            try:
                self._program._step(at, scope, replay=False)
            except vk.TraceError:
                raise _ReadsBack(at) from None
        return _frozen([scope[name] for name in self._outputs])


class _Frozen:
    """A host tensor as a static argument of a trace."""

    def __init__(self, array: Tensor) -> None:
        self.array = array
        self._key = (array.dtype, array.shape, array.tobytes())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Frozen) and self._key == other._key


def _frozen(value: Value) -> Any:
    if isinstance(value, list):
        return [_frozen(each) for each in value]
    return _Frozen(value) if isinstance(value, np.ndarray) else value


def _thawed(value: Any) -> Value:
    if isinstance(value, list):
        return [_thawed(each) for each in value]
    return value.array if isinstance(value, _Frozen) else value


def _signature(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_signature, value))
    return (value.dtype, value.shape) if isinstance(value, vk.Array) else value
