"""Redoes, for each replay, the arithmetic that a traced function did on its float arguments."""

from collections.abc import Callable, Sequence
from typing import Any

from vkops._tracing import TracedFloat, escaped


class FloatTape:
    """The steps from float arguments to other values, in an order in which they can be run."""

    def __init__(self, arguments: Sequence[TracedFloat], wanted: Sequence[Any]) -> None:
        self._places = {id(argument): place for place, argument in enumerate(arguments)}
        self._start: list[Any] = [None] * len(arguments)
        self._steps: list[tuple[int, Callable[..., Any], list[int]]] = []
        self._wanted = [self._place(value) for value in wanted]
        self._places.clear()

    def run(self, arguments: Sequence[float]) -> list[Any]:
        """The wanted values, for these arguments."""
        values = self._start.copy()
        values[: len(arguments)] = arguments
        for place, function, sources in self._steps:
            values[place] = function(*[values[source] for source in sources])
        return [values[place] for place in self._wanted]

    def _place(self, value: Any) -> int:
        # With a stack of its own, because a loop in the function makes a chain of any length.
        stack = [value]
        while stack:
            top = stack[-1]
            args = top.args if isinstance(top, TracedFloat) else ()
            if id(top) in self._places:
                stack.pop()
            elif unplaced := [arg for arg in args if id(arg) not in self._places]:
                stack += unplaced
            else:
                self._add(top)
        return self._places[id(value)]

    def _add(self, value: Any) -> None:
        place = self._places[id(value)] = len(self._start)
        self._start.append(None if isinstance(value, TracedFloat) else value)
        if isinstance(value, TracedFloat):
            if value.function is None:  # an argument of some other trace
                raise escaped()
            self._steps.append((place, value.function, [self._places[id(x)] for x in value.args]))
