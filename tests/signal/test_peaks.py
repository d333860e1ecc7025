import functools
import operator

import numpy as np
import pytest
import scipy.signal

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, launches, on_device, sample
from vkops import signal

OPTIONS = {
    "height": (-9, None),
    "threshold": (0, 5.0),
    "distance": 4.5,
    "prominence": (1, 30),
    "width": (None, 8),
    "wlen": 40.5,
    "rel_height": 0.9,
    "plateau_size": 1,
}
pytestmark = pytest.mark.filterwarnings("ignore:some peaks have a")


@pytest.fixture(autouse=True)
def stable_argsort(monkeypatch):
    """SciPy ranks equal peaks by an unstable sort, whose order depends on the processor."""
    monkeypatch.setattr(np, "argsort", functools.partial(np.argsort, kind="stable"))


def walk(size, seed=0, dtype="float32"):
    """A random walk with flat stretches and equal peaks."""
    return np.round(3 * sample(size, "float64", seed).cumsum()).astype(dtype)


def agree(name, x, *args, layout="contiguous", **options):
    want = getattr(scipy.signal, name)(x, *args, **options)
    got = getattr(signal, name)(on_device(x, layout), *args, **options)
    if name == "find_peaks":
        assert list(got[1]) == list(want[1])
        got, want = ([peaks, *properties.values()] for peaks, properties in (got, want))
    for pair in zip(got, want, strict=True):
        assert_close(*pair, rtol=1e-12)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 8, 65, 700, 5000])
def test_peaks_and_properties_are_scipys(size):
    rng = np.random.default_rng(size)
    agree("find_peaks", walk(size), **OPTIONS)
    for seed in range(3):
        agree(
            "find_peaks",
            walk(size, seed),
            **{k: v for k, v in OPTIONS.items() if rng.random() < 0.4},
        )


@pytest.mark.slow
def test_other_dtypes_strides_and_special_values():
    x = walk(700, dtype="float64") / 3
    x[::37], x[5::91], x[9::53], x[11::17] = np.nan, np.inf, -np.inf, -0.0
    agree("find_peaks", x, prominence=0, width=0, distance=3, layout="reversed")
    agree("peak_prominences", x, np.arange(700))
    agree("find_peaks", walk(700, dtype="int32") + 2**30, **OPTIONS)
    agree("find_peaks", sample(700, "bool"), plateau_size=(2, 3))


def test_conditions_may_be_arrays():
    x, border = walk(700), walk(700, 1).astype("float64")
    for height in border, (None, border), np.array([-5.0, 5.0]):
        agree("find_peaks", x, height)
    got = signal.find_peaks(x, (vk.asarray(border), vk.asarray(x).max()))[0]
    assert_same(got, scipy.signal.find_peaks(x, border)[0])


@pytest.mark.parametrize("distance", [3, 7, 30, 400, 1e30])
def test_distance_keeps_the_highest_peaks_first(distance):
    ramp = np.arange(3000, dtype="float32")
    for x in (
        sample(3000, "float32"),
        walk(3000),
        *((ramp % 2) * h for h in (1, ramp, abs(ramp - 999))),
    ):
        got = signal.find_peaks(x, distance=distance)[0]
        assert_same(got, scipy.signal.find_peaks(x, distance=min(distance, 1e9))[0])


@pytest.mark.slow
def test_long_searches_take_few_launches():
    # Each peak looks back to the first sample, and whether it stays depends on all later ones.
    size = 1 << 14
    x = vk.arange(size, dtype="float32") + vk.arange(size, dtype="float32") % 2 * 2
    peaks, properties = signal.find_peaks(x, distance=3, prominence=0)
    assert_same(peaks, np.arange(1, size - 1, 4))
    assert not properties["left_bases"].any()
    assert len(launches(signal.find_peaks, x, distance=3, prominence=0)) < 300


@pytest.mark.parametrize("wlen", [None, 2, 2.5, 130])
def test_prominences_and_widths_of_any_sample(wlen):
    x, places = walk(700), np.arange(700)
    agree("peak_prominences", x, places, wlen)
    for rel_height in 0, 0.5, 1, 2:
        agree("peak_widths", x, places, rel_height, wlen=wlen)
    agree("peak_widths", x, places, prominence_data=scipy.signal.peak_prominences(x, places, wlen))
    agree("peak_widths", x, [], wlen=wlen)


@pytest.mark.slow
def test_properties_under_jit_and_their_gradients():
    x = sample(65, "float64")
    peaks = scipy.signal.find_peaks(x)[0]
    jitted = vk.jit(lambda x, peaks, share: signal.peak_widths(x, peaks, share)[0])
    for share in 0.5, 0.7:
        want = scipy.signal.peak_widths(x, peaks, share)[0]
        assert_close(jitted(vk.asarray(x), vk.asarray(peaks), share), want, rtol=1e-12)
    check_gradients(lambda x: signal.find_peaks(x, width=0)[1]["widths"], x)


def test_a_prominence_or_a_width_of_zero_warns():
    with pytest.warns(RuntimeWarning, match="prominence of 0"):
        signal.peak_prominences([0.0, 1, 2], [1])
    with pytest.warns(RuntimeWarning, match="width of 0"):
        signal.peak_widths([0.0, 1, 0], [1], rel_height=0)


def test_a_complex_signal_warns_and_counts_by_its_real_part():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert signal.find_peaks([0, 1 - 5j, 0, 5j, 0])[0].tolist() == [1]


@pytest.mark.parametrize("mode", ["clip", "wrap"])
@pytest.mark.parametrize("order", [1, 2, 7, 20, 100])
def test_relative_extrema_are_scipys(order, mode):
    x = walk(180).reshape(3, 60)
    x[1, 20] = np.nan
    agree("argrelmax", x, 1, order, mode)
    agree("argrelmin", x, 0, order, mode)
    for comparator in np.less_equal, lambda a, b: operator.ge(a, b):
        agree("argrelextrema", x, comparator, -1, order, mode)


@pytest.mark.parametrize(
    ("name", "args", "options", "error", "message"),
    [
        ("find_peaks", [], {"distance": 0.5}, ValueError, "distance"),
        ("find_peaks", [], {"height": np.ones(7)}, ValueError, "lower interval border"),
        ("find_peaks", [], {"prominence": 1, "wlen": 1}, ValueError, "wlen"),
        ("peak_prominences", [[5]], {}, ValueError, "not a valid index"),
        ("peak_prominences", [[-1]], {}, ValueError, "not a valid index"),
        ("peak_prominences", [[2**32 + 1]], {}, ValueError, "not a valid index"),
        ("peak_prominences", [[1.0]], {}, TypeError, "safely cast"),
        ("peak_prominences", [[[1]]], {}, ValueError, "1-D"),
        ("peak_widths", [[1], -1], {}, ValueError, "rel_height"),
        ("peak_widths", [[1], 1, ([1.0], [2], [3])], {}, ValueError, "data is invalid"),
        ("peak_widths", [[1], 1, ([1.0], [0], [5])], {}, ValueError, "data is invalid"),
        ("peak_widths", [[1], 1, ([1.0], [0, 0], [2])], {}, ValueError, "same shape"),
        ("argrelmax", [], {"order": 1.5}, ValueError, "order"),
    ],
)
def test_bad_arguments(name, args, options, error, message):
    with pytest.raises(error, match=message):
        getattr(signal, name)([0.0, 2, 0, 1, 0], *args, **options)
