"""The current glslang, spirv-tools and lavapipe, and the shaders as that glslang builds them.

Release wheels carry that build. Each function sets up what it returns, under build/vendors/.
"""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "vendors"
CURRENT_SPIRV = BUILD / "spirv"
CONDA_PACKAGES = ("glslang>=16", "spirv-tools", "mesa-lavapipe>=26")


def installed(name: str, recipe: str, install: Callable[[Path], object]) -> Path:
    """A folder that `install` creates and fills. It is made again when `recipe` changes."""
    folder = BUILD / name
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text("utf-8") != recipe:
        print(f"Setting up {folder.relative_to(ROOT)}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        BUILD.mkdir(parents=True, exist_ok=True)
        install(folder)
        stamp.write_text(recipe, "utf-8")
    return folder


def conda_prefix() -> Path:
    """The environment that holds CONDA_PACKAGES."""

    def install(prefix: Path) -> None:
        if not shutil.which("micromamba"):
            sys.exit("This needs micromamba on PATH, to install glslang and lavapipe.")
        source = ["--override-channels", "--channel", "conda-forge"]
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        subprocess.run([*create, *source, *CONDA_PACKAGES], check=True)

    return installed("conda", " ".join(CONDA_PACKAGES), install)


def program(name: str) -> Path:
    """A program of that environment, such as spirv-val."""
    return conda_prefix() / "bin" / name


@functools.cache
def current_spirv() -> Path:
    """The folder of the second shader build, which is brought up to date."""
    build = [sys.executable, str(ROOT / "tools" / "build_shaders.py")]
    options = ["--glslang", str(program("glslangValidator")), "--output", str(CURRENT_SPIRV)]
    subprocess.run([*build, *options], check=True, stdout=subprocess.DEVNULL)
    return CURRENT_SPIRV


def current_python() -> list[str]:
    """A command like `python -m`, under which vkops takes the second build. Run it in ROOT."""
    current_spirv()
    return [sys.executable, "-m", f"{__package__}.current"]


def only_driver(manifest: Path) -> dict[str, str]:
    """The environment in which Vulkan's loader sees this driver alone."""
    return {**os.environ, "VK_ICD_FILENAMES": str(manifest), "VK_DRIVER_FILES": str(manifest)}


def current_lavapipe() -> Path:
    """The manifest of conda-forge's lavapipe."""
    (manifest,) = conda_prefix().glob("share/vulkan/icd.d/lvp_icd.*.json")
    return manifest
