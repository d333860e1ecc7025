"""Runs a graph: op by op for shapes that are new, and from traces for shapes seen before.

A trace cannot hold a step that reads values back, as one with a data-dependent shape does. Such a
step, a graph break, shows itself by raising while it is traced. From then on it runs alone, between
two pieces.
"""

import abc
import bisect
import functools
import itertools
import weakref
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from vkops._array import Array
from vkops._errors import TraceError
from vkops._jit.function import Jitted
from vkops._jit.traces import MAX_TRACES

# By name: arrays, lists of them, and NumPy's arrays, whose values are part of a signature.
Scope: TypeAlias = dict[str, Any]


class Step(NamedTuple):
    """The names that a node of a graph reads and sets, and whether no trace may hold it."""

    reads: Sequence[str]
    outputs: Sequence[str]
    alone: bool


class Piecewise(abc.ABC):
    """A list of steps. They read and change no state but the scope, so they need no guards."""

    def __init__(
        self, steps: Sequence[Step], kept: Iterable[str], constants: Container[str]
    ) -> None:
        """The names in `kept` stay in the scope to the end, and `constants` are never in it."""
        self._steps, self._constants = steps, constants
        self._last_read = {name: at for at, step in enumerate(steps) for name in step.reads}
        self._last_read |= dict.fromkeys(kept, len(steps))
        self._stops = [*(at for at, step in enumerate(steps) if step.alone), len(steps)]
        self._pieces: dict[int, _Piece] = {}

    @abc.abstractmethod
    def evaluate(self, at: int, scope: Scope, replay: bool) -> Iterable[Any]:
        """The outputs of one step. With `replay`, what runs within it may be replayed."""

    def run_steps(self, scope: Scope, replay: bool) -> None:
        """Run them all, and drop each value from the scope after its last reader."""
        at, hurry = 0, False
        while at < len(self._steps):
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

    def _step(self, at: int, scope: Scope, replay: bool) -> None:
        reads, outputs, _ = self._steps[at]
        scope.update(zip(outputs, self.evaluate(at, scope, replay), strict=False))
        # An output that is left out has an empty name.
        for name in ("", *reads, *outputs):
            if not name or self._last_read.get(name, at) <= at:
                scope.pop(name, None)


class _ReadsBack(Exception):
    def __init__(self, at: int) -> None:
        self.at = at


class _Piece:
    """A run of steps that one trace holds."""

    def __init__(self, program: Piecewise, span: range) -> None:
        self.span = span
        # Weak references, so that a dropped graph frees its weights without the collector.
        self._program = cast(Piecewise, weakref.proxy(program))
        this = weakref.proxy(self)
        made = dict.fromkeys(name for at in span for name in program._steps[at].outputs if name)
        reads = dict.fromkeys(name for at in span for name in program._steps[at].reads)
        self._inputs = [x for x in reads if x not in made and x not in program._constants]
        self._outputs = [name for name in made if program._last_read.get(name, -1) >= span.stop]
        self._dead = [name for name in self._inputs if program._last_read[name] < span.stop]
        self._jitted = Jitted(lambda inputs: this._traced(inputs), watched=False)
        self._sightings = functools.lru_cache(MAX_TRACES)(lambda _: itertools.count())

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
            except TraceError:
                raise _ReadsBack(at) from None
        return _frozen([scope[name] for name in self._outputs])


class _Frozen:
    """A host array as a static argument of a trace."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self._key = (array.dtype, array.shape, array.tobytes())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Frozen) and self._key == other._key


def _frozen(value: Any) -> Any:
    if isinstance(value, list):
        return [_frozen(each) for each in value]
    return _Frozen(value) if isinstance(value, np.ndarray) else value


def _thawed(value: Any) -> Any:
    if isinstance(value, list):
        return [_thawed(each) for each in value]
    return value.array if isinstance(value, _Frozen) else value


def _signature(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_signature, value))
    return (value.dtype, value.shape) if isinstance(value, Array) else value
