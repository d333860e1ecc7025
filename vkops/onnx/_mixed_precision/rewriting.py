"""Chooses each node's precision, and puts steps between the nodes to match.

Going forward, a tensor is *ranged* if float16 may be unable to hold it: a square, a sum, a number
made from an integer, a mask. It stays wide until a product narrows it or a norm bounds it. Going
backward, a tensor is *wanted* wide if it leads to a root, a divisor, an index or a mask.
"""

import copy
import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import vkops as vk
from vkops._dtypes import DType, float16
from vkops.onnx._edges import NodeArg
from vkops.onnx._graph import Graph, Node
from vkops.onnx._mixed_precision import roles, steps
from vkops.onnx._mixed_precision.magnitudes import each_fits, fits
from vkops.onnx._ops.registry import Op
from vkops.onnx._values import Value

FLAG = "(overflow flag)"
_NARROW_COPY = " (stored narrow)"
# Kernels take these attributes as float32.
_WIDE_ATTRIBUTES = ("epsilon", "scale")


@dataclass(frozen=True)
class _Tensor:
    """What is known of a tensor before it exists.

    Attributes:
        name: Its name in the new graph.
        origin: The tensor that it is a view of, or else itself, by its old name.
        subject: What an error calls it.
        extreme: It is a constant that float16 cannot hold, or is scaled by one.
        fed: It is a feed, or a view of one.
        suspect: An overflow may have left an infinity or a NaN in it.
        weight: It is narrow from the start, so the audit must widen it.
        constant: Its values, if the graph has them.
    """

    name: str
    origin: str
    subject: str
    wide: bool = True
    ranged: bool = False
    extreme: bool = False
    fed: bool = False
    suspect: bool = False
    weight: bool = False
    constant: Value = None


def in_mixed_precision(
    graph: Graph,
    narrow: DType,
    *,
    defaults: Mapping[str, Value],
    weights: Mapping[str, bool],
    narrow_outputs: bool,
) -> Graph:
    """The graph in mixed precision. `narrow_constants` finishes it.

    Args:
        graph: A graph in float32, which is left as it is.
        narrow: float16, for which the result takes a flag as its last input, or bfloat16.
        defaults: The values of the inputs that need not be fed.
        weights: The names that it takes from around it, and whether each is narrow.
        narrow_outputs: The caller narrows its outputs, so they must fit.
    """
    rewriter = _Rewriter(graph, weights, narrow)
    for name, is_narrow in weights.items():
        rewriter.define(name, "a weight", wide=not is_narrow, ranged=not is_narrow, weight=True)
    for name in (each.name for each in graph.inputs):
        ranged = not fits(defaults.get(name))
        rewriter.define(name, f"input {name!r}", fed=True, ranged=ranged, extreme=ranged)
    result = rewriter.rewritten(
        graph, rewriter.narrow_output if narrow_outputs else rewriter.output
    )
    result.inputs = [*graph.inputs, *[NodeArg(FLAG)] * (narrow == float16)]
    return result


def narrow_constants(graph: Graph, narrow: DType) -> None:
    """Cast the constants that are to be narrow. Unless the old graph lives on, each is freed."""
    casts: dict[int, Value] = {}
    for constants in [each.constants for each in graph.walk()]:
        for name in [name for name in constants if name.endswith(_NARROW_COPY)]:
            if (key := id(constants[name])) not in casts:
                casts[key] = constants[name].astype(narrow)
            constants[name] = casts[key]


def only_narrowed(graph: Graph, name: str) -> bool:
    """Whether an input may as well come narrow."""
    readers = (node for each in graph.walk() for node in each.nodes if name in node.inputs)
    return all(
        node.op in (steps.NARROW_FEED, steps.IN_BFLOAT16[steps.NARROW_FEED]) for node in readers
    )


def subject_of(graph: Graph, code: int) -> str:
    """What the step that wrote this code to the flag was looking at."""
    nodes = (node for each in graph.walk() for node in each.nodes if FLAG in node.inputs)
    return next(node.name for node in nodes if node.attributes["code"] == code)


def _in_order(graph: Graph) -> Iterator[Node]:
    for node in graph.nodes:
        for inner in node.subgraphs.values():
            yield from _in_order(inner)
        yield node


def _upstream(
    graph: Graph, needs: Callable[[Node], Collection[str]], passes: Callable[[Node], bool]
) -> set[str]:
    """The names that nodes need, and all that lead to those through nodes that pass a need on."""
    found: set[str] = set()
    for node in reversed(list(_in_order(graph))):
        found.update(needs(node))
        if found.intersection(node.outputs) and passes(node):
            found.update(node.inputs)
    return found - {""}


