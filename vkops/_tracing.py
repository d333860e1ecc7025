"""What the layers below `jit` know of a trace: that one is running, its tracers, its cells."""

import contextlib
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NoReturn, Protocol, Self, TypeVar

import ml_dtypes
import numpy as np

from vkops._errors import TraceError

T = TypeVar("T")


class Recorder(Protocol):
    """What a trace notes beside ops, which it gets as an interpreter."""

    ran_backward: bool
    refused: bool
    # The `vkops._symbolic.Facts` of a function that has dynamic integers.
    facts: Any

    @property
    def is_logging(self) -> bool:
        """Whether `print` or logging is running, which may show a float's value in this call."""

    def read(self, cell: "Cell[T]") -> T:
        """A cell's value as the function sees it."""

    def write(self, cell: "Cell[T]", value: T) -> None:
        """Note a new value for a cell, which each replay then sets."""

    def watch(self, array: Any) -> None:
        """Note that the trace holds only while this array has its present part in autograd."""

    def assume(self, outcome: "TracedFloat") -> None:
        """Note that the trace holds only while a function of floats gives what it gave."""

    def touch(self, owner: object, name: str) -> None:
        """Note, from `__getattribute__` or `__setattr__`, an attribute of a user's object."""

    def made(self, owner: object) -> None:
        """Note that an object is new, so that no `touch` of it is state outside the function."""

    def unwatched(self, function: Callable[..., T], *args: Any) -> T:
        """`function(*args)`, which runs no code of the user's, and so needs no watching."""

    def constant(self, array: Any) -> Any:
        """An array that has the values of a new upload again on every replay."""

    def derived(self, derivation: Any, array: Any) -> Any:
        """What `vkops._array.derived.derived` gives within the trace."""

    @property
    def masking(self) -> Any:
        """The `vkops._jit.masking.Masking` that traces boolean indices."""


class _State(threading.local):
    recorder: Recorder | None = None
    # The top of the stack in `vkops._core.interpreter`.
    interpreter: Any = None
    grad_enabled = True


state = _State()


def set_untraced_interpreter(interpreter: object) -> None:
    """Give every thread the stack of interpreters that it has outside a trace."""
    _State.interpreter = interpreter


def switch(recorder: Recorder | None = None, interpreter: object = None) -> tuple[Any, Any]:
    """Enter a trace, or by default leave any. Returns the arguments that switch back."""
    before = state.recorder, state.interpreter
    state.recorder, state.interpreter = recorder, interpreter or _State.interpreter
    return before


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """A block whose ops run at once even during a trace, to make state that outlives it."""
    before = switch()
    try:
        yield
    finally:
        switch(*before)


def is_tracing() -> bool:
    """Whether jit is tracing a function in this thread, so that no array's values can be read."""
    return state.recorder is not None


def watch(array: Any) -> None:
    """Under a trace, `Recorder.watch`."""
    if state.recorder is not None:
        state.recorder.watch(array)


class Watched:
    """An object whose attributes vkops's own code reads, and which a trace therefore guards."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        if state.recorder is not None:
            state.recorder.made(made)
        return made

    def __getattribute__(self, name: str) -> Any:
        if state.recorder is not None:
            state.recorder.touch(self, name)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if state.recorder is not None:
            state.recorder.touch(self, name)
        object.__setattr__(self, name, value)


class Cell(Generic[T]):
    """Python state that a trace does not freeze.

    An array or a float that a traced function gets from a cell is one more argument. Any other
    value is part of the signature. What the function sets is set again by every replay.

    Attributes:
        trace: The trace within which it was made, to which it is a plain variable.
    """

    __slots__ = ("trace", "value")

    def __init__(self, value: T) -> None:
        self.value = value
        self.trace = state.recorder

    def outside(self) -> contextlib.AbstractContextManager[None]:
        """A block in which to make arrays that last as long as this cell does."""
        return untraced() if self.trace is None else contextlib.nullcontext()

    def get(self) -> T:
        recorder = state.recorder
        return self.value if recorder is None or recorder is self.trace else recorder.read(self)

    def set(self, value: T) -> None:
        recorder = state.recorder
        if recorder is None or recorder is self.trace:
            self.value = value
        else:
            recorder.write(self, value)


class TracedMemory:
    """Stands for the buffer of an argument or of an intermediate result."""

    def __init__(self, recorder: Recorder, slot: int) -> None:
        self.recorder = recorder
        self.slot = slot
        self.version = 0
        self.read_only = self.is_padded = False


class Selected(TracedMemory):
    """Stands for the buffer of `x[mask]`, which has no slot. `vkops._jit.masking` has the rest."""

    def __init__(self, recorder: Recorder, whole: Any, choice: object) -> None:
        super().__init__(recorder, -1)
        self.whole = whole
        self.choice = choice


class Unreplayable(BaseException):
    """Ends a trace of a call that must run op by op, before it does what cannot be undone.

    It is no `Exception`, so that the function's own handlers let it through.

    Attributes:
        changes_state: Whether the cause is a change of state, and not a limit of jit.
        advice: What to tell the user, once, if anything.
    """

    advice = ""

    def __init__(self, cause: str, changes_state: bool = False) -> None:
        super().__init__(cause)
        self.changes_state = changes_state


class NeedsValue(Unreplayable):
    """Something needs a dynamic integer's value, for each of which it would take another trace."""

    advice = (
        "A dynamic integer can be used in arithmetic and comparisons, as an index and as a slice "
        "bound; to get a trace for each value, take it out of dynamic_argnames"
    )


