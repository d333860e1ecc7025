import numpy as np
import pytest
import scipy.signal

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, on_device, sample
from vkops import signal
from vkops.signal import _densities, _segments

X, Y = sample((3, 100), "float64") + 5, sample((3, 100), "float64", 1)
Z = sample((3, 100), "complex128")
SEGMENTS = [
    {},
    {"window": ("kaiser", 5), "noverlap": 13, "detrend": "linear", "fs": 2.5},
    {"window": np.hamming(16), "noverlap": -3, "detrend": False, "return_onesided": False},
    {"nperseg": 11, "nfft": 15, "scaling": "spectrum"},
    {"detrend": lambda segments: segments - segments.mean()},
]


def compare(name, x, *args, layout="contiguous", tolerance=1e-12, **options):
    given = on_device(x, layout)
    want = getattr(scipy.signal, name)(x, *args, **options)
    got = getattr(signal, name)(given, *args, **options)
    for ours, theirs in zip(got, want, strict=True) if type(want) is tuple else [(got, want)]:
        assert_close(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(initial=1))
    np.testing.assert_array_equal(given, x)


@pytest.mark.parametrize("options", SEGMENTS)
@pytest.mark.parametrize("name", ["welch", "spectrogram", "stft"])
def test_options_of_segments(name, options):
    compare(name, X, **{"nperseg": 16} | options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["welch", "spectrogram", "stft"])
def test_axes_and_dtypes(name):
    compare(name, X.T.reshape(1, 100, 3), nperseg=16, axis=1, layout="reversed")
    compare(name, Z.T, nperseg=16, axis=-2, return_onesided=False)
    compare(name, sample(100, "int16"), nperseg=16, tolerance=2e-6)
    compare(name, X[:0], nperseg=16)


@pytest.mark.slow
def test_medians():
    compare("welch", X, nperseg=16, average="median")
    compare("csd", Z, Y[:1], nperseg=16, average="median")


def test_cross_spectra():
    compare("csd", X, Y[:, :70], nperseg=16)
    compare("coherence", X, X + Y, nperseg=16)


def test_periodograms():
    compare("periodogram", X[:, :11], nfft=15)
    compare("periodogram", X, window="hann", nfft=16)


@pytest.mark.parametrize("average", ["mean", pytest.param("median", marks=pytest.mark.slow)])
def test_segments_in_batches(average, monkeypatch):
    monkeypatch.setattr(_densities, "MAX_BATCH_POINTS", 200)
    compare("welch", X[:, :99], nperseg=16, average=average)


def test_a_long_signal_has_only_the_segments_that_it_needs():
    x = vk.broadcast_to(vk.ones((), "float64"), (1 << 30,))
    got = signal.welch(x, window="boxcar", nperseg=16, noverlap=-(1 << 27), detrend=False)[1]
    assert_close(got, np.eye(9)[0] * 16, rtol=0, atol=1e-13)


@pytest.mark.slow
def test_long_sums_of_cosines_are_made_on_the_device(monkeypatch):
    monkeypatch.setattr(_segments, "MAX_KEPT_WINDOW", 8)
    for window in "boxcar", "flattop_periodic", "hann_symmetric":
        compare("welch", X, nperseg=16, window=window)


@pytest.mark.slow
def test_densities_near_overflow_and_underflow():
    for scale in 1e18, 1e-17:
        x = (Y[0] * scale).astype("float32")
        want = scipy.signal.welch(x, nperseg=16)[1]
        assert_close(signal.welch(x, nperseg=16)[1], want, rtol=1e-4)
        assert_close(signal.coherence(x, x, nperseg=16)[1], np.ones(9, "float32"), rtol=1e-5)


@pytest.mark.parametrize("mode", ["complex", "magnitude", "angle", "phase"])
@pytest.mark.slow
def test_modes_of_a_spectrogram(mode):
    compare("spectrogram", Z, nperseg=16, mode=mode, return_onesided=False)


@pytest.mark.parametrize("boundary", ["even", "odd", "constant", None])
def test_boundaries_of_a_transform(boundary):
    compare("stft", X, nperseg=16, boundary=boundary, padded=boundary != "odd", scaling="psd")


@pytest.mark.parametrize(
    "options",
    [{}, {"noverlap": 13, "scaling": "psd", "fs": 3}, {"nperseg": 11, "nfft": 15, "noverlap": 10}],
)
def test_the_inverse_transform(options):
    options = {"nperseg": 16} | options
    spectra = scipy.signal.stft(X, **options)[2]
    assert_close(signal.istft(spectra, **options)[1][:, :100], X, rtol=0, atol=1e-12)
    compare("istft", spectra[..., :3].T, time_axis=0, freq_axis=1, **options)


