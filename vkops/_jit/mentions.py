"""Finds, in a function's bytecode, the names through which it can reach state outside itself.

An instruction that is not recognised only ends a path, which makes the guards wider.
"""

import dis
import functools
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, Literal, NamedTuple, TypeAlias

from vkops._jit.world import CLOCKS

# What becomes of the object at a path's end: any use, only `len` or `type`, or a look at
# attributes whose names are computed.
Use: TypeAlias = Literal["value", "len", "type", "attributes"]

_FILLERS = ("CACHE", "EXTENDED_ARG", "NOP", "NOT_TAKEN", "PRECALL")
_KINDS = {
    **dict.fromkeys(("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"), "global"),
    **dict.fromkeys(("STORE_GLOBAL", "DELETE_GLOBAL"), "set global"),
    **dict.fromkeys(("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"), "local"),
    **dict.fromkeys(("STORE_DEREF", "DELETE_DEREF"), "set local"),
    **dict.fromkeys(("LOAD_ATTR", "LOAD_METHOD"), "attribute"),
    **dict.fromkeys(("STORE_ATTR", "DELETE_ATTR"), "set attribute"),
    **dict.fromkeys(("LOAD_SUPER_ATTR", "IMPORT_FROM"), "name"),
    **dict.fromkeys(("LOAD_CONST", "LOAD_SMALL_INT"), "constant"),
    "BINARY_SUBSCR": "subscript",
    "CALL": "call",
    "IMPORT_NAME": "import",
    "MATCH_CLASS": "match",
    "IS_OP": "is",
    **dict.fromkeys(("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE"), "write"),
    **dict.fromkeys(("FORMAT_VALUE", "FORMAT_SIMPLE", "CONVERT_VALUE"), "format"),
}
_WRITERS = ("__setitem__", "__delitem__", "__iadd__", "__ior__")
# What follows a call of `type` that is only for a message.
_NAMING = (("attribute", "__name__"), ("attribute", "__qualname__"), ("format", None))
_BY_NAME = ("getattr", "hasattr", "setattr", "delattr")
_REFLECTIVE = (*_BY_NAME, "vars", "dir", "attrgetter", "methodcaller", "__getattribute__")


class Item(NamedTuple):
    """A subscript by a constant."""

    key: Any


class Path(NamedTuple):
    """An expression such as `self.sizes[0].width`: a variable, then attributes and items."""

    is_global: bool
    variable: str
    steps: tuple[str | Item, ...]
    use: Use


class _Token(NamedTuple):
    kind: str
    value: Any = None
    # How much it grows the stack.
    effect: int = 0


