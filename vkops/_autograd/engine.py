"""The backward pass. It never recurses, so a graph may be of any depth."""

import operator
import threading
from collections.abc import Callable, Collection, Mapping, Sequence

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._array.scalars import as_variable
from vkops._autograd.graph import Link, Node, link_of, shifted
from vkops._autograd.leaves import Leaf
from vkops._autograd.mode import GradMode
from vkops._autograd.totals import Total
from vkops._dtypes import float32, is_narrow
from vkops._errors import TraceError
from vkops._kernels.elementwise.updates import ACCUMULATE
from vkops._tracing import state

# Passes in several threads may reach one leaf.
_accumulating = threading.Lock()
_form = operator.attrgetter("_device", "_view.dtype", "_view.shape")
_runs_user_code = operator.attrgetter("runs_user_code")


def backward(output: Array, gradient: ArrayLike | None, retain: bool, create_graph: bool) -> None:
    """See `Array.backward`. If the pass raises, no `grad` has changed."""
    start = link_of(output)
    if start is None:
        raise RuntimeError(
            "backward: this array does not depend on any that requires gradients, "
            "or was computed under no_grad"
        )
    if gradient is None and output.size != 1:
        raise RuntimeError(f"backward: an array of shape {output.shape} needs a gradient argument")
    if gradient is None and output.dtype.kind == "c":
        raise RuntimeError(
            "backward: a complex array needs a gradient argument; a loss must be real, "
            "so take its real part or its abs"
        )
    nodes = ancestors(start)
    if state.recorder is not None:
        state.recorder.ran_backward = True
    leaves: list[Leaf] = []
    for node in nodes:
        if isinstance(node, Leaf):
            leaves += () if node.frozen else (node,)
        elif node.recorder is not state.recorder:
            raise TraceError(
                "backward cannot cross the edge of a jit function; pass leaves, or detached "
                "arrays, and compute the whole loss on one side"
            )
    with GradMode(create_graph):
        seed = _seed_for(output, gradient, nodes)
        found = propagate([(start, seed)], nodes, leaves, None if retain else release)
        with _accumulating:
            for leaf in leaves:
                if leaf in found:
                    _accumulate(leaf, found.pop(leaf), create_graph)


def _seed_for(output: Array, gradient: ArrayLike | None, nodes: Sequence[Node]) -> Array:
    """The gradient that a pass starts from; a copy if the pass may save it or write to it."""
    if gradient is None:
        return vk.ones_like(output)
    exposed = state.grad_enabled or any(map(_runs_user_code, nodes))
    if type(gradient) is Array and not exposed and _form(gradient) == _form(output):
        return gradient
    seed = vk.asarray(gradient, output.dtype, device=output.device, copy=exposed or None)
    if seed.shape != output.shape:
        raise ValueError(
            f"backward: gradient has shape {seed.shape} but the array has {output.shape}"
        )
    return seed


def ancestors(start: Link, oldest: int = 0) -> list[Node]:
    """The nodes that `start` depends on, oldest first, not looking past those before `oldest`."""
    seen, waiting = {start.source}, [start.source]
    while waiting:
        node, output = waiting.pop()
        for link in node.links_behind(output) if node.number >= oldest else ():
            if link and link.source not in seen:
                seen.add(link.source)
                waiting.append(link.source)
    return sorted(dict(seen), key=operator.attrgetter("number"))


def release(node: Node) -> None:
    node.release()


def propagate(
    seeds: Sequence[tuple[Link, Array]],
    nodes: Sequence[Node],
    wanted: Collection[Node],
    passed: Callable[[Node], None] | None,
) -> dict[Node, Array]:
    """The gradients of those `wanted` nodes that any reaches, each in memory of its own.

    `seeds` are the gradients to start from, and `passed` is called with each node after its vjp.
    """
    if state.recorder is None or any(map(_runs_user_code, nodes)):
        return _propagate(seeds, nodes, wanted, passed)
    return state.recorder.unwatched(_propagate, seeds, nodes, wanted, passed)


def _propagate(
    seeds: Sequence[tuple[Link, Array]],
    nodes: Sequence[Node],
    wanted: Collection[Node],
    passed: Callable[[Node], None] | None,
) -> dict[Node, Array]:
    ends, useful = set(wanted), set(wanted)
    for node in nodes:
        for link in node.links:
            if link and link.source.node in useful:
                useful.add(node)
    totals: dict[Node, dict[int, Total]] = {}

    def send(link: Link, gradient: Array) -> None:
        node, output = link.source
        of_node = totals.setdefault(node, {})
        total = of_node[output] = of_node.get(output) or Total(link.root)
        shift = (total.offset - link.root.offset) * link.root.dtype.itemsize
        total.add(shifted(link.view, shift) if shift else link.view, gradient)

    def pass_on(node: Node) -> None:
        needs = [bool(link and link.source.node in useful) for link in node.links]
        pulled = node.vjp(_values(totals.pop(node)), needs)
        if passed:
            passed(node)
        for link, need, gradient in zip(node.links, needs, pulled, strict=True):
            if link and need and gradient is not None:
                send(link, gradient)

    for start, seed in seeds:
        send(start, seed)
    for node in reversed(nodes):
        if node in totals and node in useful and node not in ends:
            pass_on(node)
    taken: set[object] = {seed._buffer for _, seed in seeds}
    return {n: _unshared(_values(totals.pop(n))[0], taken) for n in wanted if n in totals}


def _values(totals: Mapping[int, Total]) -> dict[int, Array]:
    return {k: as_variable(x) for k, total in totals.items() if (x := total.rounded()) is not None}


def _unshared(gradient: Array, taken: set[object]) -> Array:
    """The gradient, copied unless it is the whole of some memory that no other one has."""
    root = gradient._history.view if gradient._history else gradient._view
    is_part = (
        root is not gradient._view and (root.size, root.dtype) != (gradient.size, gradient.dtype)
    ) or gradient._buffer.read_only
    if gradient._buffer in taken or gradient._view.repeats or is_part:
        return vk.copy(gradient)
    taken.add(gradient._buffer)
    return gradient if gradient.requires_grad else gradient.detach()


def _accumulate(leaf: Leaf, gradient: Array, create_graph: bool) -> None:
    before = leaf.grad.get()
    if before is None:
        leaf.grad.set(gradient)
    elif create_graph or before.requires_grad:
        leaf.grad.set(as_variable(before + gradient))
    elif is_narrow(before.dtype):
        if (master := leaf.master.get()) is None:
            leaf.master.set(master := vk.astype(before, float32))
        ACCUMULATE.results(before, master, gradient)
    else:
        before += gradient
