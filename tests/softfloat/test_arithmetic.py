"""Emulated doubles give NumPy's bits, on seeded operands that crowd where rounding is hard."""

import math
import os

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, edge_values

COUNT = int(os.environ.get("VKOPS_TEST_DOUBLES", "40000"))
SEED = int(os.environ.get("VKOPS_TEST_SEED", "0"))
# Exponent fields at the ends of the range, where products reach those, and around 1, 2^53 and 2^64.
FIELDS = [
    0,
    0,
    1,
    2,
    53,
    54,
    485,
    511,
    512,
    970,
    1022,
    1023,
    1024,
    1075,
    1076,
    1086,
    1535,
    2046,
    2047,
]


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)


def patterns(rng, bits):
    """Integers of so many bits, most with a run of zeros or of ones at one end."""
    words, cut = rng.integers(0, 2**bits, COUNT, "uint64"), rng.integers(0, bits, COUNT, "uint64")
    run = (np.uint64(1) << cut) - np.uint64(1)
    return np.choose(
        rng.integers(0, 5, COUNT), [words, words >> cut, words & ~run, words | run, ~run]
    ) & np.uint64(2**bits - 1)


def doubles(rng, fields=FIELDS):
    field = np.where(
        rng.random(COUNT) < 0.7, rng.choice(fields, COUNT), rng.integers(0, 2048, COUNT)
    )
    top = (field + 2048 * rng.integers(0, 2, COUNT)).astype("uint64")
    return (top << np.uint64(52) | patterns(rng, 52)).view("float64")


def nudged(rng, x):
    """Each value, or one of its nearest neighbours."""
    return (x.view("int64") + rng.integers(-2, 3, len(x))).view("float64")


def scaled(rng, x):
    """Times powers of two, a third of which make it subnormal."""
    return np.ldexp(x, rng.choice([0, 0, -1130], len(x)) + rng.integers(0, 56, len(x)))


def hard_pairs(rng):
    a, signs = doubles(rng), rng.choice([-1.0, 1.0], COUNT)
    short, other = (rng.integers(2**26, 2**27, COUNT).astype("float64") for _ in range(2))
    pairs = [
        [grid.ravel() for grid in np.meshgrid(*[edge_values("float64")] * 2)],
        (a, doubles(rng)),
        # Sums that cancel, that tie or nearly do, and whose terms overlap in part.
        (a, nudged(rng, a) * signs),
        (a, nudged(rng, np.spacing(a) * rng.choice([0.25, 0.5, 1.5], COUNT)) * signs),
        (a, np.ldexp(np.frexp(doubles(rng))[0], np.frexp(a)[1] - rng.integers(0, 66, COUNT))),
        # Products of 54 bits tie. So do quotients that become subnormal.
        (scaled(rng, short), other),
        (scaled(rng, short * other), np.ldexp(other, rng.integers(0, 30, COUNT))),
        # Results next to the largest double, and next to the smallest normal one.
        (a, nudged(rng, np.finfo("float64").max / a)),
        (a, nudged(rng, np.finfo("float64").tiny / a)),
        near_halfway_quotients(rng),
    ]
    return [np.concatenate(each) for each in zip(*pairs, strict=True)]


def near_halfway_quotients(rng):
    """a / b is within 2^-106 of a tie m / 2^53, since m b = a 2^53 + 1 or - 1."""
    pairs = []
    for b in (rng.integers(2**52, 2**53, 1000) | 1).tolist():
        for miss in (1, -1):
            m = miss * pow(b, -1, 2**53) % 2**53 + 2**53
            pairs.append(((m * b - miss) >> 53, b))
    return np.array(pairs, "float64").T


def assert_as_numpy(device, function, *operands):
    got = function(vk, *(vk.asarray(each, device=device) for each in operands))
    assert_same(got, function(np, *operands))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_arithmetic_is_correctly_rounded(emulating, rng, name):
    assert_as_numpy(emulating, lambda xp, a, b: getattr(xp, name)(a, b), *hard_pairs(rng))


@pytest.mark.parametrize("name", ["less", "less_equal", "greater", "equal", "not_equal"])
def test_comparisons_are_exact(emulating, rng, name):
    assert_as_numpy(emulating, lambda xp, a, b: getattr(xp, name)(a, b), *hard_pairs(rng))


def test_square_roots_are_correctly_rounded(emulating, rng):
    halfway = [m * m >> 54 for m in (rng.integers(2**53, 2**54, 4000) | 1).tolist()]
    # The roots of 1 + k 2^-52 and of 4 - k 2^-51, for small odd k, are all but ties.
    steps = np.arange(1000.0)
    squares = rng.integers(1, 2**26, COUNT).astype("float64") ** 2
    x = [doubles(rng), nudged(rng, scaled(rng, squares)), np.array(halfway, "float64")]
    x += [1 + steps * 2.0**-52, 4 - steps * 2.0**-51, edge_values("float64")]
    assert_as_numpy(emulating, lambda xp, x: xp.sqrt(x), np.concatenate(x))


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "rint"])
def test_rounding_to_whole_numbers_is_exact(emulating, rng, name):
    x = np.concatenate([doubles(rng, range(1020, 1078)), nudged(rng, np.arange(-99, 99) / 2)])
    assert_as_numpy(emulating, lambda xp, x: getattr(xp, name)(x), x)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_narrowing_is_correctly_rounded(emulating, rng, dtype):
    width = 8 * np.dtype(dtype).itemsize
    below = patterns(rng, width).astype(f"uint{width}").view(dtype)
    ties = below.astype("float64") + np.spacing(below).astype("float64") / 2
    largest = np.finfo(dtype).max
    overflow = np.full(20, float(largest) + float(largest - np.nextafter(largest, 0)) / 2)
    x = np.concatenate([doubles(rng, range(870, 1155)), nudged(rng, ties), nudged(rng, overflow)])
    assert_as_numpy(emulating, lambda xp, x: x.astype(dtype), x)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint32", "int64", "uint64"])
def test_widening_is_exact_or_correctly_rounded(emulating, rng, dtype):
    width = 8 * np.dtype(dtype).itemsize
    x = patterns(rng, width).astype(f"uint{width}").view(dtype)
    assert_as_numpy(emulating, lambda xp, x: x.astype("float64"), x)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_conversion_to_integers_truncates_and_saturates(emulating, rng, dtype):
    limits, x = np.iinfo(dtype), doubles(rng, range(1020, 1090))
    x = x[np.isfinite(x) & (x > limits.min - 1)]
    want = np.array([min(math.trunc(each), limits.max) for each in x.tolist()], dtype)
    assert_same(vk.asarray(x, device=emulating).astype(dtype), want)
