import gc
import weakref

import numpy as np
import pytest
import scipy.signal as scipy_signal
from scipy.signal import butter

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, on_device, sample
from vkops import signal
from vkops._kernels.signal import tables
from vkops.signal import _filters

SOS = butter(6, 0.1, output="sos")
BA = butter(4, 0.2)
TAPS = scipy_signal.firwin(71, 0.2)
# Each takes another path: by its order, its basis, or the sparsity of its denominator.
FILTERS = {
    "one pole": ([0.2, 0.1], [2.0, -1.9]),
    "two poles": ([1.0], [1.0, -1.2, 0.9]),
    "lattice": BA,
    "unstable": ([1.0, 0.5], np.poly([1.001, 0.5, -0.9])),
    "FIR": (TAPS, [2.0]),
    "long numerator": (TAPS, [1.0, -0.9]),
    "short memory": (TAPS[20:51], [1.0, -0.9, 0.3]),
    "comb": ([1.0], [1.0, *[0] * 69, -0.8]),
    "high order": ([1.0], [1.0, *[0] * 69, -0.4, -0.4]),
    "sections": (SOS,),
    "two passes": (butter(19, 0.3, output="sos"),),
    "fragile": (butter(4, [0.02, 0.6], "bandstop", output="sos"),),
}


def named(module, coefficients, suffix=""):
    if len(coefficients) == 1:
        return getattr(module, "sosfilt" + suffix)
    return getattr(module, "filtfilt" if suffix == "filt" else "lfilter" + suffix)


def state_for(coefficients, shape, axis, dtype="float64"):
    shape = list(shape)
    shape[axis] = 2 if len(coefficients) == 1 else max(map(len, coefficients)) - 1
    return sample((len(coefficients[0]), *shape) if len(coefficients) == 1 else shape, dtype, 1)


def error(got, want):
    assert got.shape == want.shape
    return np.abs(np.asarray(got) - want).max() / np.abs(want).max()


def assert_like(got, want, tolerance=1e-11):
    pairs = zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]
    for ours, theirs in pairs:
        assert ours.dtype == theirs.dtype
        assert error(ours, theirs) <= tolerance


@pytest.mark.parametrize("name", FILTERS)
def test_output_and_last_state_are_scipys(name):
    given = FILTERS[name]
    ours, theirs = named(signal, given), named(scipy_signal, given)
    for shape, axis in [((1,), 0), ((64,), 0), ((2, 65, 3), 1), ((3, 1025), -1)]:
        x, zi = sample(shape, "float64"), state_for(given, shape, axis)
        assert_like(ours(*given, x, axis), theirs(*given, x, axis))
        assert_like(ours(*given, x, axis, zi), theirs(*given, x, axis, zi))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(layout):
    x = sample((70, 19), "float64")
    for axis in 0, 1:
        got = signal.sosfilt(SOS, on_device(x, layout), axis)
        assert_like(got, scipy_signal.sosfilt(SOS, x, axis))


def test_an_order_too_high_for_matrices(monkeypatch):
    monkeypatch.setattr("vkops.signal._filters.MAX_DOUBLED", 64)
    x = sample((2, 333), "float64")
    got = signal.lfilter(*FILTERS["high order"], x)
    assert_like(got, scipy_signal.lfilter(*FILTERS["high order"], x))


def test_a_high_order_that_is_ill_conditioned(monkeypatch):
    monkeypatch.setattr("vkops.signal._filters.QUICK_ORDER", 8)
    x, given = sample(2000, "float64"), butter(12, 0.15)
    head, state = signal.lfilter(*given, x[:999], zi=np.zeros(12))
    tail, _ = signal.lfilter(*given, x[999:], zi=state)
    assert_like(vk.concat([head, tail]), scipy_signal.lfilter(*given, x), 1e-7)
    with pytest.raises(ValueError, match="well conditioned"):
        signal.lfilter(*butter(130, 0.5), x)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_signals_and_coefficients(dtype):
    x, tolerance = sample((2, 1100), dtype), 300 * np.finfo(dtype).eps
    turned = [each * np.exp(0.7j * np.arange(5)) for each in BA]
    for given in (SOS,), turned, (SOS * np.exp(0.7j * (np.arange(6) % 3)),):
        given, zi = [each.astype(dtype) for each in given], state_for(given, x.shape, 1, dtype)
        want = named(scipy_signal, given)(*given, x, zi=zi)
        assert_like(named(signal, given)(*given, x, zi=zi), want, tolerance)


