import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, assert_same, run_python, sample


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (5, 7)])
def test_values_come_back_unchanged(shape, dtype):
    a = sample(shape, dtype)
    assert_same(vk.asarray(a), a)


@pytest.mark.parametrize("hidden", ["", "unified_memory"])
@pytest.mark.parametrize("debug", ["", "poison"])
@pytest.mark.slow
def test_large_transfers_cross_chunk_boundaries(hidden, debug):
    code = """
        for size in ((1 << 20) + 1, 8 << 20, (8 << 20) + 1, (69 << 20) + 3):
            a = np.random.default_rng(size).integers(0, 256, size, np.uint8)
            x = vk.asarray(a)
            print(np.array_equal(x, a), np.array_equal(x[5:], a[5:]), np.array_equal(x + 1, a + 1))
    """
    assert run_python(code, VKOPS_DISABLE=hidden, VKOPS_DEBUG=debug).split() == ["True"] * 12


@pytest.mark.parametrize("hidden", ["", "unified_memory"])
def test_upload_into_a_recycled_block_waits_for_its_last_reader(hidden):
    code = """
        results = []
        for i in range(50):
            results.append(vk.asarray(np.full(5000, i, np.int32)) + 1)
        print(all((np.asarray(x) == i + 1).all() for i, x in enumerate(results)))
    """
    assert run_python(code, VKOPS_DISABLE=hidden, VKOPS_DEBUG="") == "True"


def test_upload_takes_the_values_at_the_time_of_the_call():
    a = np.arange(10, dtype=np.float32)
    x = vk.asarray(a)
    a[:] = 0
    assert_same(x, np.arange(10, dtype=np.float32))


def test_download_is_a_writable_copy():
    x = vk.ones(4, "float32")
    np.asarray(x)[:] = 7
    assert_same(x, np.ones(4, np.float32))
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, copy=False)
