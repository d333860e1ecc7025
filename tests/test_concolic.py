"""A derived function gives what the code would, or nothing."""

import math
import operator
import random

import numpy as np
import pytest

from vkops._concolic import Derivation, opaque, remembered
from vkops._layout import View, ceil_div


def derived(function, given, other):
    derivation = Derivation(given, [other])
    derive = derivation.compile((function(*derivation.argument),))
    derivation.close()
    return lambda *values: (derive(values) or [None])[0]


def holds_for(function, given, candidates):
    derive = derived(function, (given,), (given + 1,))
    assert all(derive(n) in (None, function(n)) for n in candidates)
    return [n for n in candidates if derive(n) is not None]


@pytest.mark.parametrize(
    ("function", "given", "want"),
    [
        (lambda n: 3 * n - ceil_div(n, 7) % 5, 9, range(-20, 60)),
        (lambda n: min(n, 30) + max(n, 4), 9, range(4, 31)),
        (lambda n: n if ceil_div(3 * n + 1, 16) == 2 else 0, 9, range(6, 11)),
        (lambda n: n if n % 4 == 0 and n > 0 else 1, 8, range(4, 60, 4)),
        (lambda n: "abcdefgh"[(n - 1).bit_length()], 12, [*range(-14, -6), *range(9, 17)]),
        (lambda n: 100 // n if n and n < math.inf else 0, 5, range(1, 60)),
    ],
)
def test_guards_hold_wherever_the_same_branches_are_taken(function, given, want):
    assert holds_for(function, given, range(-20, 60)) == list(want)


@pytest.mark.parametrize(
    "reader",
    [float, hash, str, np.uint32, np.float32, "{:3}".format, lambda n: n / 2, lambda n: n < 9.5],
)
def test_whatever_reads_the_value_pins_it(reader):
    assert holds_for(reader, 9, range(20)) == [9]


OPERATORS = [
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, min, max),
    lambda a, b: a // b if b else -a,
    lambda a, b: a % b if b != 0 else abs(a),
    lambda a, b: a << b if 0 <= b < 5 else a >> 1,
    lambda a, b: a if a >= b else b.bit_length(),
    lambda a, b: (a == b) + a,
]


def test_random_programs():
    rng, hits = random.Random(0), 0
    for _ in range(300):
        constants = [rng.randint(-9, 9) for _ in range(3)]
        steps = [(rng.choice(OPERATORS), *rng.choices(range(5 + i), k=2)) for i in range(8)]

        def program(x, y, constants=constants, steps=steps):
            values = [x, y, *constants]
            for function, first, second in steps:
                values.append(function(values[first], values[second]))
            return tuple(values[-3:])

        x, y = rng.randint(-12, 12), rng.randint(-12, 12)
        derive = derived(program, (x, y), (x + 1, y + 2))
        assert derive(x, y) == program(x, y)
        for pair in ((x + i, y + j) for i in range(-5, 6) for j in range(-5, 6)):
            hits += (got := derive(*pair)) is not None
            assert got in (None, program(*pair))
    assert hits > 5000


def test_what_did_not_vary_must_stay_the_same_key():
    def call(n, dtype=np.dtype("float64"), width=4):  # noqa: B008
        return (("dtype", dtype),), View(np.dtype("int8"), (n, width), (n, 1))

    derive = derived(lambda params, view: view.transposed((1, 0)), call(5), call(6))
    assert derive(*call(9)) == call(9)[1].transposed((1, 0))
    assert type(derive(*call(9))) is View
    unequal = call(9)[0], call(9)[1]._replace(strides=(8, 1))
    for other in (call(9, None), call(9, width=3), call(9.0), unequal, (call(9)[0], ())):
        assert derive(*other) is None


def test_an_opaque_function_is_called_again():
    @opaque
    def root(n):
        return "small" if n < 20.5 else "large", int(math.sqrt(n))

    assert holds_for(lambda n: root(n + 1)[1] * n, 9, range(40)) == list(range(20))


def test_a_remembered_function_pins_nothing_and_keeps_no_symbol():
    double = remembered(8)(lambda n: 2 * n)
    assert holds_for(double, 9, range(20)) == list(range(20))
    assert type(double(9)) is int


def test_a_symbol_that_outlives_its_derivation_is_its_value():
    derivation = Derivation((5,), [(6,)])
    kept = derivation.argument[0] * 2
    derivation.close()
    assert (type(kept + 1), kept + 1) == (int, 11)
