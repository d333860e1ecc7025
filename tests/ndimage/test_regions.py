import dataclasses

import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.ndimage.oracle import agree
from tests.support import assert_close, assert_same, on_device, run_python, sample
from vkops import ndimage
from vkops._runtime.kernel import Shader

SEEDS = range(24)


def draw(seed, shares=(0.2, 0.4, 0.6, 0.8)):
    """A generator, a binary image whose rows end anywhere in a word, and a symmetric structure."""
    rng, rank = np.random.default_rng(seed), seed % 4 + 1
    shape = [*rng.integers(1, 48 // rank**2 + 3, rank - 1), rng.choice([1, 7, 32, 33, 70, 96, 270])]
    structure = rng.random((3,) * rank) < rng.choice([0.15, 0.3, 0.7])
    return rng, rng.random(shape) < rng.choice(shares), structure | np.flip(structure)


def check_labels(x, structure=None, layout="contiguous"):
    got, count = ndimage.label(on_device(x, layout), structure)
    want, wanted_count = scipy.ndimage.label(x, structure)
    assert (type(count), count) == (int, wanted_count)
    assert_same(got, want)


@pytest.mark.parametrize("seed", SEEDS)
def test_labels_are_scipys(seed):
    _, x, structure = draw(seed)
    check_labels(x)
    check_labels(x, structure)


@pytest.mark.parametrize(("driver", "plain"), [("nvidia", True), ("radv", False)])
def test_only_nvidias_driver_has_plain_accesses_beside_the_atomics(driver, plain, monkeypatch):
    device, make, chosen = vk.default_device(), Shader.pipeline, set()

    def noting(shader, device, constants, *others):
        if shader.name.startswith("regions/"):
            chosen.add((shader.name, constants["PLAIN_ACCESS"]))
        return make(shader, device, constants, *others)

    monkeypatch.setattr(device, "_profile", dataclasses.replace(device._profile, driver=driver))
    monkeypatch.setattr(Shader, "pipeline", noting)
    check_labels(np.random.default_rng(0).random((200, 300)) < 0.6)
    assert chosen == {("regions/label", plain), ("regions/unite", plain)}


def serpent(rows, columns):
    x = np.zeros((rows, columns), bool)
    x[:, ::2] = x[0, 1::4] = x[-1, 3::4] = True
    return x


@pytest.mark.parametrize(
    "x",
    [serpent(200, 301), np.ones((70_000, 2), bool), sample((700, 700), "uint8") < 152],
    ids=["serpent", "long", "percolating"],
)
def test_regions_that_wind_far(x):
    check_labels(x)


@pytest.mark.parametrize(
    ("dtype", "layout"), [("uint8", "offset"), ("int16", "reversed"), ("float32", "transposed")]
)
def test_any_dtype_and_strides(dtype, layout):
    x = (sample((9, 35), dtype) * sample((9, 35), "bool", 1)).astype(dtype)
    if dtype == "float32":
        x[::2, ::3] = np.nan
    check_labels(x, layout=layout)
    agree("distance_transform_edt", x, layout=layout)
    agree("binary_fill_holes", x, layout=layout)


@pytest.mark.parametrize("x", [np.array(3), np.array(0), np.ones((0, 3)), np.ones((1, 1))])
def test_tiny_inputs(x):
    check_labels(x)
    agree("distance_transform_edt", x)
    agree("binary_fill_holes", x)


def test_labels_go_to_an_array_or_a_dtype_that_can_hold_them():
    x, output = np.arange(600) % 2, vk.zeros(600, "uint16")
    assert ndimage.label(x, output=output) == 300
    assert_same(output, scipy.ndimage.label(x, output="uint16")[0])
    assert ndimage.label(x[:510], output="uint8")[0].dtype == "uint8"
    small = vk.zeros(600, "uint8")
    with pytest.raises(RuntimeError, match="uint8 cannot number 300"):
        ndimage.label(x, output=small)
    assert not small.any()


@pytest.mark.parametrize("seed", SEEDS)
def test_holes_are_scipys(seed):
    _, x, structure = draw(seed, (0.5, 0.7, 0.9))
    agree("binary_fill_holes", x)
    agree("binary_fill_holes", x, structure)
    agree("binary_fill_holes", x, axes=range(x.ndim // 2, x.ndim))


@pytest.mark.parametrize(
    ("structure", "origin"), [([[0, 1, 0], [1, 1, 0]], 0), (np.ones((1, 5)), 0), (None, (0, 1))]
)
def test_holes_for_steps_that_labelling_cannot_follow(structure, origin):
    agree("binary_fill_holes", sample((12, 14), "uint8") > 80, structure, origin=origin)


@pytest.mark.parametrize("seed", SEEDS)
def test_distances_and_indices_are_scipys(seed):
    rng, x, _ = draw(seed, (0.5, 0.9, 0.99, 0.999))
    for sampling in None, rng.choice([0.5, 1, 3], x.ndim), 0.1 + 3 * rng.random(x.ndim):
        got = ndimage.distance_transform_edt(x, sampling, return_indices=True)
        want = scipy.ndimage.distance_transform_edt(x, sampling, return_indices=True)
        assert_close(got[0], want[0], rtol=0 if sampling is None else 1e-15)
        assert_same(got[1], want[1])


@pytest.mark.parametrize("sampling", [None, (1, 0), (1, 1e-30), (1e-30, 1), (40, 1)])
def test_distances_where_the_search_guesses_poorly(sampling):
    x = np.hypot(*np.ogrid[-40:41, -300:301:2]) < 250
    x[:, 60:240] &= np.hypot(*np.ogrid[-40:41, -90:90]) < 95
    got = ndimage.distance_transform_edt(x, sampling)
    assert_close(got, scipy.ndimage.distance_transform_edt(x, sampling), rtol=1e-15)


@pytest.mark.parametrize("shape", [(2, 70_000), (70_000, 2)])
def test_squared_distances_past_32_bits(shape):
    x = np.ones(shape, bool)
    x[0, 1] = False
    agree("distance_transform_edt", x)


def test_an_image_with_no_background_is_measured_as_in_scipy():
    agree("distance_transform_edt", np.ones((3, 4, 2)))
    agree("distance_transform_edt", np.ones((3, 4, 2)), None, False, True)


def test_distances_and_indices_go_to_arrays():
    x, distances, indices = 1 - np.eye(4), vk.empty((4, 4), "float32"), vk.empty((2, 4, 4), "int32")
    want = scipy.ndimage.distance_transform_edt(x, return_indices=True)
    assert ndimage.distance_transform_edt(x, None, True, True, distances, indices) is None
    assert_same(distances, want[0].astype("float32"))
    assert_same(indices, want[1])
    assert_same(ndimage.distance_transform_edt(x, None, True, True, distances), want[1])


def test_a_device_with_no_64_bit_types():
    code = """
        import scipy.ndimage
        from vkops import ndimage

        x = np.random.default_rng(0).random((30, 50)) < 0.97
        got = ndimage.distance_transform_edt(x, (0.3, 0.7))
        assert got.dtype == "float32"
        np.testing.assert_allclose(got, scipy.ndimage.distance_transform_edt(x, (0.3, 0.7)), 1e-6)
        assert ndimage.sum_labels(~x) == (~x).sum()
    """
    run_python(code, VKOPS_DISABLE="int64,float64")


def test_holes_and_distances_under_jit():
    jitted = vk.jit(lambda x: ndimage.distance_transform_edt(ndimage.binary_fill_holes(x)))
    for seed in range(2):
        x = sample((9, 35), "bool", seed)
        want = scipy.ndimage.distance_transform_edt(scipy.ndimage.binary_fill_holes(x))
        assert_same(jitted(x), want)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("label", {"structure": [1, 1, 1]}, RuntimeError, r"\(3,\) and \(4, 5\)"),
        ("label", {"structure": np.ones((3, 5))}, ValueError, "3 cells"),
        ("label", {"structure": np.tri(3)}, ValueError, "symmetric"),
        ("binary_fill_holes", {"structure": [1, 1, 1]}, RuntimeError, "1 axes but filters 2"),
        ("distance_transform_edt", {"sampling": (1, 2, 3)}, RuntimeError, "3 values for 2 axes"),
        ("distance_transform_edt", {"sampling": np.nan}, ValueError, "finite"),
        ("distance_transform_edt", {"return_distances": False}, RuntimeError, "must be true"),
        ("distance_transform_edt", {"distances": [0.0]}, TypeError, "must be an array"),
    ],
)
def test_bad_arguments(name, options, error, message):
    with pytest.raises(error, match=message):
        getattr(ndimage, name)(vk.ones((4, 5)), **options)


def test_bad_targets():
    x = vk.ones((4, 5))
    with pytest.raises(ValueError, match=r"output has shape \(5, 4\)"):
        ndimage.label(x, output=x.T)
    with pytest.raises(RuntimeError, match="return_indices must be true"):
        ndimage.distance_transform_edt(x, indices=x)
    with pytest.raises(RuntimeError, match=r"int32 of shape \(2, 4, 5\), not float64"):
        ndimage.distance_transform_edt(x, return_indices=True, indices=x)
