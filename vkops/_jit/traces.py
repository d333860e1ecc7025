"""One function's traces, and the choice between a replay, a new trace and a run op by op."""

import functools
import logging
import threading
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from vkops._array import Array
from vkops._default_dtype import get_default_dtype
from vkops._errors import TraceError
from vkops._jit.arguments import Arguments
from vkops._jit.gradients import Jit
from vkops._jit.recording import Recording
from vkops._jit.replay import Replay, Stale
from vkops._tracing import Unreplayable, state

MAX_TRACES = 64
MAX_VARIANTS = 8
# For one signature, whatever their dynamic integers; and such traces in a row that may serve once.
MAX_REGIONS, REGIONS_PATIENCE = 256, 64
PATIENCE = 3
# A trace costs many runs. So after traces in a row that served no second call, this many calls run
# op by op before the next try, and twice as many after each further one.
FIRST_REST, REST_AFTER_CHANGES, LONGEST_REST = 8, 256, 4096
KEEP_STATE_OUTSIDE = (
    "Do that outside the function, and pass in or return what changes; or keep it in a vkops "
    "array, and write that in place (`state[...] = new`)"
)

_log = logging.getLogger("vkops")
OP_BY_OP: Any = object()


class CacheInfo(NamedTuple):
    """How many traces a function has made, and how many calls it has replayed or run op by op."""

    traces: int
    replays: int
    op_by_op: int


class _Signature:
    """The traces for one signature, which differ in the state that they found outside.

    Dynamic integers divide it into regions, each of which has its own such variants.

    Attributes:
        misses: The traces since a call last found one that held.
        rest: The calls still to run op by op before the next trace.
        changes: What those of them changed that were of no use for that reason.
    """

    def __init__(self) -> None:
        self.variants: dict[object, Replay] = {}
        self.misses = self.rest = 0
        self.changes: list[str] = []

    def add(self, recording: Recording, jit: Jit) -> Replay:
        token = object()
        replay = Replay(recording, functools.partial(_drop, weakref.ref(self), token), jit)
        # A new dict, since other threads and the collector may be at the old one.
        variants = {token: replay, **self.variants}
        for key in [key for key, x in variants.items() if x.region == replay.region][MAX_VARIANTS:]:
            del variants[key]
        self.variants = dict([*variants.items()][:MAX_REGIONS])
        return replay

    def served(self) -> None:
        self.misses, self.rest, self.changes = 0, 0, []

    def miss(self, patience: int, rest: int) -> None:
        self.misses += 1
        if self.misses >= patience:
            self.rest = min(rest << min(self.misses - patience, 12), LONGEST_REST)


def _drop(owner: "weakref.ref[_Signature]", token: object, _: object) -> None:
    if signature := owner():
        signature.variants = {key: x for key, x in signature.variants.items() if key is not token}


def _jitted_vjp(name: str, vjp: Callable[..., Any]) -> Callable[[Arguments], Any]:
    traces = Traces(vjp, False, f"the vjp of {name}")
    return lambda arguments: None if (x := traces.replayed(arguments)) is OP_BY_OP else x


