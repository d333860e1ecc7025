"""Memory and queues on other GPUs: what is chosen from their tables, and what is done with it."""

from types import SimpleNamespace

import pytest

import vkops as vk
from tests.runtime.gpus import COMPUTE, GENERAL, GIB, GPUS, MIB, TRANSFER
from tests.runtime.mock_driver import BUDGET, MATRICES, run_on
from vkops._runtime.hardware import matrices_pay
from vkops._runtime.resources import choose_resources

VENDORS = {0x10DE: "NVIDIA", 0x1002: "AMD", 0x8086: "Intel", 0x106B: "Apple"}


def choose(gpu, disabled=(), tells_budget=True):
    adapter = SimpleNamespace(
        kind=gpu.kind,
        memory_types=gpu.types,
        queue_families=gpu.families,
        heaps=[(size, size, 0) for size in gpu.heaps],
        tells_budget=tells_budget,
        limits={"max_allocation": 4 * GIB},
    )
    profile = SimpleNamespace(vendor=VENDORS[gpu.ids[0]], driver="")
    return choose_resources(adapter, profile, frozenset(disabled))


def first_of_each_heap(gpu, choices):
    firsts = {}
    for index, _ in choices:
        firsts.setdefault(gpu.types[index][1], index)
    return list(firsts.values())


@pytest.mark.parametrize(
    ("name", "arrays", "mapped", "staging", "family", "memory"),
    [
        ("geforce", [1], False, 3, 0, 8 * GIB),
        ("radeon", [0, 3], False, 5, 1, 8 * GIB),
        ("radeon with resizable BAR", [0], False, 5, 1, 16 * GIB),
        ("APU on Linux", [0, 2], False, 5, 1, 9 * GIB),
        ("APU on Windows", [0, 2, 1], False, 3, 1, 7 * GIB + 512 * MIB),
        ("Apple silicon", [1], True, 1, 0, 16 * GIB),
        ("Intel Mac with a Radeon", [0], False, 1, 0, 4 * GIB),
        ("Iris Xe", [2], True, 2, 0, 8 * GIB),
        ("Atom", [0], False, 1, 0, 2 * GIB),
    ],
)
def test_what_is_chosen_for(name, arrays, mapped, staging, family, memory):
    gpu = GPUS[name]
    chosen = choose(gpu)
    assert first_of_each_heap(gpu, chosen.arrays) == arrays
    assert chosen.arrays[0][1] == mapped == ("unified_memory" in chosen.features)
    assert (chosen.staging[0][0], chosen.queue_family, chosen.memory) == (staging, family, memory)
    assert chosen.max_allocation == min(4 * GIB, max(gpu.heaps[heap] for heap in chosen.heaps))
    # These would need a feature that is not enabled, or have no memory behind them.
    assert all(gpu.types[index][0] < 16 for index, _ in chosen.arrays + chosen.staging)


def test_hiding_unified_memory_takes_the_private_type():
    assert choose(GPUS["Apple silicon"], ["unified_memory"]).arrays == [(0, False), (1, False)]


def test_timestamps_follow_the_chosen_family():
    families = [(TRANSFER, 0), (GENERAL, 64), (COMPUTE, 0)]
    for name, family, timed in (("geforce", 1, True), ("radeon", 2, False)):
        chosen = choose(GPUS[name]._replace(families=families))
        assert (chosen.queue_family, "timestamps" in chosen.features) == (family, timed)


def test_only_a_cpu_driver_that_tells_no_budget_may_pass_its_heap():
    gpu = GPUS["Iris Xe"]
    assert choose(gpu, tells_budget=False).budgeted
    assert choose(gpu._replace(kind="cpu")).budgeted
    assert not choose(gpu._replace(kind="cpu"), tells_budget=False).budgeted


def test_this_device_has_a_budget_within_its_memory():
    device = vk.default_device()
    assert 0 < device._profile.memory_budget <= device.limits["memory"]
    assert device.limits["max_allocation"] <= device.limits["memory"]


@pytest.mark.parametrize("extensions", [(BUDGET,), ()])
def test_an_apu_goes_on_from_its_carve_out_to_its_other_heaps(extensions):
    code = """
        assert vk.default_device().limits["memory"] == 7 * GIB + 512 * MIB
        held = [vk.empty(size * MIB, "uint8") for size in (300, 160, 160, 160)]
        assert [index for index, size in driver.requests if size > 100 * MIB] == [1, 0, 2, 1]
        # A heap may also be full of what its budget does not show.
        driver.full_heaps = {0, 2}
        values = np.arange(5 * MIB, dtype="int32")
        assert np.array_equal(np.asarray(vk.asarray(values)), values)
        held.append(vk.empty(60 * MIB, "uint8"))
        assert [index for index, _ in driver.requests[-3:]] == [0, 2, 1]
        assert driver.families == {1}
    """
    run_on("APU on Windows", code, f"extensions={extensions}")


