"""Generates straight-line Python for what every replay does, which a loop would do more slowly."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from vkops._tree import LEAF, Static, with_parts


class Code:
    """The body of one function, and the constants that it names."""

    def __init__(self, scope: Mapping[str, Any] | None = None) -> None:
        self.lines: list[str] = []
        self._scope = {"__name__": __name__, **(scope or {})}
        self._constants: dict[int, str] = {}
        self._variables = 0

    def constant(self, value: Any) -> str:
        """A name for this very object, which the function keeps alive."""
        if id(value) not in self._constants:
            name = self._constants[id(value)] = f"c{len(self._constants)}"
            self._scope[name] = value
        return self._constants[id(value)]

    def variable(self, expression: str | None = None) -> str:
        """A new variable, and the line that sets it if an expression is given."""
        self._variables += 1
        name = f"v{self._variables}"
        if expression is not None:
            self.lines.append(f"{name} = {expression}")
        return name

    def tree(self, structure: Any, leaves: Iterator[str]) -> str:
        """An expression for what `unflatten` gives, from an expression for each leaf."""
        if structure is LEAF:
            return next(leaves)
        if isinstance(structure, Static):
            return self.constant(structure.value)
        kind, names, branches = structure
        children = "".join(f"{self.tree(branch, leaves)}, " for branch in branches)
        if kind in (tuple, list):
            return self.variable(f"({children})" if kind is tuple else f"[{children}]")
        parts = ", ".join(map(self.constant, (kind, names)))
        return self.variable(f"{self.constant(with_parts)}({parts}, [{children}])")

    def function(self, name: str, parameters: str, result: str) -> Callable[..., Any]:
        """The function that runs the lines and returns `result`."""
        lines = [f"def {name}({parameters}):", *self.lines, f"return {result}"]
        exec("\n ".join(lines), self._scope)
        # Out of its own globals, so that no cycle outlives the trace.
        function: Callable[..., Any] = self._scope.pop(name)
        return function
