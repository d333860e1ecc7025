"""Runs a solver's iterations by replays, and looks at their state only now and then.

A solver's state is a named tuple of arrays, with `steps` and `status` among them. A step that finds
a status other than RUNNING, or the limit reached, leaves the state as it is. Its numbers are arrays
of one element.
"""

import abc
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from vkops import _dtypes
from vkops._array import Array
from vkops._dtypes import DType
from vkops._jit.function import Repeated
from vkops._ops.creation import full
from vkops._ops.elementwise.choice import where
from vkops._ops.joining import concat
from vkops.linalg import vector_norm
from vkops.sparse.linalg._operators import conjugate

State = TypeVar("State", bound=Any)
# Takes what is constant in a solve, the state, and whether the result will be kept.
Step: TypeAlias = Callable[[Any, State, Array], State]

RUNNING = 0
# Between looks the host queues so many steps, or more: those taken so far over LOOK_AHEAD.
FEWEST_UNSEEN, LOOK_AHEAD = 16, 4
# The tries in a row that may need a new trace. An operator may make state on its first use.
ATTEMPTS = 3
MOST_STEPS = 2**31 - 1


def _advance(step: Step[State], given: Any, state: State, limit: Array) -> None:
    running = (state.status == RUNNING) & (state.steps < limit)
    new = step(given, state, running)._replace(steps=state.steps + 1)
    pairs = zip(state, new, strict=True)
    for field, value in [(old, where(running, x, old)) for old, x in pairs if old is not None]:
        field[...] = value


_REPLAYED = Repeated(_advance)


class Loop(abc.ABC):
    """The iterations of one solve.

    Attributes:
        steps: The state's count of steps at the last look.
        status: Its status then.
    """

    steps, status = 0, RUNNING

    @abc.abstractmethod
    def queue(self, given: Any, state: Any, limit: Array, count: int) -> None:
        """Queue about `count` steps, in place. For a count of 1, no more than that."""

    def run(
        self,
        given: Any,
        state: State,
        limit: int,
        each: Callable[[State], object] | None = None,
        start: int = 0,
        unseen: int = FEWEST_UNSEEN,
    ) -> State:
        """The state once it has stopped, or has `limit` steps.

        Args:
            given: What a step takes besides the state.
            state: The first state, which is copied.
            limit: The count of steps at which to stop.
            each: Gets the state after every step, for which the host then waits.
            start: The first state's count of steps.
            unseen: The fewest steps between looks.
        """
        state = state._make(None if field is None else field.copy() for field in state)
        limit = max(0, min(limit, MOST_STEPS))
        bound = number(limit, state.steps)
        self.steps, self.status = start, RUNNING
        while self.status == RUNNING and self.steps < limit:
            before = self.steps
            ahead = min(max(unseen, before // LOOK_AHEAD), limit - before)
            self.queue(given, state, bound, 1 if each else ahead)
            self.steps, self.status = concat([state.steps, state.status]).tolist()
            if each and self.steps > before:
                each(state)
        return state


class Replayed(Loop):
    """Replays a step function. If an operator cannot be traced, each step runs op by op."""

    def __init__(self, step: Step[Any]) -> None:
        self._step = step
        self._attempts = ATTEMPTS

    def queue(self, given: Any, state: Any, limit: Array, count: int) -> None:
        before = _REPLAYED.traces.traces
        is_queued = self._attempts > 0 and _REPLAYED(count, self._step, given, state, limit)
        is_kept = is_queued and _REPLAYED.traces.traces == before
        self._attempts = ATTEMPTS if is_kept else self._attempts - 1
        # An operator that is not replayed may count its calls, so it gets none that go to waste.
        if not is_queued and (self.steps or state.status.item() == RUNNING):
            _advance(self._step, given, state, limit)


def number(value: complex, like: Array, dtype: DType | None = None) -> Array:
    """A number of a state, in an array's dtype unless another is given."""
    return full(1, value, like.dtype if dtype is None else dtype, device=like.device)


def real_number(value: float, like: Array) -> Array:
    return number(value, like, _dtypes.real_dtype(like.dtype))


def integer(value: int, like: Array) -> Array:
    return number(value, like, _dtypes.int32)


def first_of(otherwise: Array, *cases: tuple[Array, int]) -> Array:
    """The status of the first case that holds."""
    for condition, status in reversed(cases):
        otherwise = where(condition, status, otherwise)
    return otherwise


def inner(x: Array, y: Array) -> Array:
    """`x.H @ y`, as a sum, into which jit fuses what makes the vectors."""
    return (conjugate(x) * y).sum(keepdims=True)


def length(x: Array) -> Array:
    return vector_norm(x, keepdims=True)


def over(x: Array, divisor: Array) -> Array:
    """The quotient, and 0 for a divisor of 0, so that no operator is handed a NaN."""
    return where(divisor == 0, 0, x / divisor)
