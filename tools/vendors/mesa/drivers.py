"""The GPUs that are compiled for, and the set-up of their drivers."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .. import toolchain

HERE = Path(__file__).parent
# Debian 12's own Mesa is 22, which knows neither Navi 31's matrices nor Lunar Lake.
RELEASE = "bookworm"
SUITE = f"{RELEASE}-backports"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PACKAGES = ("mesa-vulkan-drivers", "mesa-drm-shim", "libdrm2", "libdrm-amdgpu1", "libdrm-dev")


class Radeon(NamedTuple):
    """A chip that Mesa's own mock of amdgpu has."""

    title: str
    chip: str
    rdna: bool = False


class Intel(NamedTuple):
    """A chip for i915.c, and its Xe cores. Without video memory it is integrated."""

    title: str
    pci_id: int
    cores: int
    units_per_core: int
    threads_per_unit: int
    video_mib: int = 0
    xe2: bool = False


GPUS: dict[str, Radeon | Intel] = {
    "navi31": Radeon("Navi 31", "navi31", rdna=True),
    "navi21": Radeon("Navi 21", "navi21", rdna=True),
    "renoir": Radeon("Renoir", "renoir"),
    "polaris": Radeon("Polaris", "polaris10"),
    "tigerlake": Intel("Tiger Lake", 0x9A49, 6, 16, 7),
    "a770": Intel("Arc A770", 0x56A0, 32, 16, 8, video_mib=16384),
    "lunarlake": Intel("Lunar Lake", 0x64A0, 8, 8, 8, xe2=True),
}


def mesa() -> Path:
    """The folder in which PACKAGES lie unpacked. The system's own packages stay as they are."""

    def install(folder: Path) -> None:
        for needed in ("lists/partial", "parts"):
            (folder / needed).mkdir(parents=True)
        source = f"deb [signed-by={KEYRING}] {_mirror()} {SUITE} main\n"
        (folder / "sources.list").write_text(source, "utf-8")
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": folder / "parts",
            "Dir::State::Lists": folder / "lists",
            "Dir::Cache": folder,
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        subprocess.run([*apt, "update", "--error-on=any"], check=True)
        wanted = [f"{package}/{SUITE}" for package in PACKAGES]
        subprocess.run([*apt, "download", *wanted], check=True, cwd=folder)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder], check=True)

    return toolchain.installed("mesa", " ".join([SUITE, *PACKAGES]), install)


def _mirror() -> str:
    """Where this system takes Debian's packages from."""
    if platform.freedesktop_os_release().get("VERSION_CODENAME") != RELEASE:
        sys.exit(f"The mesa part needs Debian 12, whose backports it unpacks ({SUITE}).")
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    return subprocess.check_output([*listing, f"Release: {RELEASE}"], text=True).split()[0]


def version() -> str:
    """Mesa's, such as "25.0.7"."""
    (package,) = mesa().glob("mesa-vulkan-drivers_*.deb")
    return package.name.split("_")[1].partition("-")[0]


def programs() -> Path:
    """The folder of what is built from the sources here."""

    def install(folder: Path) -> None:
        folder.mkdir()
        headers = mesa() / "usr" / "include"
        cc = [os.environ.get("CC", "cc"), "-O1", "-Wall", f"-I{headers}", f"-I{headers}/libdrm"]
        for command in (
            [*cc, "-shared", "-fPIC", HERE / "i915.c", "-o", "i915.so"],
            [*cc, HERE / "compiler.c", "-lvulkan", "-o", "compiler"],
            [toolchain.program("glslangValidator"), "--quiet", "-V", HERE / "empty.comp"],
        ):
            subprocess.run(list(map(str, command)), check=True, cwd=folder)
        (folder / "comp.spv").rename(folder / "empty.spv")
        for driver in ("radeon", "intel"):
            icd = {"api_version": "1.3.0", "library_path": f"{_libraries()}/libvulkan_{driver}.so"}
            manifest = json.dumps({"file_format_version": "1.0.0", "ICD": icd})
            (folder / f"{driver}.json").write_text(manifest, "utf-8")

    sources = (HERE / name for name in ("i915.c", "compiler.c", "empty.comp"))
    recipe = [version(), str(_libraries()), *(source.read_text("utf-8") for source in sources)]
    return toolchain.installed("mocks", "\n".join(recipe), install)


def _libraries() -> Path:
    (driver,) = mesa().glob("usr/lib/*/libvulkan_radeon.so")
    return driver.parent


def environment(gpu: Radeon | Intel) -> dict[str, str]:
    """The variables under which a process sees this GPU and no other, and caches nothing."""
    if isinstance(gpu, Radeon):
        driver, mock = "radeon", _libraries() / "libamdgpu_noop_drm_shim.so"
        chip = {"AMDGPU_GPU_ID": gpu.chip}
    else:
        driver, mock = "intel", programs() / "i915.so"
        numbers = f"{gpu.pci_id} {gpu.cores} {gpu.units_per_core} {gpu.video_mib}"
        chip = {"MOCK_I915": numbers, "INTEL_FORCE_PROBE": f"{gpu.pci_id:x}"}
    inherited = toolchain.only_driver(programs() / f"{driver}.json")
    return {
        **{name: value for name, value in inherited.items() if not name.startswith("VKOPS_")},
        **chip,
        "LD_LIBRARY_PATH": str(_libraries()),
        "LD_PRELOAD": str(mock),
        "MESA_SHADER_CACHE_DISABLE": "true",
        "NODEVICE_SELECT": "1",
        "VKOPS_CACHE": "0",
    }
