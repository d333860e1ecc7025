import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, on_device, sample
from vkops import ndimage

LABELS = sample((7, 8), "int32") % 5 - 1
# With a label twice, and two that no cell has.
INDEX = [3, 1, 9, 1, -2, 0]
REGIONS = [(None, None), (LABELS, None), (LABELS, 2), (LABELS, INDEX)]


def distinct(dtype):
    """No two values tie, since SciPy's sort would leave the position to chance."""
    values = np.random.default_rng(0).permutation(168).reshape(3, 7, 8)
    return (values - 80 * (np.dtype(dtype).kind != "u")).astype(dtype)


def both(name, x, *args):
    with np.errstate(invalid="ignore"):
        want = getattr(scipy.ndimage, name)(x, *args)
    return getattr(ndimage, name)(on_device(x, "transposed"), *args), want


@pytest.mark.parametrize("name", ["sum", "mean", "standard_deviation", "center_of_mass"])
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_moments(name, dtype):
    for regions in REGIONS:
        got, want = both(name, sample((6, 7, 8), "uint8").astype(dtype), *regions)
        assert_close(got, np.array(want), rtol=1e-14)


@pytest.mark.parametrize("name", ["sum_labels", "mean", "variance", "median", "minimum"])
@pytest.mark.slow
def test_complex_values(name):
    x = distinct("int16") // 4 + 1j * distinct("int16").T.reshape(3, 7, 8)
    got, want = both(name, x, LABELS, 2)
    assert_close(got, np.array(want), rtol=1e-14)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_extrema(dtype):
    for regions in REGIONS:
        got, want = both("extrema", distinct(dtype), *regions)
        assert_same(got[0], np.array(want[0]))
        assert_same(got[1], np.array(want[1]))
        assert got[2:] == want[2:]


def test_ties_and_nan_in_extrema():
    x, labels = np.float32([1, 1, 2, np.nan, np.inf, np.nan, np.nan]), [1, 1, 2, 2, 3, 3, 4]
    low, high, *places = ndimage.extrema(x, labels, [1, 2, 3, 4])
    assert_same(low, np.float32([1, 2, np.inf, np.nan]))
    assert_same(high, np.float32([1, np.nan, np.nan, np.nan]))
    assert places == [[(0,), (2,), (4,), (6,)], [(1,), (3,), (5,), (6,)]]
    assert ndimage.maximum_position(x, labels, 1) == ndimage.minimum_position(x, labels, 1) == (0,)
    for name in "minimum", "maximum", "median":
        assert_same(getattr(ndimage, name)(x, labels, 2), np.array(np.nan, "float32"))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_median(dtype):
    for regions in *REGIONS[:-1], (LABELS, [3, 1, 1, -1]), (LABELS > 0, [1]):
        got, want = both("median", distinct(dtype), *regions)
        assert_same(got, np.array(want))
    assert np.isnan(ndimage.median(distinct(dtype), LABELS, [9]).item())


def test_histogram():
    x = distinct("float32")
    for regions in *REGIONS, (LABELS, 9):
        got, want = both("histogram", x, -70, 60, 13, *regions)
        pairs = zip(got, want, strict=True) if regions[1] is INDEX else [(got, want)]
        for ours, theirs in pairs:
            assert ours is None if theirs is None else ours.tolist() == theirs.tolist()


def test_histogram_spaces_its_edges_in_the_dtype_of_their_ends():
    x = np.arange(11, dtype="float32") / 10
    for ends in (x[0], x[-1]), (0, 1), (x[3], x[3]):
        assert_same(*both("histogram", x, *ends, 10))
    with pytest.raises(ValueError, match="min must not exceed"):
        ndimage.histogram(x, 1, 0, 10).tolist()


