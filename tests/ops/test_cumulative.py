import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample
from vkops._kernels.reduce.scan import SCAN


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(1,), (1024,), (1025,), (5, 3, 7), (70, 33), (2, 1100, 3)])
def test_every_axis_of_every_layout(shape, layout):
    a = sample(shape, "int32")
    for axis in range(len(shape)):
        for initial in (False, True):
            options = {"axis": axis, "dtype": "int32", "include_initial": initial}
            assert_same(
                vk.cumulative_sum(on_device(a, layout), **options), np.cumulative_sum(a, **options)
            )


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((70_001,), 0), ((5, 8192), 1), ((7, 4099), 1), ((4500, 37), 0), ((9000, 4), 1)],
)
def test_long_lines_carry_from_chunk_to_chunk(shape, axis):
    a = sample(shape, "int32")
    for initial in (False, True):
        options = {"axis": axis, "dtype": "int32", "include_initial": initial}
        assert_same(vk.cumulative_sum(vk.asarray(a), **options), np.cumulative_sum(a, **options))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64"])
def test_integers_widen_and_wrap(dtype):
    a = sample(300, dtype)
    assert_same(vk.cumsum(a), np.cumsum(a))
    assert_same(vk.cumprod(a | (a == a)), np.cumprod(a | (a == a)))


def test_a_long_mask_counts_up():
    mask = sample(50_003, "bool")
    assert_same(vk.cumsum(mask, dtype="int32"), np.cumsum(mask, dtype="int32"))


@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-13), ("complex64", 1e-5)])
def test_floating_products(dtype, rtol):
    a = 1 + sample((3, 200), dtype) / 100
    assert_close(vk.cumprod(a, 1), np.cumprod(a, 1), rtol=rtol)


def test_float16_runs_in_float32():
    assert_same(vk.cumsum(np.ones(5000, "float16")), np.arange(1, 5001).astype("float16"))


def test_values_are_cast_before_they_are_added():
    assert_same(vk.cumsum([1.5, 1.5, -2.7], dtype="int32"), np.array([1, 2, 0], "int32"))
    a = np.array([2049, -2048], "float32")
    assert_same(vk.cumsum(a, dtype="float16"), np.cumsum(a, dtype="float16"))


def test_float32_error_does_not_grow_with_length():
    a = np.full(300_000, 0.1, "float32")
    assert_close(vk.cumsum(a), np.cumsum(a, dtype="float64").astype("float32"), rtol=5e-7)


def test_special_values_affect_only_what_follows():
    a = np.array([-0.0, -0.0, 1, np.inf, 2, -np.inf, 3], "float32")
    with np.errstate(invalid="ignore"):
        want = np.cumulative_sum(a, include_initial=True)
    assert_same(vk.cumulative_sum(a, include_initial=True), want)


def test_exclusive_scans_start_at_the_identity():
    a = sample(3000, "int32")
    want = np.maximum.accumulate(np.insert(a[:-1], 0, -(2**31)))
    assert_same(SCAN(vk.asarray(a), op="maximum", axis=0, exclusive=True), want)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_arrays(shape):
    a = np.zeros(shape, "float32")
    for initial in (False, True):
        options = {"axis": 0, "include_initial": initial}
        assert_same(vk.cumulative_prod(a, **options), np.cumulative_prod(a, **options))


def test_numpy_spellings_flatten_and_fill_out():
    a = sample((3, 4), "int64")
    assert_same(vk.cumsum(on_device(a, "transposed")), np.cumsum(a))
    assert_same(vk.cumsum(a[0, 0]), np.cumsum(a[0, 0]))
    assert_same(vk.cumsum(vk.broadcast_to(a[0], (3, 4)), 0), np.cumsum([a[0]] * 3, 0))
    x = vk.asarray(a)
    assert vk.cumsum(x, -1, out=x) is x
    assert_same(x, np.cumsum(a, -1))


def test_bad_arguments():
    x = vk.asarray(sample((3, 4), "complex64"))
    with pytest.raises(ValueError, match=r"cumulative_sum: .*\(3, 4\) needs an axis"):
        vk.cumulative_sum(x)
    with pytest.raises(np.exceptions.AxisError, match="cumprod"):
        vk.cumprod(x, 2)
    with pytest.raises(TypeError, match="imaginary"):
        vk.cumsum(x, dtype="float32")
    with pytest.raises(ValueError, match=r"out has shape \(3, 4\)"):
        vk.cumsum(x, out=x)
