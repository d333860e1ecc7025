"""A model as vkops holds it: nodes in order, joined by the names of values."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from vkops._dtypes import DType
from vkops.onnx._edges import NodeArg
from vkops.onnx._ops.registry import Op
from vkops.onnx._values import Value


@dataclass(eq=False)
class Node:
    """A call of an op. An optional input or output that is left out has the empty name."""

    op: Op
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    name: str = ""

    @property
    def subgraphs(self) -> dict[str, "Graph"]:
        return {key: each for key, each in self.attributes.items() if isinstance(each, Graph)}

    @property
    def reads(self) -> list[str]:
        """Its inputs, and the names that its subgraphs take from around them."""
        captured = (name for graph in self.subgraphs.values() for name in graph.captured)
        return [name for name in (*self.inputs, *captured) if name]

    def __str__(self) -> str:
        return f"{self.op.name} node {self.name or self.outputs[0]!r}"


@dataclass(eq=False)
class Graph:
    inputs: list[NodeArg]
    outputs: list[NodeArg]
    nodes: list[Node]
    constants: dict[str, Value]

    @property
    def captured(self) -> list[str]:
        """The names that it reads and does not define."""
        defined = {*(each.name for each in self.inputs), *self.constants}
        defined.update(name for node in self.nodes for name in node.outputs)
        return [name for name in dict.fromkeys(self.reads()) if name not in defined]

    def reads(self) -> Iterator[str]:
        yield from (name for node in self.nodes for name in node.reads)
        yield from (each.name for each in self.outputs)

    def walk(self) -> Iterator["Graph"]:
        """This graph, and all inside it."""
        yield self
        for node in self.nodes:
            for graph in node.subgraphs.values():
                yield from graph.walk()

    def pruned(self, outputs: Iterable[NodeArg] | None = None) -> "Graph":
        """With only the nodes and constants that lead from the inputs to the outputs."""
        outputs = list(self.outputs if outputs is None else outputs)
        needed, nodes = {each.name for each in outputs}, []
        given = {each.name for each in self.inputs}
        for node in reversed(self.nodes):
            if needed.intersection(node.outputs) - given:
                needed.update(node.reads)
                kept = ["" if name in given else name for name in node.outputs]
                nodes.append(
                    dataclasses.replace(node, outputs=kept) if given & {*node.outputs} else node
                )
        constants = {name: value for name, value in self.constants.items() if name in needed}
        return dataclasses.replace(self, outputs=outputs, nodes=nodes[::-1], constants=constants)

    def dtypes(self) -> set[DType]:
        """Those that its edges, its constants and its nodes' attributes name."""
        found: list[Any] = []
        for graph in self.walk():
            found += [each._dtype for each in (*graph.inputs, *graph.outputs)]
            found += [getattr(each, "dtype", None) for each in graph.constants.values()]
            found += [node.attributes.get(key) for node in graph.nodes for key in node.op.dtypes]
        return {each for each in found if each is not None}

    def picked_in_vain(self) -> list[str]:
        """The results of nodes that take indices, where only their shapes reach an output."""
        needed, found = {each.name for each in self.outputs}, []
        for node in reversed(self.nodes):
            unused = needed.isdisjoint(node.outputs)
            if unused and node.op.indices is not None:
                found.append(node.outputs[0])
            elif unused or node.op.name in ("Shape", "Size"):
                continue
            needed.update(node.reads)
        return found

    def settings(self) -> set[str]:
        """The names whose values serve only as shapes, axes and the like, and never as data."""
        is_setting: dict[str, list[bool]] = defaultdict(list)
        for each in self.outputs:
            is_setting[each.name].append(False)
        for node in reversed(self.nodes):
            passes_on = node.op.place == "either" and all(all(is_setting[x]) for x in node.outputs)
            for position, name in enumerate(node.inputs):
                is_setting[name].append(passes_on or position in node.op.setting_positions)
            for graph in node.subgraphs.values():
                inner = graph.settings()
                for name in graph.captured:
                    is_setting[name].append(name in inner)
        return {name for name, uses in is_setting.items() if uses and all(uses)}
