import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.ndimage.oracle import SEEDS, Draw, agree, disk, image
from tests.support import assert_same, edge_values, launches, sample
from vkops import ndimage
from vkops._kernels.filters import sorted_tiles


@pytest.mark.parametrize("seed", SEEDS)
def test_extremes_are_scipys(seed):
    draw = Draw(seed)
    for name in "maximum_filter", "minimum_filter":
        agree(name, draw.x, draw.size, **draw.window | {"mode": draw.modes})
        agree(name, draw.x, footprint=draw.footprint, **draw.window)
        agree(name + "1d", draw.x, draw.size[0], **draw.line)


@pytest.mark.parametrize("seed", SEEDS)
def test_ranks_are_scipys(seed):
    draw = Draw(seed)
    # SciPy's path for one axis ignores a footprint's holes.
    x, taps = draw.x[..., None], draw.footprint.sum()
    rank = draw.rng.integers(-taps, taps)
    agree("median_filter", x, draw.size, **draw.window)
    agree("rank_filter", x, rank, footprint=draw.footprint, **draw.window)
    agree("percentile_filter", x, draw.pick(-30, 100, 62.5), draw.size, **draw.window)


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "mode"),
    [
        ((190, 300), "uint8", 31, "reflect"),
        ((70, 83, 3), "uint16", (3, 20, 1), "constant"),
        ((20, 30, 40), "float32", 3, "nearest"),
        ((300, 6), "float64", (290, 1), "mirror"),
        ((7000,), "int32", 8300, "nearest"),
    ],
)
def test_large_boxes(shape, dtype, size, mode):
    # A random walk, so that the extremes of long windows differ from each other.
    x = np.cumsum(image(shape, "float64"), 0).astype(int).astype(dtype)
    agree("minimum_filter", x, size, mode=mode, cval=9)


@pytest.mark.parametrize(
    ("shape", "dtype", "footprint"),
    [
        ((100, 270), "uint8", np.ones((3, 3))),
        ((100, 270), "float32", np.ones((5, 5))),
        ((70, 83, 3), "float64", np.ones((2, 3, 1))),
        ((130, 131), "float32", np.ones((9, 1))),
        pytest.param((130, 131), "float32", np.ones((9, 9)), marks=pytest.mark.slow),
        pytest.param((130, 130), "uint16", disk(4), marks=pytest.mark.slow),
        ((30, 40), "uint8", disk(5)),
    ],
)
def test_large_medians(shape, dtype, footprint):
    agree("median_filter", image(shape, dtype), footprint=footprint, mode="constant", cval=1)


@pytest.mark.parametrize(
    ("shape", "window", "rank", "mode"),
    [
        ((70, 83), (11, 12), 66, "reflect"),
        ((3, 40, 50, 2), (1, 7, 15, 1), 1, "constant"),
        ((5003, 1), (301, 1), -2, "wrap"),
        ((17, 18, 19), (5, 4, 5), 30, "mirror"),
        ((5, 6, 7, 8), (3, 3, 3, 3), 40, "nearest"),
        pytest.param((9, 40), (91, 93), 3000, "constant", marks=pytest.mark.slow),
    ],
)
def test_large_windows_are_ranked_from_sorted_tiles(shape, window, rank, mode, monkeypatch):
    monkeypatch.setattr(sorted_tiles, "MAX_BATCH", 1 << 15)
    monkeypatch.setattr(sorted_tiles, "SETUP_COST", 0)
    monkeypatch.setattr(sorted_tiles, "BUSY", 1 << 8)
    # A ramp, so that the windows of a tile find their cells far apart, with many ties.
    x = np.round(image(shape, "float32") + np.arange(shape[1]).reshape(-1, *[1] * (len(shape) - 2)))
    x, footprint = x.astype("float32"), np.random.default_rng(0).random(window) < 0.9
    options = {"footprint": footprint, "mode": mode, "origin": [-(n // 3) for n in window]}
    assert "rank_sorted" in str(launches(lambda: ndimage.rank_filter(x, rank, **options)))
    agree("rank_filter", x, rank, **options)


def test_a_median_of_many_taps_settles_its_bits_in_several_launches(monkeypatch):
    monkeypatch.setattr(sorted_tiles, "SETUP_COST", np.inf)
    agree("median_filter", image((4, 5), "float64"), (99, 101), mode="wrap")


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "float32", "float64"])
def test_the_whole_range_is_in_order_with_nan_last(dtype):
    x = np.random.default_rng(0).choice(edge_values(dtype), 99)
    if x.dtype.kind == "f":
        x[::7] = -np.nan
    # Sorted tiles take the longest window. They know of a dtype only what `sort` does.
    for size in (3, 201, 11) if dtype == "float32" else (3, 11):
        windows = np.sort(sliding_window_view(np.pad(x, size // 2, "wrap"), size))
        got = ndimage.median_filter(x, size, mode="wrap")
        assert_same(got, windows[:, size // 2], zero_signs=False)
    got = ndimage.maximum_filter(x, 11, mode="wrap")
    assert_same(got, np.fmax.reduce(windows, 1), zero_signs=False)


def test_only_a_window_of_nothing_but_nan_gives_nan():
    x = np.array([1, np.nan, np.nan, np.nan, 2], "float32")
    assert_same(ndimage.minimum_filter(x, 3), np.array([1, 1, np.nan, 2, 2], "float32"))


@pytest.mark.parametrize(
    ("name", "cval", "output"),
    [
        ("maximum_filter", -np.inf, None),
        ("minimum_filter", np.inf, None),
        ("maximum_filter", 300, None),
        ("minimum_filter", -1, "int32"),
        ("minimum_filter", 0.5, "float32"),
    ],
)
def test_a_constant_that_the_input_cannot_hold(name, cval, output):
    agree(name, sample((6, 7), "uint8"), 3, output=output, mode="constant", cval=cval)