@pytest.mark.slow
def test_the_inverse_of_two_sides_and_of_windows_that_miss_samples():
    spectra = sample((16, 6), "complex128")
    compare("istft", spectra, window=np.hamming(16), input_onesided=False, boundary=False)
    with pytest.warns(UserWarning, match="NOLA"):
        compare("istft", spectra, input_onesided=False, noverlap=0)
    for window, overlap in ("hann", 8), ("hann", 3), ("hann", 0), (np.ones(16), 0):
        for name in "check_COLA", "check_NOLA":
            want = getattr(scipy.signal, name)(window, 16, overlap)
            assert getattr(signal, name)(window, 16, overlap) == want


@pytest.mark.parametrize(
    ("n", "num"),
    [
        (4, 4),
        (16, 4),
        (4, 16),
        *(pytest.param(*each, marks=pytest.mark.slow) for each in [(4, 3), (3, 4)]),
    ],
)
def test_resampling(n, num):
    compare("resample", X[:, :n], num, axis=1)
    compare("resample", Z[:, :n], num, axis=1)


@pytest.mark.slow
def test_resampling_with_windows_and_times():
    for window in "hann", lambda f: 1 / (2 + f), Y[0, :16]:
        compare("resample", X[0, :16], 4, np.arange(16) / 4, window=window)
    compare("resample", Z[0, :4].astype("complex64"), 16, window=5.0, domain="freq")


@pytest.mark.slow
def test_analytic_signals():
    for n in None, 3:
        compare("hilbert", X[:, :16].T, n, 0, layout="transposed")
    compare("hilbert2", X[:, :16], (3, 4))


def test_trends():
    for x in X, sample((3, 100), "uint8"):
        compare("detrend", x, type="constant")
        compare("detrend", x.T, 0, bp=[60, 1, 30])
    compare("detrend", Z)


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: signal.welch(x, window=w)[1],
        lambda x, w: signal.istft(signal.stft(x, window=w, nperseg=16)[2] ** 2, window=w)[1],
        lambda x, w: signal.resample(signal.detrend(x[0, :16]), 4, window=w),
        lambda x, w: signal.hilbert(x[:, :16] * w),
    ],
)
def test_gradients_and_jit(function):
    window = np.hamming(16)
    check_gradients(function, X, window, directions=1)
    jitted = vk.jit(function)
    for x in X, Y:
        want = function(vk.asarray(x), vk.asarray(window))
        assert_close(jitted(x, window), want, rtol=0, atol=1e-12)
    assert jitted.cache_info().replays == 2


def test_a_rate_that_changes_needs_no_new_trace():
    jitted = vk.jit(lambda x, fs: signal.welch(x, fs, nperseg=16))
    for fs in 2.0, 3.0:
        for got, want in zip(jitted(X, fs), scipy.signal.welch(X, fs, nperseg=16), strict=True):
            assert_close(got, want, rtol=1e-12)
    assert jitted.cache_info().traces == 1


@pytest.mark.slow
def test_a_rate_of_float64_does_not_widen_the_result():
    x, fs = Y[0].astype("float32"), np.float64(2.5)
    compare("welch", x, fs, nperseg=16, tolerance=2e-6)
    compare("spectrogram", x, fs, nperseg=16, tolerance=2e-6)
    spectra = scipy.signal.stft(x, nperseg=16)[2]
    assert signal.istft(spectra, vk.asarray(fs), scaling="psd")[1].dtype == "float32"


def test_warnings():
    with pytest.warns(UserWarning, match="nperseg = 16"):
        assert signal.welch(X[:, :16])[1].shape == (3, 9)
    with pytest.warns(UserWarning, match="complex"):
        assert signal.stft(Z, nperseg=16)[0].shape == (16,)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("welch", {"nperseg": 0}),
        ("welch", {"nperseg": 8, "noverlap": 8}),
        ("welch", {"nperseg": 8, "nfft": 7}),
        ("welch", {"nperseg": 8, "detrend": "none"}),
        ("welch", {"window": np.ones(101)}),
        ("welch", {"window": np.ones(8), "nperseg": 9}),
        ("welch", {"average": "none"}),
        ("periodogram", {"scaling": "psd"}),
        ("stft", {"boundary": "none"}),
        ("spectrogram", {"mode": "none"}),
        ("istft", {"time_axis": 0}),
        ("resample", {"num": 4, "window": np.ones(4)}),
        ("hilbert", {"N": 0}),
        ("detrend", {"bp": 101}),
    ],
)
def test_bad_arguments(name, options):
    with pytest.raises(ValueError, match=name):
        getattr(signal, name)(X, **options)