@pytest.mark.parametrize(
    "given",
    [
        (butter(8, 1e-4, output="sos"),),
        (butter(12, 1e-4, output="sos"),),
        (butter(8, 1e-4, "highpass", output="sos"),),
        (butter(6, [0.01, 0.6], "bandstop", output="sos"),),
        scipy_signal.iirnotch(0.01, 1000),
        ([1.0], [1.0, -2.0, 1.0]),
        ([1.0], [1.0, -3.0, 3.0, -1.0]),
        butter(7, 0.02),
        butter(4, [0.1, 0.12], "bandpass"),
    ],
)
def test_narrow_filters_are_as_accurate_as_scipys(given):
    x = sample(20_000, "float32") + 1
    ours, theirs = named(signal, given), named(scipy_signal, given)
    exact = theirs(*(np.asarray(each, np.longdouble) for each in given), x)
    if np.finfo(np.longdouble).eps < 1e-18:
        assert error(ours(*given, x), exact) <= error(theirs(*given, x), exact)
    with vk.set_default_dtype("float32"):
        whole = ours(*given, x)
        head, state = ours(*given, x[:9001], zi=0 * state_for(given, x.shape, 0))
        tail, _ = ours(*given, x[9001:], zi=state)
    assert whole.dtype == tail.dtype == "float32"
    assert max(error(whole, exact), error(vk.concat([head, tail]), exact)) < 5e-6


def test_a_gain_whose_response_overflows():
    x, b = sample(200, "float64") * 1e-300, np.full(18, 1e308)
    assert_like(signal.lfilter(b, [1, -0.9], x), scipy_signal.lfilter(b, [1, -0.9], x))


def test_plans_keep_no_filter_alive():
    chosen = _filters.of_polynomials(*butter(4, 0.123))
    chosen(vk.ones(9), np.dtype(float))
    system = weakref.ref(chosen.stages[0].system)
    del chosen
    _filters._of_polynomials.cache_clear()
    tables._table.cache_clear()
    gc.collect()
    assert system() is None


def test_an_integrator_of_integers_is_exact():
    x = sample(3000, "int16")
    assert signal.lfilter([1.0], [1, -1], x).tolist() == np.cumsum(x).tolist()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["two poles", "sections", "FIR", "long numerator", "high order"])
def test_nothing_before_a_bad_sample_is_spoilt(name, bad):
    given, x = FILTERS[name], sample((4, 1200), "float64")
    x[0, 0] = x[1, 63] = x[2, 1100] = bad
    got, want = np.asarray(named(signal, given)(*given, x)), named(scipy_signal, given)(*given, x)
    finite = np.isfinite(want)
    np.testing.assert_array_equal(np.isfinite(got), finite)
    np.testing.assert_array_equal(got[[0, 1, 2], [0, 63, 1100]], want[[0, 1, 2], [0, 63, 1100]])
    assert error(got[finite], want[finite]) < 1e-11


@pytest.mark.parametrize("a", [[1, -1.5], [1, -1e8], np.poly([3, 0.5, -2])])
def test_zeros_through_an_unstable_filter_stay_zero(a):
    x = np.zeros((2, 5000))
    x[0, 1500], x[1, -10] = 1e-290, 1
    got, want = np.asarray(signal.lfilter([1.0], a, x)), scipy_signal.lfilter([1.0], a, x)
    np.testing.assert_array_equal(np.isfinite(got), np.isfinite(want))
    np.testing.assert_allclose(got[np.isfinite(want)], want[np.isfinite(want)], rtol=1e-11)


@pytest.mark.parametrize("name", ["lattice", "FIR", "long numerator", "two passes", "fragile"])
def test_both_directions(name):
    given, x = FILTERS[name], sample((250, 2), "float64") + 3
    ours, theirs = named(signal, given, "filt"), named(scipy_signal, given, "filt")
    for pad in ("odd", None), ("even", 249), ("constant", 5), (None, 7), ("odd", 0):
        assert_like(ours(*given, x, 0, *pad), theirs(*given, x, 0, *pad))
    assert_like(named(signal, given, "_zi")(*given), named(scipy_signal, given, "_zi")(*given))


