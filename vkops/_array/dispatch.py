"""Sends NumPy's ufuncs and functions, when they get a vkops array, to ours of the same name.

So too the ufuncs of scipy.special. Where there is none the answer is NotImplemented, from which
NumPy makes a TypeError.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

import vkops
from vkops._array.operators import OPERANDS
from vkops._layout import MAX_REMEMBERED

# NumPy makes a scalar on their left a 0-d array, which would no longer promote as a scalar.
_COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})

# NumPy's names for parameters that the Array API calls otherwise.
_RENAMED = {"newshape": "shape", "start_or_stop": "start"}

# The ufuncs that a function of scipy.special calls.
_BEHIND_SCIPY = {"_zeta": "zeta", "_riemann_zeta": "zeta"}

# The default of some of NumPy's options, which wrappers pass on.
_OMITTED = inspect.signature(np.sum).parameters["keepdims"].default


def call_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """`__array_ufunc__`."""
    name = ufunc.__name__
    # The second argument of these is an index, which may be anything that `[]` takes.
    operands = (*inputs[:1], *inputs[2:]) if method in ("at", "reduceat") else inputs
    ours = _counterpart(ufunc, method)
    if ours is None or not all(isinstance(x, OPERANDS) for x in operands):
        return NotImplemented
    if name in _COMPARISONS and isinstance(inputs[0], np.ndarray) and inputs[0].ndim == 0:
        inputs = (inputs[0][()], *inputs[1:])
    # NumPy repeats the operands that a method was given by name.
    options = {key: value for key, value in options.items() if key not in ("array", "indices")}
    if len(options.get("out", ())) == 1:
        options["out"] = options["out"][0]
    return ours(*inputs, **options)


def _counterpart(ufunc: np.ufunc, method: str) -> Any:
    """Our version of a method of one of NumPy's or SciPy's ufuncs, or None."""
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc:
        return getattr(getattr(vkops, name, None), method, None)
    # If the ufunc is SciPy's, the program has imported that.
    if getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is not ufunc:
        return None
    ours = getattr(vkops.special, _BEHIND_SCIPY.get(name, name), None)
    return None if ours is None else getattr(ours, method, None)


def call_function(
    self: Any,
    function: Any,
    types: Collection[type],
    args: tuple[Any, ...],
    options: Mapping[str, Any],
) -> Any:
    """`__array_function__`."""
    package, *path = function.__module__.split(".")
    ours: Any = vkops
    for name in (*path, function.__name__):
        ours = getattr(ours, name, None)
    if package != "numpy" or ours is None or not all(issubclass(t, OPERANDS) for t in types):
        return NotImplemented
    if ours is function:
        # What touches no array data is NumPy's own, and a call of that would come back here.
        return function.__wrapped__(*args, **options)
    args, options = _translated(function, ours, args, options)
    return ours(*args, **options)


def _translated(
    theirs: Callable[..., Any],
    ours: Callable[..., Any],
    args: tuple[Any, ...],
    options: Mapping[str, Any],
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments of a call of NumPy's function, as ours takes them."""
    their_parameters, our_parameters = _parameters(theirs), _parameters(ours)
    kinds = [parameter.kind for parameter in our_parameters.values()]
    named = dict(options)
    if their_parameters and inspect.Parameter.VAR_POSITIONAL not in kinds:
        named |= zip(their_parameters, args, strict=False)
        leading = list(their_parameters)[: kinds.count(inspect.Parameter.POSITIONAL_ONLY)]
        args = tuple(named.pop(name) for name in leading if name in named)
    passed = {}
    for name, value in named.items():
        if value is _OMITTED:
            continue
        if _RENAMED.get(name, name) in our_parameters:
            passed[_RENAMED.get(name, name)] = value
        elif inspect.Parameter.VAR_KEYWORD in kinds:
            passed[name] = value
        elif not _is_default(name, value, their_parameters.get(name)):
            raise TypeError(f"numpy.{theirs.__name__}: {name} is not supported for vkops arrays")
    return args, passed


def _is_default(name: str, value: Any, parameter: inspect.Parameter | None) -> bool:
    """Whether an option that we lack asks for what we do anyway."""
    default = None if parameter is None else parameter.default
    if isinstance(value, str):
        return value == default or (name, value) == ("order", "C")
    return value is default


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:
        # Before NumPy 2.4, its functions written in C have no signature.
        return {}
