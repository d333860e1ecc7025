"""The profile that follows from what a device reports."""

import pytest

import vkops as vk
from tests.runtime.adapters import ADAPTERS
from vkops._runtime.device_profile import built_in_profile
from vkops._runtime.kernel import builtin_shader
from vkops._runtime.spirv import Module, Op

DENORM_PRESERVE = 4459
# The vendor, the driver, the cores, the registers, and whether cooperative matrices pay.
PROFILES = {
    "H200": ("NVIDIA", "nvidia", 132, 255, True),
    "GTX 1080": ("NVIDIA", "nvidia", 20, 255, False),
    "Navi 31": ("AMD", "radv", 96, 192, True),
    "Navi 21": ("AMD", "radv", 60, 192, False),
    "Renoir": ("AMD", "radv", 7, 128, False),
    "Polaris": ("AMD", "radv", 36, 128, False),
    "RX 7900 XTX": ("AMD", "amd", 96, 192, True),
    "Radeon 780M": ("AMD", "amd", 12, 192, True),
    "Radeon 860M": ("AMD", "amd", 8, 192, False),
    "RX 6800": ("AMD", "amd", 60, 192, False),
    "RX 5700 XT": ("AMD", "amdvlk", 40, 192, False),
    "RX 580": ("AMD", "amd", 36, 128, False),
    "Kaby Lake": ("Intel", "anv", 3, 88, False),
    "Tiger Lake": ("Intel", "anv", 6, 88, False),
    "Meteor Lake": ("Intel", "anv", 8, 88, False),
    "Arc A770": ("Intel", "anv", 32, 88, False),
    "Lunar Lake": ("Intel", "anv", 8, 88, True),
    "Arc A380": ("Intel", "intel", 8, 88, False),
    "Arc B580": ("Intel", "intel", 20, 88, True),
    "an Arc yet to come": ("Intel", "anv", 32, 88, True),
    "Apple M1": ("Apple", "moltenvk", 8, 128, False),
    "Apple M1 Ultra": ("Apple", "moltenvk", 64, 128, False),
    "Apple M4 Pro": ("Apple", "moltenvk", 20, 128, False),
    "Apple M1 Max (G13C C0)": ("Apple", "honeykrisp", 32, 128, False),
    "Radeon Pro 560": ("AMD", "moltenvk", 32, 128, False),
    "Mali-G610": ("Arm", "other", 4, 88, False),
    "llvmpipe": ("Mesa", "lavapipe", 2, 192, True),
}


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_profile_of(name):
    found = built_in_profile(ADAPTERS[name])
    facts = found.vendor, found.driver, found.cores, found.registers, found.matrices_pay
    assert facts == PROFILES[name]


@pytest.mark.parametrize(
    ("name", "widths"),
    [
        ("Polaris", {16, 64}),
        ("Renoir", {16, 32, 64}),
        ("Kaby Lake", {16, 32, 64}),
        ("H200", {32, 64}),
    ],
)
def test_modules_ask_to_keep_the_subnormals_of(name, widths):
    offered = {f"float{width}_subnormals" for width in (16, 32, 64)}
    wanted = offered - built_in_profile(ADAPTERS[name]).unwanted_controls
    code = builtin_shader("elementwise/map+float64").linker.link({}, wanted)
    modes = Module(code).find(Op.EXECUTION_MODE)
    assert {mode[3] for mode in modes if mode[2] == DENORM_PRESERVE} == widths


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("H200", (580, 65, 6)),
        ("Navi 31", (25, 0, 7)),
        ("RX 6800", (2, 0, 388)),
        ("Arc B580", (101, 6795)),
        ("Apple M1", (1, 4, 2)),
    ],
)
def test_each_driver_packs_its_version_in_its_own_way(name, version):
    assert built_in_profile(ADAPTERS[name]).driver_version == version


@pytest.mark.parametrize(("name", "size"), [("H200", 32), ("Navi 31", 64), ("Lunar Lake", 16)])
def test_the_subgroup_size_of_cooperative_matrices(name, size):
    assert built_in_profile(ADAPTERS[name]).matrix_subgroup_size == size


def test_the_device_at_hand_reports_all_that_the_tables_do():
    adapter, described = vk.default_device()._adapter, ADAPTERS["Tiger Lake"]
    assert adapter.hardware.keys() >= described.hardware.keys()
    assert adapter.limits.keys() >= described.limits.keys()
