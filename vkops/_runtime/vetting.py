"""Checks a user's SPIR-V before a driver sees it: drivers trust their input, and may crash."""

import shutil
import subprocess

from vkops._runtime import _native
from vkops._runtime.interface import BASELINE_CAPABILITIES, CAPABILITIES
from vkops._runtime.kernel import Shader
from vkops._runtime.launch import size_of
from vkops._runtime.spirv import Module, Op, text

_VERSION_1_5 = 0x10500
_COMPUTE, _BINDING = 5, 33


class UserShader(Shader):
    """A module from a user's file.

    Attributes:
        workgroup: What each workgroup takes of a device.
        workgroup_size: Its local size, with the specialization constants at their defaults.
    """

    is_builtin = False

    def __init__(self, name: str, code: bytes) -> None:
        try:
            module = Module(code)
            _check_module(module)
            super().__init__(name, code)
            defaults = self.interface.words({})
            self.workgroup_size = self.workgroup.size(defaults)
            # Damage among the shared variables shows now, and not at the first launch.
            self.workgroup.shared_bytes(defaults)
            push_bytes = size_of(self.interface.push)
        except (LookupError, StopIteration, RecursionError, TypeError):
            raise ValueError("it is damaged, or its names were stripped") from None
        if push_bytes > _native.PUSH_BYTES:
            raise ValueError(f"its push constants take {push_bytes} bytes, of {_native.PUSH_BYTES}")
        if 0 in self.workgroup_size:
            raise ValueError("its workgroups are empty")
        _validate(code)


def _check_module(module: Module) -> None:
    if module.words[1] > _VERSION_1_5:
        raise ValueError("it is newer than SPIR-V 1.5; compile it for vulkan1.2")
    entries = [(entry[1], text(entry[3:]), entry[2]) for entry in module.find(Op.ENTRY_POINT)]
    if [entry[:2] for entry in entries] != [(_COMPUTE, "main")]:
        raise ValueError("it must have one entry point, a compute shader's main")
    functions = module.functions
    called = {module.words[call] for function in functions.values() for call in function.calls}
    if not {entries[0][2], *called} <= functions.keys() or not all(
        f.end for f in functions.values()
    ):
        raise ValueError("it is cut short")
    if any(decoration[2] == _BINDING for decoration in module.find(Op.DECORATE)):
        raise ValueError("it binds descriptors; take arrays as buffer references in push constants")
    declared = {capability[1] for capability in module.find(Op.CAPABILITY)}
    if unknown := declared - BASELINE_CAPABILITIES - CAPABILITIES.keys():
        raise ValueError(f"it needs SPIR-V capability {min(unknown)}, which vkops does not enable")


def _validate(code: bytes) -> None:
    """The checks above see the module's frame. Only spirv-val can vouch for its instructions."""
    if validator := shutil.which("spirv-val"):
        command = [validator, "--target-env", "vulkan1.2", "--scalar-block-layout", "-"]
        done = subprocess.run(command, input=code, capture_output=True)
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
