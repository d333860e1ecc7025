"""What a trace assumed of the state around it, and the cells that each replay reads and sets."""

from collections.abc import Sequence
from typing import Any

from vkops._array import Array
from vkops._array.history import History, Source, source_of
from vkops._autograd.graph import Node
from vkops._autograd.leaves import Leaf, leaf_of
from vkops._jit.tracer import DerivedPart, Tracer
from vkops._tracing import Cell


def form_of(value: Any) -> Any:
    """What a trace depends on, of an argument or of a cell's value."""
    if not isinstance(value, Array):
        return float if isinstance(value, float) else (type(value), value)
    history = value._history
    role = history and history.source and (Leaf if leaf_of(value) else Node)
    return value._view, value._device, role


def give_role(stand_in: Array, argument: Array) -> None:
    """Make a stand-in require gradients as its argument does, with a node of its own."""
    if leaf := leaf_of(argument):
        stand_in._history = History(stand_in, Source(Leaf(leaf.grad.value)))
    elif source_of(argument):
        foreign = Node("an argument of a jit function")
        stand_in._history = History(stand_in, Source(foreign))


class Outside:
    """Made when a trace has ended. It puts the captured arrays' sources back as they were.

    Attributes:
        differentiable: Whether the function made a captured array require gradients.
    """

    def __init__(self, tracer: Tracer, stand_ins: Sequence[Array]) -> None:
        captured = list(tracer.sources.values())
        self.differentiable = any(source_of(array) is not source for array, source in captured)
        for array, source in reversed(captured):
            if array._history:
                array._history.source = source
        self._sources = [(array, source_of(array)) for array, _ in captured]
        # An argument's `grad` is another cell on each call, so it goes by the argument's place.
        places = {leaf.grad: i for i, x in enumerate(stand_ins) if (leaf := leaf_of(x))}
        found: dict[Cell[Any], int | DerivedPart] = {**places, **tracer.parts}
        self._reads = [(found.get(cell, cell), form_of(v)) for cell, v in tracer.reads.items()]
        self._writes = [places.get(cell, cell) for cell in tracer.writes]
        self._places = [i for cell, i in places.items() if cell in {*tracer.reads, *tracer.writes}]
        self._fixed = {*tracer.reads, *tracer.writes}.difference(found)

    def values(self, arrays: Sequence[Array]) -> list[Any] | None:
        """The values of the cells that the trace read; None if it does not hold any longer."""
        for array, source in self._sources:
            history = array._history
            if (history and history.source) is not source:
                return None
        values = []
        for cell, form in self._reads:
            values.append(_resolved(cell, arrays).value)
            if form_of(values[-1]) != form:
                return None
        return values

    def are_distinct(self, arrays: Sequence[Array]) -> bool:
        """False if one leaf came in under two names, which the trace took for two leaves."""
        cells = {_resolved(place, arrays) for place in self._places}
        return len(cells) == len(self._places) and cells.isdisjoint(self._fixed)

    def set(self, arrays: Sequence[Array], values: Sequence[Any]) -> None:
        for cell, value in zip(self._writes, values, strict=True):
            _resolved(cell, arrays).value = value


def _resolved(cell: Cell[Any] | int | DerivedPart, arrays: Sequence[Array]) -> Cell[Any]:
    if isinstance(cell, DerivedPart):
        return Cell(cell.parts(arrays)[cell.part])
    if not isinstance(cell, int):
        return cell
    leaf = leaf_of(arrays[cell])
    assert leaf is not None
    return leaf.grad
