"""Read-only arrays, and what is computed from one once and then kept as long as its memory."""

from collections.abc import Callable, Hashable
from typing import TypeAlias
from weakref import WeakKeyDictionary

from vkops._array.core import Array
from vkops._runtime import _native
from vkops._tracing import state

Parts: TypeAlias = tuple[Array | None, ...]
# Hashable, and equal to any other that does the same. No part may share the array's memory.
Derivation: TypeAlias = Callable[[Array], Parts]

_KEPT: WeakKeyDictionary[_native.Buffer, dict[Hashable, Parts]] = WeakKeyDictionary()


def frozen(array: Array) -> Array:
    """The array. From now on, a write to its memory through any view raises ValueError."""
    array._buffer.read_only = True
    return array


def derived(derivation: Derivation, array: Array) -> Parts:
    """`derivation(array)`, computed once. The array is frozen, so the result is never stale.

    Under jit that holds for arguments and captured arrays: the derivation runs outside the trace.
    It is traced only for an array that the traced function computes.
    """
    if state.recorder is None:
        return kept(derivation, array)
    parts: Parts = state.recorder.derived(derivation, frozen(array))
    return parts


def is_known(condition: Callable[[], object]) -> bool:
    """For a derivation's shortcut: a condition that reads arrays, or False if none can be read."""
    return state.recorder is None and bool(condition())


def kept(derivation: Derivation, array: Array) -> Parts:
    """`derived`, while nothing is traced."""
    known = _KEPT.setdefault(frozen(array)._buffer, {})
    key = derivation, array._base, array._view
    parts = known.get(key)
    if parts is None:
        parts = known[key] = derivation(array)
    return parts
