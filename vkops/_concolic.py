"""Integers that note what is done with them, so that a lowering can be redone for other sizes.

This is concolic execution (Godefroid, Klarlund and Sen, 2005). A `Symbol` has a value, and code
runs on it as on an int. Arithmetic gives more symbols. Whatever else depends on the value, such as
a branch, adds a guard. `Derivation.compile` then writes straight-line Python that checks the guards
and does the arithmetic.

A symbol is no subclass of int, so nothing can read its value unseen. To hash it, to index with it
or to make a float of it *pins* it: the guard is then that it has this very value.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")
_Operator: TypeAlias = Callable[[Any, Any], Any]
_open: set["Derivation"] = set()


class _Term:
    """A variable, or an operation that is not affine. Every guard is a pair of bounds on a term.

    Attributes:
        pattern: Its source, with a `{}` for each operand. A variable has none.
    """

    __slots__ = ("derivation", "high", "low", "operands", "pattern", "value")

    def __init__(self, derivation: "Derivation", value: int, pattern: str, *operands: Any) -> None:
        self.derivation, self.value = derivation, value
        self.pattern, self.operands = pattern, operands
        self.low: float = -math.inf
        self.high: float = math.inf
        derivation.terms.append(self)

    @property
    def is_scaled_down(self) -> bool:
        """Whether it is a symbol over a positive constant, which then takes the bounds."""
        divisor = self.operands[1] if self.pattern == "{} // {}" else None
        return type(divisor) is int and divisor > 0

    def bound(self, low: float, high: float) -> None:
        self.low, self.high = max(self.low, low), min(self.high, high)
        if self.is_scaled_down:
            dividend, divisor = self.operands
            dividend.bound(low * divisor, (high + 1) * divisor - 1)


def _floor_divide(a: Any, b: int) -> float:
    quotient: float = a // b if type(a) is int else a
    return quotient


def _arithmetic(function: _Operator, rule: _Operator | None = None) -> tuple[_Operator, _Operator]:
    """An operator and its reflection. `rule` takes ints and symbols; anything else pins."""

    def apply(a: Any, b: Any) -> Any:
        a, b = _settled(a), _settled(b)
        if type(a) is not Symbol and type(b) is not Symbol:
            return function(a, b)
        if rule and type(a) in _INTEGERS and type(b) in _INTEGERS:
            return rule(a, b)
        return function(_pinned(a), _pinned(b))

    return apply, lambda a, b: apply(b, a)


def _general(function: _Operator, sign: str) -> _Operator:
    return lambda a, b: _derived(function(value_of(a), value_of(b)), f"{{}} {sign} {{}}", a, b)


def _add(a: Any, b: Any) -> Any:
    a, b = (a, b) if type(a) is Symbol else (b, a)
    if type(b) is not Symbol:
        return Symbol(a.term, a.scale, a.shift + b)
    if a.term is not b.term:
        return _general(operator.add, "+")(a, b)
    scale, shift = a.scale + b.scale, a.shift + b.shift
    return Symbol(a.term, scale, shift) if scale else shift


def _multiply(a: Any, b: Any) -> Any:
    a, b = (a, b) if type(a) is Symbol else (b, a)
    if type(b) is Symbol:
        return _general(operator.mul, "*")(a, b)
    return Symbol(a.term, a.scale * b, a.shift * b) if b else 0


def _divide(a: Any, b: Any) -> Any:
    if type(b) is not Symbol and a.scale % b == 0:
        return Symbol(a.term, a.scale // b, a.shift // b)
    return _general(operator.floordiv, "//")(a, b)


def _remainder(a: Any, b: Any) -> Any:
    if type(b) is not Symbol and a.scale % b == 0:
        return a.shift % b
    return _general(operator.mod, "%")(a, b)


def _comparison(function: _Operator) -> _Operator:
    """It guards the side of `other` on which the symbol lies, or that they are equal."""

    def compare(self: "Symbol", other: Any) -> Any:
        if type(other) not in _INTEGERS:
            if type(other) is float and math.isinf(other):
                return function(self.value, other)
            return function(int(self), other) if hasattr(other, "__float__") else NotImplemented
        gap = self - other
        sign = max(-1, min(value_of(gap), 1))
        outcome = function(sign, 0)
        if type(gap) is Symbol:
            # A neighbouring sign with the same outcome is as good.
            signs = [s for s in (-1, 0, 1) if abs(s - sign) <= 1 and function(s, 0) == outcome]
            low, high = min(signs), max(signs)
            gap.bound(low if low >= 0 else -math.inf, high if high <= 0 else math.inf)
        return outcome

    return compare


class Symbol:
    """The integer `scale * term + shift`, where the scale is not 0."""

    __slots__ = ("scale", "shift", "term", "value")
    # NumPy leaves arithmetic with one to the reflected operator.
    __array_ufunc__ = None

    def __init__(self, term: _Term, scale: int = 1, shift: int = 0) -> None:
        self.term, self.scale, self.shift = term, scale, shift
        self.value = scale * term.value + shift

    def bound(self, low: float, high: float) -> None:
        """Guard that it lies between two integers or infinities, both included."""
        low, high, scale = low - self.shift, high - self.shift, abs(self.scale)
        if self.scale < 0:
            low, high = -high, -low
        self.term.bound(-_floor_divide(-low, scale), _floor_divide(high, scale))

    def __index__(self) -> int:
        self.term.bound(self.term.value, self.term.value)
        return self.value

    def __float__(self) -> float:
        return float(int(self))

    def __hash__(self) -> int:
        return hash(int(self))

    def __repr__(self) -> str:
        return repr(int(self))

    def __format__(self, spec: str) -> str:
        return format(int(self), spec)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def bit_length(self) -> Any:
        if type(_settled(self)) is not Symbol:
            return self.value.bit_length()
        return _derived(self.value.bit_length(), "{}.bit_length()", self)

    __add__, __radd__ = _arithmetic(operator.add, _add)
    __sub__, __rsub__ = _arithmetic(operator.sub, lambda a, b: _add(a, -b))
    __mul__, __rmul__ = _arithmetic(operator.mul, _multiply)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv, _divide)
    __mod__, __rmod__ = _arithmetic(operator.mod, _remainder)
    __lshift__, __rlshift__ = _arithmetic(operator.lshift, _general(operator.lshift, "<<"))
    __rshift__, __rrshift__ = _arithmetic(operator.rshift, _general(operator.rshift, ">>"))
    __and__, __rand__ = _arithmetic(operator.and_, _general(operator.and_, "&"))
    __or__, __ror__ = _arithmetic(operator.or_, _general(operator.or_, "|"))
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __divmod__, __rdivmod__ = _arithmetic(divmod, lambda a, b: (a // b, a % b))
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


_INTEGERS = (int, bool, Symbol)


def value_of(x: Any) -> Any:
    """A symbol's value, read with no guard; anything else as it is."""
    return x.value if type(x) is Symbol else x


