"""The tracer for an integer, which gives what the integer would, or ends the trace."""

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from vkops._symbolic import polynomials
from vkops._symbolic.facts import Facts
from vkops._symbolic.polynomials import Polynomial
from vkops._tracing import TracedFloat, assumed, state

# A higher power is no length, and is left to TracedFloat.
MAX_POWER = 8
MAX_EXPONENT = 31

_Binary = Callable[[Any, Any], Any]
_EXACT: dict[_Binary, Callable[[Polynomial, Polynomial], Polynomial]] = {
    operator.add: polynomials.add,
    operator.sub: polynomials.subtract,
    operator.mul: polynomials.multiply,
}
# What NumPy's scalars call when they are on an operator's left.
_UFUNCS: dict[object, _Binary] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
}


def _arithmetic(function: _Binary) -> tuple[_Binary, _Binary]:
    return (lambda a, b: _compute(function, a, b)), (lambda a, b: _compute(function, b, a))


def _comparison(function: _Binary) -> Any:
    def compare(self: "TracedInt", other: Any) -> Any:
        if not _is_integer(other):
            is_real = isinstance(other, (TracedFloat, float, np.floating))
            if is_real or not isinstance(other, (np.ndarray, np.generic, complex)):
                return assumed(function, self, other) if is_real else NotImplemented
            return self._refuse()
        outcome = function(self.sample, _sample(other))
        a, b = int(self.sample), int(_sample(other))
        p, q, facts = self.polynomial, _polynomial(other), self.facts
        if function in (operator.eq, operator.ne):
            if a == b:
                facts.require_at_most(p, q)
                facts.require_at_most(q, p)
            else:
                facts.require_different(p, q)
            return outcome
        # Which of the two is the lesser, and whether equality would give the other outcome.
        is_less = bool(outcome) == (function in (operator.lt, operator.le))
        is_strict = bool(outcome) == (function in (operator.lt, operator.gt))
        low, high = (p, q) if is_less else (q, p)
        facts.require_at_most(polynomials.add(low, polynomials.constant(int(is_strict))), high)
        return outcome

    return compare


class TracedInt(TracedFloat):
    """A polynomial of a trace's integer arguments, and of their quotients and remainders.

    A comparison gives the outcome for the call that is traced, and adds a guard unless the
    ranges decide it. Arithmetic whose result is no integer gives a TracedFloat.
    """

    def __init__(self, facts: Facts, polynomial: Polynomial, sample: Any) -> None:
        self.facts, self.polynomial, self.sample = facts, polynomial, sample
        self.args, self.of_integers = facts.arguments, True

    @property
    def function(self) -> Callable[..., Any]:  # type: ignore[override]
        value, kind = self.facts.function(self.facts.source(self.polynomial)), self.kind
        return value if kind is int else lambda *arguments: kind(value(*arguments))

    @property
    def interval(self) -> tuple[int, int]:
        """The least value and the greatest, in any call for which the trace holds so far."""
        return self.facts.interval(self.polynomial)

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self) -> Any:
        return 0 - self

    def __invert__(self) -> Any:
        return -1 - self

    def __pow__(self, other: Any) -> Any:
        if type(other) is int and 0 < other <= MAX_POWER:
            return functools.reduce(operator.mul, [self] * other)
        return TracedFloat.derive(operator.pow, self, other)

    def __truediv__(self, other: Any) -> Any:
        if _is_integer(other):
            return _Ratio(operator.truediv, (self, other))
        return self.derive(operator.truediv, self, other)

    def __rpow__(self, other: Any) -> Any:
        # The exponent is the logarithm of the result, so it may have a trace for each value.
        is_length = type(other) is int and 0 <= self <= MAX_EXPONENT and self == self.sample
        return other**self.sample if is_length else self.derive(operator.pow, other, self)

    def __rlshift__(self, other: Any) -> Any:
        return other * 2**self if self >= 0 else self._refuse()

    def __and__(self, other: Any) -> Any:
        is_mask = type(other) is int and other >= 0 and not other & (other + 1)
        return self % (other + 1) if is_mask else self._compare(other)

    def __lshift__(self, other: Any) -> Any:
        return self * (1 << other) if _is_integer(other) else self._compare(other)

    def __rshift__(self, other: Any) -> Any:
        return self // (1 << other) if _is_integer(other) else self._compare(other)

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self != 0)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:  # type: ignore[override]
        return self // other, self % other

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        is_operator = ufunc in _UFUNCS and method == "__call__" and not options
        if is_operator and any(isinstance(each, np.integer) for each in args):
            return _compute(_UFUNCS[ufunc], *args)
        return super().__array_ufunc__(ufunc, method, *args, **options)

    def _shown(self, *spec: str) -> Any:
        """The value, for logging and for vkops's own messages, which no replay repeats."""
        recorder = state.recorder
        is_shown = recorder is None or recorder.is_logging or _is_called_by_vkops(2)
        return self.sample if is_shown else self._refuse()

    def __index__(self) -> int:
        recorder = state.recorder
        return int(self.sample) if recorder and recorder.is_logging else self._refuse()

    def __int__(self) -> int:  # type: ignore[override]
        # A log record may also be formatted after the trace.
        return int(self.sample) if state.recorder is None else self.__index__()

    def __repr__(self) -> str:
        return repr(self._shown())

    def __str__(self) -> str:
        return str(self._shown())

    def __format__(self, spec: str) -> str:
        return format(self._shown(), spec)

    def __hash__(self) -> int:  # type: ignore[override]
        # For caches of arithmetic on shapes. A user's dict would have to find the value's entry.
        return hash((id(self.facts), self.polynomial)) if _is_called_by_vkops(1) else self._refuse()

    def __ceil__(self) -> Any:
        return as_index(self)

    __floor__ = __trunc__ = __ceil__
    __rand__ = __and__
    __or__ = __ror__ = __xor__ = __rxor__ = __rrshift__ = TracedFloat._compare


