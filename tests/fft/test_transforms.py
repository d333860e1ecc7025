"""The transforms' arguments, dtypes and errors, and their gradients, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.fft

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, assert_close, assert_same, launches, on_device, sample
from vkops._kernels.fft import tables

KINDS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]


def operand(name, shape, dtype="complex64"):
    values = sample(shape, dtype)
    return values.real.copy() if name.startswith(("rfft", "ihfft")) else values


def assert_like_scipy(name, values, layout="contiguous", **options):
    x = on_device(values, layout)
    want = getattr(scipy.fft, name)(values, **options)
    assert_close(getattr(vk.fft, name)(x, **options), want, rtol=0, atol=1e-6 * np.abs(want).max())
    assert_same(x, values)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
def test_a_line_is_cut_or_padded_to_n_and_scaled(name, norm):
    for size, n in (6, 6), (9, 6), (3, 6), (1, 6), (9, 5), (2, 5), (4, 1):
        assert_like_scipy(name, operand(name, (3, size)), n=n, norm=norm)
    assert_like_scipy(name, operand(name, (4, 3)), axis=0, norm=norm)


@pytest.mark.parametrize("name", KINDS)
def test_several_axes(name):
    values = operand(name, (5, 6, 4))
    assert_like_scipy(f"{name}2", values)
    assert_like_scipy(f"{name}n", values, norm="ortho")
    assert_like_scipy(f"{name}n", values, s=(6, 5))
    assert_like_scipy(f"{name}n", values, s=(-1, 6), axes=(2, 0), norm="forward")


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(name, layout):
    for axis in range(3):
        assert_like_scipy(name, operand(name, (6, 6, 6)), layout, n=6, axis=axis)


def test_broadcast_operands_and_repeated_axes():
    row = sample(6, "complex64")
    x, host = vk.broadcast_to(row, (6, 6)), np.broadcast_to(row, (6, 6))
    for axes in (0,), (1,), (1, 1):
        assert_close(vk.fft.fftn(x, axes=axes), np.fft.fftn(host, axes=axes), rtol=0, atol=1e-4)
    assert_same(vk.fft.fftn(x, axes=()), host)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("name", ["fft", "irfft"])
def test_dtypes_are_numpys(name, dtype):
    values = sample(4, dtype)
    assert_close(getattr(vk.fft, name)(values), getattr(np.fft, name)(values), rtol=2e-3, atol=1e-3)


def test_integers_follow_the_float32_rule(float32_rule):
    assert_same(vk.fft.rfft([1, 2, 3, 4]), np.complex64([10, -2 + 2j, -2]), zero_signs=False)


def test_numpys_functions_reach_these_and_out_may_be_the_operand():
    values = sample((6, 6), "complex64")
    x = vk.asarray(values)
    assert np.fft.fft2(x, out=x) is x
    assert_close(x, np.fft.fft2(values), rtol=0, atol=1e-4)


def test_empty_arrays():
    assert_same(
        vk.fft.rfft(vk.ones((0, 2**31 - 1), dtype="float32"), axis=1)[:, :2], np.ones((0, 2), "F")
    )
    assert_same(vk.fft.fft(vk.ones((2, 0)), n=3), np.zeros((2, 3), "D"))


def test_a_nan_stays_in_its_line_and_ignored_parts_are_ignored():
    values = sample((3, 6), "float32")
    values[1, 2] = np.nan
    assert np.isnan(vk.fft.rfft(values)).tolist() == [[False] * 4, [True] * 4, [False] * 4]
    for n in 5, 6:
        half = sample(n // 2 + 1, "complex64")
        want = np.fft.irfft(half, n)
        half.imag[:: 3 if n == 6 else None][: 2 if n == 6 else 1] = np.nan
        assert_close(vk.fft.irfft(half, n), want, rtol=0, atol=1e-6)


def test_a_result_near_the_largest_float_is_finite():
    assert_same(
        vk.fft.rfft(np.float32([3e38, 0, 0, 0, 0, 0])), np.full(4, 3e38, "F"), zero_signs=False
    )


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "number of FFT data points", lambda x: vk.fft.fft(x, n=0)),
        (ValueError, "number of FFT data points", lambda x: vk.fft.fft(x, n=-1)),
        (ValueError, "number of FFT data points", lambda x: vk.fft.irfft(x[:, :1])),
        (ValueError, "number of FFT data points", lambda x: vk.fft.fft2(x[:0])),
        (ValueError, "norm", lambda x: vk.fft.fft(x, norm="unitary")),
        (ValueError, "different lengths", lambda x: vk.fft.fftn(x, (2, 2), (0,))),
        (ValueError, "out has shape", lambda x: vk.fft.rfft(x, out=x + 0j)),
        (TypeError, "cannot write", lambda x: vk.fft.fft(x, out=x)),
        (TypeError, "must be real", lambda x: vk.fft.rfft(x + 0j)),
        (TypeError, "integer", lambda x: vk.fft.fft(x, n=2.0)),
        (IndexError, "out of bounds", lambda x: vk.fft.fft(x, axis=2)),
        (IndexError, "out of bounds", lambda x: vk.fft.fft2(x[0])),
        (IndexError, "at least one axis", lambda x: vk.fft.rfftn(x, axes=())),
        (MemoryError, "the most for one array", lambda x: vk.fft.fft(x, n=2**61 - 1)),
    ],
)
def test_errors(error, message, call):
    with pytest.raises(error, match=message):
        call(vk.ones((2, 6), dtype="float32"))


@pytest.mark.parametrize("name", KINDS)
def test_gradients(name):
    function = getattr(vk.fft, name)
    for size, n in (4, 4), (5, 3), (2, 4):
        check_gradients(
            lambda x, n=n: function(x, n, 0, "ortho") ** 2, operand(name, (size, 2)), order=2
        )


def test_gradients_of_real_operands_of_complex_transforms():
    for function in vk.fft.ifft, vk.fft.irfft:
        check_gradients(lambda x, function=function: function(x, 4), sample(3, "float64"))


def test_a_recording_outlives_the_cache_of_tables(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLES", 1)
    tables._tables.clear()
    function = vk.jit(lambda x: vk.fft.irfft(vk.fft.rfft(x)))
    for seed in range(3):
        values = sample((3, 6), "float32", seed)
        assert_close(function(vk.asarray(values)), values, rtol=0, atol=1e-5)
        vk.fft.fft(values)
        assert len(tables._tables) == 1
    assert launches(function, vk.asarray(values)) == ["fft/stockham(dft3)"] * 2


def test_a_large_table_and_its_inverses_stay_in_the_cache(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 0)
    tables._tables.clear()
    vk.fft.irfft(vk.fft.rfft(vk.ones((5, 37), dtype="float32")), 37)
    assert len(tables._tables) == 2
    vk.fft.fft(vk.ones((3, 6), dtype="float32"))
    assert len(tables._tables) == 1


@pytest.mark.parametrize(
    ("name", "s", "message"),
    [
        ("fftn", (2**20, 1009), "the most for one array"),
        ("rfftn", (2**21, 1009), "the most for one array"),
        ("irfftn", (1009, 2**21), "the most for one array"),
        ("fftn", (2**29 - 3,), "large prime factor"),
    ],
)
def test_what_is_too_large_is_refused_before_any_work(name, s, message):
    tables._tables.clear()
    with pytest.raises(MemoryError, match=message):
        getattr(vk.fft, name)(vk.ones((1, 1), dtype="float32"), s)
    assert not tables._tables


def test_dynamic_lengths_and_batches_need_one_trace():
    values = sample((6, 6), "complex64")
    jitted = vk.jit(lambda x, count: vk.fft.fft(x[:count, :count], 6), dynamic_argnames="count")
    for count in 3, 4:
        want = np.fft.fft(values[:count, :count], 6)
        assert_close(jitted(vk.asarray(values), count), want, rtol=0, atol=1e-5)
    assert jitted.cache_info().traces == 1


def test_a_function_of_one_line_is_batched():
    values = sample((40, 6), "complex64")
    x = vk.asarray(values)
    assert_close(vk.apply_along_axis(vk.fft.fft, 1, x), np.fft.fft(values), rtol=0, atol=1e-5)
    assert len(launches(vk.apply_along_axis, vk.fft.fft, 1, x)) < 10
