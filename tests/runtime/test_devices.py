import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, run_command, run_python
from vkops._runtime.device import Device
from vkops._runtime.settings import read_settings


def test_import_loads_no_driver():
    assert run_python("print('libvulkan' in open('/proc/self/maps').read())") == "False"


def test_devices_come_best_first():
    ranks = [("discrete", "integrated", "virtual", "cpu").index(d.kind) for d in vk.devices()]
    assert ranks == sorted(ranks)
    assert run_python("print(vk.default_device().index)", VKOPS_DEVICE="") == "0"


def test_a_device_is_named_by_itself_its_index_or_its_name():
    device = vk.default_device()
    for choice in (device, device.index, str(device.index), device.name[1:6].upper()):
        assert vk.asarray([1], device=choice).device is device
    assert pickle.loads(pickle.dumps(device)) is device
    for choice in (99, -1, "no such card"):
        with pytest.raises(ValueError, match="matches no device; the devices are 0: "):
            vk.asarray([1], device=choice)


def test_the_environment_picks_the_device():
    last = vk.devices()[-1]
    for choice in (str(last.index), f" {last.name.lower()} "):
        assert run_python("print(vk.default_device().name)", VKOPS_DEVICE=choice) == last.name
    failed = run_command("-m", "vkops", "check", returncode=2, VKOPS_DEVICE="no such card")
    assert "VKOPS_DEVICE=no such card matches no device" in failed.stderr


def test_arrays_move_between_devices_and_never_mix():
    first = vk.default_device()
    second = Device(first.index + 100, first._adapter, first._settings)
    x = vk.asarray([1.0, 2.0], "float32")
    y = x[::-1].to_device(second)
    assert x.to_device(first) is x
    assert (y + np.ones(2, "float32")).device is second
    assert_same(y.to_device(first) + x, np.array([3, 3], "float32"))
    for add in (vk.add, vk.jit(vk.add)):
        with pytest.raises(ValueError, match=r"move one with \.to_device"):
            add(x, y)


def test_two_listed_devices_work_side_by_side(tmp_path):
    manifests = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not manifests:
        pytest.skip("needs lavapipe, which is listed twice")
    copies = [shutil.copy(manifests[-1], tmp_path / name) for name in ("one.json", "two.json")]
    drivers = os.pathsep.join(map(str, copies))
    run_python(
        """
        import pickle
        first, second = vk.devices()
        x, y = (vk.asarray([1.0, 2.0], device=each) for each in (first, second))
        double = vk.jit(lambda x: x + x)
        for each in (x, y):
            assert double(each).device is each.device and double(each).tolist() == [2, 4]
        assert vk.random.default_rng(0, device=1).random(2).device is second
        assert pickle.loads(pickle.dumps(second)) is second
        for mix in (
            vk.add, vk.matmul, vk.jit(vk.add), lambda x, y: vk.jit(lambda x: x + y)(x),
            lambda x, y: vk.concat([x, y]), lambda x, y: vk.where(x > 0, x, y),
            lambda x, y: vk.add(x, x, out=y), lambda x, y: x[y.astype("int32")],
            lambda x, y: x.__setitem__(..., y), vk.searchsorted,
        ):
            with pytest.raises(ValueError, match="to_device"):
                mix(x, y)
        assert (x.to_device(1) + y).tolist() == [2, 4]
        """,
        VK_ICD_FILENAMES=drivers,
        VK_DRIVER_FILES=drivers,
        VKOPS_DEVICE="",
    )


def test_a_missing_driver_says_what_to_install():
    nothing = {"VK_ICD_FILENAMES": "/no/driver.json", "VK_DRIVER_FILES": "/no/driver.json"}
    failed = run_command("-m", "vkops", "info", returncode=2, **nothing)
    assert "no Vulkan driver was found" in failed.stderr
    assert "Install mesa-vulkan-drivers" in failed.stderr


def test_a_missing_loader_says_what_to_install():
    run_python(
        """
        vk._runtime.loader._LIBRARY = "libvulkan-missing.so.1"
        with pytest.raises(vk.DeviceError, match="loader .* was not found. Install libvulkan1"):
            vk.asarray([1])
        """
    )


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("VKOPS_DISABLE", "int64, flaot64", "unknown flaot64; choose from all, "),
        ("VKOPS_DEBUG", "1", "unknown 1; choose from poison, split, unordered, validate"),
        ("VKOPS_MEMORY_LIMIT", "2GB", "whole number of bytes"),
    ],
)
def test_a_mistyped_setting_is_refused(monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ValueError, match=message):
        read_settings()
