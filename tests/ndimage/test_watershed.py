import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.ndimage.oracle import agree
from tests.support import assert_same
from vkops import ndimage


def scene(seed, shape, dtype="uint8", top=256):
    """Random heights, and a few markers of either sign."""
    rng = np.random.default_rng(seed)
    markers = rng.integers(-3 * (seed % 3 > 0), 5, shape) * (rng.random(shape) < 0.03)
    return rng, rng.integers(0, top, shape).astype(dtype), markers.astype("int32")


@pytest.mark.parametrize("seed", range(18))
def test_labels_are_scipys(seed):
    # Few heights make ties, and many leave cells alone in their lists, which SciPy then splices.
    shape = [(200,), (23, 31), (5, 1, 40), (4, 5, 6), (150, 2), (2, 60)][seed % 6]
    rng, x, markers = scene(seed + seed // 6, shape, top=[4, 40, 256][seed // 6])
    for structure in None, np.ones((3,) * x.ndim), rng.random((3,) * x.ndim) < 0.5:
        agree("watershed_ift", x, markers, structure)


@pytest.mark.slow
def test_a_flood_of_several_launches_from_wide_markers():
    rng, x, _ = scene(0, (100, 110), "uint16", 1500)
    smooth = scipy.ndimage.gaussian_filter(rng.standard_normal(x.shape), 3)
    markers = scipy.ndimage.label(smooth > 0.1)[0] - (smooth < -0.05)
    agree("watershed_ift", x, markers, layout="transposed")


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (4, 5)])
@pytest.mark.parametrize("marker", [0, -2])
def test_no_markers_and_nothing_else(shape, marker):
    agree("watershed_ift", np.ones(shape, "uint8"), np.full(shape, marker, "int32"))


@pytest.mark.slow
def test_labels_keep_the_markers_dtype_or_go_to_an_array():
    _, x, markers = scene(1, (12, 13))
    want, output = scipy.ndimage.watershed_ift(x, markers), vk.zeros(x.shape, "int16")
    assert ndimage.watershed_ift(x, markers, output=output) is output
    assert_same(output, want.astype("int16"))
    wide = ndimage.watershed_ift(x, markers.astype("int64") << 40, output="int8")
    assert_same(wide, want.astype("int64") << 40)


def test_under_jit():
    jitted = vk.jit(ndimage.watershed_ift)
    for seed in range(2):
        _, x, markers = scene(seed, (12, 13))
        assert_same(
            jitted(vk.asarray(x), vk.asarray(markers)), scipy.ndimage.watershed_ift(x, markers)
        )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"input": np.ones((4, 5), "int16")}, TypeError, "uint8 or uint16"),
        ({"input": np.ones((1,) * 8, "uint8")}, RuntimeError, "at most 7 axes"),
        ({"markers": np.ones((5, 4), int)}, RuntimeError, r"markers has shape \(5, 4\)"),
        ({"markers": np.ones((4, 5), "uint8")}, RuntimeError, "markers must have signed"),
        ({"output": np.ones((4, 5))}, RuntimeError, "output must have signed"),
        ({"structure": np.ones((3, 5))}, RuntimeError, "3 cells"),
    ],
)
def test_bad_arguments(options, error, message):
    good = {"input": np.ones((4, 5), "uint8"), "markers": np.ones((4, 5), int)}
    with pytest.raises(error, match=message):
        ndimage.watershed_ift(**good | options)
