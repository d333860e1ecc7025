import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.ndimage.oracle import MODES, SEEDS, Draw, agree, image
from tests.support import assert_close, assert_same, launches, run_python, sample
from vkops import ndimage

# In units of the last place of the largest value. SciPy adds float32 in float64.
ROUNDING = 16


@pytest.mark.parametrize("seed", SEEDS)
def test_correlation_is_scipys(seed):
    draw = Draw(seed)
    weights = draw.rng.standard_normal(draw.size) * draw.footprint
    for name in "correlate", "convolve":
        agree(name, draw.x, weights, tolerance=ROUNDING, **draw.window)
        line = draw.rng.standard_normal(draw.size[0])
        agree(name + "1d", draw.x, line, tolerance=ROUNDING, **draw.line)


@pytest.mark.parametrize("seed", SEEDS)
def test_smoothing_and_differences_are_scipys(seed):
    draw = Draw(seed)
    x, options = draw.x, draw.options | {"tolerance": ROUNDING}
    several = options | {"mode": draw.modes, "axes": draw.axes}
    sigmas = [draw.pick(0, 1.0, 2.0) for _ in draw.axes]
    agree("gaussian_filter", x, sigmas, **several)
    agree("gaussian_filter1d", x, 1.5, draw.axes[0], draw.pick(0, 1, 2, 3), radius=4, **options)
    agree("uniform_filter", x, draw.size, origin=draw.origin, **several)
    agree("uniform_filter1d", x, draw.size[0], tolerance=ROUNDING, **draw.line)
    agree("laplace", x, **several)
    agree(draw.pick("sobel", "prewitt"), x, draw.axes[0], **options)


@pytest.mark.parametrize("seed", range(6))
def test_derivatives_of_gaussians_are_scipys(seed):
    draw = Draw(seed)
    options = draw.options | {"tolerance": ROUNDING, "mode": draw.modes, "axes": draw.axes}
    agree("gaussian_laplace", draw.x, [draw.pick(0.7, 1.0) for _ in draw.axes], **options)
    # A square that wraps to a negative number has no root.
    x = draw.x >> 8 if draw.x.dtype == "int32" else draw.x
    agree("gaussian_gradient_magnitude", x, 1.0, truncate=2, **options)


def test_a_users_derivative():
    def derivative(module):
        def along(x, axis, output, mode, cval, weights, *, origin):
            return module.correlate1d(x, weights, axis, output, mode, cval, origin)

        return along, None, ["wrap", "constant"], 2, ([1, -3, 2],), {"origin": 1}

    x = image((6, 7), "float32")
    for name in "generic_laplace", "generic_gradient_magnitude":
        want = getattr(scipy.ndimage, name)(x, *derivative(scipy.ndimage))
        assert_close(getattr(ndimage, name)(x, *derivative(ndimage)), want, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "dtype", "args", "cval"),
    [
        ("correlate", "complex64", (sample((2, 3), "complex128"),), 1 - 2j),
        ("convolve", "float32", (sample((2, 3), "complex128"),), 3),
        ("correlate1d", "uint8", ([1j, 2, 3 - 1j],), 3),
        ("convolve1d", "complex128", ([1j, 2],), 2j),
        ("uniform_filter", "complex64", (3,), 2j),
        ("sobel", "complex64", (), 1),
        ("gaussian_gradient_magnitude", "complex64", (1,), 1 + 1j),
    ],
)
def test_complex_input_weights_and_cval(name, dtype, args, cval):
    x, options = sample((6, 7), dtype), {"mode": "constant", "cval": cval}
    want = getattr(scipy.ndimage, name)(x, *args, **options)
    assert_close(getattr(ndimage, name)(x, *args, **options), want, rtol=1e-5, atol=1e-5)


def test_complex_weights_take_a_traced_cval():
    jitted = vk.jit(lambda x, cval: ndimage.convolve1d(x, [1j, 2], mode="constant", cval=cval))
    for cval in 1.5, -3.0:
        want = np.array([2 + 3j, 6 + cval * 1j], "complex64")
        assert_same(jitted(vk.asarray([1, 3], "float32"), cval), want)


def test_a_real_output_dtype_is_promoted_with_a_warning():
    with pytest.warns(UserWarning, match="promoting specified output dtype to complex"):
        assert ndimage.correlate1d([1, 2], [1j], output=np.float32).dtype == "complex64"


def test_flat_areas_of_integers_truncate_as_in_scipy():
    # Each sum is within a rounding error of a whole number, so any other order of adding shows.
    x = np.repeat(np.arange(256, dtype="uint8"), 64).reshape(256, 64)
    agree("gaussian_filter1d", x, 3.0)
    agree("gaussian_filter1d", x[::2].T, 3.0, 0)
    agree("correlate1d", x[::4], [0.1, 0.2, 0.3, 0.4])
    agree("correlate", x[::4, :8, None], np.full((1, 3, 3), 1 / 9))
    agree("uniform_filter1d", x[::4], 7)


@pytest.mark.parametrize(
    ("shape", "window", "mode"),
    [
        ((150, 260), (1, 25), "reflect"),
        ((150, 262), (12, 1), "constant"),
        ((90, 271), (4, 19), "mirror"),
        ((2, 70, 130, 3), (1, 3, 3, 1), "wrap"),
        ((12, 40, 150), (3, 2, 3), "nearest"),
        ((3, 6000), (9, 1), "mirror"),
    ],
)
def test_large_images_take_the_tuned_kernels(shape, window, mode):
    x, weights = image(shape, "float32"), sample(window, "float64")
    agree("correlate", x, weights, mode=mode, cval=2, tolerance=ROUNDING)