class _Ratio(TracedFloat):
    """A quotient of integers, which rounds to a TracedInt."""

    def __floor__(self) -> Any:
        return as_index(self.args[0]) // as_index(self.args[1])

    def __ceil__(self) -> Any:
        return -(-as_index(self.args[0]) // as_index(self.args[1]))


def as_index(value: Any) -> Any:
    """`operator.index`, which leaves a symbolic integer symbolic."""
    if type(value) is TracedFloat and isinstance(value, (int, np.integer)):
        return TracedFloat(operator.index, (value,))
    if type(value) is not TracedInt:
        return operator.index(value)
    return _made(value.facts, value.polynomial, int(value.sample))


def is_symbolic(values: Iterable[object]) -> bool:
    """Whether any of the values is a TracedInt."""
    return TracedInt in map(type, values)


def is_same(a: int, b: int) -> bool:
    """Whether two integers are equal in every call, with no need of a guard."""
    return type(gap := a - b) is int and not gap


def _compute(function: _Binary, a: Any, b: Any) -> Any:
    if not (_is_integer(a) and _is_integer(b)):
        return TracedFloat.derive(function, a, b)
    facts = a.facts if type(a) is TracedInt else b.facts
    p, q = _polynomial(a), _polynomial(b)
    if function in _EXACT:
        result = _EXACT[function](p, q)
    elif b == 0:
        return TracedFloat(function, (a, b))
    elif b < 0:
        return -a // -b if function is operator.floordiv else -(-a % -b)
    elif (quotient := polynomials.exact_quotient(p, q)) is not None:
        result = quotient if function is operator.floordiv else ()
    else:
        result = facts.divided(p, "//" if function is operator.floordiv else "%", q)
    sample = function(_sample(a), _sample(b))
    if type(sample) is not int:
        # NumPy's integers wrap, and some pairs of them give a float.
        exact = _made(facts, result, function(int(_sample(a)), int(_sample(b))))
        limits = np.iinfo(type(sample)) if isinstance(sample, np.integer) else None
        values = (as_index(a), as_index(b), exact)
        if not (limits and all(limits.min <= each <= limits.max for each in values)):
            return TracedFloat(function, (a, b))
    return _made(facts, result, sample)


def _made(facts: Facts, polynomial: Polynomial, sample: Any) -> Any:
    """A plain integer if only one value is left."""
    low, high = facts.interval(polynomial)
    return sample if low == high else TracedInt(facts, polynomial, sample)


def _is_integer(value: object) -> bool:
    return type(value) is TracedInt or issubclass(type(value), (int, np.integer))


def _sample(value: Any) -> Any:
    return value.sample if type(value) is TracedInt else value


def _polynomial(value: Any) -> Polynomial:
    return value.polynomial if type(value) is TracedInt else polynomials.constant(int(value))


def _is_called_by_vkops(depth: int) -> bool:
    return str(sys._getframe(depth + 1).f_globals.get("__name__")).startswith("vkops.")
