"""A group of parameters and its settings, which a jitted step reads afresh on every call."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np

from vkops._array import Array
from vkops._dtypes import bfloat16, is_floating
from vkops._tracing import Cell, TracedFloat, assumed

# Gives a setting's value in the form in which it is kept, or raises.
Check = Callable[[str, Any], Any]


def amount(name: str, value: Any, below: float = math.inf) -> Any:
    """A float in [0, below)."""
    if not isinstance(value, (numbers.Real, bfloat16.type)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    number = TracedFloat(float, (value,)) if isinstance(value, TracedFloat) else float(value)
    if not assumed(lambda each: 0 <= each < below, number):
        raise ValueError(f"{name} must be in [0, {below}), not {value}")
    return number


def rate(name: str, value: Any) -> Any:
    """An amount, or a 0-d array."""
    if not isinstance(value, Array):
        return amount(name, value)
    if value.ndim or not is_floating(value.dtype):
        raise ValueError(f"{name} must be one float, not {value.dtype} of shape {value.shape}")
    return value.detach()


def two_fractions(name: str, value: Any) -> tuple[Any, ...]:
    """A pair of amounts below 1."""
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise ValueError(f"{name} must be two numbers, not {value!r}")
    return tuple(amount(name, each, 1) for each in value)


def switch(name: str, value: Any) -> bool:
    """A bool."""
    if not isinstance(value, (int, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


class Group(MutableMapping[str, Any]):
    """One of `Optimizer.param_groups`: "params", the settings, and any other keys of the user's."""

    def __init__(
        self, params: list[Array], values: Mapping[str, Any], checks: Mapping[str, Check]
    ) -> None:
        self._params = tuple(params)
        self._checks = checks
        # A cell for each part of a value, since only a float by itself is traced.
        self._cells: dict[str, Cell[Any] | tuple[Cell[Any], ...]] = {}
        self._used = {name: Cell(False) for name in checks}
        self.update(values)

    def uses(self, name: str) -> bool:
        """Whether a setting is other than 0 or False. A traced function may branch on this."""
        return self._used[name].get()

    def __getitem__(self, name: str) -> Any:
        if name == "params":
            return self._params
        cells = self._cells[name]
        return tuple(cell.get() for cell in cells) if isinstance(cells, tuple) else cells.get()

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "params":
            raise KeyError("a group's params are fixed; use add_param_group")
        if name in self._checks:
            value = self._checks[name](name, value)
            self._used[name].set(isinstance(value, Array) or assumed(bool, value))
        in_parts = self._checks.get(name) is two_fractions
        cells = self._cells.setdefault(name, (Cell(None), Cell(None)) if in_parts else Cell(None))
        if isinstance(cells, tuple):
            for cell, part in zip(cells, value, strict=True):
                cell.set(part)
        else:
            cells.set(value)

    def __delitem__(self, name: str) -> None:
        if name == "params" or name in self._checks:
            raise KeyError(f"the optimizer needs {name!r}")
        del self._cells[name]

    def __iter__(self) -> Iterator[str]:
        return iter(["params", *self._cells])

    def __len__(self) -> int:
        return len(self._cells) + 1

    def settings(self) -> dict[str, Any]:
        """All but the parameters."""
        return {name: self[name] for name in self._cells}

    def __repr__(self) -> str:
        return f"{len(self._params)} parameters with {self.settings()}"
