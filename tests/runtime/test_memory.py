import gc

import numpy as np
import pytest

import vkops as vk
from tests.support import run_python

MIB = 1 << 20


def test_stats_follow_arrays_and_the_cache():
    gc.collect()
    vk.empty_cache()
    before = vk.memory_stats()
    x = vk.empty(64 * MIB, dtype="uint8")
    view = x[5:]
    del x
    held = vk.memory_stats()
    assert 64 * MIB <= held["in_use"] - before["in_use"] < 65 * MIB
    assert min(held["reserved"], held["peak_in_use"]) >= held["in_use"]
    del view
    assert vk.memory_stats() == held | {"in_use": before["in_use"]}
    vk.empty_cache()
    assert vk.memory_stats()["reserved"] == before["reserved"]


def test_a_freed_block_is_split_and_joined_again():
    vk.empty(64 * MIB, dtype="uint8")
    reserved = vk.memory_stats()["reserved"]
    parts = [vk.empty(15 * MIB, dtype="uint8") for _ in range(4)]
    del parts[::2], parts
    vk.empty(64 * MIB, dtype="uint8")
    assert vk.memory_stats()["reserved"] == reserved


@pytest.mark.parametrize(
    ("shape", "dtype", "error", "message"),
    [
        (2**31, "uint8", MemoryError, "2147483648 elements"),
        (2**30 + 1, "float32", MemoryError, "4294967300 bytes"),
        ((1,) * 33, "uint8", ValueError, "at most 32 dimensions"),
    ],
)
def test_an_array_past_the_limits_is_refused_at_once(shape, dtype, error, message):
    with pytest.raises(error, match=message):
        vk.empty(shape, dtype=dtype)


def test_an_array_past_2_gib_is_right_or_refused():
    size = 2**29 + 1000
    if vk.default_device().limits["max_allocation"] < 4 * size:
        with pytest.raises(MemoryError, match=f"{4 * size} bytes"):
            vk.arange(size, dtype="int32")
        return
    x = vk.arange(size, dtype="int32")
    x += 1
    assert x[-3:].tolist() == [size - 2, size - 1, size]
    assert (x[::-1][:2] + 1).tolist() == [size + 1, size]
    assert x[vk.asarray([size - 1, 0, size - 500])].tolist() == [size, 1, size - 499]
    assert x.sum(dtype="uint32").item() == size * (size + 1) // 2 % 2**32
    x[vk.asarray([size - 7])] = -1
    assert (x.argmin().item(), x.max().item()) == (size - 7, size)
    del x
    vk.empty_cache()


def test_running_out_trims_the_cache_then_raises_and_leaves_arrays_whole():
    run_python(
        """
        kept = vk.asarray(np.arange(1000))
        small = [vk.empty(1 << 19, dtype="uint8") for _ in range(80)]
        del small
        big = vk.empty(50 << 20, dtype="uint8")
        with pytest.raises(MemoryError, match=r"allocate 5242.* in use .* of 67108864"):
            big + big
        assert (np.asarray(kept + 1) == np.arange(1, 1001)).all()
        """,
        VKOPS_MEMORY_LIMIT=str(64 * MIB),
    )


def test_a_write_before_running_out_is_not_hidden_from_autograd():
    run_python(
        """
        @vk.jit
        def write_then_run_out(x):
            x += 1.0
            return vk.broadcast_to(x, (1 << 25,)) + 1.0

        weight, x = vk.asarray([2.0]).requires_grad_(), vk.asarray([3.0])
        loss = weight * x
        with pytest.raises(MemoryError):
            write_then_run_out(x)
        assert x.item() == 4
        with pytest.raises(RuntimeError, match="in place"):
            loss.backward()
        """,
        VKOPS_MEMORY_LIMIT=str(64 * MIB),
    )


@pytest.mark.slow
def test_100000_ops_with_changing_shapes_hold_memory_flat():
    output = run_python(
        """
        import resource
        x, rng = vk.asarray(np.ones(4096, "float32")), np.random.default_rng(0)
        for phase in range(2):
            for size in rng.integers(1, 4096, 10_000).tolist():
                (x[:size] + 1.0) + 2.0 + 3.0 + 4.0 + 5.0
            vk.synchronize()
            stats = vk.memory_stats()
            resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(stats["in_use"], stats["reserved"], resident)
        """,
        VKOPS_DEBUG="",
    )
    halfway, end = np.array(output.split(), int).reshape(2, 3)
    assert halfway[:2].tolist() == end[:2].tolist()
    assert end[2] <= 1.03 * halfway[2]


def test_the_peak_can_start_again():
    vk.empty(1 << 20, "uint8")
    vk.reset_peak_memory_stats()
    before = vk.memory_stats()["in_use"]
    vk.empty(1 << 16, "uint8")
    assert 1 << 16 <= vk.memory_stats()["peak_in_use"] - before < 1 << 17