def refuse_replay(cause: str) -> None:
    """Make a jitted caller run op by op, since what comes next must happen on every call."""
    if state.recorder is not None:
        raise Unreplayable(cause, changes_state=True)


def _note_refusal() -> None:
    if state.recorder is not None:
        state.recorder.refused = True


def refusal(message: str) -> TraceError:
    """An error that only a trace meets. A trace that goes on after one is not the function's."""
    _note_refusal()
    return TraceError(message)


def is_traced(array: Any) -> bool:
    """Whether an array exists only within a trace."""
    return isinstance(array._buffer, TracedMemory)


def is_selected(value: Any) -> bool:
    """Whether a value is the tracer for what a mask picks from an array."""
    return isinstance(getattr(value, "_buffer", None), Selected)


def escaped() -> TraceError:
    return TraceError(
        "a value made inside a jit function was used outside that trace; return it, alone or in "
        "tuples, lists, dicts or dataclasses, or write it in place to an array that exists outside "
        "(`state[...] = value`)"
    )


def needs_values(op: str) -> TraceError:
    return refusal(
        f"{op} needs an array's values, which are not known while jit traces a function; do it "
        "outside the function, or use an op whose shape is fixed, such as vkops.where"
    )


def refuse_read(buffer: object, op: str) -> None:
    """Raise if `op` may not read this memory on the host now."""
    if state.recorder is not None:
        raise needs_values(op)
    if isinstance(buffer, TracedMemory):
        raise escaped()


_Method = Callable[["TracedFloat", Any], Any]


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[_Method, _Method]:
    return (
        lambda self, other: self.derive(function, self, other),
        lambda self, other: self.derive(function, other, self),
    )


_REAL_NUMBERS = (int, float, np.integer, np.floating, ml_dtypes.bfloat16)
_NUMBERS = (*_REAL_NUMBERS, complex, np.complexfloating)


def _comparison(function: Callable[[Any, Any], Any]) -> Any:
    def compare(self: "TracedFloat", other: Any) -> Any:
        is_real = isinstance(other, (TracedFloat, *_REAL_NUMBERS))
        if is_real and _are_of_integers((self, other)):
            return assumed(function, self, other)
        return self._compare(other)

    return compare


def _are_of_integers(args: Sequence[Any]) -> bool:
    traced = [arg.of_integers for arg in args if isinstance(arg, TracedFloat)]
    return bool(traced) and all(traced)


