"""The decorator: a call's signature, and the cache of traces."""

import functools
import inspect
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar, overload

import numpy as np

from vkops._array import Array
from vkops._jit.edits import Snapshot, apply_edits
from vkops._jit.outside import form_of
from vkops._jit.replay import Replay
from vkops._primitives.operands import as_array, device_of
from vkops._tracing import state
from vkops._tree import flatten, unflatten

MAX_TRACES = 64
MAX_VARIANTS = 8

P = ParamSpec("P")
R = TypeVar("R")


@overload
def jit(
    function: Callable[P, R], /, *, static_argnames: str | Iterable[str] = ()
) -> Callable[P, R]: ...
@overload
def jit(
    *, static_argnames: str | Iterable[str] = ()
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def jit(
    function: Callable[..., Any] | None = None, /, *, static_argnames: str | Iterable[str] = ()
) -> Any:
    """Decorate a function, so that it is traced once for each signature, fused and replayed.

    The signature is the shapes, strides and dtypes of the array arguments, and the values of all
    others but floats, which are traced unless `static_argnames` names them. Arguments and results
    may be nested in tuples, lists, dicts and dataclasses. Changes to those, and writes to arguments
    and captured arrays, happen on every call; other Python effects happen only during a trace.

    Setting VKOPS_JIT=0 makes the function run op by op.
    """
    if function is None:
        return functools.partial(jit, static_argnames=static_argnames)
    names = {static_argnames} if isinstance(static_argnames, str) else set(static_argnames)
    traces = _Traces(function, names)

    @functools.wraps(function)
    def jitted(*args: Any, **kwargs: Any) -> Any:
        return traces.call(args, kwargs)

    return jitted


def _is_dynamic(value: object) -> bool:
    return isinstance(value, (Array, float, np.floating, np.ndarray))


def _is_array(value: object) -> bool:
    return isinstance(value, (Array, np.ndarray))


class _Traces:
    """One function's most recently used traces."""

    def __init__(self, function: Callable[..., Any], static_names: set[str]) -> None:
        self._function = function
        self._static = _static_keys(function, static_names)
        self._replays: OrderedDict[Hashable, list[Replay]] = OrderedDict()
        self._lock = threading.Lock()

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        leaves: list[Any] = []
        structures = tuple(
            [
                flatten(value, _is_array if key in self._static else _is_dynamic, leaves)
                for key, value in (*enumerate(args), *kwargs.items())
            ]
        )
        on_host = [(i, leaf) for i, leaf in enumerate(leaves) if isinstance(leaf, np.ndarray)]
        for index, host in on_host:
            leaves[index] = as_array(host, device_of(leaves))

        def call_with(values: Sequence[Any]) -> Any:
            remaining = iter(values)
            trees = [unflatten(structure, remaining) for structure in structures]
            named = dict(zip(kwargs, trees[len(args) :], strict=True))
            before = Snapshot(trees)
            return self._function(*trees[: len(args)], **named), before.edits()

        # An outer trace takes this function in.
        if state.recorder is not None or os.environ.get("VKOPS_JIT") == "0":
            returned, edits = call_with(leaves)
        else:
            returned, edits = self._replay((structures, *kwargs), call_with, leaves)
        if edits:
            apply_edits([*args, *kwargs.values()], edits)
        for index, host in on_host:
            if leaves[index]._buffer.version:
                host[...] = np.asarray(leaves[index])
        return returned

    def _replay(
        self, structure: Hashable, call_with: Callable[[Sequence[Any]], Any], leaves: list[Any]
    ) -> Any:
        """`call_with(leaves)`, through a trace if one can stand for it."""
        arrays, floats, forms = [], [], []
        for index, leaf in enumerate(leaves):
            if isinstance(leaf, Array):
                arrays.append(leaf)
                forms.append((index, form_of(leaf)))
            else:
                floats.append(leaf)
        variants = self._variants((structure, state.grad_enabled, *forms))
        for replay in variants:
            if (values := replay.outside.values(arrays)) is not None:
                break
        else:
            replay = Replay(call_with, leaves)
            variants[:] = [replay, *variants[: MAX_VARIANTS - 1]]
            if (values := replay.outside.values(arrays)) is None:
                return call_with(leaves)
        arrays += [value for value in values if isinstance(value, Array)]
        floats += [value for value in values if isinstance(value, float)]
        return replay(arrays, floats) if replay.suits(arrays) else call_with(leaves)

    def _variants(self, key: Hashable) -> list[Replay]:
        """The traces for one signature, which differ in the state that they found outside."""
        with self._lock:
            try:
                variants = self._replays.setdefault(key, [])
            except TypeError as error:
                raise TypeError(
                    f"jit: an argument that is not an array or a float must be hashable ({error})"
                ) from None
            self._replays.move_to_end(key)
            if len(self._replays) > MAX_TRACES:
                self._replays.popitem(last=False)
            return variants


def _static_keys(function: Callable[..., Any], names: set[str]) -> set[int | str]:
    """The names of the static arguments, and the positions at which they may be passed."""
    if not names:
        return set()
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not takes_any and (unknown := names - parameters.keys()):
        raise ValueError(f"jit: static_argnames has {sorted(unknown)}, which the function lacks")
    positional = [n for n, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return {*names, *(index for index, name in enumerate(positional) if name in names)}
