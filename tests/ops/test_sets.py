import numpy as np
import pytest

import vkops as vk
from tests.support import (
    DTYPES,
    LAYOUTS,
    assert_same,
    edge_values,
    launches,
    on_device,
    run_python,
    sample,
)
from vkops._kernels.sort.integers import MAX_BUCKET
from vkops._ops.sets import MIN_MEASURED

EVERYTHING = {"return_index": True, "return_inverse": True, "return_counts": True}


def repeats(shape, dtype, seed=0):
    """Few distinct values."""
    pool = np.concatenate([edge_values(dtype), sample(20, dtype, seed)])
    if pool.dtype.kind == "f":
        pool = np.append(pool, np.finfo(dtype).smallest_subnormal)
    return np.random.default_rng(seed).choice(pool, shape)


def assert_all_same(results, wanted):
    for got, want in zip(results, wanted, strict=True):
        assert_same(got, want)


def check_standard_functions(a, layout="contiguous"):
    x = on_device(a, layout)
    values, indices, inverse, counts = np.unique(a, **EVERYTHING, equal_nan=False)
    got = vk.unique_all(x)
    assert got._fields == ("values", "indices", "inverse_indices", "counts")
    assert_all_same(got, (values, indices, inverse, counts))
    assert_all_same(vk.unique_inverse(x), (values, inverse))
    assert_all_same(vk.unique_counts(x), (values, counts))
    assert_same(vk.unique_values(x), values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_unique_of_every_dtype(dtype):
    check_standard_functions(repeats((10, 30), dtype))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (1,), (9000,)])
def test_unique_of_any_size(shape):
    check_standard_functions(repeats(shape, "float32"))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("int64", -7, -7),
        ("int64", 0, 255),
        ("int64", -(2**40), 300 - 2**40),
        ("int64", -(2**31), 2**31 - 1),
        ("int64", -5, 2**36),
        ("int64", 0, 2**45),
        ("int64", -(2**61), 2**61),
        ("int64", -(2**63), 2**63 - 1),
        ("uint64", 2**64 - 70_000, 2**64 - 1),
        ("uint64", 0, 2**64 - 1),
        ("int32", -(2**29), 2**29),
        ("int32", -(2**31), 2**31 - 1),
    ],
)
def test_many_integers_of_any_range(dtype, low, high):
    rng = np.random.default_rng(0)
    pool = np.append(rng.integers(low, high, 5000, dtype, True), np.array([low, high], dtype))
    check_standard_functions(np.append(rng.choice(pool, MIN_MEASURED), pool))


@pytest.mark.parametrize("start", [0, 1000])
@pytest.mark.parametrize(
    ("size", "passes"), [(2, 4), (MAX_BUCKET, 4), (MAX_BUCKET + 1, 12), (900, 12)]
)
def test_wide_integers_that_share_their_top_bits(size, passes, start):
    """They come last, where the sample of gaps misses them."""
    ordered = np.sort(np.append(sample(MIN_MEASURED + 500, "uint64"), np.uint64([0])))
    bucket = (ordered[start] >> 32 << 32) + np.arange(size - 1, dtype="uint64")[::-1] % 50
    a = np.concatenate([ordered, bucket, ordered[-1:].repeat(600)])
    check_standard_functions(a)
    assert scatters(a) == passes


def test_integers_take_the_passes_that_their_spread_needs():
    a = sample(MIN_MEASURED, "int64") >> 48
    assert (scatters(a), scatters(np.append(a, 2**62))) == (2, 8)


def scatters(a):
    return sum("sort/scatter" in name for name in launches(vk.unique, a))


def test_runs_of_every_length():
    check_standard_functions(np.repeat(np.arange(70, dtype="float32"), np.arange(70)))
    check_standard_functions(np.ones(4096, "float32"))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_first_occurrences_count_in_c_order(layout):
    check_standard_functions(repeats((10, 30), "float32"), layout)


def test_numpys_unique_counts_nans_as_one():
    a = repeats(300, "float32")
    assert_same(vk.unique(a), np.unique(a), zero_signs=False)
    assert_all_same(vk.unique(a, **EVERYTHING), np.unique(a, **EVERYTHING))
    assert_same(vk.unique(a, return_counts=True)[1], np.unique(a, return_counts=True)[1])
    assert vk.unique(a, equal_nan=False).size == np.unique(a, equal_nan=False).size