def test_the_budget_is_read_as_the_pool_grows_and_arrays_can_still_be_read():
    code = r"""
        driver.budgets[0] = 200 * MIB
        assert vk.default_device()._profile.memory_budget == 200 * MIB
        values = np.arange(MIB, dtype="int32")
        held = [vk.asarray(values), vk.empty(150 * MIB, "uint8")]
        message = r"allocate 52428800 bytes, .* of 2096\d{5}, which is the device's budget"
        with pytest.raises(MemoryError, match=message):
            vk.empty(50 * MIB, "uint8")
        assert driver.usage(0) <= 200 * MIB
        driver.budgets[0] = 300 * MIB
        held.append(vk.empty(50 * MIB, "uint8"))

        driver.budgets[:] = 100 * MIB, 1, 1
        with pytest.raises(MemoryError, match="budget"):
            vk.empty(50 * MIB, "uint8")
        vk.empty_cache()
        assert np.array_equal(np.asarray(held[0]), values)
        # Neither the host's memory nor the BAR stood in for the card's.
        assert {index for index, _ in driver.requests} == {1, 3}
    """
    run_on("geforce", code)


@pytest.mark.parametrize(("name", "while_busy"), [("Apple silicon", 0), ("Iris Xe", 1)])
def test_moltenvk_frees_no_slab_while_work_is_queued(name, while_busy):
    code = """
        x, unused = vk.empty(32 * MIB, "uint8"), vk.empty(40 * MIB, "uint8")
        while driver.submitted == 0:
            x += 1
        del unused
        larger = vk.empty(80 * MIB, "uint8")
        print(driver.frees, driver.frees_while_busy)
    """
    assert run_on(name, code).split() == ["1", str(while_busy)]


def test_copies_are_of_whole_words():
    code = """
        for size in (1, 2, 3, 5, 256, 257, 8 * MIB + 1, 32 * MIB + 6):
            values = np.random.default_rng(size).integers(0, 256, size, np.uint8)
            x = vk.asarray(values)
            for part in (slice(None), slice(1, None), slice(2, -1), slice(3, 4), slice(-1, None)):
                assert np.array_equal(np.asarray(x[part]), values[part])
        assert driver.copies and not np.any(np.array(driver.copies) % 4)
    """
    run_on("Intel Mac with a Radeon", code)


def test_staging_memory_that_is_not_coherent_is_flushed_and_invalidated():
    code = """
        values = np.arange(1001, dtype="uint8")
        x = vk.asarray(values)
        x += 1
        assert np.array_equal(np.asarray(x), values + 1)
        assert x[vk.asarray([5], "int32")].tolist() == [6]
        with pytest.raises(IndexError, match="index 2000 is out of bounds"):
            x[vk.asarray([2000], "int32")].tolist()
        assert x[vk.asarray([6], "int32")].tolist() == [7]
        assert driver.mapped
    """
    run_on("Atom", code, VKOPS_DEBUG="poison")


def test_moltenvk_before_1_4_is_refused():
    code = """
        with pytest.raises(vk.DeviceError, match="lacks MoltenVK 1.4.0 or later"):
            vk.devices()
        driver.version = 10400
        assert vk.devices()
    """
    run_on("Apple silicon", code, "version=10300")


@pytest.mark.parametrize(
    ("driver_id", "device_id", "used"), [(1, 0x1114, False), (3, 0x1114, True), (1, 0x744C, True)]
)
def test_matrices_are_left_alone_only_where_their_query_crashes(driver_id, device_id, used):
    ids = {"vendor_id": 0x1002, "driver_id": driver_id, "device_id": device_id}
    adapter = SimpleNamespace(
        name="AMD Radeon",
        features={"cooperative_matrix_khr"},
        limits={"min_subgroup_size": 32},
        hardware=ids | {"mixed_dot_product": 1},
    )
    assert matrices_pay(adapter) == used


def test_listing_devices_asks_for_no_matrix_shapes():
    code = """
        device = vk.default_device()
        assert "cooperative_matrix_khr" in device.features and driver.matrix_queries == 0
        assert device._adapter.matrix_tiles == {} and driver.matrix_queries > 0
    """
    run_on("radeon", code, f"extensions={[MATRICES]}")
