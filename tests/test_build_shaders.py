import shutil

from tests.support import ROOT, run_command
from vkops._runtime.kernel import SPIRV, Shader
from vkops._runtime.spirv import HEADER_WORDS, Module, Op, instructions_in, opcode

SHADER = """#version 460
// features: int64
#extension GL_GOOGLE_include_directive : require
#include "outer.glsl"
void main() {}
"""


def test_the_build_is_incremental_and_follows_includes(tmp_path):
    script = shutil.copytree(ROOT / "tools", tmp_path / "tools") / "build_shaders.py"
    shaders, spirv = tmp_path / "shaders", tmp_path / "spirv/family"
    (shaders / "family").mkdir(parents=True)
    (shaders / "family/a.comp").write_text(SHADER)
    (shaders / "family/b.comp").write_text("#version 460\nvoid main() {}\n")
    (shaders / "outer.glsl").write_text('#include "inner.glsl"\n')
    (shaders / "inner.glsl").write_text("\n")

    def compiled():
        return sorted(line.split("/")[1] for line in run_command(script).stdout.splitlines())

    assert compiled() == ["a+int64.spv", "a.spv", "b.spv"]
    assert compiled() == []
    (shaders / "inner.glsl").write_text("const int CHANGED = 1;\n")
    (shaders / "family/b.comp").unlink()
    assert compiled() == ["a+int64.spv", "a.spv"]
    (shaders / "inner.glsl").write_text("not GLSL\n")
    assert "inner.glsl:1" in run_command(script, returncode=1).stderr
    assert list(spirv.glob("*.spv")) == []


def test_a_kernel_keeps_only_what_it_calls_of_the_library(tmp_path):
    script = shutil.copytree(ROOT / "tools", tmp_path / "tools") / "build_shaders.py"
    (math := tmp_path / "shaders/math").mkdir(parents=True)
    start = "#version 460\n#extension GL_GOOGLE_include_directive : require\n"

    def export(name, value):
        return f"uvec4 {name}(const uvec4 a, const uvec4 b, const uvec4 c) {{ return {value}; }}\n"

    (math / "some.glsl").write_text(export("called", "a") + export("linked", "b"))
    start += '#include "math/some.glsl"\n'
    (math / "library.comp").write_text(start + export("namesake", "c") + "void main() {}")
    kernel = export("hook", "called(a, b, c)") + export("namesake", "c + c") + "void main() {}"
    (math.parent / "kernel.comp").write_text(start + kernel)
    run_command(script)
    built = Shader("kernel", (tmp_path / "spirv/kernel.spv").read_bytes())
    assert built.linker.functions.keys() == {"main", "hook", "called", "namesake"}


def test_a_pointer_is_loaded_from_a_table_with_its_own_alignment():
    module = Module((SPIRV / "indexing/select.spv").read_bytes())
    pointers = {each[1] for each in module.find(Op.TYPE_POINTER)}
    loads = (
        x for x in instructions_in(module.words[HEADER_WORDS:].tolist()) if opcode(x) == Op.LOAD
    )
    assert min(each[5] for each in loads if each[1] in pointers and len(each) > 5) == 8
