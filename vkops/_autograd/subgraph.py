"""A part of a graph without its arrays, from which that part can be made again on other arrays."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from vkops._array import Array
from vkops._array.history import Source
from vkops._autograd.engine import propagate
from vkops._autograd.graph import Link, Node, Passage, Saved
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, untraced


class _Residual(NamedTuple):
    """Stands in a node for a value that it saved: an array, or a traced scalar."""

    place: int


def nodes_behind(outputs: Sequence[Link], is_inside: Callable[[Node], bool]) -> list[Node]:
    """The nodes inside that the outputs depend on without leaving it, oldest first."""
    seen, waiting = set[Node](), list[Link | None](outputs)
    while waiting:
        link = waiting.pop()
        if link and (node := link.source.node) not in seen and is_inside(node):
            seen.add(node)
            waiting += node.links
    return sorted(seen, key=lambda node: node.number)


class Subgraph:
    """Copies of some nodes. Its inputs are the sources of their links that lead elsewhere.

    Its residuals are the values that they saved. A node is known by its place, after the inputs.

    Attributes:
        roots: Where each input's result lies.
        behind: For each output, the places of the inputs that it depends on.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Sequence[Link],
        device: Device,
        inputs: list[Source],
        residuals: list[Any],
    ) -> None:
        """`nodes` are those behind the outputs. It fills the two lists, and keeps neither."""
        inside = set(nodes)
        links = [link for node in nodes for link in node.links if link]
        roots = {x.source: x.root for x in links if x.source.node not in inside}
        inputs += roots
        self.roots: list[View] = [*roots.values()]
        entries = {source: Source(place) for place, source in enumerate(roots)}
        places = {node: place for place, node in enumerate(nodes, len(roots))}
        found: dict[Hashable, _Residual] = {}

        def placed(link: Link) -> Link:
            node, output = link.source
            return link._replace(source=entries.get(link.source) or Source(places[node], output))

        def taken_out(value: Any) -> Any:
            if isinstance(value, Saved):
                key: Hashable = value.array._buffer, value.array._base, value.array._view
            elif isinstance(value, TracedFloat):
                key = id(value)
            else:
                return value
            if key not in found:
                found[key] = _Residual(len(residuals))
                residuals.append(value)
            return found[key]

        with untraced():
            self._nodes = [x.copied([y and placed(y) for y in x.links], taken_out) for x in nodes]
        self._outputs = [placed(link) for link in outputs]
        self._device = device
        self._saving = [places[x] for x in nodes if any(type(y) is Saved for y in x.saved())]
        reach = [1 << place for place in range(len(roots))]
        for node in self._nodes:
            masks = (reach[link.source.node] for link in node.links if link)
            reach.append(functools.reduce(int.__or__, masks, 0))
        self.behind = [
            [place for place in range(len(roots)) if reach[link.source.node] >> place & 1]
            for link in self._outputs
        ]
        # Not a method, whose cache would be a cycle.
        self.kept = functools.lru_cache(16)(functools.partial(_kept, self._nodes, len(roots)))

    def vjp(
        self,
        residuals: Mapping[int, Any],
        freed: frozenset[int],
        links: Sequence[Link | None],
        gradients: Mapping[int, Array],
        needs: Sequence[bool],
    ) -> tuple[list[Array | None], frozenset[int]]:
        """Make the nodes again, with `links` for the inputs, and run a pass through them.

        Returns:
            The inputs' gradients, and `freed` with the nodes whose arrays the pass has used.
        """
        made: list[Node] = [Passage("a jit function", [link], self._device) for link in links]
        ends = made.copy()

        def joined(link: Link) -> Link:
            return link._replace(source=Source(made[link.source.node], link.source.output))

        def put_in(value: Any) -> Any:
            return residuals[value.place] if type(value) is _Residual else value

        for place, node in enumerate(self._nodes, len(ends)):
            joins = [link and joined(link) for link in node.links]
            made.append(node.copied(joins, None if place in freed else put_in))
        seeds = [(joined(self._outputs[output]), x) for output, x in gradients.items()]
        wanted = [end for end, need in zip(ends, needs, strict=True) if need]
        passed = set[Node]()
        found = propagate(seeds, made, wanted, passed.add)
        spent = freed.union(place for place in self._saving if made[place] in passed)
        return [found.get(end) for end in ends], spent


def _kept(nodes: Sequence[Node], first: int, freed: frozenset[int]) -> list[int]:
    """The places of the residuals that are still needed once these nodes are released."""
    return sorted(
        {
            value.place
            for place, node in enumerate(nodes, first)
            for value in node.saved()
            if type(value) is _Residual and place not in freed
        }
    )
