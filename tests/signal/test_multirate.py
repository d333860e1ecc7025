import numpy as np
import pytest
import scipy.signal as scipy_signal

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, assert_close, on_device, sample
from vkops import signal
from vkops.signal._extension import MODES


def compare(name, *args, tolerance=1e-11, **options):
    want = getattr(scipy_signal, name)(*args, **options)
    got = getattr(signal, name)(*args, **options)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert_close(got, want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("up", "down"), [(1, 1), (3, 2), (2, 6), (1, 7), (40, 1), (160, 147)])
def test_upfirdn_at_any_ratio(up, down):
    for taps, length in (1, 5), (7, 1), (31, 700), (200, 300):
        compare("upfirdn", sample(taps, "float64", 1), sample((2, length), "float64"), up, down)


def test_upfirdn_past_one_launch_and_past_32_bits():
    compare("upfirdn", sample(9000, "float64", 1), sample(9000, "float64"), 1, 500)
    compare("upfirdn", sample(200_000, "float64", 1), sample(70_000, "float64"), 70_001, 1_000_003)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_upfirdn_on_any_strides(layout):
    x, h = sample((150, 9), "float64"), sample(12, "float64", 1)
    for axis in 0, 1:
        got = signal.upfirdn(on_device(h, "reversed"), on_device(x, layout), 2, 3, axis)
        assert_close(got, scipy_signal.upfirdn(h, x, 2, 3, axis), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("mode", MODES)
def test_upfirdn_in_every_mode(mode):
    for length in 3, 40:
        x = sample((length, 2), "float64")
        compare("upfirdn", sample(25, "float64", 1), x, 2, 3, 0, mode, 1.5)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex64"])
def test_dtypes(dtype):
    x = sample(200, dtype)
    compare("upfirdn", sample(9, "float32", 1), x, 2, tolerance=1e-4)
    compare("resample_poly", x, 2, 3, tolerance=1e-5)


@pytest.mark.parametrize("padtype", ["constant", "line", "mean", "median", "minimum", "maximum"])
def test_resample_poly(padtype):
    x = sample((101, 2), "float64") + 2
    for up, down, window in (6, 4, ("kaiser", 5.0)), (1, 3, "hann"), (5, 1, [1.0, 2.0, 3.0, 1.0]):
        compare("resample_poly", x, up, down, window=window, padtype=padtype)


def test_nan_reaches_as_far_as_in_scipy():
    x = sample(300, "float64")
    x[150] = np.nan
    compare("resample_poly", x, 3, 2)
    compare("upfirdn", np.ones(7), x, 3, 2)


@pytest.mark.parametrize("zero_phase", [True, False])
def test_decimate(zero_phase):
    x = sample((2, 201), "float64")
    poles = scipy_signal.dlti(*scipy_signal.butter(5, 0.2, output="zpk"))
    for n, ftype in (None, "iir"), (3, "iir"), (None, "fir"), (9, "fir"), (None, poles):
        compare("decimate", x, 4, n, ftype, zero_phase=zero_phase)


def test_gradients_and_jit():
    x, h = sample((2, 30), "complex128"), sample(8, "complex128", 1)
    check_gradients(lambda x: signal.upfirdn(h, x, 3, 2), x)
    check_gradients(lambda x: signal.resample_poly(x, 2, 3, 1, padtype="smooth"), x.real, order=2)
    jitted = vk.jit(lambda x: signal.resample_poly(x, 2, 3, padtype="wrap"))
    for row in vk.asarray(x.real):
        assert jitted(row).tolist() == signal.resample_poly(row, 2, 3, padtype="wrap").tolist()


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("upfirdn", ([], [1.0]), {}),
        ("upfirdn", ([1.0], [1.0], 0), {}),
        ("upfirdn", ([1.0], [1.0]), {"mode": "mean"}),
        ("resample_poly", ([1.0], 1.5, 2), {}),
        ("resample_poly", ([1.0], 1, 2), {"padtype": "mean", "cval": 1}),
        ("decimate", (np.ones(99), 2), {"ftype": "other"}),
        ("decimate", (np.ones(27), 2), {}),
    ],
)
def test_errors_are_scipys(name, args, options):
    for module in scipy_signal, signal:
        with pytest.raises(ValueError, match=r"\w"):
            getattr(module, name)(*args, **options)
