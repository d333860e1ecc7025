"""Workgroups and shared memory, against a device's limits."""

import pytest

import vkops as vk
from tests.support import run_command, run_python
from vkops._runtime.kernel import SPIRV, builtin_shader
from vkops._runtime.settings import LOWEST_LIMITS, read_settings
from vkops._runtime.vetting import UserShader

LOWEST = ",".join(f"{name}={least}" for name, least in LOWEST_LIMITS.items())
HEAD = """#version 460
layout(constant_id = 0) const uint N = 1;
layout(constant_id = 1) const int M = 1;
layout(constant_id = 2) const bool B = false;
layout(local_size_x_id = 0, local_size_y = 2) in;
"""


def test_shared_memory_is_counted_with_computed_lengths_and_padding(tmp_path):
    arrays = {
        "uint a[(N + 3) / 4 * 2 - N % 4]": 4 * 4,
        "uint b[B && N > 2 ? N << 2 : 1]": 4 * 40,
        "uint c[!B ? 1 : (N | 5) ^ (N & 2) >> 1]": 4 * 14,
        "uint d[M < 0 ? -M / 2 + (M >> 1) + 9 : 1]": 4 * 8,
        "uint e[gl_WorkGroupSize.x * gl_WorkGroupSize.y + uint(B)]": 4 * 21,
        "uint f[(uvec2(N, 3).yx * 2).y + 1]": 4 * 21,
        "vec3 g[N]": 16 * 10,
        "struct { float x; vec2 y; float z; } h[N][2]": 24 * 20,
    }
    uses = "".join(f"{name}[0] = {name}[0];" for name in "abcdefgh")
    source = HEAD + "".join(f"shared {each};\n" for each in arrays) + f"void main() {{ {uses} }}"
    (tmp_path / "own.comp").write_text(source)
    run_command("-m", "vkops", "compile", tmp_path / "own.comp")
    shader = UserShader("own", (tmp_path / "own.spv").read_bytes())
    words = shader.interface.words({"N": 10, "M": -7, "B": True})
    assert shader.workgroup.size(words) == (10, 2, 1)
    assert shader.workgroup.shared_bytes(words) == sum(arrays.values())


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"WORKGROUP": 1 << 20}, r"invocations a workgroup, not \(1048576, 1, 1\)"),
        ({"ITEMS": 1 << 12}, "bytes of shared memory, not 4194304"),
    ],
)
def test_no_pipeline_is_made_that_does_not_fit(constants, message):
    with pytest.raises(vk.FeatureError, match=f"sort/rows does not fit: .*{message}"):
        builtin_shader("sort/rows").pipeline(vk.default_device(), constants, {})


def test_each_axis_has_a_limit_of_its_own():
    shader, limits = builtin_shader("sort/rows"), dict(vk.default_device().limits)
    words = shader.interface.words({"WORKGROUP": 128})
    assert shader.workgroup.excess(words, limits | {"workgroup_size_x": 128}) == ""
    excess = shader.workgroup.excess(words, limits | {"workgroup_size_x": 64})
    assert excess == "runs at most 64 invocations along a workgroup's x, not 128"


def test_no_shader_has_a_fixed_workgroup_above_vulkans_lowest_limit():
    for path in SPIRV.rglob("*.spv"):
        if path.stem != "library":
            shader = builtin_shader(path.relative_to(SPIRV).with_suffix("").as_posix())
            chosen = dict.fromkeys(
                shader.interface.constants.keys() & {"WORKGROUP", "THREADS"}, 128
            )
            assert shader.workgroup.size(shader.interface.words(chosen))[0] <= 128, path.name


def test_kernels_that_share_memory_work_within_the_lowest_limits():
    run_python(
        """
        from tests.support import assert_same, sample
        assert vk.default_device().limits["workgroup_size"] == 128
        assert vk.default_device().limits["shared_memory"] == 16384
        values = sample(20_000, "int16")
        x = vk.asarray(values)
        assert_same(vk.sort(x), np.sort(values))
        assert_same(vk.topk(x, 100)[0], np.sort(values)[:-101:-1])
        assert_same(x[x > 0], values[values > 0])
        assert_same(vk.max(x), values.max())
        """,
        VKOPS_LIMITS=LOWEST,
    )


def test_a_limit_is_never_raised():
    report = "print(vk.default_device().limits['workgroup_size'])"
    most = vk.default_device()._adapter.limits["workgroup_size"]
    assert run_python(report, VKOPS_LIMITS="workgroup_size=1000000") == str(most)


@pytest.mark.parametrize("choice", ["workgroup_size=64", "memory=1", "shared_memory", "128"])
def test_a_bad_limit_is_refused(choice, monkeypatch):
    monkeypatch.setenv("VKOPS_LIMITS", choice)
    with pytest.raises(ValueError, match=f"VKOPS_LIMITS: expected .* not '{choice}'"):
        read_settings()
