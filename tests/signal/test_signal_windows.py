import numpy as np
import pytest
import scipy.signal

import vkops as vk
from tests.support import assert_close
from vkops import signal

PLAIN = """barthann bartlett blackman blackmanharris bohman boxcar cosine exponential flattop
    hamming hann lanczos nuttall parzen taylor triang tukey"""
WINDOWS = [
    *((name,) for name in PLAIN.split()),
    ("chebwin", 80),
    ("gaussian", 2.5),
    ("general_cosine", [1, 1.9, 0.7]),
    ("general_gaussian", 1.5, 3),
    ("general_hamming", 0.7),
    ("kaiser", 8.6),
    ("kaiser", 650),
    ("taylor", 6, 45, False),
    *(("tukey", alpha) for alpha in (0, 0.3, 1.5)),
    ("dpss", 0.9),
]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_windows_are_scipys(window):
    name, *parameters = window
    for size in 0, 1, 2, 3, 8, 33, 256:
        for sym in True, False:
            got, want = (
                getattr(each.windows, name)(size, *parameters, sym=sym)
                for each in (signal, scipy.signal)
            )
            assert_close(got, want, rtol=0, atol=1e-11)
            if size:
                assert_close(signal.get_window(window, size, not sym), want, rtol=0, atol=1e-11)


def test_a_parameter_on_the_device_is_read_unless_it_needs_a_gradient():
    want = scipy.signal.windows.gaussian(8, 3)
    assert_close(signal.windows.gaussian(8, vk.asarray(3.0)), want, rtol=1e-15)
    with pytest.raises(RuntimeError, match="not differentiable"):
        signal.get_window(("gaussian", vk.asarray(3.0, requires_grad=True)), 8)


def test_other_spellings_of_a_window():
    assert signal.get_window("boxcar", vk.asarray(2)).tolist() == [1, 1]
    others = ("exponential", 2, 3), ("kbd_symmetric", 4), ("general gauss", 1, 2)
    for window in 4.5, "han", "tri_symmetric", "hann_periodic", *others:
        want = scipy.signal.get_window(window, 10)
        assert_close(signal.get_window(window, 10), want, rtol=0, atol=1e-14)
    with vk.set_default_dtype("float32"):
        assert signal.get_window("hann", 4).dtype == np.float32


@pytest.mark.parametrize("norm", [None, "approximate", "subsample"])
def test_slepian_sequences_and_their_concentrations(norm):
    for args in (12, 2.5, 12), (501, 4, 7), (1000, 20, 45, False):
        got, want = (
            each.windows.dpss(*args, norm=norm, return_ratios=True)
            for each in (signal, scipy.signal)
        )
        for ours, theirs in zip(got, want, strict=True):
            assert_close(ours, theirs, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    "window", ["none", "kaiser", ("hann", 1), (3, 4), (), None, ("kbd", 4), ("dpss", 9)], ids=str
)
def test_a_wrong_window_is_refused(window):
    with pytest.raises(ValueError, match=r"window|symmetric|NW"):
        signal.get_window(window, 8)
