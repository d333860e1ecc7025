from fractions import Fraction

import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, LAYOUTS, assert_close, assert_same, on_device, run_python, sample
from vkops._kernels.indexing import exact_sums
from vkops._kernels.indexing.scatter import SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing


def whole(shape, dtype, seed=0):
    """Values whose sum does not depend on the order of adding."""
    values = sample(shape, dtype, seed)
    return values.round() if values.dtype.kind in "fc" else values


def skewed(count, size):
    """Indices with runs of every length from one to thousands."""
    return np.minimum(np.random.default_rng(0).zipf(1.4, count), size) - 1


@pytest.mark.parametrize("row", [(), (3,), (8,)])
@pytest.mark.parametrize("size", [700, 30_000], ids=["claimed", "sorted"])
def test_the_last_duplicate_wins(row, size):
    a, values = sample((size, *row), "float32"), sample((6001, *row), "float32", 1)
    x, i = on_device(a, "reversed" if row == (3,) else "contiguous"), skewed(6001, size)
    x[vk.asarray(i - size * (np.arange(6001) % 2))] = values
    a[i] = values
    assert_same(x, a)


@pytest.mark.parametrize(
    ("dtype", "layout", "size"),
    [("float32", "contiguous", 2**21 + 77), ("uint8", "reversed", 2**23 + 77)],
    ids=["a team for each segment", "an invocation for each"],
)
def test_the_last_duplicate_wins_in_a_large_array(dtype, layout, size):
    count = size // 4 + 80
    a, values = sample(size, dtype), sample(count, dtype, 1)
    i = np.random.default_rng(0).integers(-size, size, count)
    # Stretches that crowd into one bucket, between entries that pick the same elements.
    i[9000:9900], i[50_000:70_000], i[-3:] = 5, np.arange(20_000), [size - 1, 7, 7]
    x = on_device(a, layout)
    x[vk.asarray(i)], a[i] = on_device(values, layout), values
    assert_same(x, a)

    i[[11, 9001]] = size
    x[vk.asarray(i)] = values[::-1]
    with pytest.raises(IndexError, match=f"size {size}"):
        np.asarray(x)
    a[i[i < size]] = values[::-1][i < size]
    assert_same(x, a)


def test_the_last_wins_along_a_broadcast_index():
    x = vk.zeros(3, "float32")
    x[vk.broadcast_to(vk.asarray([1, 2]), (900, 2))] = vk.arange(1800, dtype="float32").reshape(
        900, 2
    )
    assert_same(x, np.array([0, 1798, 1799], "float32"))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("row", [(), (4,)])
def test_every_duplicate_is_added(dtype, row):
    a, i, values = whole((90, *row), dtype), skewed(5001, 90), whole((5001, *row), dtype, 1)
    x = vk.asarray(a)
    vk.scatter_add(x, vk.asarray(i), values)
    np.add.at(a, i, values)
    assert_same(x, a)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 32, 33, 128, 129, 257])
def test_runs_that_start_and_end_anywhere(count):
    for length in (1, 3, 8, 16, 17, 40, count):
        i, values = np.arange(count) // length, whole(count, "float32")
        assert_same(
            vk.segment_sum(values, i), np.bincount(i, values).astype("float32"), zero_signs=False
        )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_to_a_view_from_a_view(layout):
    a, i, values = whole((3, 9, 8), "float32"), skewed((5, 7), 9), whole((3, 5, 7, 8), "float32")
    x = on_device(a, layout)
    vk.scatter_add(x, (slice(None), on_device(i, layout)), on_device(values, layout))
    np.add.at(a, (slice(None), i), values)
    assert_same(x, a)


def test_long_sums_stay_accurate_and_repeat_their_bits():
    values = np.abs(sample(200_000, "float32")) + 100
    i = np.arange(values.size) % 2
    first = vk.segment_sum(values, i)
    assert_close(first, np.bincount(i, values).astype("float32"), rtol=5e-7)
    assert_same(vk.segment_sum(values, i), np.asarray(first))


def test_float16_is_summed_in_float32():
    values = np.repeat(np.array([60000, -60000, 1], "float16"), [40, 40, 4000])
    assert_same(vk.segment_sum(values, np.zeros(values.size, int)), np.array([4000], "float16"))


def test_special_values_stay_in_their_own_element():
    x = vk.asarray([-0.0, -0.0, 1.0, 1.0, 1.0], "float32")
    i = np.repeat([0, 2, 3, 4], [50, 2, 2, 2])
    vk.scatter_add(x, i, [-0.0] * 50 + [np.inf, 1, np.inf, -np.inf, 2, 3])
    assert_same(x, np.array([-0.0, -0.0, np.inf, np.nan, 6], "float32"))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_bad_index_adds_nothing(dtype):
    x = vk.zeros(3, dtype)
    vk.scatter_add(x, vk.asarray([2, 3, -1, 2**32] * 20), 1)
    with pytest.raises(IndexError, match="size 3"):
        np.asarray(x)
    assert_same(x, np.array([0, 0, 40], dtype))