@pytest.mark.parametrize("mode", MODES)
def test_a_window_may_be_many_times_as_long_as_its_axis(mode):
    for size in 1, 2, 5:
        x = image((size, 3), "float64")
        agree("correlate1d", x, np.arange(24.0), 0, mode=mode, cval=3, origin=-7)
        agree("uniform_filter1d", x, 701, 0, mode=mode, cval=3, origin=9, tolerance=1000)


def test_windows_of_many_taps_go_in_pieces():
    x = image((7, 9), "float64")
    agree("correlate1d", x, sample(5000, "float64"), mode="wrap", tolerance=1000)
    agree("correlate", x, sample((70, 70), "float64"), mode="constant", cval=2.0)


def test_the_output_dtype_is_also_that_between_axes():
    x = image((9, 11), "uint8")
    agree("sobel", x, output="int32")
    agree("gaussian_filter", x, 1.0, output=np.float32, tolerance=ROUNDING)
    agree("uniform_filter", 40 * image((9, 11), "float32"), 3, output="int32")


def test_zero_weights_leave_out_what_is_not_finite():
    x = image((6, 7), "float32")
    x[2, 3], x[4, 1] = np.nan, np.inf
    weights = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert_close(ndimage.correlate(x, weights), scipy.ndimage.correlate(x, weights), rtol=1e-5)
    line = [1, 0, 1]
    assert_close(ndimage.correlate1d(x, line), scipy.ndimage.correlate1d(x, line), rtol=1e-5)


@pytest.mark.parametrize(("cells", "weights"), [(1e30, 1e-50), (1e-30, 1e45)])
def test_weights_that_float32_cannot_hold(cells, weights):
    x, line = image((6, 7), "float32") * np.float32(cells), np.array([1, 0, 3]) * weights
    assert_same(ndimage.correlate1d(x, line), scipy.ndimage.correlate1d(x, line))


LARGEST = np.finfo("float32").max
MIXED = np.array([[1, 1, 1], [-1, 1, -1], [-1, 1, -1]])


@pytest.mark.parametrize("cell", [3e38, -LARGEST, 1e-33])
@pytest.mark.parametrize(
    ("name", "shape", "args"),
    [
        *(("uniform_filter", (9,), (size,)) for size in (3, 41, 300, 1111)),
        ("uniform_filter", (300, 260), (17,)),
        ("gaussian_filter", (300, 260), (1.7,)),
        ("correlate1d", (9,), ([1, 1, -1],)),
        ("correlate1d", (9,), ([1, 1, -0.5],)),
        ("correlate", (7, 8), (MIXED,)),
        ("correlate", (3, 4, 3, 4), (np.multiply.outer(MIXED, MIXED),)),
    ],
)
def test_a_float32_sum_overflows_only_if_its_result_does(name, shape, args, cell):
    x = np.full(shape, cell, "float32")
    with np.errstate(over="ignore"):
        want = getattr(scipy.ndimage, name)(x, *args)
    assert_close(getattr(ndimage, name)(x, *args), want, rtol=1e-5)


@pytest.mark.parametrize("size", [3, 300])
@pytest.mark.parametrize("cell", [np.inf, np.nan])
def test_a_mean_keeps_what_is_not_finite(size, cell):
    x = np.full(9, cell, "float32")
    assert_same(ndimage.uniform_filter(x, size), x)


@pytest.mark.parametrize("cval", [-3.4e38, 5e38])
def test_cval_may_be_vast(cval):
    x, options = image((6, 7), "float32"), {"mode": "constant", "cval": cval}
    want = scipy.ndimage.uniform_filter1d(x, 5, **options)[:, [0, -1]]
    assert_close(ndimage.uniform_filter1d(x, 5, **options)[:, [0, -1]], want, rtol=1e-5)


@pytest.mark.filterwarnings("error")
def test_weights_may_add_up_to_more_than_float64_holds():
    x, weights = np.full(5, 1e-10), [1e308, 1e308, 1]
    assert_same(ndimage.correlate1d(x, weights), scipy.ndimage.correlate1d(x, weights))


def test_weights_may_be_on_the_device():
    x, weights = image((6, 7), "float64"), sample((2, 3), "float64")
    assert_same(ndimage.convolve(x, vk.asarray(weights)), scipy.ndimage.convolve(x, weights))


def test_a_gaussian_is_one_launch_for_each_axis():
    assert len(launches(ndimage.gaussian_filter, vk.asarray(image((9, 11), "float32")), 2)) == 2


def test_without_float64_short_integers_are_within_one_and_long_ones_raise():
    code = """
        import scipy.ndimage
        x = np.arange(99, dtype="uint8").reshape(9, 11) * 37
        got = np.asarray(vk.ndimage.gaussian_filter1d(x, 1)).astype(int)
        assert np.abs(got - scipy.ndimage.gaussian_filter1d(x, 1)).max() <= 1
        with pytest.raises(vk.FeatureError, match="shaderFloat64"):
            vk.ndimage.gaussian_filter1d(x.astype("int32"), 1)
    """
    run_python(code, VKOPS_DISABLE="float64,int64")
