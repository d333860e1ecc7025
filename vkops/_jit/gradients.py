"""Makes a replay one node of the tape.

A trace's own tape is kept as a `Subgraph`, and the replay also gives the residuals: what the nodes
of that tape saved. The node's vjp is a jitted function of those and of the cotangents, so it is
traced for just the gradients that a pass brings and wants. A pass that is itself recorded makes
the nodes again and goes through them op by op. Neither runs the user's function a second time.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from vkops._array import Array
from vkops._array.history import History, Source
from vkops._autograd.graph import Link, Node, Saved, link_of
from vkops._autograd.leaves import Leaf
from vkops._autograd.subgraph import Subgraph, nodes_behind
from vkops._errors import TraceError
from vkops._jit.arguments import Arguments
from vkops._jit.trace import Trace
from vkops._layout import View
from vkops._tracing import state

# From a function to one that replays it, and gives None for a call that must run op by op.
Jit: TypeAlias = Callable[[Callable[..., Any]], Callable[[Arguments], Any]]


class TracedTape:
    """What the tape recorded of a trace's results. It is made before the trace ends.

    Attributes:
        obstacle: Why no node can stand for that, if none can.
        residuals: Where each array that the nodes saved lies, or else the traced scalar.
        roots: For each output of the node, where its root lies and which results show it.
        inputs: For each link of the node, the place of an array argument or the link itself.
    """

    def __init__(self, trace: Trace, results: Sequence[Array]) -> None:
        shown: dict[History, list[int]] = {}
        for place, result in enumerate(results):
            if result._history and result._history.source:
                shown.setdefault(result._history, []).append(place)
        self.roots = [(history.base, history.view, places) for history, places in shown.items()]
        links = [link for places in shown.values() if (link := link_of(results[places[0]]))]
        outputs = [link._replace(view=link.root) for link in links]
        nodes = nodes_behind(outputs, lambda node: node.recorder is trace)
        self.obstacle = next(filter(None, map(_obstacle, nodes)), None)
        if self.obstacle:
            return
        sources: list[Source] = []
        saved: list[Any] = []
        self.subgraph = Subgraph(nodes, outputs, trace.device, sources, saved)
        self.residuals = [trace.place_of(x.array) if type(x) is Saved else x for x in saved]
        places = {source: place for place, (_, source) in enumerate(trace.given_sources)}
        self.inputs = [
            places.get(source, Link(source, root, root))
            for source, root in zip(sources, self.subgraph.roots, strict=True)
        ]


def is_spent(result: Array, trace: Trace) -> bool:
    """Whether no later pass could go back from a result, since saved arrays are gone or changed."""
    link = link_of(result)
    nodes = nodes_behind([link] if link else [], lambda node: node.recorder is trace)
    return any(node.is_released or _any_changed(node.saved()) for node in nodes)


def _any_changed(saved: Iterable[Any]) -> bool:
    return any(type(x) is Saved and x.has_changed() for x in saved)


def _obstacle(node: Node) -> str | None:
    if isinstance(node, Leaf):
        return "its result depends on a leaf that it makes"
    if node.runs_user_code:
        return f"its result's gradient goes through the custom gradient of {node.name}"
    if _any_changed(node.saved()):
        return f"it changes an array that {node.name} has saved"
    return None


class Backward:
    """Joins the results of a trace's replays to the graph, and holds the traces of their vjp."""

    def __init__(self, tape: TracedTape, jit: Jit) -> None:
        self.subgraph, self._roots, self._inputs = tape.subgraph, tape.roots, tape.inputs
        self._replayed: Callable[[Arguments], Any] | None
        self._replayed = jit(functools.partial(_vjp, tape.subgraph))

    def attach(self, arrays: Sequence[Array], results: Sequence[Array], saved: list[Any]) -> None:
        """Make a new node the source of those results that require gradients."""
        links = [
            _link_to(arrays[each], root) if isinstance(each, int) else each
            for each, root in zip(self._inputs, self.subgraph.roots, strict=True)
        ]
        node = ReplayNode(self, links, saved)
        for output, (base, view, places) in enumerate(self._roots):
            history = History(results[places[0]], Source(node, output))
            history.base, history.view = base, view
            for place in places:
                results[place]._history = history

    def replayed(self, arguments: Arguments) -> Any:
        """What `_vjp` gives, or None."""
        try:
            return self._replayed(arguments) if self._replayed else None
        except TraceError:
            self._replayed = None  # Some rule reads values.
            return None


def _link_to(array: Array, root: View) -> Link | None:
    """The link for an argument. If that is a broadcast, its tracer's root has no repeats."""
    link = link_of(array)
    if link and link.view.shape != root.shape:
        return link._replace(view=link.view._replace(shape=root.shape))
    return link


def _vjp(
    subgraph: Subgraph, key: tuple[frozenset[int], tuple[int, ...], tuple[bool, ...]], *values: Any
) -> tuple[list[Array | None], frozenset[int]]:
    """`values` are the residuals that are kept, and then the cotangents of some outputs."""
    freed, outputs, needs = key
    kept = subgraph.kept(freed)
    residuals = {
        place: Saved.of(value) if isinstance(value, Array) else value
        for place, value in zip(kept, values, strict=False)
    }
    gradients = dict(zip(outputs, values[len(kept) :], strict=True))
    return subgraph.vjp(residuals, freed, [None] * len(needs), gradients, needs)


class ReplayNode(Node):
    """One replay. A pass frees only the residuals of the part that it goes through."""

    __slots__ = ("_backward", "_freed", "_residuals", "_spent")

    def __init__(self, backward: Backward, links: Sequence[Link | None], saved: list[Any]) -> None:
        super().__init__("a jit function", links)
        self._backward = backward
        self._residuals = dict(enumerate(saved))
        self._freed = self._spent = frozenset[int]()

    def links_behind(self, output: int) -> Sequence[Link | None]:
        return [self.links[place] for place in self._backward.subgraph.behind[output]]

    def vjp(self, gradients: Mapping[int, Array], needs: Sequence[bool]) -> Sequence[Array | None]:
        residuals, freed, result = self._residuals, self._freed, None
        values = [x.array if type(x) is Saved else x for x in residuals.values()]
        # Op by op, a change raises only if the pass needs that array.
        changed = _any_changed(residuals.values())
        if not (changed or state.grad_enabled) and state.recorder is None:
            key = freed, tuple(gradients), tuple(needs)
            result = self._backward.replayed(Arguments.flat(key, [*values, *gradients.values()]))
        if result is None:
            result = self._backward.subgraph.vjp(residuals, freed, self.links, gradients, needs)
        found: list[Array | None] = result[0]
        self._spent = result[1]
        return found

    def release(self) -> None:
        kept = self._backward.subgraph.kept(self._spent)
        self._freed, self._residuals = self._spent, {i: self._residuals[i] for i in kept}
