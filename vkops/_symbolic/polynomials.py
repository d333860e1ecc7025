"""Polynomials with integer coefficients, in a canonical form: equal ones are equal tuples."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

# The numbers of the variables that are multiplied, in order.
Monomial: TypeAlias = tuple[int, ...]
Term: TypeAlias = tuple[Monomial, int]
# In graded lexicographic order: the leading term is first, and any constant last.
Polynomial: TypeAlias = tuple[Term, ...]


def collected(terms: Iterable[Term]) -> Polynomial:
    sums = Counter[Monomial]()
    for monomial, coefficient in terms:
        sums[monomial] += coefficient
    kept = (term for term in sums.items() if term[1])
    return tuple(sorted(kept, key=lambda term: (-len(term[0]), term[0])))


def constant(value: int) -> Polynomial:
    return (((), value),) if value else ()


def variable(number: int) -> Polynomial:
    return (((number,), 1),)


def add(p: Polynomial, q: Polynomial) -> Polynomial:
    return collected((*p, *q))


def subtract(p: Polynomial, q: Polynomial) -> Polynomial:
    return collected((*p, *((monomial, -coefficient) for monomial, coefficient in q)))


def multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    return collected((tuple(sorted(m + n)), a * b) for m, a in p for n, b in q)


def exact_quotient(p: Polynomial, q: Polynomial) -> Polynomial | None:
    """`p / q` by long division, or None if that leaves a remainder."""
    (lead, divisor), terms = q[0], []
    while p:
        monomial, coefficient = p[0]
        if coefficient % divisor or Counter(lead) - Counter(monomial):
            return None
        rest = tuple(sorted((Counter(monomial) - Counter(lead)).elements()))
        terms.append((rest, coefficient // divisor))
        p = subtract(p, multiply((terms[-1],), q))
    return collected(terms)


def factored(p: Polynomial) -> tuple[int, Polynomial, int]:
    """`scale, core, shift` with `p = scale * core + shift`, and one core for all such `p`."""
    terms, shift = (p[:-1], p[-1][1]) if p and not p[-1][0] else (p, 0)
    if not terms:
        return 0, (), shift
    scale = math.gcd(*(coefficient for _, coefficient in terms)) * (1 if terms[0][1] > 0 else -1)
    return scale, tuple((monomial, coefficient // scale) for monomial, coefficient in terms), shift
