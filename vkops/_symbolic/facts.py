"""What one trace knows of its integers: a range for each, and the guards that make those true."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from vkops._symbolic import polynomials
from vkops._symbolic.polynomials import Monomial, Polynomial
from vkops._tracing import TracedFloat, Unreplayable, state

# An argument travels as a float, which holds every integer up to this.
LIMIT = 2**53
# The longest expression, in characters. Arithmetic in a loop can double it with each turn.
MAX_SOURCE = 600

# The least value and the greatest.
Interval: TypeAlias = tuple[int, int]


class _Variable(NamedTuple):
    source: str
    interval: Callable[[], Interval]


class Facts:
    """The variables of one trace's polynomials: its arguments, then quotients and remainders.

    Ranges come from interval arithmetic, and each guard narrows them.

    Attributes:
        arguments: The integer arguments, as floats of the trace, or 0 for one that is absent.
    """

    def __init__(self, arguments: Sequence[TracedFloat | int]) -> None:
        self.arguments = [TracedFloat(int, (each,)) for each in arguments]
        self._guards: dict[str, None] = {}
        names = (f"n{number}" for number in range(len(arguments)))
        self._variables = [_Variable(name, lambda: (-LIMIT, LIMIT)) for name in names]
        self._numbers: dict[str, int] = {}
        self._known: dict[Polynomial, Interval] = {}

    @property
    def region(self) -> str:
        """The expression that is true for those arguments for which the trace holds."""
        return " and ".join(self._guards) or "True"

    def source(self, p: Polynomial) -> str:
        """A Python expression of the arguments."""
        factors = ([str(c), *(self._variables[i].source for i in monomial)] for monomial, c in p)
        source = "+".join("*".join(each).removeprefix("1*") for each in factors) or "0"
        if len(source) > MAX_SOURCE:
            raise Unreplayable("its arithmetic on a dynamic integer is too long to guard")
        return source

    def function(self, source: str) -> Callable[..., Any]:
        """An expression, as a function of the arguments."""
        return _compiled(source, len(self.arguments))

    def divided(self, p: Polynomial, symbol: str, q: Polynomial) -> Polynomial:
        """The variable for `p // q` or `p % q`, where `q` is known to be positive."""
        source = f"(({self.source(p)}){symbol}({self.source(q)}))"

        def interval() -> Interval:
            tops, bottoms = self.interval(p), self.interval(q)
            if symbol == "%":
                return 0, min(bottoms[1] - 1, tops[1]) if tops[0] >= 0 else bottoms[1] - 1
            return _spanned(operator.floordiv, tops, bottoms)

        if source not in self._numbers:
            self._numbers[source] = len(self._variables)
            self._variables.append(_Variable(source, interval))
        return polynomials.variable(self._numbers[source])

    def interval(self, p: Polynomial) -> Interval:
        scale, core, shift = polynomials.factored(p)
        terms = [_spanned(operator.mul, (c, c), self._of_monomial(m)) for m, c in core]
        whole = sum(low for low, _ in terms), sum(high for _, high in terms)
        low, high = _spanned(operator.mul, (scale, scale), self._narrowed(core, whole))
        return low + shift, high + shift

    def _of_monomial(self, monomial: Monomial) -> Interval:
        product = 1, 1
        for number in monomial:
            own = self._narrowed(polynomials.variable(number), self._variables[number].interval())
            product = _spanned(operator.mul, product, own)
        return product

    def _narrowed(self, core: Polynomial, interval: Interval) -> Interval:
        low, high = self._known.get(core, interval)
        return max(low, interval[0]), min(high, interval[1])

    def require_at_most(self, p: Polynomial, q: Polynomial) -> None:
        """Make the trace hold only while `p <= q`, as is so now."""
        if _is_logging():
            return
        gap = polynomials.subtract(q, p)
        low, high = self.interval(gap)
        if low < 0:
            self._guard(f"{self.source(p)}<={self.source(q)}")
            self._narrow(gap, 0, high)
        (least, _), (_, most) = self.interval(p), self.interval(q)
        self._narrow(p, least, most)
        self._narrow(q, least, most)

    def require_different(self, p: Polynomial, q: Polynomial) -> None:
        """Likewise for `p != q`. No upper bound falls by it, since round ones pad best."""
        low, high = self.interval(polynomials.subtract(p, q))
        if low <= 0 <= high and not _is_logging():
            self._guard(f"{self.source(p)}!={self.source(q)}")

    def _guard(self, source: str) -> None:
        self._guards[source] = None

    def _narrow(self, p: Polynomial, low: int, high: int) -> None:
        scale, core, shift = polynomials.factored(p)
        if core:
            least, most = (low - shift, high - shift)[:: 1 if scale > 0 else -1]
            self._known[core] = self._narrowed(core, (-(-least // scale), most // scale))


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, count: int) -> Callable[..., Any]:
    names = ",".join(f"n{number}" for number in range(count))
    function: Callable[..., Any] = eval(f"lambda {names}: {source}", {"__name__": __name__})
    return function


def _is_logging() -> bool:
    return state.recorder is not None and state.recorder.is_logging


def _spanned(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    """The range of a function that is monotonic in each argument."""
    corners = [function(x, y) for x in a for y in b]
    return min(corners), max(corners)