def _settled(x: Any) -> Any:
    return x.value if type(x) is Symbol and x.term.low == x.term.high else x


def _pinned(x: Any) -> Any:
    return int(x) if type(x) is Symbol else x


def _identity(x: Any) -> Any:
    if type(x) is Symbol:
        return x.term, x.scale, x.shift
    return (x,) if type(x) is int else id(x)


def _term(value: Any, pattern: str, *operands: Any) -> _Term:
    """The one term for an operation, at least one of whose operands is a symbol or a term."""
    first = next(each for each in operands if type(each) in (Symbol, _Term))
    derivation = (first.term if type(first) is Symbol else first).derivation
    key = (pattern, *map(_identity, operands))
    if key not in derivation.known:
        derivation.known[key] = _Term(derivation, value, pattern, *operands)
    return derivation.known[key]


def _derived(value: int, pattern: str, *operands: Any) -> Any:
    return _settled(Symbol(_term(value, pattern, *operands)))


def remembered(maxsize: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`lru_cache`, for a function of positional arguments that lowerings call too.

    The cache is passed by while any derivation is open, since a look-up would pin the symbols.
    """

    def decorate(function: Any) -> Any:
        cached = functools.lru_cache(maxsize)(function)

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            return function(*args) if _open else cached(*args)

        return call

    return decorate


def opaque(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a pure function of sizes that is better called again than followed with symbols.

    That suits one that computes in floats or looks its sizes up. The sizes must be positional
    arguments. An int that it returns, alone or in a plain tuple, may vary; the rest is guarded.
    """

    def traced(whole: _Term) -> Any:
        value: Any = whole.value
        if type(value) is int:
            return _settled(Symbol(whole))
        if type(value) is tuple:
            return tuple(traced(_term(x, f"{{}}[{i}]", whole)) for i, x in enumerate(value))
        _term(1, "{} == {}", whole, value).bound(1, 1)
        return value

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        if Symbol not in map(type, args):
            return cast(Any, function)(*args)
        args = tuple(map(_settled, args))
        value = cast(Any, function)(*map(value_of, args))
        if Symbol not in map(type, args):
            return value
        return traced(_term(value, f"{{}}({', '.join(['{}'] * len(args))})", function, *args))

    return cast(Callable[P, T], call)


class Derivation:
    """One run of some code on symbols. It is open until `close`.

    Attributes:
        argument: The given tree of tuples, with a symbol for each int that differs in `others`.
    """

    def __init__(self, given: tuple[Any, ...], others: Sequence[tuple[Any, ...]]) -> None:
        self.terms: list[_Term] = []
        self.known: dict[Any, _Term] = {}
        self._variables: dict[Any, Symbol] = {}
        self.argument = self._generalized(given, dict(enumerate(others)))
        _open.add(self)

    def _generalized(self, given: Any, others: dict[int, Any]) -> Any:
        others = {k: other for k, other in others.items() if type(other) is type(given)}
        if isinstance(given, tuple):
            others = {k: other for k, other in others.items() if len(other) == len(given)}
            items = [
                self._generalized(item, {k: other[i] for k, other in others.items()})
                for i, item in enumerate(given)
            ]
            same = all(map(operator.is_, items, given))
            return given if same else tuple.__new__(type(given), items)
        if type(given) is not int or all(other == given for other in others.values()):
            return given
        # Numbers that have always been equal are one variable.
        history = (given, *others.items())
        if history not in self._variables:
            self._variables[history] = Symbol(_Term(self, given, ""))
        return self._variables[history]

    @property
    def is_general(self) -> bool:
        """Whether some variable is not pinned."""
        return any(each.term.low < each.term.high for each in self._variables.values())

    def close(self) -> None:
        """Pin every symbol, so that one that a cache has kept acts as its value."""
        _open.discard(self)
        for term in self.terms:
            term.low = term.high = term.value

    def compile(self, result: Any) -> Callable[[Any], Any]:
        """The function that gives `result` for another argument, or None if a guard fails."""
        writer = _Writer()
        writer.unpack("argument", self.argument)
        for term in self.terms:
            if not term.is_scaled_down:
                writer.guard(term)
        writer.lines.append(f"return {writer.source(result)}")
        exec("\n    ".join(["def derive(argument):", *writer.lines]), writer.names)
        function: Callable[[Any], Any] = writer.names.pop("derive")
        return function


def _has_symbols(tree: Any) -> bool:
    return any(map(_has_symbols, tree)) if isinstance(tree, tuple) else type(tree) is Symbol


def _is_all_ints(tree: Any) -> bool:
    return all(map(_is_all_ints, tree)) if isinstance(tree, tuple) else type(tree) is int


class _Writer:
    """The body of a function. Its text holds only ints and names of its own making."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, Any] = {"__name__": __name__, "new": tuple.__new__}
        self._locals: dict[Any, str] = {}

    def unpack(self, name: str, tree: Any) -> None:
        """Check that a value is the same key of a dict as `tree`, but for its variables."""
        if type(tree) is Symbol:
            if (first := self._locals.setdefault(tree.term, name)) == name:
                self._require(f"type({name}) is int")
            else:
                self._require(f"{name} == {first}")
        elif _has_symbols(tree):
            self._require(
                f"type({name}) is {self.source(type(tree))} and len({name}) == {len(tree)}"
            )
            parts = [f"{name}_{i}" for i in range(len(tree))]
            self.lines.append(f"{', '.join(parts)}, = {name}")
            for part, item in zip(parts, tree, strict=True):
                self.unpack(part, item)
        elif _is_all_ints(tree):
            self._require(f"{name} == {self.source(tree)}")
        else:
            # A dtype equals much that is not a dtype, such as None.
            known = self.source(tree)
            self._require(
                f"{name} is {known} or hash({name}) == {hash(tree)} and {name} == {known}"
            )

    def guard(self, term: _Term) -> None:
        if term.low == term.high:
            self._require(f"{self.source(term)} == {term.low}")
        elif term.low > -math.inf or term.high < math.inf:
            low = f"{term.low} <= " * (term.low > -math.inf)
            high = f" <= {term.high}" * (term.high < math.inf)
            self._require(f"{low}{self.source(term)}{high}")

    def source(self, value: Any) -> str:
        """An expression for a value, after the lines that it needs."""
        if type(value) is _Term:
            if value not in self._locals:
                self._assign(value, value.pattern.format(*map(self.source, value.operands)))
            return self._locals[value]
        if type(value) is Symbol:
            return self._affine(value)
        if _has_symbols(value):
            items = f"({', '.join(map(self.source, value))},)"
            return items if type(value) is tuple else f"new({self.source(type(value))}, {items})"
        if type(value) is int:
            return f"({value})"
        self.names[name := f"c{len(self.names)}"] = value
        return name

    def _affine(self, symbol: Symbol) -> str:
        # Not its value even if it is pinned: the guard that pins it may have to compute it.
        term, key = self.source(symbol.term), _identity(symbol)
        if symbol.scale == 1 and symbol.shift == 0:
            return term
        if key not in self._locals:
            scaled = term if symbol.scale == 1 else f"{symbol.scale} * {term}"
            self._assign(key, f"{scaled} + {symbol.shift}" if symbol.shift else scaled)
        return self._locals[key]

    def _assign(self, key: Any, expression: str) -> None:
        name = self._locals[key] = f"v{len(self._locals)}"
        self.lines.append(f"{name} = {expression}")

    def _require(self, condition: str) -> None:
        self.lines.append(f"if not ({condition}): return")
