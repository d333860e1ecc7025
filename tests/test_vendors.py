"""How `make vendors` judges what AMD's and Intel's compilers report."""

import pytest

import vkops as vk
from tools.vendors import toolchain
from tools.vendors.mesa.compiling import Pipeline, Workloads
from tools.vendors.mesa.drivers import GPUS
from tools.vendors.parts.mesa import PAGE, Report, offer_page
from vkops._runtime.kernel import builtin_shader

RADV = {
    "Seconds": 0.1,
    "Subgroup size": 64,
    "Subgroups per SIMD": 4,
    "Spilled VGPRs": 0,
    "Scratch size": 0,
    "LDS size": 0,
}
ANV = {
    "Seconds": 0.1,
    "Subgroup size": 16,
    "Spill Count": 0,
    "Scratch Memory Size": 0,
    "Workgroup Memory Size": 0,
}


def failures(target, result, hot):
    """Of one pipeline, whose workgroup has 128 invocations."""
    shader = builtin_shader("layers/attention")
    code = shader.linker.link({}, vk.default_device().features)
    pipeline = Pipeline("kernel", code, shader.interface.words({}), 0)
    work = {"work": [pipeline]}
    workloads = Workloads(work, {}) if hot else Workloads({}, work)
    return list(Report(GPUS[target], workloads, {pipeline: result}).failures())


@pytest.mark.parametrize(
    ("target", "result", "complaint"),
    [
        ("polaris", RADV | {"Spilled VGPRs": 3}, "3 spills"),
        ("polaris", RADV | {"Scratch size": 2048}, "8 spills"),
        ("polaris", RADV | {"Subgroups per SIMD": 1}, "one wave per SIMD"),
        ("polaris", RADV | {"LDS size": 24 << 10}, "one wave per SIMD"),
        ("navi21", RADV | {"Subgroups per SIMD": 2}, "one wave per SIMD"),
        ("tigerlake", ANV | {"Spill Count": 5}, "5 spills"),
        ("tigerlake", ANV | {"Workgroup Memory Size": 33 << 10}, "one wave per SIMD"),
    ],
)
def test_only_a_hot_kernel_fails_for_its_occupancy(target, result, complaint):
    assert failures(target, result, hot=True) == [f"work: kernel has {complaint}"]
    assert failures(target, result, hot=False) == []


@pytest.mark.parametrize("hot", [True, False])
def test_any_pipeline_fails_for_an_error_or_a_long_compile(hot):
    assert failures("navi31", RADV, hot) == failures("a770", ANV, hot) == []
    (slow,) = failures("a770", ANV | {"Seconds": 5.1}, hot)
    assert slow.endswith("work: kernel takes 5.1 s to compile")
    (broken,) = failures("navi31", "does not compile", hot)
    assert broken.endswith("work: kernel does not compile")


def test_a_fresh_table_leaves_the_manual_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(toolchain, "BUILD", tmp_path)
    page = PAGE.read_text("utf-8")
    offer_page("| Mesa 99 |\n")
    assert PAGE.read_text("utf-8") == page
    assert (tmp_path / PAGE.name).read_text("utf-8").endswith("\n\n| Mesa 99 |\n")
    assert "out of date" in capsys.readouterr().out
