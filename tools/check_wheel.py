"""Check that the installed vkops is a whole release wheel. This needs no Vulkan driver."""

import importlib.metadata
import sys
from pathlib import Path

import vkops

# The native module has been found by now, since importing vkops loads it.
PACKAGE = Path(vkops.__file__).parent
EXPECTED = (
    "py.typed",
    "_runtime/_native.pyi",
    "shaders/lib/storage.glsl",
    "spirv/math/library.spv",
    "spirv/math/special/library.spv",
    "spirv/matmul/cooperative+nv.spv",
    # An old glslang leaves this out, and with it the tensor cores of AMD and Intel.
    "spirv/matmul/cooperative+khr.spv",
    "spirv/matmul/cooperative+bf16+khr.spv",
)
LICENCES = {"LICENSE", "LICENSE-Kompute", "fmt.txt", "nanobind.txt", "robin-map.txt"}

missing = [name for name in EXPECTED if not (PACKAGE / name).is_file()]
missing += sorted(LICENCES - {file.name for file in importlib.metadata.files("vkops") or ()})
if missing:
    sys.exit(f"{PACKAGE} lacks {', '.join(missing)}")
