import numpy as np
import pytest
import scipy.signal

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, launches, on_device, sample, split_launches
from vkops import signal
from vkops._kernels.convolution import correlation
from vkops.signal import _fast_convolution

MODES = ["full", "same", "valid"]
SHAPES = [
    ((12,), (5,)),
    ((4,), (13,)),
    ((9, 12), (4, 5)),
    ((4, 1), (9, 12)),
    ((4, 1, 5, 3, 4), (2, 1, 2, 3, 1)),
]


@pytest.fixture
def tuned(monkeypatch):
    """Small arrays take the runs and the blocks of large ones. Each test has shapes of its own."""
    monkeypatch.setattr(correlation, "TUNED_PRODUCTS", 0)
    for name in "MIN_BLOCK", "MAX_WHOLE":
        monkeypatch.setattr(_fast_convolution, name, 16)


def compare(name, x, v, *args, layout="contiguous", tolerance=1e-12, **options):
    want = getattr(scipy.signal, name)(x, v, *args, **options)
    got = getattr(signal, name)(on_device(x, layout), v, *args, **options)
    assert_close(got, want, rtol=0, atol=tolerance * np.abs(want).max(initial=0))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", ["direct", pytest.param("fft", marks=pytest.mark.slow)])
def test_convolve_and_correlate(mode, method):
    for first, second in SHAPES[: 2 if method == "fft" else None]:
        x, v = sample(first, "float64"), sample(second, "float64", 1)
        compare("convolve", x, v, mode, method, layout="reversed")
        compare("correlate", x, v, mode, method, layout="transposed")
    compare("correlate", sample(12, "complex128"), sample(5, "complex128", 1), mode, method)


def test_runs_and_blocks_meet_every_edge(tuned):
    pairs = [((75,), (15,)), ((15,), (76,)), ((301,), (296,)), ((21, 19), (15, 3))]
    for first, second in [*pairs, ((15, 2), (23, 17)), ((3, 40), (1, 15)), ((19, 3, 5), (8, 2, 3))]:
        for mode in MODES:
            x, v = sample(first, "int32"), sample(second, "int32", 1)
            compare("convolve", x, v, mode, "direct", tolerance=0)


def test_a_long_sum_takes_several_launches_and_pieces(monkeypatch):
    monkeypatch.setattr(correlation, "MAX_STEPS", 5)
    x, v = sample((90, 70), "int32"), sample((31, 22), "int32", 1)
    assert sum("correlation" in name for name in launches(signal.convolve2d, x, v)) > 1
    with split_launches():
        compare("convolve", x, v, "full", "direct", tolerance=0)


def test_crossed_lines_take_one_product_for_each_result():
    x, v = sample((700, 1), "int32"), sample((1, 600), "int32", 1)
    assert signal.choose_conv_method(x, v) == "direct"
    assert_same(signal.convolve(x, v), x * v)


def test_a_nan_or_an_infinity_reaches_only_its_own_results(tuned):
    x, v = sample(77, "float32"), sample(13, "float32", 1)
    x[40], v[3] = np.nan, np.inf
    assert_close(signal.convolve(x, v, method="direct"), np.convolve(x, v), rtol=0, atol=1e-4)


@pytest.mark.parametrize("dtype", [pytest.param("bool", marks=pytest.mark.slow), "uint8", "int64"])
def test_integers_are_exact_and_wrap_by_either_method(dtype):
    x, v = sample(40, dtype), sample(9, dtype, 1)
    for method in "direct", "fft":
        assert_same(signal.convolve(x, v, method=method), np.convolve(x, v))
    assert any("stockham" in name for name in launches(signal.convolve, x, v, method="fft"))


