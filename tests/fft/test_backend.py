import numpy as np
import pytest
import scipy.fft
import scipy.signal

import vkops as vk
from tests.support import assert_close, launches, run_command, sample

X = sample((6, 6), "float32")
FOURIER = "fft", "ifft", "rfft", "irfft", "hfft", "ihfft"
NAMES = [*(name + end for name in FOURIER for end in ("", "2", "n")), "dct", "idstn"]


@pytest.mark.parametrize("name", NAMES)
def test_a_result_is_where_its_operand_was(name):
    function = getattr(scipy.fft, name)
    want = function(X, norm="ortho")
    with scipy.fft.set_backend(vk.fft, only=True):
        on_host = function(x=X, norm="ortho", overwrite_x=True, workers=-1)
        on_device = function(vk.asarray(X), norm="ortho")
    assert_close(on_device, want, rtol=0, atol=1e-5)
    assert type(on_host) is np.ndarray
    np.testing.assert_array_equal(on_host, np.asarray(on_device), strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: scipy.fft.fft(X, 6, 0, "forward", False, 2, plan=None),
        lambda: scipy.fft.rfftn(X, 6),
        lambda: scipy.fft.irfft2(X, (-1, 6)),
        lambda: scipy.fft.irfftn(X[:, :1]),
        lambda: scipy.fft.fftn(X, axes=0),
        lambda: scipy.fft.hfft(X.astype("float16")),
        lambda: scipy.fft.fft(X.astype(">f4")),
        lambda: scipy.fft.fft([1, 2, 3, 4, 5, 6]),
        lambda: scipy.signal.fftconvolve(X[:3], X[:4, :1], axes=0),
        lambda: scipy.fft.fht(X, 0.5, 0),
        lambda: scipy.fft.fft(X.astype(np.longdouble)),
    ],
)
def test_scipys_arguments_and_dtypes_hold_under_the_float32_rule(call):
    want = call()
    with scipy.fft.set_backend(vk.fft), vk.set_default_dtype("float32"):
        np.testing.assert_allclose(call(), want, atol=1e-4, strict=True)


def test_a_host_array_is_transformed_on_the_device_and_a_plan_is_declined():
    with scipy.fft.set_backend(vk.fft):
        assert launches(scipy.fft.fft, X)
        with pytest.raises(NotImplementedError, match="plan"):
            scipy.fft.fft(X, plan=object())


def test_gradients_pass_under_jit():
    @vk.jit
    @vk.grad
    def gradient(x):
        return (abs(scipy.fft.fft(x, norm="ortho")) ** 2).sum()

    with scipy.fft.set_backend(vk.fft):
        assert_close(gradient(vk.asarray(X)), 2 * X, rtol=0, atol=1e-5)


def test_it_can_be_the_global_backend_or_a_registered_one():
    program = (
        "import scipy.fft as f, vkops as vk; x = vk.ones(1, 'float32'); "
        "f.register_backend(vk.fft); print(type(f.fft(x)).__name__); "
        "f.set_global_backend(vk.fft, only=True); print(type(f.fft(x)).__name__)"
    )
    assert run_command("-c", program).stdout.split() == ["Array", "Array"]