class Mentions:
    """What one code object mentions.

    Attributes:
        paths: The expressions that start at a variable.
        loose: The attributes that it takes of other expressions, such as the results of calls.
        assigned: The variables and attributes that it sets or deletes.
        imports: The modules that it imports, each with its count of leading dots.
        reflects: Whether it may take attributes by computed names, of objects at no path's end.
        asks_type: Whether it may call `type` on something at no path's end.
        asks_id: Whether it calls `id`.
        compares: Whether it asks if two objects are one.
        writes: Whether it sets an item, or has an in-place operator.
        reads_clock: Whether it may make a `datetime64` of "now", which no hook reports.
    """

    def __init__(self, code: CodeType) -> None:
        self.paths: dict[Path, None] = {}
        self.loose: set[str] = set()
        self.assigned: set[str] = set()
        self.imports: list[tuple[str, int]] = []
        self.reflects = self.asks_type = self.asks_id = self.compares = self.writes = False
        self._tokens = [*_tokens(code), _Token("end"), _Token("end")]
        at = 0
        while at < len(self._tokens):
            at = self._take(at)
        names = {x.value for x in self._tokens if x.kind in ("attribute", "name")}
        texts = {x.value for x in self._tokens if x.kind == "constant" and type(x.value) is str}
        self.writes |= not names.isdisjoint(_WRITERS)
        if not names.isdisjoint(("__setattr__", "__delattr__")):
            self.assigned |= texts
            self.loose |= texts
        words = (*texts, *code.co_names, *code.co_freevars)
        has_dates = any(word.startswith(("datetime64", "M8")) for word in words)
        self.reads_clock = has_dates and not texts.isdisjoint(CLOCKS)
        if "format" in names:
            self.loose.update(re.findall(r"\.(\w+)(?=[^{]*})", " ".join(texts)))
        del self._tokens

    def _take(self, at: int) -> int:
        """Note what starts at a token, and return where the next thing starts."""
        kind, value, _ = self._tokens[at]
        if kind in ("global", "local"):
            return self._take_expression(at)
        if kind.startswith("set "):
            self.assigned.add(value)
        if kind == "set global":
            self.paths[Path(True, value, (), "value")] = None
        elif kind in ("attribute", "set attribute", "name"):
            self.loose.add(value)
            self.reflects |= value in _REFLECTIVE or value == "__dict__"
        elif kind == "import":
            self.imports.append((value, self._tokens[at - 2].value or 0))
        elif kind == "match":
            self.reflects = True
        elif kind == "is":
            self.compares |= self._tokens[at - 1].kind != "constant"
        elif kind == "write":
            self.writes = True
        return at + 1

    def _take_expression(self, at: int) -> int:
        path, end = self._path_at(at)
        self.paths[path] = None
        self.reflects |= any(step in _REFLECTIVE for step in path.steps)
        builtin = path.variable if path.is_global and not path.steps else ""
        self.asks_id |= builtin == "id"
        if builtin not in ("len", "type", *_REFLECTIVE):
            return end
        # It looks at its first argument in a way of its own.
        ends = self._argument_ends(at)
        if builtin == "type" and ends and self._tokens[ends[-1] + 1][:2] in _NAMING:
            return end
        first = None
        if ends and self._tokens[end].kind in ("global", "local"):
            first, after = self._path_at(end)
            first = first if after == ends[0] else None
        second = self._tokens[ends[0] : ends[1]] if len(ends) > 1 else []
        if builtin in _BY_NAME and [token.kind for token in second] == ["constant"]:
            name = str(second[0].value)
            if builtin in ("setattr", "delattr"):
                self.assigned.add(name)
            if first is None:
                self.loose.add(name)
                return end
            self.paths[first._replace(steps=(*first.steps, name))] = None
        elif first is None:
            self.asks_type |= builtin == "type" and bool(ends)
            self.reflects |= builtin in _REFLECTIVE
            return end
        else:
            use: Use = "len" if builtin == "len" else "type" if builtin == "type" else "attributes"
            self.paths[first._replace(use=use)] = None
        return ends[0]

    def _argument_ends(self, at: int) -> list[int]:
        """The token after each argument of a call of what `at` loads; none if that is unclear."""
        depth, ends = 0, dict[int, int]()
        for place in range(at + 1, len(self._tokens)):
            kind, value, effect = self._tokens[place]
            depth += effect
            if kind == "jump" or depth <= 0:
                called = kind == "call" and all(nth in ends for nth in range(1, value + 1))
                return [ends[nth] for nth in range(1, value + 1)] if called else []
            ends[depth] = place + 1
        return []

    def _path_at(self, at: int) -> tuple[Path, int]:
        """The longest path that starts at a variable's token, and the token after it."""
        tokens, steps, end = self._tokens, list[str | Item](), at + 1
        use: Use = "value"
        while True:
            kind, value, _ = tokens[end]
            if kind == "constant" and tokens[end + 1].kind == "subscript":
                steps.append(Item(value))
                end += 2
                continue
            if (kind, value) == ("attribute", "__dict__"):
                use, end = "attributes", end + 1
            elif kind in ("attribute", "set attribute"):
                steps.append(value)
                end += 1
                if kind == "attribute":
                    continue
                self.assigned.add(value)
            return Path(tokens[at].kind == "global", tokens[at].value, tuple(steps), use), end


mentions_of = functools.lru_cache(maxsize=1024)(Mentions)


def _tokens(code: CodeType) -> Iterator[_Token]:
    """The instructions, in terms that are the same for every version of Python."""
    effect = 0
    for instruction in dis.get_instructions(code):
        name, value = instruction.opname, instruction.argval
        effect += dis.stack_effect(instruction.opcode, instruction.arg)
        if instruction.is_jump_target:
            yield _Token("jump")
        if name in _FILLERS:
            continue
        if accesses := re.findall("(LOAD|STORE|DELETE)_(?:FAST|CLOSURE)", name):
            variables = value if isinstance(value, tuple) else (value,)
            for access, variable in zip(accesses, variables, strict=True):
                loads = access == "LOAD"
                yield _Token("local" if loads else "set local", variable, 1 if loads else -1)
        elif name == "BINARY_OP" and instruction.argrepr == "[]":
            yield _Token("subscript", None, effect)
        elif name == "BINARY_OP" and instruction.argrepr.endswith("="):
            yield _Token("write", None, effect)
        elif isinstance(value, (slice, CodeType)) or _KINDS.get(name) == "format":
            yield _Token("format" if name.startswith(("FORMAT", "CONV")) else "other", None, effect)
        else:
            yield _Token("jump" if "JUMP" in name else _KINDS.get(name, "other"), value, effect)
        effect = 0
