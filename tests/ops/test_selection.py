import numpy as np
import pytest

import vkops as vk
from tests.ops.test_sorting import ORDERED, assert_same_bits, with_ties
from tests.support import LAYOUTS, assert_same, launches, on_device, sample, split_launches
from vkops._kernels.sort.selection import CHUNK, MAX_RANKS, MIN_PARTITIONED_ROW

ROW = MIN_PARTITIONED_ROW + 77
LONG = 2 * CHUNK + 5


def check_partition(a, kth, axis=-1, layout="contiguous", values=True):
    x = on_device(a, layout)
    places, ordered = np.asarray(np.argpartition(x, kth, axis)), np.sort(a, axis)
    assert places.dtype == np.intp
    assert (np.moveaxis(np.sort(places, axis), axis, -1) == np.arange(a.shape[axis])).all()
    got = np.take_along_axis(a, places, axis)
    if values:
        assert_same_bits(np.partition(x, kth, axis), got)
    cuts = np.unique(np.asarray(kth, int) % a.shape[axis])
    pieces = np.split(got, np.union1d(cuts, cuts + 1), axis)
    np.testing.assert_array_equal(np.concatenate([np.sort(p, axis) for p in pieces], axis), ordered)


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("shape", [(3, ROW), (2, LONG)], ids=["whole rows", "in chunks"])
def test_every_dtype_is_partitioned(shape, dtype):
    check_partition(with_ties(shape, dtype), [shape[1] // 3, -1, 0], values=dtype == "int64")


@pytest.mark.parametrize("kth", [0, np.int8(-1), [5, 5 - ROW], range(3, 10), range(0, 900, 9)])
def test_any_number_of_pivots(kth):
    check_partition(sample(ROW, "float32"), kth, values=np.size(kth) == 1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axis_of_any_layout(layout):
    check_partition(sample((2, ROW, 3), "float32"), 100, 1, layout)


@pytest.mark.parametrize(
    "row", [np.zeros(LONG), np.arange(LONG), np.arange(LONG) % 3, np.full(LONG, np.nan)]
)
def test_constant_sorted_and_few_valued_rows(row):
    check_partition(row.astype("float32"), LONG // 2)


def test_short_complex_flat_and_empty_arrays():
    check_partition(sample((4, 9), "int32"), [2, 6], 1)
    check_partition(sample(ROW, "complex64"), 7)
    assert vk.partition([[3, 1], [0, 2]], vk.asarray(2), axis=None)[2] == 2
    assert_same(vk.partition(vk.zeros((0, ROW)), 5), np.zeros((0, ROW)))
    assert_same(vk.argpartition(vk.zeros(0), 0), np.zeros(0, np.intp))


@pytest.mark.parametrize(
    ("dtype", "count"),
    [("int8", 3), ("float16", 3), ("uint64", 3), ("float64", 3), ("float32", MAX_RANKS - 3)],
)
def test_quantiles_select_numpys_elements(count, dtype):
    a, q = with_ties((2, LONG), dtype), np.linspace(0, 1, count)
    want = np.nanquantile(a, q, 1, method="lower")
    assert_same(vk.nanquantile(a, q, 1, method="lower"), want, zero_signs=False)


def test_medians_pass_on_nan_or_skip_it_and_a_zero_keeps_its_sign():
    a = sample((3, ROW), "float32")
    a[1, 5], a[2, ::2] = np.nan, -np.nan
    assert_same(vk.median(a, 1), np.median(a, 1))
    assert_same(vk.nanmedian(a, 1), np.nanmedian(a, 1))
    assert_same(vk.quantile(-vk.zeros(ROW), 0.5, method="lower"), -0.0)
    assert vk.median(vk.arange(-1001, 1012).astype("bfloat16")) == 5


@pytest.mark.parametrize(
    "function", [vk.median, lambda x: vk.percentile(x, [25, 75]), lambda x: vk.partition(x, 9)]
)
def test_a_long_row_is_not_sorted_and_jit_and_pieces_change_nothing(function):
    x = vk.asarray(sample(LONG, "float32"))
    want = np.asarray(function(x))
    assert sum("sort/scatter" in name for name in launches(function, x)) <= 1
    assert_same(vk.jit(function)(x), want)
    with split_launches():
        assert_same(function(x), want)


def test_gradients_follow_the_elements():
    a, g = sample((2, ROW), "float32"), sample((2, ROW), "float32", seed=1)
    x, y = (vk.asarray(a, requires_grad=True) for _ in range(2))
    (vk.partition(x, 70) * g).sum().backward()
    assert_same(vk.take_along_axis(x.grad, vk.argpartition(a, 70)), g)
    vk.quantile(y, [0.5, 0.5], 1).sum().backward()
    assert_same(y.grad, np.float32(2) * (a == np.median(a, 1, keepdims=True)))


@pytest.mark.parametrize("function", [vk.median, lambda x: vk.quantile(x, 0.25)])
def test_lengths_may_be_dynamic(function):
    x = vk.asarray(sample(ROW, "float32"))
    jitted = vk.jit(lambda x, n: function(x[:n]), dynamic_argnames="n")
    for n in ROW - 4, ROW:
        assert_same(jitted(x, n), np.asarray(function(x[:n])))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"kth": 3}, ValueError, "kth 3 is out of bounds for axis 0 of size 3"),
        ({"kth": [0, -4]}, ValueError, "kth -4 is out of bounds"),
        ({"kth": 1.0}, TypeError, "kth must hold integers"),
        ({"kth": True}, ValueError, "kth must hold integers"),
        ({"kth": [[1]]}, ValueError, "kth must have at most one dimension"),
        ({"kth": 1, "kind": "stable"}, ValueError, "kind must be 'introselect'"),
        ({"kth": 1, "axis": 1}, np.exceptions.AxisError, "axis 1"),
    ],
)
def test_bad_arguments_are_refused(options, error, message):
    for function in vk.partition, vk.argpartition:
        with pytest.raises(error, match=f"partition: {message}"):
            function([3, 1, 2], **options)
