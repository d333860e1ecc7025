"""Modules as they are adapted for MoltenVK, run on whatever device is at hand."""

import dataclasses
import subprocess

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, edge_values, sample
from vkops._runtime import kernel
from vkops._runtime.metal import adapt_to_metal
from vkops._runtime.spirv import HEADER_WORDS, Module, Op, instructions_in, opcode

NO_CONTRACTION = 42
SUMS_AND_PRODUCTS = {129, 131, 133, 142}
EXTENDED_PRODUCTS = {151, 152}
# It never reads gl_NumWorkGroups, and has no 64-bit type.
USERS = """#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, std430) buffer Floats { vec2 v[]; };
layout(buffer_reference, std430) buffer Words { ivec4 v[]; };
layout(push_constant) uniform Push { Floats x; Words n; } p;
void main() {
  const uint i = gl_GlobalInvocationID.x;
  const vec2 x = p.x.v[i];
  precise vec2 scaled = x * x.y - x.x;
  p.x.v[i] = scaled;
  ivec2 high, low;
  imulExtended(p.n.v[i].xy, p.n.v[i].zw, high, low);
  p.n.v[i] = ivec4(low.x, high.x, low.y, high.y);
}
"""


def slow_instructions(code):
    """Those for which SPIRV-Cross calls a helper."""
    found = list(instructions_in(Module(code).words[HEADER_WORDS:].tolist()))
    precise = {x[1] for x in found if opcode(x) == Op.DECORATE and x[2] == NO_CONTRACTION}
    fused = [x for x in found if opcode(x) in SUMS_AND_PRODUCTS and x[2] in precise]
    return fused + [x for x in found if opcode(x) in EXTENDED_PRODUCTS]


@pytest.fixture
def modules(monkeypatch):
    """Makes the device pass for MoltenVK, and lists the modules that its driver gets."""
    device, start, given = vk.default_device(), kernel.start_pipeline, []

    def noting(device, name, code, *others):
        given.append(code)
        return start(device, name, code, *others)

    monkeypatch.setattr(device, "_profile", dataclasses.replace(device._profile, driver="moltenvk"))
    monkeypatch.setattr(kernel, "start_pipeline", noting)
    monkeypatch.setattr(kernel, "_pipeline", kernel._pipeline.__wrapped__)
    yield given
    assert given
    assert not any(map(slow_instructions, given))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
def test_arithmetic_is_exact_with_the_signs_of_zeros(modules, name, dtype):
    values = np.concatenate([edge_values(dtype), sample(40, dtype)])
    values = values[abs(values) != np.finfo(dtype).tiny]
    with np.errstate(all="ignore"):
        want = getattr(np, name)(values[:, None], values)
    assert_same(getattr(vk, name)(vk.asarray(values[:, None]), vk.asarray(values)), want)


def test_a_fused_product_and_sum_round_twice(modules):
    a, b, c = (sample(1000, "float32", seed) for seed in range(3))
    fused = vk.jit(lambda a, b, c: a * b + c)
    assert_same(fused(*map(vk.asarray, (a, b, c))), a * b + c)


def test_compensated_arithmetic_and_long_products_keep_their_accuracy(modules):
    x = sample(1000, "float32") * np.float32(10) ** (np.arange(1000, dtype="float32") % 30)
    want = np.sin(x.astype("float64")).astype("float32")
    np.testing.assert_array_max_ulp(np.asarray(vk.sin(vk.asarray(x))), want, 4)
    assert_same(vk.asarray(x) / vk.asarray(x[::-1]), x / x[::-1])


def test_random_bits_are_the_same(request):
    want = np.asarray(vk.random.default_rng(7).random(1000, dtype="float32"))
    request.getfixturevalue("modules")
    assert_same(vk.random.default_rng(7).random(1000, dtype="float32"), want)


def test_a_users_shader_gets_what_it_lacks_declared(modules, tmp_path):
    (tmp_path / "own.comp").write_text(USERS)
    compiler = ["glslangValidator", "--quiet", "--target-env", "vulkan1.2", "-o", "own.spv"]
    subprocess.run([*compiler, "own.comp"], cwd=tmp_path, check=True)
    x, n = sample((50, 2), "float32"), sample((50, 4), "int32")
    floats, words = vk.asarray(x), vk.asarray(n)
    vk.Kernel(tmp_path / "own.spv")(50, x=floats, n=words)
    assert_same(floats, x * x[:, 1:] - x[:, :1])
    assert_same(words, (n[:, :2].astype("int64") * n[:, 2:]).view("int32"))


def test_without_int64_only_the_extended_products_stay():
    shader = kernel.builtin_shader("elementwise/map")
    code = shader.linker.link({"step0": "sin_float32"}, ())
    assert {opcode(each) for each in slow_instructions(code)} > {151}
    assert {opcode(each) for each in slow_instructions(adapt_to_metal(code, ()))} == {151}
