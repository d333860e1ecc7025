import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_same, edge_values, on_device, sample


def assert_finds(x, a):
    for got, want in zip(vk.nonzero(x), np.nonzero(a), strict=True):
        assert_same(got, want)
    assert_same(vk.flatnonzero(x), np.flatnonzero(a))
    assert_same(vk.argwhere(x), np.argwhere(a))


@pytest.mark.parametrize("size", [0, 1, 15, 17, 4095, 4096, 4097, 30_001])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_masks_of_any_length_and_density(size, share):
    mask = np.random.default_rng(0).random(size) < share
    assert_finds(vk.asarray(mask), mask)
    a = sample(size, "float32")
    assert_same(vk.asarray(a)[vk.asarray(mask)], a[mask])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(70, 90), (3, 1, 5, 2, 7), (2, 0, 3)])
def test_coordinates_come_in_c_order(shape, layout):
    mask = sample(shape, "bool")
    assert_finds(on_device(mask, layout), mask)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "float32", "complex64"])
def test_nan_is_nonzero_and_negative_zero_is_not(dtype):
    assert_finds(edge_values(dtype), edge_values(dtype))


def test_any_nonzero_byte_is_true():
    mask = np.arange(256, dtype="uint8").view(bool)
    assert_same(vk.flatnonzero(mask), np.arange(1, 256))


def test_true_elements_past_the_end_of_a_view_are_not_found():
    assert_same(vk.flatnonzero(vk.ones(32, bool)[:19]), np.arange(19))


def test_0d_arrays():
    for value in (0, 3):
        assert_same(vk.argwhere(value), np.argwhere(value))
        assert_same(vk.flatnonzero(value), np.flatnonzero(value))
    with pytest.raises(ValueError, match="at least one dimension"):
        vk.nonzero(3)


def test_where_with_a_condition_alone_is_nonzero():
    mask = sample((4, 5), "bool")
    for got, want in zip(np.where(vk.asarray(mask)), np.where(mask), strict=True):
        assert_same(got, want)
    with pytest.raises(ValueError, match="both x1 and x2"):
        vk.where(mask, 1)