@pytest.mark.slow
@pytest.mark.parametrize("irlen", [None, 40])
def test_gustafssons_method(irlen):
    x, options = sample((200, 2), "float64"), {"axis": 0, "method": "gust", "irlen": irlen}
    assert_like(signal.filtfilt(*BA, x, **options), scipy_signal.filtfilt(*BA, x, **options))


def test_a_state_from_past_samples():
    for pasts in ([1.0, 2.0],), (np.arange(7.0), [3.0, 1.0, 2.0]):
        assert_like(signal.lfiltic(*BA, *pasts), scipy_signal.lfiltic(*BA, *pasts))


def test_coefficients_come_in_any_form():
    x = sample(100, "float32")
    for form in np.ndarray.tolist, vk.asarray:
        assert_like(signal.sosfilt(form(SOS), x), scipy_signal.sosfilt(SOS, x))
        assert_like(signal.lfilter(form(TAPS), 2, x), scipy_signal.lfilter(TAPS, 2, x))
    assert_like(signal.filtfilt(*BA, x), scipy_signal.filtfilt(*BA, x))
    single = SOS.astype("float32")
    assert_like(signal.sosfilt(single, x), scipy_signal.sosfilt(single, x), 1e-5)


def test_an_empty_signal_keeps_its_state():
    y, end = signal.lfilter(*BA, np.zeros((2, 0)), zi=np.ones((1, 4)))
    assert (y.shape, end.tolist()) == ((2, 0), [[1] * 4] * 2)
    assert signal.sosfiltfilt(SOS, np.zeros((0, 50))).shape == (0, 50)


@pytest.mark.parametrize("name", ["sections", "long numerator"])
def test_gradients_of_the_signal_and_the_state(name):
    given, x = FILTERS[name], sample((2, 70), "float64")
    function = named(signal, given)
    check_gradients(lambda x, zi: function(*given, x, zi=zi), x, state_for(given, x.shape, 1))


def test_gradients_of_complex_and_two_way_filters():
    x = sample(70, "complex128")
    check_gradients(lambda x: signal.lfilter([1, 2j], [1, 0.5 - 0.6j], x), x)
    check_gradients(lambda x: signal.sosfiltfilt(SOS, x), x.real[:30], order=2)
    with pytest.raises(RuntimeError, match="not differentiable"):
        signal.sosfilt(vk.asarray(SOS).requires_grad_(), x)


def test_a_jitted_filter_has_a_gradient_after_calls_without():
    captured, x = vk.jit(lambda x: signal.lfilter(*BA, x)), sample(70, "float64")
    captured(vk.asarray(x))
    check_gradients(captured, x)


def test_jit_replays_with_new_signals_and_coefficients():
    def run(sos, x):
        return signal.sosfiltfilt(SOS, signal.sosfilt(sos, x))

    captured, given = vk.jit(lambda x: run(SOS, x)), vk.jit(run)
    for seed in range(3):
        x, sos = vk.asarray(sample(99, "float64", seed)), butter(2, 0.1 + seed / 5, output="sos")
        assert captured(x).tolist() == run(SOS, x).tolist()
        assert given(vk.asarray(sos), x).tolist() == run(sos, x).tolist()


@pytest.mark.parametrize(
    ("name", "args", "options", "kind"),
    [
        ("lfilter", ([], [1.0], np.ones(9)), {}, ValueError),
        ("lfilter", ([1.0], [0.0, 1.0], np.ones(9)), {}, ValueError),
        ("lfilter", (*BA, np.ones(9)), {"zi": np.ones(1)}, ValueError),
        ("lfilter", ([1], [1, -1], [1, 2]), {}, NotImplementedError),
        ("sosfilt", (2 * SOS, np.ones(9)), {}, ValueError),
        ("sosfilt", (SOS, np.ones(9)), {"zi": np.ones((2, 3))}, ValueError),
        ("sosfilt", (SOS, np.ones(9)), {"axis": 1}, IndexError),
        ("filtfilt", (*BA, np.ones(15)), {}, ValueError),
        ("filtfilt", (*BA, np.ones(99)), {"padtype": "wrap"}, ValueError),
        ("lfilter_zi", ([1.0], [1.0, -1.0]), {}, ValueError),
    ],
)
def test_errors_are_scipys(name, args, options, kind):
    for module in scipy_signal, signal:
        with pytest.raises(kind):
            getattr(module, name)(*args, **options)
