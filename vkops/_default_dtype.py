"""The choice between the two rules of promotion, for the process and for a `with` block."""

import contextlib
import contextvars
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._dtypes import DType
from vkops._promotion import Rule, rule_with

__all__ = ["get_default_dtype", "set_default_dtype"]

# What an error says to a program that was written for float32 defaults.
UPGRADE = 'call vkops.set_default_dtype("float32") first, or give the array that dtype'
# How long another thread waits to learn whether a call of set_default_dtype opens a block.
_GRACE_SECONDS = 0.25


class _Device(Protocol):
    _default_int: DType
    _widest_float: DType


class _Rules(dict[_Device, Rule]):
    """The rule on each device, under one default dtype."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype

    def __missing__(self, device: _Device) -> Rule:
        self[device] = rule_with(device._default_int, min(self.dtype, device._widest_float))
        return self[device]


_CHOICES = {"float32": _Rules(_dtypes.float32), "float64": _Rules(_dtypes.float64)}
_block: contextvars.ContextVar[_Rules | None] = contextvars.ContextVar("dtype", default=None)


class _Process:
    """The choice outside blocks.

    `with set_default_dtype(...)` is a call and then an entry, and no other thread may see the dtype
    in between. So a call is only noted. An entry withdraws it, and the next look adopts it: at once
    in the calling thread, and in any other when the entry has had its time.

    Attributes:
        settled: The choice, or None if the environment or a noted call must be looked at first.
    """

    def __init__(self) -> None:
        self.settled: _Rules | None = None
        self._adopted: list[DefaultDtype] = []
        self._noted: list[DefaultDtype] = []
        self._changed = threading.Condition()
        if sys.platform != "win32":
            lock = self._changed
            os.register_at_fork(
                before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
            )

    def note(self, call: "DefaultDtype") -> None:
        with self._changed:
            self._noted.append(call)
            self.settled = None

    def withdraw(self, call: "DefaultDtype") -> None:
        with self._changed:
            self._noted = [each for each in self._noted if each is not call]
            self._adopted = [each for each in self._adopted if each is not call]
            self.settled = None
            self._changed.notify_all()

    def settle(self) -> _Rules:
        with self._changed:
            for call in list(self._noted):
                while call in self._noted and (seconds := call._undecided_for()) > 0:
                    self._changed.wait(seconds)
                if call in self._noted:
                    self._noted.remove(call)
                    # The one before stays, for a call whose block opens late.
                    self._adopted = [*self._adopted[-1:], call]
            rules = self._adopted[-1]._rules if self._adopted else _from_environment()
            self.settled = None if self._noted else rules
            return rules


_process = _Process()


def _from_environment() -> _Rules:
    name = os.environ.get("VKOPS_DEFAULT_DTYPE", "").strip() or "float64"
    if name.lower() not in _CHOICES:
        raise ValueError(f"VKOPS_DEFAULT_DTYPE must be float32 or float64, not {name!r}")
    return _CHOICES[name.lower()]


class DefaultDtype:
    """What `set_default_dtype` returns. Entering it confines that call to the block."""

    def __init__(self, rules: _Rules) -> None:
        self._rules = rules
        self._thread, self._time = threading.get_ident(), time.monotonic()
        self._entries: list[contextvars.Token[_Rules | None]] = []
        self._within = None if _block.get() is None else _block.set(rules)
        if self._within is None:
            _process.note(self)

    def _undecided_for(self) -> float:
        own = self._thread == threading.get_ident()
        return 0 if own else self._time + _GRACE_SECONDS - time.monotonic()

    def __enter__(self) -> None:
        if self._within is None:
            _process.withdraw(self)
        self._entries.append(self._within or _block.set(self._rules))
        self._within = None

    def __exit__(self, *error: object) -> None:
        _block.reset(self._entries.pop())

    def __repr__(self) -> str:
        return f"set_default_dtype({self._rules.dtype.name!r})"


def set_default_dtype(dtype: DTypeLike, /) -> DefaultDtype:
    """Choose the dtype of Python floats, and with it the rule of promotion.

    "float64" gives NumPy's dtypes, and is the default unless VKOPS_DEFAULT_DTYPE says otherwise.
    With "float32", float64 comes only from an array or a `dtype=` that has it. A device with no
    64-bit type always follows that rule.

    A call chooses for the whole process. As a context manager it chooses for the block alone, in
    this thread or task alone, and so does any call made within the block.
    """
    name = None if dtype is None else np.dtype(dtype).name
    if name not in _CHOICES:
        raise ValueError(f"set_default_dtype: dtype must be float32 or float64, not {name}")
    return DefaultDtype(_CHOICES[name])


def get_default_dtype() -> DType:
    """The dtype that `set_default_dtype` has chosen here: float64 or float32."""
    return _chosen().dtype


def _chosen() -> _Rules:
    rules = _block.get()
    if rules is None and (rules := _process.settled) is None:
        return _process.settle()
    return rules


def rule_of(device: _Device) -> Rule:
    """The rule that holds on a device, here and now."""
    return _chosen()[device]


@contextlib.contextmanager
def float32_rule() -> Iterator[None]:
    """A block under the float32 rule, for vkops's own code."""
    token = _block.set(_CHOICES["float32"])
    try:
        yield
    finally:
        _block.reset(token)


def float32_rule_of(device: _Device) -> Rule:
    """The float32 rule, for functions that follow PyTorch's promotion whatever the default."""
    return _CHOICES["float32"][device]