def _hidden_by(node: Node) -> Collection[str]:
    """The inputs in which an infinity could give a finite result."""
    safe = roles.MOVES_INFINITY | roles.KEEPS_INFINITY | roles.SHAPES
    return () if roles.kind_of(node) in safe else node.inputs


class _Rewriter:
    def __init__(self, graph: Graph, weights: Collection[str], narrow: DType) -> None:
        self._narrow = narrow
        self._fixed = {*weights, *(name for each in graph.walk() for name in each.constants)}
        self._exact = _upstream(graph, roles.exact_inputs, self._passes_exactness)
        self._wanted = self._exact | _upstream(graph, roles.masked_inputs, self._passes_range)
        self._exposed = _upstream(
            graph, _hidden_by, lambda node: roles.kind_of(node) in roles.MOVES_INFINITY
        )
        self._steps: list[Op] = []
        # Of the graph or subgraph at hand:
        self._tensors: dict[str, _Tensor] = {}
        self._results: dict[tuple[Op, str], _Tensor] = {}
        self._graph = Graph([], [], [], {})

    def _passes_range(self, node: Node) -> bool:
        kind = roles.kind_of(node)
        return kind in roles.PLAIN or kind in roles.VIEWS or kind in roles.TOTALS

    def _passes_exactness(self, node: Node) -> bool:
        """Behind a norm's squares lies the whole residual stream, which can stay narrow."""
        multiplies = node.op.name == "Mul" and self._fixed.isdisjoint(node.inputs)
        return self._passes_range(node) and not multiplies and node.op.name != "Abs"

    def define(self, name: str, subject: str, **facts: Any) -> _Tensor:
        self._tensors[name] = _Tensor(name, facts.pop("origin", name), subject, **facts)
        return self._tensors[name]

    def rewritten(self, graph: Graph, finish: Callable[[_Tensor], _Tensor]) -> Graph:
        self._graph = Graph(graph.inputs, [], [], dict(graph.constants))
        for name, value in graph.constants.items():
            unfit = not fits(value)
            self.define(name, f"the constant {name!r}", constant=value, ranged=unfit, extreme=unfit)
        for node in graph.nodes:
            self._add(node)
        return self._graph.pruned(
            [dataclasses.replace(x, name=finish(self._tensors[x.name]).name) for x in graph.outputs]
        )

    def output(self, x: _Tensor) -> _Tensor:
        return self._widened(self._checked(x))

    def narrow_output(self, x: _Tensor) -> _Tensor:
        return self._step(steps.AUDIT, self._checked(x)) if x.wide else self._checked(x)

    def _subgraph(self, graph: Graph, repeats: bool) -> Graph:
        """Values cross its edges in float32."""
        inner, before = copy.copy(self), len(self._steps)
        inner._tensors, inner._results = dict(self._tensors), dict(self._results)
        for edge in graph.inputs:
            inner.define(edge.name, f"tensor {edge.name!r}", ranged=True, suspect=True)
        result = inner.rewritten(graph, inner._widened)
        if repeats and steps.CHECK in self._steps[before:]:
            first = result.outputs[0]
            inner._graph = result
            more = inner._step(steps.STOP_LOOP, _Tensor(first.name, first.name, "a loop"))
            result.outputs[0] = dataclasses.replace(first, name=more.name)
        return result

    def _add(self, node: Node) -> None:
        kind, positions = roles.kind_of(node), roles.data_positions(node)
        inputs = {at: self._tensors[name] for at, name in enumerate(node.inputs) if name}
        wide, facts = self._choose(node, [inputs[at] for at in positions])
        if kind not in roles.SHAPES:
            for at, x in inputs.items():
                if not roles.keeps_nan(node) or at in node.op.setting_positions:
                    x = self._checked(x)
                if at in positions:
                    x = self._widened(x) if wide else self._narrowed(x)
                inputs[at] = x
        bodies = {
            key: self._subgraph(each, repeats=node.op.name == "Loop")
            for key, each in node.subgraphs.items()
        }
        names = [inputs[at].name if name else "" for at, name in enumerate(node.inputs)]
        self._graph.nodes.append(
            dataclasses.replace(node, inputs=names, attributes=node.attributes | bodies)
        )

        grows = not wide and kind not in roles.NEVER_OVERFLOWS
        carried = [] if kind in roles.SHAPES else [x.suspect for x in inputs.values()]
        suspect = grows or bool(bodies) or any(carried)
        for name in filter(None, node.outputs):
            result = self.define(name, f"the result of {node}", wide=wide, suspect=suspect, **facts)
            if grows:
                result = self._step(steps.RESULT, result)
                result = self._step(steps.POISON, result) if name in self._exposed else result
            elif wide and kind in roles.BOUNDED - roles.TESTS and name not in self._wanted:
                result = self._narrowed(result)
            self._tensors[name] = result

    def _choose(self, node: Node, data: list[_Tensor]) -> tuple[bool, dict[str, Any]]:
        """Whether a node runs in float32, and the facts about its results."""
        kind = roles.kind_of(node)
        exact, wanted = (not x.isdisjoint(node.outputs) for x in (self._exact, self._wanted))
        if kind in roles.VIEWS:
            (x,) = data
            facts = {key: getattr(x, key) for key in ("origin", "ranged", "extreme", "fed")}
            is_table = isinstance(x.constant, vk.Array) and not x.ranged and not exact
            return x.wide and not is_table, facts
        ranged, extreme = any(x.ranged for x in data), any(x.extreme for x in data)
        squares = len(data) == 2 and data[0].origin == data[1].origin
        if not self._settings_fit(node):
            return True, {"ranged": True}
        if kind in roles.PRODUCTS:
            # A sum of squares, or one of ranged terms that leads to a root or an angle.
            sums = (exact and (ranged or squares)) or (squares and kind == "Einsum")
            wide = extreme or (sums and kind not in roles.ATTENTIONS)
            return wide, {"ranged": wide}
        if kind in roles.BOUNDED:
            varying = (x for x in data if x.constant is None)
            return wanted or ranged or any(x.wide for x in varying), {}
        divides = kind == "Div" and node.inputs[1] not in self._fixed
        if kind not in roles.PLAIN or divides or (kind == "Mul" and squares):
            return True, {"ranged": True}
        scales = kind in ("Mul", "Div")
        tiny_factors = scales and not all(each_fits(x.constant) for x in data)
        return ranged or wanted or tiny_factors, {"ranged": ranged, "extreme": scales and extreme}

    def _settings_fit(self, node: Node) -> bool:
        """Whether float16 can hold the numbers that a node takes other than as data."""
        if node.op.name == "Pad" and any(node.inputs[2:3]):
            fill = self._tensors[node.inputs[2]]
            return fill.constant is not None and not fill.ranged
        numbers = (x for key, x in node.attributes.items() if key not in _WIDE_ATTRIBUTES)
        return all(fits(each) for each in numbers if isinstance(each, float))

    def _narrowed(self, x: _Tensor) -> _Tensor:
        if x.constant is not None:
            if not steps.is_converted(x.constant.dtype, self._narrow):
                return x
            self._graph.constants[name := x.name + _NARROW_COPY] = x.constant
            x = dataclasses.replace(x, name=name, wide=False, weight=True, constant=None)
        if not x.wide:
            return self._step(steps.WEIGHT, x, weight=False) if x.weight else x
        if x.fed:
            return self._step(steps.NARROW_FEED, x, wide=False, fed=False)
        return self._step(steps.NARROW, x, wide=False, ranged=False, suspect=True)

    def _widened(self, x: _Tensor) -> _Tensor:
        if x.wide:
            return x
        return self._step(steps.WIDEN, self._step(steps.POISON, x) if x.suspect else x, wide=True)

    def _checked(self, x: _Tensor) -> _Tensor:
        return self._step(steps.CHECK, x, suspect=False) if x.suspect else x

    def _step(self, op: Op, x: _Tensor, **changes: Any) -> _Tensor:
        """The result of a step, which all who need it share."""
        watches = self._narrow == float16
        if not watches:
            if op not in steps.IN_BFLOAT16:
                return dataclasses.replace(x, **changes)
            op = steps.IN_BFLOAT16[op]
        if (op, x.name) not in self._results:
            self._steps.append(op)
            code = len(self._steps)
            name = f"{x.origin} ({op.name}, step {code})"
            inputs, attributes = ([x.name, FLAG], {"code": code}) if watches else ([x.name], {})
            self._graph.nodes.append(Node(op, inputs, [name], attributes, x.subject))
            self._results[op, x.name] = dataclasses.replace(x, name=name, constant=None, **changes)
        return self._results[op, x.name]
