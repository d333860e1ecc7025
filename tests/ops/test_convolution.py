import itertools

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import DTYPES, assert_close, assert_same, on_device, sample, split_launches

MODES = ["valid", "same", "full"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_each_mode_for_lengths_of_either_parity_and_order(name, mode):
    for m, n in itertools.product([1, 2, 3, 4, 7], repeat=2):
        a, v = sample(m, "complex128"), sample(n, "complex128", 1)
        got = getattr(vk, name)(on_device(a, "stepped"), v, mode)
        assert_close(got, getattr(np, name)(a, v, mode), rtol=1e-14, atol=1e-13)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_exact_for_whole_numbers(dtype):
    a, v = sample(300, dtype), sample(70, dtype, 1)
    if a.dtype.kind in "fc":
        a, v = np.round(a), np.round(v)
    assert_same(vk.convolve(a, v), np.convolve(a, v), zero_signs=False)


def test_operands_promote_and_a_scalar_is_a_sequence():
    a, v = sample(9, "uint8"), sample(3, "int8")
    assert_same(vk.convolve(a, v), np.convolve(a, v))
    assert_same(vk.convolve(a, 2.0), np.convolve(a, 2.0))
    narrow = vk.convolve(vk.ones(1000, "bfloat16"), vk.ones(1000, "bfloat16"), "valid")
    assert (narrow.dtype, narrow.tolist()) == (vk.bfloat16, [1000])


def test_what_is_not_finite_reaches_only_its_own_sums():
    a, v = np.array([1, 2, 3, 4, 5, 6, np.nan, 7, 8, 9]), np.array([1, 2, np.inf])
    assert_same(vk.convolve(a, v), np.convolve(a, v))


@pytest.mark.parametrize(("m", "n", "mode"), [(4300, 4200, "full"), (10**6, 10**6 - 2, "valid")])
def test_long_kernels_take_memory_in_proportion(m, n, mode):
    a, v = sample(m, "int32"), sample(n, "int32", 1)
    x, y = vk.asarray(a), vk.asarray(v)
    vk.reset_peak_memory_stats()
    before = vk.memory_stats()["peak_in_use"]
    with split_launches():
        assert_same(vk.correlate(x, y, mode), np.correlate(a, v, mode))
    filling = 4 * 1024 * x.device._profile.cores
    assert vk.memory_stats()["peak_in_use"] - before < 4 * a.nbytes + filling


def test_long_float32_sums_are_accurate():
    a = np.full(10**6, 0.1, "float32")
    assert_close(vk.correlate(a, a), np.float32([10**4]), rtol=2e-6)


@pytest.mark.parametrize("mode", MODES)
def test_gradients(mode):
    a, v = sample(7, "float64"), sample(4, "float64", 1)
    check_gradients(lambda a, v: vk.convolve(a, v, mode) * vk.correlate(v, a, mode), a, v, order=2)