class TracedFloat:
    """The tracer for a float argument, or for arithmetic on such, which each replay redoes.

    It passes for an instance of its `kind`, so vkops's own code tests for this class first.

    Attributes:
        sample: Its value in the call that is traced; `function(*args)` unless it is an argument.
        of_integers: Whether it depends only on dynamic integers. A comparison is then guarded,
            and what else needs its value makes the function run op by op.
    """

    def __init__(
        self, function: Callable[..., Any] | None, args: Sequence[Any] = (), sample: Any = None
    ) -> None:
        self.function = function
        self.args = args
        self.of_integers: bool = _are_of_integers(args)
        try:
            self.sample: Any = sample if function is None else function(*map(_sample_of, args))
        except Exception:
            # With other values, a function that catches this would go another way.
            _note_refusal()
            raise

    @property
    def kind(self) -> type:
        """The type that it stands for: Python's float or complex, or a NumPy scalar type."""
        return type(self.sample)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __getattr__(self, name: str) -> Any:
        if name == "sample" or not hasattr(self.sample, name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name in ("dtype", "itemsize", "ndim", "shape", "size"):
            return getattr(self.sample, name)
        if name in ("real", "imag"):
            return TracedFloat(operator.attrgetter(name), (self,))
        if name in ("item", "astype", "conjugate"):
            return lambda *args: TracedFloat(operator.methodcaller(name, *args), (self,))
        return self._refuse()

    @staticmethod
    def derive(function: Callable[..., Any], *args: Any) -> Any:
        if all(isinstance(arg, (TracedFloat, *_NUMBERS)) for arg in args):
            return TracedFloat(function, args)
        if any(isinstance(arg, np.ndarray) for arg in args):
            if _are_of_integers(args):
                raise NeedsValue("it computes with a dynamic integer in NumPy")
            raise refusal(
                "jit traces a float argument through arithmetic with numbers and vkops arrays, "
                "not with NumPy arrays; pass those through vkops.asarray, or name the argument "
                "in static_argnames"
            )
        return NotImplemented

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __neg__(self) -> "TracedFloat":
        return TracedFloat(operator.neg, (self,))

    def __pos__(self) -> "TracedFloat":
        return self

    def __abs__(self) -> "TracedFloat":
        return TracedFloat(abs, (self,))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method == "__call__" and not options and "d" * ufunc.nin + "->d" in ufunc.types:
            return self.derive(ufunc, *args)
        return self._compare(args[-1] if args[0] is self else args[0])

    def _compare(self, other: Any) -> Any:
        # An array compares elementwise, through its reflected operator.
        return NotImplemented if hasattr(type(other), "detach") else self._refuse()

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        if state.recorder is None:
            raise escaped()
        if self.of_integers:
            raise NeedsValue("it needs the value of a dynamic integer, as `int` and `range` do")
        raise refusal(
            "the value of a float argument is not known while jit traces a function; name the "
            "argument in static_argnames, or use it only in arithmetic and NumPy's ufuncs"
        )

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __bool__ = __int__ = __complex__ = __round__ = __array__ = __hash__ = _refuse
    __floor__ = __ceil__ = __trunc__ = __divmod__ = __rdivmod__ = __reduce_ex__ = _refuse

    def __float__(self) -> float:
        # A log record may also be formatted after the trace.
        shown = state.recorder is None or state.recorder.is_logging
        return float(self.sample) if shown else self._refuse()

    def __copy__(self) -> "TracedFloat":
        return self

    def __deepcopy__(self, memo: object) -> "TracedFloat":
        return self

    def __repr__(self) -> str:
        return assumed(repr, self)

    def __str__(self) -> str:
        return assumed(str, self)

    def __format__(self, spec: str) -> str:
        return assumed(format, self, spec)


def _sample_of(value: Any) -> Any:
    return value.sample if isinstance(value, TracedFloat) else value


def assumed(function: Callable[..., T], *args: Any) -> T:
    """`function(*args)`. If that looks at traced floats, the trace holds only while it gives this.

    So a range check, or a branch that picks a kernel, goes as it would without jit.
    """
    if state.recorder is None or not any(isinstance(arg, TracedFloat) for arg in args):
        return function(*map(_sample_of, args))
    outcome = TracedFloat(function, args)
    state.recorder.assume(outcome)
    result: T = outcome.sample
    return result


class TracedHost:
    """The tracer for another library's array among the arguments, which may only be uploaded."""

    def __init__(self, given: Any, array: Any) -> None:
        self._vk_given, self._vk_array = given, array

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._vk_given)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._vk_given, name)
        return value if name in ("shape", "ndim", "dtype") else self._refuse()

    def __len__(self) -> int:
        return len(self._vk_given)

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise Unreplayable(
            f"it computes with a {type(self._vk_given).__name__} on the host; pass that through "
            "vkops.asarray first"
        )

    __eq__ = __ne__ = __hash__ = __bool__ = __repr__ = __array__ = __getitem__ = _refuse
