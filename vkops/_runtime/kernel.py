"""Compiled shaders, and the pipelines that are made from them on first use."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from vkops._errors import DeviceError, FeatureError
from vkops._runtime import _native
from vkops._runtime.device import Device
from vkops._runtime.interface import Interface
from vkops._runtime.library import Library
from vkops._runtime.linker import Linker
from vkops._runtime.metal import adapt_to_metal
from vkops._runtime.pipelines import start_pipeline
from vkops._runtime.softfloat import count_operations, emulate
from vkops._runtime.spirv import Module
from vkops._runtime.workgroup import Workgroup

_PACKAGE = Path(__file__).parent.parent
# A wheel has the shaders inside the package; a checkout has them beside it.
SPIRV = _PACKAGE / "spirv" if (_PACKAGE / "spirv").is_dir() else _PACKAGE.parent / "spirv"
MAX_PIPELINES = 1024
# How the names of the special functions start. Their library is read only if one is wanted.
SPECIAL = "special_"

_Links: TypeAlias = tuple[tuple[str, str], ...]


class Shader:
    """One SPIR-V module."""

    # Whether a function's name tells what it computes.
    is_builtin = True

    def __init__(self, name: str, code: bytes) -> None:
        self._module = module = Module(code)
        self.name = name
        self.interface = Interface(module)
        self.linker = Linker(module, math_library)

    @functools.cached_property
    def workgroup(self) -> Workgroup:
        return Workgroup(self._module)

    def fitted(self, device: Device) -> dict[str, int]:
        """The constant of lib/workgroup.glsl, where the device has fewer invocations than that."""
        wanted, most = self.interface.constants.get("WORKGROUP"), device.limits["workgroup_size"]
        if wanted is None or wanted.default <= most:
            return {}
        return {"WORKGROUP": 1 << most.bit_length() - 1}

    def code(self, device: Device, constants: Sequence[int], links: Mapping[str, str]) -> bytes:
        """The module that a device's driver gets."""
        profile = device._profile
        linker = self.linker
        if special := {hook: name for hook, name in links.items() if name.startswith(SPECIAL)}:
            others = {hook: name for hook, name in links.items() if hook not in special}
            linker = Linker(Module(linker.link(others, ())), special_library, linker.names)
        code = linker.link(special or links, device.features - profile.unwanted_controls)
        if profile.float64 == "emulated" and "float64" in self.interface.features:
            names = linker.names if self.is_builtin else {}
            has_atomics = "int64_atomics" in device.features
            # Only vkops's own kernels bound their loops to leave room for more turns.
            may_add_loops = self.is_builtin or not profile.ends_long_loops
            code = emulate(code, constants, soft_float_library(), names, has_atomics, may_add_loops)
        return adapt_to_metal(code, device.features) if profile.runs_on_metal else code

    def pipeline(
        self,
        device: Device,
        constants: Mapping[str, float],
        links: Mapping[str, str],
        subgroup_size: int = 0,
    ) -> _native.Pipeline:
        """The pipeline for these specialization constants and hooks. It may not be made yet."""
        words = self.interface.words(constants)
        return _pipeline(self, device, words, tuple(links.items()), subgroup_size)


@functools.lru_cache(maxsize=MAX_PIPELINES)
def _pipeline(
    shader: Shader, device: Device, constants: tuple[int, ...], links: _Links, subgroup_size: int
) -> _native.Pipeline:
    for feature in sorted(shader.interface.features):
        device._require(feature, f"the kernel {shader.name}")
    if excess := shader.workgroup.excess(constants, device.limits):
        raise FeatureError(f"the kernel {shader.name} does not fit: {device.name} {excess}")
    code = shader.code(device, constants, dict(links))
    if "subgroup_size_control" not in device.features:
        subgroup_size = 0
    label = f"{shader.name}({', '.join(name for _, name in links)})" if links else shader.name
    return start_pipeline(device, label, code, constants, subgroup_size)


def variant(name: str, tags: Iterable[str]) -> str:
    """The name of a shader's build for these features or variants."""
    return "+".join([name, *sorted(tags)])


@functools.cache
def is_built(name: str) -> bool:
    """Whether the build has this shader. One that needs a newer glslang may be absent."""
    return (SPIRV / f"{name}.spv").exists()


@functools.cache
def workgroup_of(name: str, device: Device) -> int:
    """The invocations in a workgroup of any build of a shader, as it is launched on a device."""
    builds = (path.stem for path in SPIRV.glob(f"{name}+*.spv"))
    whole = name if is_built(name) else str(PurePosixPath(name).with_name(min(builds, default="_")))
    shader = builtin_shader(whole)
    return math.prod(shader.workgroup.size(shader.interface.words(shader.fitted(device))))


@functools.cache
def builtin_shader(name: str) -> Shader:
    """One of vkops's own shaders, such as "elementwise/map+int64"."""
    return Shader(name.partition("+")[0], _read(name))


@functools.cache
def math_library() -> Library:
    """The functions of shaders/math/, which the linker copies into kernels."""
    return Library(_read("math/library"))


@functools.cache
def special_library() -> Library:
    """The functions of shaders/math/special/."""
    return Library(_read("math/special/library"))


def library_of(function: str) -> Library:
    """The library in which to look for a function."""
    return special_library() if function.startswith(SPECIAL) else math_library()


@functools.cache
def iterates(function: str) -> bool:
    """Whether it is a special function with a loop, such as that of a series."""
    if not function.startswith(SPECIAL):
        return False
    return special_library().has_loop(special_library().functions[function])


@functools.cache
def soft_float_library() -> Library:
    """The functions of shaders/softfloat/, which stand in for instructions on doubles."""
    return Library(_read("softfloat/library"))


@functools.cache
def double_operations(function: str) -> int:
    """The sums, products and quotients of doubles in a function of a math library."""
    library = library_of(function)
    return count_operations(library, library.functions[function])


def _read(name: str) -> bytes:
    if not is_built(name):
        raise DeviceError(f"{SPIRV / name}.spv is missing; in a checkout, run `make shaders`")
    return (SPIRV / f"{name}.spv").read_bytes()
