"""What real devices report of themselves, as far as the device profile reads it.

Those on RADV and ANV that `make vendors` has are as their drivers give them there.
"""

from types import SimpleNamespace

from vkops._runtime.device_profile import built_in_profile

AMD, APPLE, ARM, INTEL, MESA, NVIDIA = 0x1002, 0x106B, 0x13B5, 0x8086, 0x10005, 0x10DE
MESA_25 = 25 << 22 | 7
# A vendor's id, a VkDriverId and a driver's version.
GEFORCE = NVIDIA, 4, 580 << 22 | 65 << 14 | 6 << 6
RADV, AMD_WINDOWS, AMDVLK = (AMD, 3, MESA_25), (AMD, 1, 2 << 22 | 388), (AMD, 2, 2 << 22 | 349)
ANV, INTEL_WINDOWS = (INTEL, 6, MESA_25), (INTEL, 5, 101 << 14 | 6795)
MOLTENVK, ASAHI, LAVAPIPE = (APPLE, 14, 10402), (MESA, 26, MESA_25), (MESA, 13, MESA_25)
CARD, CHIP = "discrete", "integrated"
SQUARE = (16, 16, 16)


def adapter(name, kind, ids, chip, subgroups, fragment=None, shared=64, **told):
    """`subgroups` holds the least and the usual size, and `shared` is in KiB."""
    matrices = {"cooperative_matrix_khr": [fragment]} if fragment else {}
    keys = "vendor_id", "driver_id", "driver_version"
    return SimpleNamespace(
        name=name,
        kind=kind,
        hardware=dict(zip(keys, ids, strict=True), device_id=chip, **told),
        features={"float16", "memory_model", "subgroup_size_control", *matrices},
        matrix_tiles=matrices,
        limits={
            "min_subgroup_size": subgroups[0],
            "subgroup_size": subgroups[1],
            "max_subgroup_size": subgroups[1],
            "shared_memory": shared << 10,
            "workgroup_size": 1024,
        },
    )


def on_amds_driver(name, kind, chip, narrowest, cores, ids=AMD_WINDOWS, **told):
    """It offers cooperative matrices on every GPU."""
    return adapter(name, kind, ids, chip, (narrowest, 64), SQUARE, 32, cores=cores, **told)


ADAPTERS = {
    each.name: each
    for each in (
        adapter("H200", CARD, GEFORCE, 0x2335, (32, 32), SQUARE, 48, cores=132),
        adapter("GTX 1080", CARD, GEFORCE, 0x1B80, (32, 32), None, 48, cores=20),
        adapter("Navi 31", CARD, RADV, 0x744C, (32, 64), SQUARE, cores=96, mixed_dot_product=1),
        adapter("Navi 21", CARD, RADV, 0x73BF, (32, 64), cores=60),
        adapter("Renoir", CHIP, RADV, 0x15E7, (64, 64), cores=7),
        adapter("Polaris", CARD, RADV, 0x67DF, (64, 64), cores=36),
        on_amds_driver("RX 7900 XTX", CARD, 0x744C, 32, 96, mixed_dot_product=1),
        on_amds_driver("Radeon 780M", CHIP, 0x15BF, 32, 12, mixed_dot_product=1),
        on_amds_driver("Radeon 860M", CHIP, 0x1114, 32, 8, mixed_dot_product=1),
        on_amds_driver("RX 6800", CARD, 0x73BF, 32, 60, mixed_dot_product=0),
        on_amds_driver("RX 5700 XT", CARD, 0x731F, 32, 40, AMDVLK, mixed_dot_product=0),
        on_amds_driver("RX 580", CARD, 0x67DF, 64, 36),
        adapter("Kaby Lake", CHIP, ANV, 0x5917, (8, 32), (8, 8, 16)),
        adapter("Tiger Lake", CHIP, ANV, 0x9A49, (8, 32), (8, 8, 16)),
        adapter("Meteor Lake", CHIP, ANV, 0x7D55, (8, 32), (8, 8, 16)),
        adapter("Arc A770", CARD, ANV, 0x56A0, (8, 32), (8, 8, 16)),
        adapter("Lunar Lake", CHIP, ANV, 0x64A0, (16, 32), (8, 16, 16), 128),
        adapter("Arc A380", CARD, INTEL_WINDOWS, 0x56A5, (8, 32), (8, 8, 16), 48),
        adapter("Arc B580", CARD, INTEL_WINDOWS, 0xE20B, (16, 32), (8, 16, 16), 48),
        adapter("an Arc yet to come", CARD, ANV, 0xFFFF, (16, 32), (8, 16, 16)),
        adapter("Apple M1", CHIP, MOLTENVK, 0, (4, 32), shared=32),
        adapter("Apple M1 Ultra", CHIP, MOLTENVK, 0, (4, 32), shared=32),
        adapter("Apple M4 Pro", CHIP, MOLTENVK, 0, (4, 32), shared=32),
        adapter("Apple M1 Max (G13C C0)", CHIP, ASAHI, 0, (32, 32), shared=32),
        adapter("Radeon Pro 560", CARD, (AMD, *MOLTENVK[1:]), 0x67EF, (64, 64)),
        adapter("Mali-G610", CHIP, (ARM, 9, 44 << 22), 0, (16, 16), shared=32, cores=4),
        adapter("llvmpipe", "cpu", LAVAPIPE, 0, (8, 8), (8, 8, 8), 32),
    )
}
ADAPTERS["Polaris"].features.remove("float16")


class Described:
    """As much of a Device as the choice of tiles reads."""

    def __init__(self, name):
        self._adapter = ADAPTERS[name]
        self._profile = built_in_profile(self._adapter)
        self.features = frozenset(self._adapter.features)
        self.limits = self._adapter.limits
