"""Programs for new sizes, made by patching one that was lowered for other sizes.

Where a primitive keeps meeting new signatures, it is lowered once more, with a symbol for each
number in which they differ. That gives a *template*: a program, the places in it that depend on
those numbers, and a function that computes them. The function's guards hold only where the lowering
would take the same branches, so a patched program is exactly the one that lowering would give.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from vkops._concolic import Derivation, Symbol
from vkops._core.lowering import Results, Signature, lower
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._runtime import _native
from vkops._runtime.device import Device

MAX_KINDS = 512
MAX_TEMPLATES = 32
# The signatures that are compared to tell which numbers vary.
MAX_RECENT = 8
# A template costs several lowerings, so it is made only after so many. That number doubles with
# each template and shrinks with each use of one, so that calls which none suits seldom pay.
MIN_PATIENCE = 4
MAX_PATIENCE = 256

Compiled: TypeAlias = tuple[_native.Program, Results]


class _Template(NamedTuple):
    derive: Callable[[Signature], tuple[Sequence[int], Results] | None]
    patched: Callable[[Sequence[int]], _native.Program]


class Compiler:
    """Makes the programs for one kind of call. A race between threads only wastes work."""

    def __init__(self, primitive: Primitive, device: Device) -> None:
        self._primitive = primitive
        self._device = device
        self._checks = "poison" in device._settings.debug
        self._templates: tuple[_Template, ...] = ()
        self._recent: tuple[Signature, ...] = ()
        self._misses = 0
        self._patience = MIN_PATIENCE

    def compile(self, signature: Signature) -> Compiled:
        """A call's program, and where its results lie."""
        for derive, patched in self._templates:
            if derived := derive(signature):
                if self._patience > MIN_PATIENCE:
                    self._patience -= 1
                compiled = patched(derived[0]), derived[1]
                if self._checks and not _are_same(compiled, self._lowered(signature)):
                    raise AssertionError(f"{self._primitive.name}: wrong patch for {signature}")
                return compiled
        compiled = self._lowered(signature)
        self._misses += 1
        if self._misses >= self._patience:
            self._misses, self._patience = 0, min(2 * self._patience, MAX_PATIENCE)
            if template := self._generalized(signature, compiled):
                self._templates = (template, *self._templates[: MAX_TEMPLATES - 1])
        self._recent = (signature, *self._recent[: MAX_RECENT - 1])
        return compiled

    def _lowered(self, signature: Signature) -> Compiled:
        plan, returned, results = lower(self._primitive, self._device, signature, self._checks)
        return plan.compile(returned), results

    def _generalized(self, signature: Signature, compiled: Compiled) -> _Template | None:
        """A template, unless the lowering needs the very numbers, or real ints."""
        derivation = Derivation(signature, self._recent)
        try:
            if not derivation.is_general:
                return None
            plan, returned, results = lower(
                self._primitive, self._device, derivation.argument, False
            )
            if not derivation.is_general:
                return None
            varying = [each for each in _numbers(plan) if type(each[3]) is Symbol]
            derive = derivation.compile((tuple(each[3] for each in varying), results))
        except Exception:
            # It has just succeeded on ints, so it has done something that symbols cannot.
            return None
        finally:
            derivation.close()
        # Only a lowering that tests for the type of its sizes can have gone another way.
        if not _are_same((plan.compile(returned), results), compiled):
            return None
        return _Template(derive, compiled[0].patcher([each[:3] for each in varying]).patched)


@functools.lru_cache(maxsize=MAX_KINDS)
def compiler_of(primitive: Primitive, device: Device, *kind: Hashable) -> Compiler:
    """The compiler for a primitive's calls. `kind` only keeps unlike ones apart."""
    return Compiler(primitive, device)


def _are_same(one: Compiled, other: Compiled) -> bool:
    return one[0].equals(other[0]) and one[1] == other[1]


def _numbers(plan: Plan) -> Iterator[tuple[str, int, int, Any]]:
    """Each place of a program that may hold a symbol, and its value."""
    for index, size in enumerate(plan.sizes):
        yield "size", 0, index, size
    for number, launch in enumerate(plan.launches):
        yield "work", number, 0, launch.work
        yield "float64_work", number, 0, launch.float64_work
        for axis, groups in enumerate(launch.groups):
            yield "groups", number, axis, groups
        for index, (_, _, *reach, _) in enumerate(launch.pointers):
            for field, value in zip(("offset", "begin", "end"), reach, strict=True):
                yield field, number, index, value
        for place, signed, symbol in launch.symbols:
            yield "signed" if signed else "unsigned", number, place, symbol
