import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.ndimage.oracle import agree
from tests.support import assert_same, on_device
from vkops import ndimage

SHAPES = [(600,), (70, 9), (1, 13, 20), (2, 20, 25), (20, 2, 25), (9, 10, 3), (3, 4, 5, 4)]


def cells(shape, seed=0):
    """An image with a few zeros, so that paths are long and many tie."""
    x = np.ones(shape, bool)
    x.flat[np.random.default_rng(seed).integers(x.size, size=5)] = False
    return x


def agree_with_indices(name, x, *args, layout="contiguous"):
    want = getattr(scipy.ndimage, name)(x, *args, return_indices=True)
    got = getattr(ndimage, name)(on_device(x, layout), *args, return_indices=True)
    for pair in zip(got, want, strict=True):
        assert_same(*pair)
    assert_same(getattr(ndimage, name)(x, *args), want[0])


@pytest.mark.parametrize("shape", SHAPES)
def test_chamfer_distances_and_indices_are_scipys(shape):
    lopsided = np.random.default_rng(shape[0]).random((3,) * len(shape)) < 0.5
    for metric in "taxicab", "chessboard", lopsided:
        agree_with_indices("distance_transform_cdt", cells(shape), metric)


def test_paths_that_must_zigzag():
    agree_with_indices("distance_transform_cdt", cells((30, 2)), np.indices((3, 3)).sum(0) % 2 == 0)
    x = np.ones((12, 2, 25), bool)
    x[0, 0, -1] = x[-1, 1, 0] = False
    agree_with_indices("distance_transform_cdt", x)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES[::2])
def test_brute_force_takes_the_last_of_the_nearest_zeros(shape):
    x = cells(shape) & (np.indices(shape).sum(0) % 23 > 0)
    for metric in "euclidean", "Manhattan", "chessboard":
        agree_with_indices("distance_transform_bf", x, metric)
    agree_with_indices("distance_transform_bf", x, "euclidean", [2, 0.5, 1, 3][: x.ndim])


@pytest.mark.parametrize("x", [np.ones((3, 4)), np.zeros((3, 4)), np.ones((1, 1)), np.ones((0, 3))])
def test_images_of_one_value(x):
    agree_with_indices("distance_transform_cdt", x)
    for metric in "euclidean", "taxicab":
        agree_with_indices("distance_transform_bf", x, metric)


def test_any_dtype_and_strides():
    x = np.where(cells((9, 12)), np.float32("nan"), np.float32(0))
    agree_with_indices("distance_transform_cdt", x, layout="transposed")
    agree_with_indices("distance_transform_bf", x, "taxicab", layout="reversed")
    agree("distance_transform_cdt", cells((9, 12)) * np.complex64(1j))


def test_a_metric_of_numbers_is_read_by_its_bytes_as_in_scipy():
    for dtype in "uint8", "int16", "float64":
        agree("distance_transform_cdt", cells((9, 12)), np.ones((3, 3), dtype))


def test_results_go_to_arrays():
    x, distances, indices = cells((5, 6)), vk.empty((5, 6), "int32"), np.empty((2, 5, 6), "int32")
    want = scipy.ndimage.distance_transform_cdt(x, return_indices=True)
    assert ndimage.distance_transform_cdt(x, "chessboard", True, True, distances, indices) is None
    assert_same(distances, want[0])
    np.testing.assert_array_equal(indices, want[1])


def test_under_jit():
    jitted = vk.jit(lambda x: ndimage.distance_transform_cdt(x, "chessboard", False, True))
    for seed in range(2):
        x = cells((4, 5, 6), seed)
        want = scipy.ndimage.distance_transform_cdt(x, "chessboard", False, True)
        assert_same(jitted(vk.asarray(x)), want)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("cdt", {"metric": "euclidean"}, ValueError, "invalid metric"),
        ("cdt", {"metric": np.ones((3, 5))}, ValueError, "3 cells"),
        ("cdt", {"distances": np.ones((4, 5))}, ValueError, "must be int32"),
        ("cdt", {"return_distances": False}, RuntimeError, "must be true"),
        ("bf", {"metric": "hamming"}, RuntimeError, "metric must be"),
        ("bf", {"metric": "taxicab", "distances": np.ones((4, 5))}, RuntimeError, "be uint32"),
    ],
)
def test_bad_arguments(name, options, error, message):
    with pytest.raises(error, match=message):
        getattr(ndimage, f"distance_transform_{name}")(vk.ones((4, 5)), **options)
