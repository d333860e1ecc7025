import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, on_device, sample
from vkops import ndimage

NAMES = ["fourier_gaussian", "fourier_uniform", "fourier_ellipsoid", "fourier_shift"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("shape", "dtype", "lengths", "options"),
    [
        ((9,), "complex64", 2.5, {"n": 16}),
        ((7, 10), "complex64", (0, -1.5), {}),
        ((7, 10), "float32", (3, 1.5), {"n": 13, "axis": 0}),
        ((4, 1, 31), "complex64", (0.01, 2, 7), {}),
        pytest.param((5, 6, 3), "complex128", 1.25, {"n": 4}, marks=pytest.mark.slow),
        ((0, 3), "complex64", 2, {}),
    ],
)
def test_fourier_filters_are_scipys(name, shape, dtype, lengths, options):
    x = sample(shape, dtype)
    want = getattr(scipy.ndimage, name)(x, lengths, **options)
    got = getattr(ndimage, name)(on_device(x, "stepped"), lengths, **options)
    assert_close(got, want, rtol=0, atol=16 * np.finfo(want.dtype).eps * np.abs(x).max(initial=0))


def test_a_long_shift_keeps_its_phase():
    x = np.ones(4099, "complex64")
    want = scipy.ndimage.fourier_shift(x, 2000.3)
    assert_close(ndimage.fourier_shift(x, 2000.3), want, rtol=0, atol=1e-6)


@pytest.mark.slow
def test_sigma_may_be_traced_or_on_the_device():
    x, compiled = sample((5, 6), "float32"), vk.jit(ndimage.fourier_gaussian)
    for sigma in 0.5, 1.25, np.array([1.5, 0.25]):
        got = compiled(vk.asarray(x), vk.asarray(sigma) if np.ndim(sigma) else sigma)
        assert_close(got, scipy.ndimage.fourier_gaussian(x, sigma), rtol=1e-5)


@pytest.mark.slow
def test_a_shift_has_gradients():
    check_gradients(ndimage.fourier_shift, sample((5, 6), "complex128"), np.array([1.5, -2.25]))


def test_the_output_of_a_fourier_filter():
    x = sample((7, 10), "complex64")
    given = vk.asarray(x)
    assert ndimage.fourier_gaussian(given, 1, output=given) is given
    assert_close(given, scipy.ndimage.fourier_gaussian(x, 1), rtol=1e-5)
    with pytest.raises(RuntimeError, match="output must have complex dtype, not float32"):
        ndimage.fourier_shift(x.real, 1, output=np.float32)
    with pytest.raises(RuntimeError, match=r"output has shape \(10,\)"):
        ndimage.fourier_uniform(x, 1, output=given[0])
    with pytest.raises(NotImplementedError, match="1, 2 or 3 axes"):
        ndimage.fourier_ellipsoid(x[None, None], 1)
