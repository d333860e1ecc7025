"""Linking a kernel's hooks to its own functions, and to copies from the math library."""

import re
import shutil
import subprocess

import pytest

import vkops as vk
from vkops._core.expression import MAX_STEPS
from vkops._runtime.kernel import SPIRV, Shader, builtin_shader, math_library
from vkops._runtime.spirv import Module

MAP = "elementwise/map"


def functions_linked(**links):
    return Module(builtin_shader(MAP).linker.link(links, ())).functions.keys()


def test_linking_leaves_out_the_functions_that_are_not_called():
    own = builtin_shader(MAP).linker.functions
    assert own["step0"] in functions_linked()
    assert own["step0"] not in functions_linked(step0="add_int32")
    assert own["read_flat"] not in functions_linked()
    assert own["read_flat"] in functions_linked(read0="read_flat")
    sizes = [len(functions_linked(step0=name)) for name in ("add_int32", "sin_float32")]
    assert sizes[0] < len(functions_linked()) + 10 < sizes[1] < len(math_library().functions) / 4


def test_a_function_that_two_hooks_need_is_copied_once():
    once = functions_linked(step0="exp_float32")
    assert functions_linked(step0="exp_float32", step1="exp_float32") < once


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"step0": "read_flat"}, "does not have the signature of step0"),
        ({"read0": "add_int32"}, "does not have the signature of read0"),
        ({"step0": "add_float128"}, "neither the shader nor the math library has"),
        ({"stop0": "add_int32"}, "the shader has no function stop0"),
        ({"step0": "add_float64"}, "has no 64-bit type"),
        ({"step0": "add_int64"}, "has no 64-bit type"),
    ],
)
def test_a_link_that_cannot_be_made_is_refused(links, message):
    with pytest.raises(TypeError, match=message):
        functions_linked(**links)


def test_the_code_does_not_depend_on_earlier_links():
    """Else no cache on disk would find it again."""
    fresh, used = (Shader(MAP, (SPIRV / f"{MAP}.spv").read_bytes()).linker for _ in range(2))
    used.link({"step0": "pow_complex64", "step1": "tanh_float16"}, ())
    links = {"step0": "tanh_float32", "step1": "floor_divide_int8"}
    assert used.link(links, ()) == fresh.link(links, ())


def test_no_kernel_holds_a_function_that_it_only_links():
    holders = [path.name for path in SPIRV.rglob("*.spv") if b"acosh_float32(" in path.read_bytes()]
    assert holders == ["library.spv"]


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="spirv-tools is not installed")
def test_a_copy_of_every_exported_function_is_valid():
    linker = builtin_shader(f"{MAP}+float64+int64").linker
    code = (SPIRV / "math/library.spv").read_bytes()
    names = [name.decode() for name in re.findall(rb"([a-z]\w+)\(vu4;vu4;vu4;\0", code)]
    assert {"add_int32", "acosh_complex128"} < set(names)
    for start in range(0, len(names), MAX_STEPS):
        links = {f"step{i}": name for i, name in enumerate(names[start : start + MAX_STEPS])}
        done = subprocess.run(
            ["spirv-val", "--target-env", "vulkan1.2", "-"],
            input=linker.link(links, {"float32_specials", "float64_specials"}),
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="spirv-tools is not installed")
def test_functions_of_both_libraries_link_into_one_valid_module():
    shader = builtin_shader(f"{MAP}+float64+int64")
    names = ["special_betainc_float64", "log_complex128", "special_gamma_complex64", "sin_float32"]
    links = {f"step{i}": name for i, name in enumerate(names)}
    code = shader.code(vk.default_device(), shader.interface.words({}), links)
    done = subprocess.run(
        ["spirv-val", "--target-env", "vulkan1.2", "-"], input=code, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
