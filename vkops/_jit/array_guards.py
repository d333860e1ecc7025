"""Guards on vkops's own state: captured arrays' parts in autograd, and the values of cells."""

from collections.abc import Iterable, Sequence
from typing import Any
from weakref import ref

from vkops._array import Array
from vkops._array.history import source_of
from vkops._array.memory import Alterations
from vkops._autograd.leaves import Leaf, leaf_of, set_source
from vkops._jit.trace import DerivedPart, Trace
from vkops._tracing import Cell


def guard_of(value: Any) -> Any:
    """What a trace depends on, of an argument or of a cell's value."""
    if not isinstance(value, Array):
        return type(value) if isinstance(value, float) else (type(value), value)
    return value._view, value._device, value._history and _role_of(value), type(value)


def _role_of(array: Array) -> tuple[bool, bool] | None:
    """Whether an array is a leaf, and whether it requires gradients; None if neither."""
    history = array._history
    if history is None or not (history.source or history.leaf):
        return None
    role = leaf_of(array) is not None, history.source is not None
    return role if any(role) else None


class ArrayGuards:
    """Made when a trace has ended. It puts the captured arrays' sources back as they were.

    Attributes:
        records_write: Whether the tape recorded a write to a captured array.
        switches_argument: Whether the function froze or thawed an argument.
        switched: The captured leaves that it froze or thawed, and how it left them.
        sets_state: Whether it did that, or set a cell.
    """

    def __init__(self, trace: Trace, tracers: Sequence[Array], given: Sequence[Array]) -> None:
        captured = list(trace.watched.values())
        changed = [x for x, source in captured if source_of(x) is not source]
        self.records_write = any(_is_computed(x) for x in changed)
        self.switched = [(ref(x), source_of(x) is not None) for x in changed if leaf_of(x)]
        for array, source in reversed(captured):
            if array._history:
                set_source(array._history, source)
        # A view that the function made is gone, but its root may still come to require gradients.
        histories = {x._history for x, _ in captured}
        self._histories = [(each, each.source, each.leaf) for each in histories if each]
        self._owners = [(ref(x), x._history) for x, _ in captured]

        pairs = list(zip(tracers, given, strict=True))
        self.switches_argument = any(
            _role_of(x) != _role_of(argument) and not _is_computed(x) for x, argument in pairs
        )
        # An argument's `grad` is another cell on each call, so it goes by the argument's place.
        places = {
            leaf.grad: i
            for i, (x, argument) in enumerate(pairs)
            if (leaf := leaf_of(x)) and leaf_of(argument)
        }
        found: dict[Cell[Any], int | DerivedPart] = {**places, **trace.parts}
        self._constants: list[tuple[Cell[Any], Any]] = []
        self._floats: list[tuple[Cell[Any], type]] = []
        self._others: list[tuple[Cell[Any] | int | DerivedPart, Any]] = []
        for cell, value in trace.reads.items():
            if cell in found or isinstance(value, Array):
                self._others.append((found.get(cell, cell), guard_of(value)))
            elif isinstance(value, float):
                self._floats.append((cell, type(value)))
            else:
                self._constants.append((cell, value))
        self._writes: list[Any] = [places.get(cell, cell) for cell in trace.writes]
        self.sets_state = bool(self._writes or self.switched)
        used = {*trace.reads, *trace.writes}
        self._places = [i for cell, i in places.items() if cell in used]
        self._fixed = used.difference(found)

    def extended(
        self, arrays: list[Array], floats: list[Any]
    ) -> tuple[list[Array], list[Any]] | None:
        """A call's arrays and floats, and then those in the cells; None if a guard fails."""
        for history, source, leaf in self._histories:
            if history.source is not source or history.leaf is not leaf:
                return None
        for reference, before in self._owners:
            array = reference()
            if array is None or array._history is not before:
                if not self._renew_owners():
                    return None
                break
        for cell, value in self._constants:
            if cell.value is not value and guard_of(cell.value) != guard_of(value):
                return None
        if self._floats:
            floats = floats.copy()
            for cell, kind in self._floats:
                floats.append(value := cell.value)
                if type(value) is not kind:
                    return None
        if self._others:
            arrays = arrays.copy()
            for place, guard in self._others:
                value = (place if type(place) is Cell else _resolved(place, arrays)).value
                if guard_of(value) != guard:
                    return None
                if value is not None:
                    arrays.append(value)
        return arrays, floats

    def _renew_owners(self) -> bool:
        """Drops the dead arrays, and takes on the histories that views have given to others."""
        owners, new = [], []
        for reference, before in self._owners:
            if (array := reference()) is not None:
                owners.append((reference, history := array._history))
                if history and history is not before:
                    if before or history.source or history.leaf:
                        return False
                    new.append((history, None, None))
        self._histories += new
        self._owners = owners
        return True

    def are_distinct(self, arrays: Sequence[Array]) -> bool:
        """False if one leaf came in under two names, which the trace took for two leaves."""
        if not self._places:
            return True
        cells = {_resolved(place, arrays) for place in self._places}
        return len(cells) == len(self._places) and cells.isdisjoint(self._fixed)

    def set(self, arrays: Sequence[Array], values: Sequence[Any]) -> None:
        """Leave the cells, and the leaves that the function switched, as a call does."""
        cells = [_resolved(x, arrays) for x in self._writes] if self._places else self._writes
        for cell, value in zip(cells, values, strict=True):
            cell.value = value
        for reference, requires_grad in self.switched:
            if (array := reference()) is not None:
                array.requires_grad = requires_grad


class LayoutGuards:
    """The shapes and flags of the arrays that a function reached, which a user can set.

    Attributes:
        checked: `Alterations.count` when they last held.
    """

    def __init__(self, reached: Iterable[Any]) -> None:
        self._arrays = [(ref(x), x._view, type(x)) for x in reached if issubclass(type(x), Array)]
        self.checked = Alterations.count

    def hold(self) -> bool:
        count = Alterations.count
        for reference, view, kind in self._arrays:
            if (x := reference()) is not None and (x._view, type(x)) != (view, kind):
                return False
        self.checked = count
        return True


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