def test_complex_nans():
    z = [complex(1, np.nan), 2j, complex(np.nan, 0), complex(1, np.nan), 2j]
    assert_same(vk.unique_all(z).indices, [1, 0, 3, 2])
    assert_all_same(vk.unique(z, **EVERYTHING)[1:], ([1, 0], [1, 0, 1, 1, 0], [2, 3]))
    a = repeats(300, "complex64")
    assert_all_same(vk.unique(a, **EVERYTHING), np.unique(a, **EVERYTHING))


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((40, 3), 0, "int64"),
        ((2, 30, 2), -2, "float32"),
        ((30, 2), 0, "complex64"),
        ((9,), 0, "int64"),
        ((0, 3), 0, "int64"),
        ((3, 0), 0, "int64"),
    ],
)
def test_unique_slices(shape, axis, dtype):
    a = (sample(shape, "bool") * 3 - 1).astype(dtype)
    values, indices, inverse, counts = np.unique(a, **EVERYTHING, axis=axis)
    # In NumPy 2.0.0 alone, the inverse has the rank of `a`.
    wanted = values, indices, inverse.ravel(), counts
    assert_all_same(vk.unique(a, **EVERYTHING, axis=axis), wanted)


@pytest.mark.parametrize("dtype", DTYPES)
def test_isin_of_every_dtype(dtype):
    a = np.concatenate([edge_values(dtype), sample(20, dtype)]).reshape(-1, 1)
    b = np.concatenate([edge_values(dtype)[::2], a[-5:, 0]])
    assert_same(vk.isin(a, b), np.isin(a, b))
    assert_same(vk.isin(b, a, invert=True), np.isin(b, a, invert=True))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.array([1, 44], "uint8"), [1, 300]),
        (np.array([1, 2], "int32"), np.array([[1.5], [2.0]], "float32")),
        (np.array([0.1, 0.2]), [0.1]),
        (np.array([1.0, 2.0], "float32"), [1j, 2]),
        (np.array([1, 2]), []),
        (np.array([1, 2]), 2),
        (2, np.array([1, 2])),
        (np.zeros((0, 2), "float32"), [1.0]),
    ],
)
def test_isin_of_mixed_arguments(a, b):
    assert_same(vk.isin(a, b), np.isin(a, b))


@pytest.mark.parametrize("name", ["union1d", "intersect1d", "setdiff1d", "setxor1d"])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (repeats((4, 5), "float32"), repeats(30, "float32", seed=1)),
        (np.array([np.nan, 1, np.nan]), [np.nan, 1, 2]),
        (np.array([[7, 1], [7, 3]], "uint8"), np.array([-1, 7, 300], "int16")),
        (np.array([2j, 1, 1 + 1j]), [1, 5]),
        (np.array([2, 1]), []),
        (np.zeros(0, "int32"), 4),
    ],
)
def test_set_algebra(a, b, name):
    function = getattr(np, name)
    assert_same(function(vk.asarray(a), b), function(a, b), zero_signs=False)


def test_the_options_of_set_algebra():
    a, b = np.array([[5, 1], [5, 3], [9, 1]]), [3, 8, 5, 3]
    got = vk.intersect1d(a, b, return_indices=True)
    assert_all_same(got, np.intersect1d(a, b, return_indices=True))
    assert_same(vk.setdiff1d([9, 2, 5], [2], assume_unique=True), [9, 5])
    assert_same(vk.isin(a, test_elements=b, kind="table"), np.isin(a, b))
    with pytest.raises(ValueError, match="isin: kind must be"):
        vk.isin(a, b, kind="hash")


def test_jit_takes_searches_and_names_the_op_whose_shape_it_cannot_know():
    def search(x, value):
        return vk.searchsorted(vk.sort(x), value), vk.isin(x, value)

    x, jitted = vk.asarray([3.0, 1.0, 2.0]), vk.jit(search)
    assert_all_same(jitted(x, 2.0), (1, [False, False, True]))
    assert_all_same(jitted(x, 3.0), (2, [True, False, False]))
    with pytest.raises(vk.TraceError, match="unique_counts needs"):
        vk.jit(vk.unique_counts)(x)


def test_sets_need_no_optional_feature():
    run_python(
        """
        got = vk.unique_all([5, 3, 5])
        assert [each.tolist() for each in got] == [[3, 5], [1, 0], [1, 0, 1], [1, 2]]
        assert all(each.dtype == vk.int32 for each in (*got, vk.searchsorted([1], 2)))
        assert vk.unique(vk.arange(9000) % 3 - 1).tolist() == [-1, 0, 1]
        """,
        VKOPS_DISABLE="all",
    )


def test_every_nonzero_byte_is_the_same_bool():
    flags = vk.asarray([2, 0, 255, 1, 0], "uint8").view(bool)
    assert_same(vk.argsort(flags), np.array([1, 4, 0, 2, 3]))
    assert_same(vk.unique_counts(flags).counts, np.array([2, 3]))
