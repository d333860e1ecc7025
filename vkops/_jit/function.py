"""The decorator, and the callable that it gives."""

import copy
import functools
import inspect
import os
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeAlias, TypeVar, overload

from vkops._errors import TraceError
from vkops._jit.arguments import Arguments
from vkops._jit.dynamic.function import adapted, call
from vkops._jit.traces import OP_BY_OP, CacheInfo, Traces
from vkops._tracing import state

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
Names: TypeAlias = str | Iterable[str]


@overload
def jit(
    function: Callable[P, R], /, *, static_argnames: Names = (), dynamic_argnames: Names = ()
) -> "Jitted[P, R]": ...
@overload
def jit(
    *, static_argnames: Names = (), dynamic_argnames: Names = ()
) -> "Callable[[Callable[P, R]], Jitted[P, R]]": ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnames: Names = (),
    dynamic_argnames: Names = (),
) -> Any:
    """Decorate a function, so that it is traced once for each signature, fused and replayed.

    The signature is the shapes, strides and dtypes of the array arguments, and the values of all
    others but floats, which are traced unless `static_argnames` names them. Arguments and results
    may be nested in tuples, lists, dicts and dataclasses.

    An integer that `dynamic_argnames` names is traced too. It can be used in arithmetic, as an
    index and as a slice bound, and one trace serves all lengths up to the next power of two.

    A call gives what the function itself would, or raises `TraceError`. It is traced again when
    Python state that it read has changed, and runs op by op if it changes such state. Only `print`
    and logging happen just during a trace. The result's `cache_info()` counts the traces, the
    replays and the calls that ran op by op.

    Setting VKOPS_JIT=0 makes the function run op by op.
    """
    static, dynamic = (
        sorted({names} if isinstance(names, str) else set(names))
        for names in (static_argnames, dynamic_argnames)
    )
    if both := set(static) & set(dynamic):
        raise ValueError(f"jit: {sorted(both)} cannot be both static and dynamic")
    if function is None:
        return functools.partial(jit, static_argnames=static, dynamic_argnames=dynamic)
    return DynamicJitted(function, static, dynamic) if dynamic else Jitted(function, static)


class Jitted(Generic[P, R]):
    """A function under `jit`. It binds, and is copied and pickled, as the function would be."""

    def __init__(
        self, function: Callable[P, R], static_names: Iterable[str] = (), watched: bool = True
    ) -> None:
        """Only vkops's own functions, which read and change no state, may go unwatched."""
        is_function = isinstance(function, types.FunctionType)
        functools.update_wrapper(self, function, updated=("__dict__",) * is_function)
        self._function = function
        self._options = {"static_argnames": sorted(static_names)}
        self._static = _slots(function, "static_argnames", self._options["static_argnames"])
        self._traces = Traces(function, watched)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        traces = self._traces
        try:
            arguments = Arguments(args, kwargs, self._static)
        except RecursionError:
            raise TraceError("jit: a container among the arguments holds itself") from None
        result: R = OP_BY_OP
        try:
            # An outer trace takes this function in.
            if state.recorder is None:
                if os.environ.get("VKOPS_JIT") != "0":
                    result = traces.replayed(arguments)
                traces.op_by_op += result is OP_BY_OP
            if result is not OP_BY_OP:
                return result
            if arguments.hosts:
                result = arguments.call_with_uploads(traces.function)
            else:
                result = traces.function(*args, **kwargs)
            return result
        finally:
            if arguments.hosts:
                arguments.write_back()

    def cache_info(self) -> CacheInfo:
        """The counts of `traces`, and of the calls that were `replays` or ran `op_by_op`."""
        return CacheInfo(self._traces.traces, self._traces.replays, self._traces.op_by_op)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: "Jitted[Concatenate[Any, Q], R]", instance: object, owner: type | None = None
    ) -> Callable[Q, R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Jitted[P, R]":
        function = copy.deepcopy(self._function, memo)
        return self if function is self._function else jit(function, **self._options)

    def __reduce__(self) -> str | tuple[Any, ...]:
        found: Any = sys.modules.get(self.__module__)
        name: str = getattr(self, "__qualname__", "")
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is self:
            return name
        return functools.partial(jit, **self._options), (self._function,)

    def __repr__(self) -> str:
        return f"jit({self._function!r})"


class DynamicJitted(Jitted[P, R]):
    """A function under `jit` that has dynamic integers."""

    def __init__(self, function: Callable[P, R], static: list[str], dynamic: list[str]) -> None:
        super().__init__(function, static)
        self._options["dynamic_argnames"] = dynamic
        self._dynamic = _slots(function, "dynamic_argnames", dynamic)
        self._traces = Traces(adapted(function, self._dynamic), watched=True)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = call(super().__call__, self._dynamic, args, kwargs)
        return result


class Repeated:
    """Replays a step of vkops's own, which works in place, many times for one look at its guards.

    The step calls code that the user did not ask to have traced, so nothing warns or raises.
    """

    def __init__(self, step: Callable[..., None]) -> None:
        self.traces = Traces(step, watched=True, tentative=True)

    def __call__(self, times: int, *args: Any) -> bool:
        """Queue it from once to `times` times. False, with nothing run, if no trace will do."""
        if os.environ.get("VKOPS_JIT") == "0":
            return False
        try:
            return self.traces.replayed(Arguments(args, {}, ()), times - 1) is not OP_BY_OP
        except TraceError:
            return False


def _slots(function: Callable[..., Any], option: str, names: list[str]) -> dict[int | str, int]:
    """The number of each of the names, by that name and by the position that it may have."""
    if not names:
        return {}
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not takes_any and (unknown := set(names) - parameters.keys()):
        raise ValueError(f"jit: {option} has {sorted(unknown)}, which the function lacks")
    positional = [n for n, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    keys: list[tuple[Any, str]] = [*zip(names, names, strict=True), *enumerate(positional)]
    return {key: names.index(name) for key, name in keys if name in names}