@pytest.mark.parametrize("shape", [(), (9,), (70, 90), (5, 6, 7)])
def test_find_objects(shape):
    marks = np.random.default_rng(0).integers(-1, np.prod(shape, dtype=int) // 2 + 2, shape)
    for most in 0, 3, marks.size + 5:
        got, want = both("find_objects", np.asarray(marks), most)
        assert got == want
    assert ndimage.find_objects([2**32 + 1, 1], 1) == [(slice(1, 2),)]


def test_value_indices():
    got, want = (f.value_indices(LABELS, ignore_value=0) for f in (ndimage, scipy.ndimage))
    assert list(got) == list(want)
    for value, columns in want.items():
        assert [each.tolist() for each in got[value]] == [each.tolist() for each in columns]
    assert ndimage.value_indices(np.zeros((0, 2), int)) == {}


def test_labeled_comprehension():
    def moment(values, positions):
        return np.sum(values * positions)

    for regions in REGIONS:
        got, want = both(
            "labeled_comprehension", distinct("int64"), *regions, moment, int, -1, True
        )
        assert_same(got, np.array(want))
    sizes = ndimage.labeled_comprehension([5, 6, 7], [1, 2, 2], [2, 4], len, object, None)
    assert sizes.tolist() == [2, None]


@pytest.mark.slow
def test_under_jit():
    @vk.jit
    def measure(x, labels, index):
        results = (f(x, labels, index) for f in (ndimage.variance, ndimage.median))
        return *results, x[ndimage.maximum_position(x, labels, index)[1]]

    x = distinct("float32")[0]
    for index in [1, 2], [3, 0]:
        variance, median, greatest = measure(x, LABELS, np.array(index))
        assert_close(variance, scipy.ndimage.variance(x, LABELS, index), rtol=1e-14)
        assert_same(median, scipy.ndimage.median(x, LABELS, index))
        assert greatest == x[index[1] == LABELS].max()


@pytest.mark.parametrize("name", ["center_of_mass", "variance", "maximum", "median"])
@pytest.mark.slow
def test_gradients(name):
    labels = np.array([[1, 2], [2, 1], [0, 2]])
    check_gradients(lambda x: getattr(ndimage, name)(x, labels, [1, 2]), [[1, 2], [3, 4], [5, 7]])


def test_nan_outside_a_region_leaves_the_gradient_of_its_variance():
    gradient = vk.grad(lambda x: ndimage.variance(x, [1, 1, 0]))(vk.asarray([1, 3, np.nan]))
    assert gradient.tolist() == [-1, 1, 0]


def test_unsigned_labels_meet_a_list_of_integers():
    labels = np.array([1, 2, 2], "uint64")
    assert ndimage.sum_labels([1, 2, 3], labels, [2, -1]).tolist() == [5, 0]


@pytest.mark.parametrize(
    ("labels", "index"),
    [
        (np.array([0.1, 0.2, 0.2]), [0.1, 0.2]),
        (np.array([0.1, 0.2, 0.2]), 0.2),
        (np.float32([0.1, 0.2, 0.2]), 0.2),
        (np.int32([0, 1, 1]) + 2**24, [2.0**24 + 1]),
        (np.int32([0, 1, 1]) + 2**24, np.float32([2**24])),
        (np.int32([1, 2, 2]), np.uint64([2])),
    ],
)
def test_measurements_do_not_round_labels_or_python_floats(labels, index):
    x = [0.1, 0.2, 0.3]
    want = np.array(scipy.ndimage.sum_labels(x, labels, index))
    assert_close(ndimage.sum_labels(x, labels, index), want, rtol=1e-15)


@pytest.mark.slow
def test_no_regions_and_no_cells():
    labels, count = ndimage.label(vk.zeros((3, 4)))
    assert ndimage.center_of_mass(labels, labels, range(1, count + 1)).shape == (0, 2)
    assert ndimage.maximum_position(labels, labels, []) == ndimage.find_objects(labels) == []
    assert ndimage.maximum(labels[:0], labels[:0], [1]).tolist() == [0]
    with pytest.raises(ValueError, match="no cells"):
        ndimage.maximum(labels, labels).item()


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"mean: shapes \(4, 5\) and \(2,\)"):
        ndimage.mean(vk.ones((4, 5)), [1, 2])
    with pytest.raises(ValueError, match="needs labels"):
        ndimage.histogram([1.0], 0, 1, 2, index=1)
    with pytest.raises(ValueError, match="integers"):
        ndimage.value_indices([1.0])
