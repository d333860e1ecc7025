import numpy as np
import pytest
import scipy.signal

import vkops as vk
from tests.support import assert_close, assert_same, on_device, sample
from vkops import signal

X = sample((9, 23), "float32")


@pytest.mark.parametrize(
    ("name", "x", "args"),
    [
        ("medfilt", X, ()),
        ("medfilt", X[0].tolist(), (11,)),
        ("medfilt", sample((4, 5, 6), "float32"), ([3, 1, 5],)),
        ("medfilt2d", X, ((11, 3),)),
        ("order_filter", X, (np.eye(3, 5), 1)),
        ("order_filter", X, (np.eye(3), -1)),
    ],
)
def test_ranks_are_scipys(name, x, args):
    assert_same(getattr(signal, name)(x, *args), getattr(scipy.signal, name)(x, *args))


def test_a_median_of_more_than_the_array_warns():
    with pytest.warns(UserWarning, match="kernel_size exceeds volume extent"):
        assert_same(signal.medfilt(X[0, 0]), np.zeros(1, "float32"))


@pytest.mark.parametrize("args", [(), (5, 0.5), ((4, 2),)])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_wiener_is_scipys(dtype, args):
    x = sample((9, 23), dtype)
    want = scipy.signal.wiener(x.astype(float), *args)
    assert_close(signal.wiener(x, *args), want, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("mode", ["interp", "mirror", "constant", "nearest", "wrap"])
@pytest.mark.parametrize(
    ("dtype", "args"),
    [
        ("float32", (5, 2)),
        ("float64", (8, 3, 1, 0.25, 0)),
        ("float64", (23, 4, 2, -2.0)),
        ("float64", (5, 1, 2)),
        ("int32", (1, 0)),
    ],
)
def test_savgol_filter_is_scipys(dtype, args, mode):
    x = sample((9, 23), dtype)
    # SciPy fits the ends of float32 in float32, and less accurately.
    want = scipy.signal.savgol_filter(x.astype(float), *args, mode=mode, cval=2)
    want = want.astype(dtype if dtype == "float32" else float)
    got = signal.savgol_filter(on_device(x, "stepped"), *args, mode=mode, cval=2)
    assert_close(got, want, rtol=0, atol=(1e-6 if dtype == "float32" else 1e-11) * np.abs(x).max())


def test_savgol_filter_keeps_a_polynomial_of_high_degree_under_jit():
    x = np.polynomial.Chebyshev.basis(20)(np.linspace(-1, 1, 300))
    got = vk.jit(lambda x: signal.savgol_filter(x, 201, 20))(vk.asarray(x))
    assert_close(got, x, rtol=0, atol=1e-12)


def test_savgol_filter_takes_each_delta_under_jit():
    slope = vk.jit(lambda x, delta: signal.savgol_filter(x, 5, 2, 1, delta))
    for delta in 0.5, 2.0, 0.5:
        assert (
            slope(vk.asarray(X), delta).tolist() == signal.savgol_filter(X, 5, 2, 1, delta).tolist()
        )


def test_savgol_filter_discards_an_imaginary_part():
    x = sample(23, "complex128")
    with pytest.warns(np.exceptions.ComplexWarning):
        got = signal.savgol_filter(x, 5, 2)
    assert_close(got, scipy.signal.savgol_filter(x.real, 5, 2), rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("medfilt", (X, 4), "should be odd"),
        ("medfilt", (X > 0,), "dtype bool is not supported"),
        ("medfilt2d", (X[0],), "must have two axes"),
        ("order_filter", (X, np.eye(2), 0), "should be odd"),
        ("wiener", (X, [3]), "one for each axis"),
        ("savgol_filter", (X, 5, 5), "must be less than window_length"),
        ("savgol_filter", (X, 25, 2), "at most the size of x"),
        ("savgol_filter", (X, 5, 2, 0, 1.0, -1, "reflect"), "mode must be one of"),
    ],
)
def test_bad_arguments_are_value_errors(name, args, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        getattr(signal, name)(*args)
