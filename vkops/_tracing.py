"""What the layers below `jit` know of a trace: that one is running, its stand-ins, its cells."""

import contextlib
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NoReturn, Protocol, TypeVar

import numpy as np

from vkops._errors import TraceError

T = TypeVar("T")


class Recorder(Protocol):
    """Takes the place of the device while a function is traced."""

    ran_backward: bool

    def read(self, cell: "Cell[T]") -> T:
        """A cell's value as the function sees it."""

    def write(self, cell: "Cell[T]", value: T) -> None:
        """Note a new value for a cell, which each replay then sets."""

    def watch(self, array: Any) -> None:
        """Note that the trace holds only while this array has its present part in autograd."""

    def apply(self, primitive: Any, operands: Any, params: Any, device: Any) -> list[Any]:
        """Note a call of a primitive, and return arrays that stand for its results."""

    def constant(self, array: Any) -> Any:
        """An array that has the values of a new upload afresh on every replay."""

    def derived(self, derivation: Any, array: Any) -> Any:
        """What `vkops._array.derived.derived` gives within the trace."""


class _State(threading.local):
    recorder: Recorder | None = None
    grad_enabled = True


state = _State()


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """A block whose ops run at once even during a trace, to make state that outlives it."""
    recorder, state.recorder = state.recorder, None
    try:
        yield
    finally:
        state.recorder = recorder


def watch(array: Any) -> None:
    """Under a trace, `Recorder.watch`."""
    if state.recorder is not None:
        state.recorder.watch(array)


class Cell(Generic[T]):
    """Python state that a trace does not freeze.

    An array or a float that a traced function gets from a cell is one more argument. Any other
    value is part of the signature. What the function sets is set again by every replay.
    """

    __slots__ = ("value",)

    def __init__(self, value: T) -> None:
        self.value = value

    def get(self) -> T:
        return self.value if state.recorder is None else state.recorder.read(self)

    def set(self, value: T) -> None:
        if state.recorder is None:
            self.value = value
        else:
            state.recorder.write(self, value)


class TracedMemory:
    """Stands for the buffer of an argument or of an intermediate result."""

    def __init__(self, recorder: Recorder, slot: int) -> None:
        self.recorder = recorder
        self.slot = slot
        self.version = 0
        self.read_only = False


def escaped() -> TraceError:
    return TraceError(
        "a value made inside a jit function was used outside that trace; return it, alone or in "
        "tuples, lists, dicts or dataclasses, or write it in place to an array that exists outside "
        "(`state[...] = value`)"
    )


def refuse_read(buffer: object, op: str) -> None:
    """Raise if `op` may not read this memory on the host now."""
    if state.recorder is not None:
        raise TraceError(
            f"{op} needs an array's values, which are not known while jit traces a function; do "
            "it outside the function, or use an op whose shape is fixed, such as vkops.where"
        )
    if isinstance(buffer, TracedMemory):
        raise escaped()


_Method = Callable[["TracedFloat", Any], Any]


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[_Method, _Method]:
    return (
        lambda self, other: self.derive(function, self, other),
        lambda self, other: self.derive(function, other, self),
    )


class TracedFloat:
    """Stands for a Python float argument, or for arithmetic on such, which each replay redoes.

    Its value is `function(*args)`. `dtype` is set once it is converted to be an operand.
    """

    kind: type = float

    def __init__(
        self,
        function: Callable[..., Any] | None,
        args: Sequence[Any] = (),
        dtype: np.dtype[Any] | None = None,
    ) -> None:
        self.function = function
        self.args = args
        self.dtype = dtype

    def astype(self, dtype: np.dtype[Any]) -> "TracedFloat":
        return TracedFloat(dtype.type, (self,), dtype)

    @staticmethod
    def derive(function: Callable[..., Any], *args: Any) -> Any:
        if all(isinstance(arg, (TracedFloat, int, float, np.integer, np.floating)) for arg in args):
            return TracedFloat(function, args)
        if any(isinstance(arg, (complex, np.complexfloating, np.ndarray)) for arg in args):
            raise TraceError(
                "jit traces a float argument through arithmetic with real numbers and vkops "
                "arrays, not with complex numbers or NumPy arrays; pass either through "
                "vkops.asarray, or name the argument in static_argnames"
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
        return NotImplemented if hasattr(other, "to_device") else self._refuse()

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        if state.recorder is None:
            raise escaped()
        raise TraceError(
            "the value of a float argument is not known while jit traces a function; name the "
            "argument in static_argnames, or use it only in arithmetic and NumPy's ufuncs"
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    __bool__ = __float__ = __int__ = __complex__ = __round__ = __array__ = __format__ = _refuse
    __hash__ = object.__hash__