@pytest.mark.slow
def test_dtypes():
    for first, second in ("float16", "float16"), ("int8", "complex64"):
        x, v = sample(12, first), sample(5, second, 1)
        compare("fftconvolve", x, v, tolerance=1e-6)
        for method in "direct", "fft":
            compare("convolve", x, v, method=method, tolerance=2e-3)
    with vk.set_default_dtype("float32"):
        assert signal.fftconvolve(sample(12, "uint8"), [1, 2, 3, 4, 5]).dtype == np.float32


@pytest.mark.parametrize("mode", MODES)
def test_fftconvolve_along_some_axes_and_in_blocks(mode, tuned):
    for first, second, axes in [
        ((1, 99), (4, 3), [-1]),
        ((4, 99), (1, 3), None),
        ((3, 101), (3, 4), 1),
        ((3,), (99,), None),
        ((50, 61), (4, 3), None),
    ]:
        compare("fftconvolve", sample(first, "float64"), sample(second, "float64", 1), mode, axes)


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
@pytest.mark.parametrize("mode", MODES)
def test_boundaries_of_matrices(name, mode):
    for first, second in ((7, 6), (4, 3)), ((2, 3), (7, 8)):
        x, v = sample(first, "float64"), sample(second, "float64", 1)
        for boundary, fill in ("fill", 0), ("fill", 2.5), ("wrap", 0), ("symm", 0):
            compare(name, x, v, mode, boundary, fill)


def test_lags_are_scipys():
    for n, m in (7, 4), (7, 3), (6, 3), (6, 4), (3, 8):
        for mode in MODES:
            want = scipy.signal.correlation_lags(n, m, mode)
            assert_same(signal.correlation_lags(n, m, mode), want)


def test_the_method_follows_the_sizes():
    image = vk.broadcast_to(vk.ones((), "float32"), (4096, 4096))
    assert signal.choose_conv_method(image, image[:3, :3]) == "direct"
    assert signal.choose_conv_method(image, image[:65, :65]) == "fft"
    method, times = signal.choose_conv_method(np.ones(12), np.ones(5), measure=True)
    assert times[method] == min(times["fft"], times["direct"]) > 0


@pytest.mark.slow
def test_gradients_reach_both_operands(tuned):
    x, v = sample((5, 6), "float64"), sample((3, 2), "float64", 1)
    check_gradients(lambda a, b: signal.correlate(b, a, "same"), x, v, directions=1)
    check_gradients(lambda a, b: signal.convolve2d(a, b, boundary="symm"), x, v, directions=1)
    check_gradients(signal.oaconvolve, sample(99, "float64"), sample(3, "float64"), directions=1)


def test_under_jit():
    x, v = sample(12, "float64"), sample(5, "float64", 1)
    both = vk.jit(lambda a, b: signal.convolve(a, b) + signal.fftconvolve(a, b))
    for scale in 1, 2:
        assert_close(both(x * scale, v), 2 * scale * np.convolve(x, v), rtol=0, atol=1e-12)
    assert both.cache_info().replays == 2


def test_scalars_and_empty_arrays():
    assert signal.correlate(2, 3j).item() == -6j
    assert signal.fftconvolve(2, 3).item() == 6
    assert signal.fftconvolve([], [1, 2]).shape == (0,)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("convolve", ([1], [[1]]), "dimensionality"),
        ("convolve", ([], [1]), "empty"),
        ("convolve", ([1], [1], "none"), "mode"),
        ("correlate", ([1], [1], "full", "none"), "method"),
        ("correlate", ([[1, 2]], [[1], [2]], "valid"), "at least as large"),
        ("fftconvolve", (np.ones((2, 3)), np.ones((3, 3)), "full", 1), "incompatible"),
        ("fftconvolve", ([1], [1], "full", [0, 0]), "unique"),
        ("convolve2d", ([1], [1]), "2-D"),
        ("convolve2d", ([[1]], [[1]], "full", "none"), "boundary"),
        ("convolve2d", ([[1]], [[1]], "full", "fill", 1j), "fillvalue"),
    ],
)
def test_bad_arguments(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(signal, name)(*arguments)
