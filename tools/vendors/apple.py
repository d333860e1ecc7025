"""Stores the modules that MoltenVK would get. It runs as a process of its own, on lavapipe.

built FOLDER   each shader with its hooks empty, and every function of the math libraries
check FOLDER   the pipelines of `python -m vkops check`, which must also pass
"""

import dataclasses
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import vkops as vk
from vkops._cli import make_parser
from vkops._core.expression import MAX_STEPS
from vkops._runtime import kernel
from vkops._runtime.pipelines import start_pipeline

# The parameter types in the name of a function that a hook can be linked to.
EXPORTED = "(vu4;vu4;vu4;"


def built_shaders() -> Iterator[tuple[kernel.Shader, dict[str, str]]]:
    """Shaders, each with its links."""
    for path in sorted(kernel.SPIRV.rglob("*.spv")):
        if path.stem != "library":
            shader = kernel.builtin_shader(
                path.relative_to(kernel.SPIRV).with_suffix("").as_posix()
            )
            absent = ("cooperative", "int64_atomics")
            if not any(each.startswith(absent) for each in shader.interface.features):
                yield shader, {}
    functions = [*kernel.math_library().names.values(), *kernel.special_library().names.values()]
    exported = [name.removesuffix(EXPORTED) for name in functions if name.endswith(EXPORTED)]
    for first in range(0, len(exported), MAX_STEPS):
        steps = {f"step{i}": name for i, name in enumerate(exported[first : first + MAX_STEPS])}
        yield kernel.builtin_shader("elementwise/map+float64+int64"), steps


def main() -> int:
    action, folder = sys.argv[1:]
    device = vk.default_device()
    device._profile = dataclasses.replace(device._profile, driver="moltenvk")

    def store(name: str, code: bytes) -> None:
        stem = name.partition("(")[0].replace("/", "-")
        Path(folder, f"{stem}-{hashlib.sha256(code).hexdigest()[:12]}.spv").write_bytes(code)

    def store_and_start(device: vk.Device, name: str, code: bytes, *others: Any) -> object:
        store(name, code)
        return start_pipeline(device, name, code, *others)

    if action == "check":
        args = make_parser().parse_args(["check"])
        with mock.patch.object(kernel, "start_pipeline", store_and_start):
            return int(args.run(args))
    for shader, links in built_shaders():
        store(shader.name, shader.code(device, shader.interface.words({}), links))
    return 0


if __name__ == "__main__":
    sys.exit(main())
