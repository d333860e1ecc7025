"""What a trace assumed of the state around it, and the cells that each replay reads and sets."""

from collections.abc import Sequence
from typing import Any
from weakref import ref

from vkops._array import Array
from vkops._array.history import History, Source, source_of, standing_of
from vkops._autograd.graph import Node
from vkops._autograd.leaves import Leaf, leaf_of, make_leaf, set_source
from vkops._jit.tracer import DerivedPart, Tracer
from vkops._tracing import Cell


def form_of(value: Any) -> Any:
    """What a trace depends on, of an argument or of a cell's value."""
    if not isinstance(value, Array):
        return type(value) if isinstance(value, float) else (type(value), value)
    return value._view, value._device, _role_of(value), type(value)


def _role_of(array: Array) -> tuple[bool, bool] | None:
    """Whether an array is a leaf, and whether it requires gradients; None if neither."""
    history = array._history
    if history is None or not (history.source or history.leaf):
        return None
    role = leaf_of(array) is not None, history.source is not None
    return role if any(role) else None


def give_role(stand_in: Array, argument: Array) -> None:
    """Make a stand-in require gradients as its argument does, with a node of its own."""
    if leaf := leaf_of(argument):
        make_leaf(stand_in, Cell(leaf.grad.value), not leaf.frozen)
    elif source_of(argument):
        foreign = Node("an argument of a jit function")
        stand_in._history = History(stand_in, Source(foreign))


class Outside:
    """Made when a trace has ended. It puts the captured arrays' sources back as they were.

    Attributes:
        differentiable: Whether the function recorded a write to a captured array.
        switches_argument: Whether it froze or thawed an argument, which a replay cannot do.
    """

    def __init__(self, tracer: Tracer, stand_ins: Sequence[Array], given: Sequence[Array]) -> None:
        captured = list(tracer.watched.values())
        changed = [x for x, (source, _) in captured if source_of(x) is not source]
        self.differentiable = any(_is_computed(x) for x in changed)
        self._switched = [(ref(x), source_of(x) is not None) for x in changed if leaf_of(x)]
        for array, (source, _) in reversed(captured):
            if array._history:
                set_source(array._history, source)
        # A view that the function made is gone, but its root may still come to require gradients.
        self._standings = [(ref(x), x._history, standing_of(x)) for x, _ in captured]

        pairs = list(zip(stand_ins, given, strict=True))
        self.switches_argument = any(
            _role_of(x) != _role_of(argument) and not _is_computed(x) for x, argument in pairs
        )
        # An argument's `grad` is another cell on each call, so it goes by the argument's place.
        places = {
            leaf.grad: i
            for i, (x, argument) in enumerate(pairs)
            if (leaf := leaf_of(x)) and leaf_of(argument)
        }
        found: dict[Cell[Any], int | DerivedPart] = {**places, **tracer.parts}
        self._reads = [(found.get(cell, cell), form_of(v)) for cell, v in tracer.reads.items()]
        self._writes = [places.get(cell, cell) for cell in tracer.writes]
        used = {*tracer.reads, *tracer.writes}
        self._places = [i for cell, i in places.items() if cell in used]
        self._fixed = used.difference(found)

    def values(self, arrays: Sequence[Array]) -> list[Any] | None:
        """The values of the cells that the trace read; None if it does not hold any longer."""
        for reference, history, standing in self._standings:
            if (array := reference()) is not None:
                history = array._history
            if ((history.source, history.leaf) if history else (None, None)) != standing:
                return None
        values = []
        for cell, form in self._reads:
            values.append(_resolved(cell, arrays).value)
            if form_of(values[-1]) != form:
                return None
        return values

    def are_distinct(self, arrays: Sequence[Array]) -> bool:
        """False if one leaf came in under two names, which the trace took for two leaves."""
        if not self._places:
            return True
        cells = {_resolved(place, arrays) for place in self._places}
        return len(cells) == len(self._places) and cells.isdisjoint(self._fixed)

    def set(self, arrays: Sequence[Array], values: Sequence[Any]) -> None:
        for cell, value in zip(self._writes, values, strict=True):
            _resolved(cell, arrays).value = value
        for reference, requires_grad in self._switched:
            if (array := reference()) is not None:
                array.requires_grad = requires_grad


def _is_computed(array: Array) -> bool:
    source = source_of(array)
    return source is not None and not isinstance(source.node, Leaf)


def _resolved(cell: Cell[Any] | int | DerivedPart, arrays: Sequence[Array]) -> Cell[Any]:
    if isinstance(cell, DerivedPart):
        return Cell(cell.parts(arrays)[cell.part])
    if not isinstance(cell, int):
        return cell
    leaf = leaf_of(arrays[cell])
    assert leaf is not None
    return leaf.grad