def test_scatter_add_with_a_basic_key_and_with_bad_arguments():
    x = vk.zeros(3, "int32")
    vk.scatter_add(x, slice(1, None), [1, 2])
    assert_same(x, np.array([0, 1, 2], "int32"))
    with pytest.raises(TypeError, match="cannot write a float64 result to a int32 array"):
        vk.scatter_add(x, [0], 0.5)
    with pytest.raises(TypeError, match="must be a vkops array, not ndarray"):
        vk.scatter_add(np.zeros(3), [0], 1)
    with pytest.raises(ValueError, match=r"scatter_add: cannot broadcast shape \(2,\) to \(3,\)"):
        vk.scatter_add(x, [0, 1, 1], [1, 2])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("index_shape", "axis"), [((4, 9, 6), 1), ((4, 5, 1), -1), ((7, 1, 1), 0), ((30,), None)]
)
def test_put_along_axis(index_shape, axis, layout):
    a, i = sample((4, 5, 6), "float32"), skewed(index_shape, 4)
    x, values = on_device(a, layout), sample(index_shape, "float32", 1)
    vk.put_along_axis(x, on_device(i, layout), values, axis)
    np.put_along_axis(a, i, values, axis)
    assert_same(x, a)


def test_numpys_add_at_stays_on_the_device():
    x = vk.zeros((2, 3), "float32")
    np.add.at(x, (slice(None), [2, 0, 2]), 1.5)
    assert_same(x, np.array([[1.5, 0, 3]] * 2, "float32"))


def rounded_exactly(values, dtype):
    """The sum of floats, rounded once."""
    total = sum(map(Fraction, values.tolist()))
    if abs(total) > Fraction(float(np.finfo(dtype).max)):
        return np.inf if total > 0 else -np.inf
    near = np.array(float(total), dtype)
    candidates = [near, *(np.nextafter(near, np.array(end, dtype)) for end in (-np.inf, np.inf))]
    return min(candidates, key=lambda each: abs(Fraction(float(each)) - total))


@pytest.mark.parametrize(
    ("dtype", "summed"), [("float32", "float32"), ("float32", "float64"), ("float64", "float64")]
)
@pytest.mark.parametrize("spacing", [16, 8])
def test_many_values_for_each_element_are_summed_exactly(dtype, summed, spacing, monkeypatch):
    monkeypatch.setattr(exact_sums, "_spacing", lambda rows: spacing)
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    shape = (40, 140)
    # Each row has its own magnitude, and a spread from none to the whole range.
    middles = rng.integers(limits.minexp, limits.maxexp, (40, 1))
    spreads = rng.standard_normal(shape) * np.geomspace(0.1, limits.maxexp, 40)[:, None]
    exponents = np.clip(middles + spreads.astype(int), limits.minexp + 9, limits.maxexp - 9)
    rows = np.ldexp(rng.uniform(-1, 1, shape), exponents).astype(dtype)
    rows[::3, :64] = -rows[::3, 64:128]
    big, eps, tiny = limits.max, limits.eps, limits.smallest_subnormal
    edges = [
        [big, big, -big, -big, 1],
        [-big, -big],
        [1, eps / 2],
        [1 + eps, eps / 2],
        [-1, -eps / 2, -tiny],
        [1, -tiny],
        [limits.tiny, tiny],
    ]
    for row, values in zip(rows, edges, strict=False):
        row[:] = [*values, *[0] * (shape[1] - len(values))]
    order, x = rng.permutation(rows.size), vk.zeros(40, summed)
    values, ids = vk.asarray(rows.ravel()[order]), vk.asarray(order // shape[1])
    SCATTER_ADD.results(x, values, ids, how=Indexing("add", (0,), 0))
    with np.errstate(over="ignore"):
        assert_same(x, np.array([rounded_exactly(row, summed) for row in rows], summed))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_zeros_and_special_values_among_many(dtype):
    pairs = [(-0.0, -0.0), (-0.0, 0.0), (1, -1), (np.inf, 1), (-np.inf, 1), (np.inf, -np.inf)]
    values = np.tile(np.array([*pairs, (np.nan, 1), (2, 3)], dtype), 200)
    x = vk.full((9, 2), -0.0, dtype)
    vk.scatter_add(x[::-1, 0], np.indices(values.shape)[0], values)
    want = np.full((9, 2), -0.0, dtype)
    want[::-1, 0] = [-0.0, 0, 0, np.inf, -np.inf, np.nan, np.nan, 1000, -0.0]
    assert_same(x, want)


def test_one_value_added_many_times():
    x = vk.ones(3, "float32")
    vk.scatter_add(x, np.arange(9000) % 2, 0.25)
    assert_same(x, np.array([1126, 1126, 1], "float32"))


def test_without_64_bit_atomics():
    code = """
        i, values = np.arange(9000) % 1500 // 7 * 7, np.arange(-4000, 5000, dtype="float32")
        assert vk.bincount(i, values).tolist() == np.bincount(i, values).tolist()
    """
    run_python(code, VKOPS_DISABLE="int64_atomics")