class Traces:
    """The traces of a function's most recently used signatures."""

    def __init__(
        self, function: Callable[..., Any], watched: bool, name: str = "", tentative: bool = False
    ) -> None:
        """With `tentative`, the caller decides how often to try, and the user gets no warning."""
        self.function = function
        self.traces = self.replays = self.op_by_op = 0
        self._name = name or getattr(function, "__qualname__", type(function).__name__)
        self._watched = watched
        self._has_warned = self._tentative = tentative
        # For calls whose signatures never come again.
        self._fresh = _Signature()
        # For calls that need a dynamic integer's value, whatever other calls do.
        self._refused = _Signature()
        self._signatures: OrderedDict[Hashable, _Signature] = OrderedDict()
        self._latest: _Signature | None = None
        self._lock = threading.Lock()

    def replayed(self, arguments: Arguments, repeats: int = 0) -> Any:
        """The call's result, or OP_BY_OP if no trace can stand for it.

        If the call changes nothing but arrays, it is first made `repeats` more times.
        """
        try:
            key, arrays, floats, objects = arguments.sorted(self.function)
        except Unreplayable as reason:
            return self._op_by_op(reason)
        signature, is_new = self._signature((key, state.grad_enabled, get_default_dtype()))
        hosts: list[Any] = []
        stale = ""
        for replay in signature.variants.values():
            if replay.covers and not replay.covers(floats)[0]:
                continue
            try:
                bound, numbers = replay.bind(arrays, floats, objects, hosts)
            except Stale as reason:
                stale = stale or str(reason)
                hosts.clear()
            else:
                if signature.misses or signature.changes or self._fresh.misses:
                    signature.served()
                    self._fresh.served()
                break
        else:
            resting = self._refused if self._refused.rest else self._fresh if is_new else signature
            if resting.rest and not self._tentative:
                resting.rest -= 1
                return OP_BY_OP
            if (new := self._trace(signature, stale, arguments, arrays, objects)) is None:
                return OP_BY_OP
            try:
                replay, (bound, numbers) = new, new.bind(arrays, floats, objects, hosts)
            except Stale:
                return OP_BY_OP
        if obstacle := replay.obstacle(arguments, bound, hosts):
            return self._op_by_op(obstacle)
        if repeats:
            self.replays += replay.repeat(bound, numbers, repeats)
        self.replays += 1
        return replay.run(arguments, bound, numbers)

    def _op_by_op(self, cause: object) -> Any:
        _log.debug("jit: %s runs op by op, since %s", self._name, cause)
        return OP_BY_OP

    def _signature(self, key: Hashable) -> tuple[_Signature, bool]:
        """What is known of a signature, and whether it is new."""
        try:
            signature = self._signatures.get(key)
        except TypeError as error:
            raise TraceError(f"jit: a static argument must be hashable ({error})") from None
        if signature is not None and signature is self._latest:
            return signature, False
        with self._lock:
            signature = self._signatures.get(key)
            is_new = signature is None
            if signature is None:
                signature = self._signatures[key] = _Signature()
                if len(self._signatures) > MAX_TRACES:
                    self._signatures.popitem(last=False)
            elif len(self._signatures) > 1:
                self._signatures.move_to_end(key)
            self._latest = signature
            return signature, is_new

    def _trace(
        self,
        signature: _Signature,
        stale: str,
        arguments: Arguments,
        arrays: Sequence[Array],
        objects: Sequence[Any],
    ) -> Replay | None:
        if _log.isEnabledFor(logging.DEBUG):
            before = signature.changes and f"in the last trace {signature.changes[-1]}"
            is_elsewhere = any(each.covers for each in signature.variants.values())
            stale = (
                stale or "its dynamic integers have left the ranges of its traces" * is_elsewhere
            )
            why = stale or before or f"it has none for the signature {arguments}"
            _log.debug("jit: tracing %s, since %s", self._name, why)
        self.traces += 1
        try:
            recording = Recording(arguments, arrays, objects, self._watched)
            replay = signature.add(recording, functools.partial(_jitted_vjp, self._name))
        except Unreplayable as reason:
            cause, changes_state = str(reason), reason.changes_state
            if reason.advice:
                self._refused.miss(PATIENCE, FIRST_REST)
                self._warn(cause, reason.advice)
                self._op_by_op(cause)
                return None
        else:
            signature.changes = []
            if not signature.misses and len(signature.variants) == 1:
                self._note_new_signature(recording.edited)
            is_new_region = sum(x.region == replay.region for x in signature.variants.values()) == 1
            patience = REGIONS_PATIENCE if replay.covers and is_new_region else MAX_VARIANTS
            signature.miss(patience, FIRST_REST)
            return replay
        self._op_by_op(cause)
        if not changes_state:
            signature.miss(PATIENCE, FIRST_REST)
        elif cause in signature.changes or len(signature.changes) == PATIENCE:
            signature.miss(1, REST_AFTER_CHANGES)
            self._warn(cause)
        else:
            # State that is made on first use changes only once.
            signature.changes.append(cause)
        return None

    def _note_new_signature(self, edited: Sequence[Any]) -> None:
        """Backs off if no signature comes twice: soon if the function itself sees to that."""
        fresh = self._fresh
        fresh.changes = [*fresh.changes[-MAX_VARIANTS:], repr(edited[0])] if edited else []
        if len(fresh.changes) > MAX_VARIANTS:
            fresh.miss(1, REST_AFTER_CHANGES)
            self._warn(f"it changes {fresh.changes[-1]} of an argument, and so its signature")
        else:
            fresh.miss(MAX_TRACES + MAX_VARIANTS, MAX_TRACES)

    def _warn(self, cause: str, advice: str = KEEP_STATE_OUTSIDE) -> None:
        if not self._has_warned:
            self._has_warned = True
            message = f"jit: {self._name} runs op by op, since on every call {cause}. {advice}"
            warnings.warn(message, RuntimeWarning, stacklevel=5)
