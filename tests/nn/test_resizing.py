import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, sample
from vkops.nn import functional as F

LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}


def interpolated(x, sizes, align_corners, scales=None):
    for axis, size in enumerate(sizes, 2):
        cells = x.shape[axis]
        places = (np.arange(size) + 0.5) * (scales[axis - 2] if scales else cells / size) - 0.5
        places = np.linspace(0, cells - 1, size) if align_corners else places
        weights = np.stack([np.interp(places, range(cells), row) for row in np.eye(cells)])
        x = np.moveaxis(np.tensordot(x, weights, (axis, 0)), -1, axis)
    return x


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(
    ("cells", "sizes"),
    [((7,), (3,)), ((5, 9), (13, 4)), ((1, 6), (4, 1)), ((3, 4, 5), (6, 4, 7))],
)
def test_linear_modes_and_their_gradients(cells, sizes, align_corners):
    def resize(x):
        return F.interpolate(x, sizes, mode=LINEAR[len(sizes)], align_corners=align_corners)

    x = sample((2, 3, *cells), "float64")
    assert_close(resize(x), interpolated(x, sizes, align_corners), rtol=1e-12, atol=1e-12)
    check_gradients(lambda x: resize(x) ** 2, x, order=2, directions=1)


def test_a_scale_factor_spaces_the_samples_unless_it_is_recomputed():
    x = sample((1, 2, 5, 9), "float64")
    for recompute, scales in (None, (1 / 1.5, 1 / 0.7)), (True, None):
        got = F.interpolate(x, None, (1.5, 0.7), "bilinear", recompute_scale_factor=recompute)
        assert_close(got, interpolated(x, (7, 6), False, scales), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
@pytest.mark.parametrize(("mode", "shift"), [("nearest", 0), ("nearest-exact", 0.5)])
def test_nearest_modes_move_any_dtype(mode, shift, dtype):
    x = sample((2, 3, 5, 11), dtype)
    rows, columns = (((np.arange(m) + shift) * n / m).astype(int) for n, m in ((5, 8), (11, 4)))
    assert_same(F.interpolate(x, (8, 4), mode=mode), x[:, :, rows][..., columns])


@pytest.mark.parametrize(
    ("cells", "options", "at", "want"),
    [
        (2, {"size": 82}, 41, 0),
        (14, {"size": 46}, 23, 6),
        (26, {"size": 22}, 11, 12),
        (20, {"scale_factor": (1, 1.1)}, 11, 10),
        (20, {"scale_factor": (1, 1.01)}, 19, 19),
        (20, {"size": 26, "mode": "nearest-exact"}, 19, 15),
    ],
)
def test_nearest_ties_fall_as_in_pytorch(cells, options, at, want):
    """The values are those of PyTorch 2.13."""
    x = np.arange(cells, dtype="float32").reshape(1, 1, 1, cells)
    assert F.interpolate(x, **options)[0, 0, 0, at].item() == want


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "area"])
def test_other_gradients(mode):
    x = sample((1, 2, 6, 11), "float64")
    check_gradients(lambda x: F.interpolate(x, (20, 3), mode=mode), x)


def test_a_cell_with_more_samples_than_one_invocation_can_add():
    gradient = vk.grad(lambda x: F.interpolate(x, 140_000).sum())(vk.ones((1, 1, 2), "f4"))
    assert_same(gradient, np.full((1, 1, 2), 70_000, "float32"))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_channels_last_is_kept(dtype):
    pixels = sample((2, 12, 10, 32), dtype)
    x, want = vk.moveaxis(vk.asarray(pixels), -1, 1), np.moveaxis(pixels, -1, 1)
    smooth = F.interpolate(x, scale_factor=2, mode="bilinear")
    blocks, padded = F.interpolate(x, scale_factor=2), F.pad(x, (1, 2, 3, 4))
    exact = interpolated(want.astype("float64"), (24, 20), False)
    assert_close(smooth, exact.astype(dtype), rtol=np.finfo(dtype).eps, atol=2e-6)
    assert_same(blocks, want.repeat(2, 2).repeat(2, 3))
    assert_same(padded, np.pad(want, ((0, 0), (0, 0), (3, 4), (1, 2))))
    assert smooth.strides[1] == blocks.strides[1] == padded.strides[1] == x.itemsize


def test_a_cell_of_no_weight_does_not_spread():
    got = F.interpolate(vk.asarray([[[1.0, np.inf]]]), 3, mode="linear", align_corners=True)
    assert got.tolist() == [[[1, np.inf, np.inf]]]


@pytest.mark.parametrize(
    ("widths", "mode", "want"),
    [
        ((2, 1), "constant", [0, 0, 1, 2, 3, 4, 0]),
        ((-1, 1), "constant", [2, 3, 4, 0]),
        ((2, 1), "reflect", [3, 2, 1, 2, 3, 4, 3]),
        ((3, -2), "reflect", [4, 3, 2, 1, 2]),
        ((2, -1), "replicate", [1, 1, 1, 2, 3]),
        ((2, 1), "circular", [3, 4, 1, 2, 3, 4, 1]),
        ((-1, 2), "circular", [2, 3, 4, 2, 3]),
        ((), "constant", [1, 2, 3, 4]),
    ],
)
def test_pad(widths, mode, want):
    x = np.arange(1.0, 5.0)[None]
    assert_same(F.pad(x, widths, mode), np.array([want], "float64"))
    check_gradients(lambda x: F.pad(x, widths, mode), x, directions=1)


def test_pad_starts_from_the_last_axis():
    assert F.pad(vk.ones((1, 1)), (1, 0, 0, 1), value=7).tolist() == [[7, 1], [7, 7]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: F.interpolate(x), ValueError, "either size or scale_factor"),
        (lambda x: F.interpolate(x, 2, 2), ValueError, "either size or scale_factor"),
        (lambda x: F.interpolate(x, (2, 2, 2)), ValueError, r"each of the axes \(4, 5\)"),
        (lambda x: F.interpolate(x, 0), ValueError, "positive"),
        (lambda x: F.interpolate(x, scale_factor=np.nan), ValueError, "positive"),
        (lambda x: F.interpolate(x, scale_factor=0.1), ValueError, "leaves nothing"),
        (lambda x: F.interpolate(x, 2, recompute_scale_factor=True), ValueError, "not size"),
        (lambda x: F.interpolate(x, 2, align_corners=True), ValueError, "align_corners"),
        (lambda x: F.interpolate(x[0, 0], 2), ValueError, r"not \(4, 5\)"),
        (lambda x: F.interpolate(x, 2, mode="linear"), NotImplementedError, "'bilinear'"),
        (lambda x: F.interpolate(x, 2, mode="bicubic"), NotImplementedError, "bicubic"),
        (lambda x: F.interpolate(x, 2, antialias=True), NotImplementedError, "antialias"),
        (lambda x: F.interpolate(x > 0, 2, mode="bilinear"), TypeError, "bool"),
        (lambda x: F.pad(x, (1, 1, 1)), ValueError, "a pair for each axis"),
        (lambda x: F.pad(x, (5, 0), "reflect"), ValueError, "too wide"),
        (lambda x: F.pad(x, (-6, 3)), ValueError, "too wide"),
        (lambda x: F.pad(x, (1, 1), "reflect", 1), ValueError, "does not take a value"),
        (lambda x: F.pad(x, (1, 1), "edge"), NotImplementedError, "replicate"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(vk.ones((2, 3, 4, 5)))
