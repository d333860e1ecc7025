import numpy as np
import pytest
import scipy.fft

import vkops as vk
from tests.support import assert_close, assert_same, sample


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize("n", [1, 2, 7, 10])
def test_frequencies(name, n):
    ours, want = getattr(vk.fft, name), getattr(np.fft, name)(n, 0.3)
    assert_same(ours(n, 0.3), want)
    assert_same(ours(n, vk.asarray(0.3)), want)
    assert_same(vk.jit(ours)(n, 0.3), want)
    assert_close(ours(n, d=np.float64(0.3), dtype="float32"), want.astype("float32"), rtol=1e-6)
    with vk.set_default_dtype("float32"):
        assert ours(n).dtype == "float32"


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 1, (0, -1), (2, 2), ()])
@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 0, 2)])
def test_shifts(name, axes, shape):
    x = sample(shape, "complex64")
    want = getattr(np.fft, name)(x, axes) if axes != () else x
    assert_same(getattr(vk.fft, name)(x, axes), want)


@pytest.mark.parametrize("real", [False, True])
def test_fast_lengths_are_scipys(real):
    for n in [*range(300), 10007, 2**24 + 1, 5**20 + 1, 11**15 - 1]:
        assert vk.fft.next_fast_len(n, real) == scipy.fft.next_fast_len(n, real)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: vk.fft.fftfreq(2.5), ValueError),
        (lambda: vk.fft.fftfreq(-1), ValueError),
        (lambda: vk.fft.rfftfreq(0), ZeroDivisionError),
        (lambda: vk.fft.fftfreq(4, dtype="int32"), TypeError),
        (lambda: vk.fft.fftshift([1, 2], 1), IndexError),
        (lambda: vk.fft.next_fast_len(-1), ValueError),
        (lambda: vk.fft.next_fast_len(10**100), ValueError),
        (lambda: vk.fft.next_fast_len(1.5), TypeError),
    ],
)
def test_misuse_is_refused(misuse, error):
    with pytest.raises(error):
        misuse()
