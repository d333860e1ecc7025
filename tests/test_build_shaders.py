import shutil

from tests.support import ROOT, run_command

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
