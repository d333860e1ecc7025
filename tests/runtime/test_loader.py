"""Finding the loader on macOS, in folders that stand for a Mac's."""

import ctypes
import os
import sys

import pytest

import vkops as vk
from vkops._runtime import loader

LIBRARY, MANIFEST = "libvulkan.1.dylib", "vulkan/icd.d/MoltenVK_icd.json"
ARM, INTEL = "opt/homebrew", "usr/local"
OLD_SDK, NEW_SDK = "home/VulkanSDK/1.4.99.0/macOS", "home/VulkanSDK/1.4.313.0/macOS"


class Mac:
    def __init__(self, root):
        self.root = root

    def install(self, prefix, manifest_in="share", loads=True):
        (self.root / prefix / "lib").mkdir(parents=True)
        (self.root / prefix / "lib" / LIBRARY).write_text(prefix if loads else "")
        if manifest_in:
            manifest = self.root / prefix / manifest_in / MANIFEST
            manifest.parent.mkdir(parents=True)
            manifest.touch()

    def dlopen(self, name):
        """The prefix that the library is in. A name with no folder is sought in "searched"."""
        if prefix := (self.root / "searched/lib" / name).read_text():
            return prefix
        raise OSError("incompatible architecture")


@pytest.fixture
def mac(tmp_path, monkeypatch):
    mac = Mac(tmp_path)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home")})
    monkeypatch.setattr(ctypes, "CDLL", mac.dlopen)
    monkeypatch.setattr(loader, "_LIBRARY", LIBRARY)
    monkeypatch.setattr(loader, "_MAC_PREFIXES", (str(tmp_path / ARM), str(tmp_path / INTEL)))
    return mac


@pytest.mark.parametrize("prefix", [ARM, INTEL])
@pytest.mark.parametrize("manifest_in", ["etc", "share"])
def test_homebrew_is_found_and_left_to_find_its_drivers(mac, prefix, manifest_in):
    mac.install(prefix, manifest_in)
    mac.install(NEW_SDK)
    assert loader.load_library() == prefix
    assert "VK_DRIVER_FILES" not in os.environ
    assert os.environ["MVK_CONFIG_FAST_MATH_ENABLED"] == "0"


def test_the_newest_sdk_is_found_and_told_of_its_moltenvk(mac):
    mac.install(OLD_SDK)
    mac.install(NEW_SDK)
    assert loader.load_library() == NEW_SDK
    assert os.environ["VK_DRIVER_FILES"] == str(mac.root / NEW_SDK / "share" / MANIFEST)


def test_a_loader_with_no_driver_comes_last(mac):
    mac.install(ARM, manifest_in=None)
    assert loader.load_library() == ARM
    mac.install("searched", manifest_in=None)
    assert loader.load_library() == "searched"
    mac.install(NEW_SDK)
    assert loader.load_library() == NEW_SDK


def test_a_loader_for_the_other_processor_is_passed_over(mac):
    mac.install(ARM, loads=False)
    mac.install(INTEL)
    assert loader.load_library() == INTEL


@pytest.mark.parametrize("drivers", ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"])
def test_the_users_own_choices_stand(mac, drivers):
    mac.install(ARM)
    mac.install("elsewhere")
    chosen = {drivers: "mine.json", "VULKAN_SDK": str(mac.root / "elsewhere")}
    os.environ.update(chosen)
    assert loader.load_library() == "elsewhere"
    assert {name: value for name, value in os.environ.items() if name[0] == "V"} == chosen


def test_with_no_loader_it_says_so(mac):
    with pytest.raises(vk.DeviceError, match=r"loader \(libvulkan.1.dylib\) was not found"):
        loader.load_library()
