"""Like `python -m MODULE ...`, with the shaders of the current glslang in place of spirv/."""

import runpy
import sys

from vkops._runtime import kernel

from .toolchain import CURRENT_SPIRV

if __name__ == "__main__":
    kernel.SPIRV = CURRENT_SPIRV
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
