import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.gradients import check_gradients
from tests.ndimage.oracle import agree, disk, image
from tests.support import assert_same
from vkops import ndimage

X = image((6, 7, 3), "float32")


@pytest.mark.parametrize(
    "options",
    [
        {"size": 2},
        {"size": (3, 4), "axes": (2, 0), "origin": (1, -2), "mode": "constant", "cval": 2.5},
        {"size": (3, 4, 1), "mode": "valid", "batch_memory": 1800},
        {"size": 9, "axes": 1, "mode": "grid-mirror", "batch_memory": 3100},
        {"footprint": disk(1), "axes": (0, 1), "mode": "wrap"},
        {"size": (), "axes": ()},
    ],
)
def test_vectorized_filter_is_scipys(options):
    agree("vectorized_filter", X, np.max, **options)


def test_a_view_of_the_windows_is_copied():
    x = vk.asarray(X)
    got = ndimage.vectorized_filter(x, lambda w, axis: w[..., 1], size=3, axes=1, mode="valid")
    assert_same(got, X[:, 1:-1])
    assert not vk.shares_memory(got, x)


@pytest.mark.slow
def test_its_function_may_be_traced_and_differentiated():
    def spread(x):
        return ndimage.vectorized_filter(x, vk.sum, footprint=disk(1))

    x = np.arange(20.0).reshape(4, 5)
    assert_same(vk.jit(spread)(vk.asarray(x)), scipy.ndimage.correlate(x, disk(1)))
    check_gradients(spread, x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"function": 3}, "must be callable"),
        ({"size": None}, "either a size or a footprint"),
        ({"size": (3, 3)}, "an integer for each of 3 axes"),
        ({"size": 0}, "must be positive"),
        ({"origin": 0.5}, "origin must be an integer"),
        ({"mode": "valid", "origin": 1}, "takes no origin"),
        ({"mode": "edge"}, "mode must be one of"),
        ({"cval": 1}, "only mode 'constant'"),
        ({"mode": "constant", "cval": "a"}, "must be a number"),
        ({"batch_memory": 0}, "must be a positive number"),
        ({"batch_memory": 99}, "take 2268 bytes"),
    ],
)
def test_bad_arguments_are_value_errors(options, message):
    with pytest.raises(ValueError, match=f"vectorized_filter: .*{message}"):
        ndimage.vectorized_filter(X, **{"function": vk.max, "size": 3} | options)


def test_functions_of_single_pixels_name_the_way_out():
    for name, instead in ("generic_filter", "vectorized"), ("geometric_transform", "map_coord"):
        with pytest.raises(
            AttributeError, match=f"use {instead}.*scipy.ndimage.{name} on the host"
        ):
            getattr(ndimage, name)
    assert not hasattr(ndimage, "filter")
