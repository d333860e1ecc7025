import shutil
import subprocess

import numpy as np
import pytest

import vkops as vk
from vkops._runtime import kernel
from vkops._runtime.interface import CAPABILITIES
from vkops._runtime.spirv import Module, Op


@pytest.fixture(scope="package")
def emulating():
    """The default device's GPU, opened without Float64."""
    device = vk.default_device()._without("float64")
    assert device._profile.float64 == "emulated"
    return device


@pytest.fixture(autouse=True)
def modules(monkeypatch):
    """Each module that is rewritten. None may have doubles left, or be invalid."""
    rewritten, emulate = [], kernel.emulate

    def checked(*arguments):
        code = emulate(*arguments)
        assert "float64" not in {
            CAPABILITIES.get(each[1]) for each in Module(code).find(Op.CAPABILITY)
        }
        if validator := shutil.which("spirv-val"):
            command = [validator, "--target-env", "vulkan1.2", "-"]
            done = subprocess.run(command, input=code, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
        rewritten.append(code)
        return code

    monkeypatch.setattr(kernel, "emulate", checked)
    with np.errstate(all="ignore"):
        yield rewritten
