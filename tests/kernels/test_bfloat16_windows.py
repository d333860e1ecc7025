"""bfloat16 in every kernel that slides a window, on values beyond the range of float16."""

import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.morphology import reference
from tests.nn.convolution_reference import FIRST, LAST, Convolution, laid_out, whole
from tests.support import assert_same, sample
from vkops import morphology, ndimage
from vkops.nn import functional as F

LARGE = 2.0**40


def large(shape, seed=0):
    return (sample(shape, "float64", seed) * LARGE).astype(vk.bfloat16)


def assert_rounded(got, want):
    """The result is a float64 one, rounded once. Sums in float32 may add their own errors."""
    assert (got.dtype, got.shape) == (vk.bfloat16, want.shape)
    values = np.asarray(got.detach()).astype("float64")
    np.testing.assert_allclose(values, want, rtol=2**-8, atol=1e-6 * np.abs(want).max())


@pytest.mark.parametrize(
    ("conv", "layout"),
    [
        (Convolution((2, 32, 7, 6), (64, 32, 3, 1), stride=2, padding=1), LAST),
        (Convolution((2, 8, 9, 7), (8, 1, 3, 3), padding=1, groups=8), LAST),
        (Convolution((2, 3, 40), (3, 1, 2), groups=3), FIRST),
    ],
    ids=["tiled", "depthwise lanes", "depthwise"],
)
def test_convolutions_round_their_exact_sums_once(conv, layout):
    values = [whole(shape, "float64", seed) for seed, shape in enumerate((conv.x, conv.w, conv.y))]
    values[0] *= 5 * LARGE
    x, w, g = (laid_out(each.astype(vk.bfloat16), layout).detach() for each in values)
    y = conv(x.requires_grad_(), w.requires_grad_())
    y.backward(g)
    for got, want in zip((y, x.grad, w.grad), conv.expected(*values), strict=True):
        assert_same(got.detach(), want.astype(vk.bfloat16))


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: F.max_pool2d(x, 3, 2, 1),
        lambda x: F.avg_pool2d(x, 3, 2, 1),
        lambda x: F.adaptive_avg_pool2d(x, (2, 1)),
        lambda x: F.adaptive_avg_pool2d(x, 1),
        lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"),
        lambda x: F.interpolate(x, scale_factor=2),
    ],
    ids=["max", "average", "shared windows", "global", "bilinear", "nearest"],
)
def test_pooling_and_interpolation(layer):
    found = {}
    for dtype in vk.bfloat16, vk.float64:
        x = vk.asarray(large((1, 2, 24, 20)).astype(dtype)).requires_grad_()
        y = layer(x)
        y.backward(vk.asarray(large(y.shape, 1).astype(dtype)))
        found[dtype] = y.detach(), x.grad
    for got, want in zip(*found.values(), strict=True):
        assert_rounded(got, np.asarray(want))


@pytest.mark.parametrize("strides", [1, 2])
def test_grey_morphology_breaks_ties_between_rounded_sums(strides):
    # Neighbouring cells lie 2 apart, so the filter's halves are lost in rounding.
    x = ((300 + 2 * whole((1, 9, 11, 3), "float64")) * LARGE).astype(vk.bfloat16)
    f = (whole((3, 2, 3), "float64", 1) / 2 * LARGE).astype(vk.bfloat16)
    for ours, theirs in [
        (morphology.dilation2d, reference.dilation),
        (morphology.erosion2d, reference.erosion),
    ]:
        assert_same(ours(x, f, strides), theirs(x, f, strides=strides))
    leaves = [vk.asarray(each).requires_grad_() for each in (x, f)]
    y = morphology.dilation2d(*leaves, strides)
    g = large(y.shape, 2)
    y.backward(vk.asarray(g))
    wanted = reference.gradients(g.astype("float64"), x, f, strides=strides)
    for leaf, want in zip(leaves, wanted, strict=True):
        assert_rounded(leaf.grad, want)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("correlate", {"weights": sample((3, 2), "float64"), "mode": "constant", "cval": LARGE}),
        ("uniform_filter1d", {"size": 4, "axis": 0}),
        ("maximum_filter", {"size": 3}),
        ("grey_erosion", {"structure": whole((2, 3), "float64") * LARGE}),
        ("median_filter", {"size": 3, "mode": "constant", "cval": -LARGE}),
        ("median_filter", {"size": 7}),
    ],
)
def test_filters(name, options):
    x = large((12, 13))
    want = getattr(scipy.ndimage, name)(x.astype("float64"), **options)
    assert_rounded(getattr(ndimage, name)(x, **options), want)


def test_ranks_put_infinity_and_then_nan_last():
    x = np.array([np.nan, np.inf, 3e38, -np.inf, -np.nan], vk.bfloat16)
    for rank, want in enumerate([x[2], np.inf, np.nan], 1):
        got = ndimage.rank_filter(x, rank, 5)[2]
        np.testing.assert_equal(float(got), float(want))


def test_labels_are_whole_numbers_up_to_256():
    x = (np.arange(514) % 2).astype(vk.bfloat16)
    labels, count = ndimage.label(x[:512], output=vk.bfloat16)
    assert (labels.dtype, count, float(labels[-1])) == (vk.bfloat16, 256, 256)
    # 257 would round to the last label.
    assert ndimage.sum_labels(x[:512], labels, [256, 257]).tolist() == [1, 0]
    with pytest.raises(RuntimeError, match="bfloat16 cannot number 257 regions"):
        ndimage.label(x, output=vk.bfloat16)
