import array
import codecs
import os
import sys

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, ROOT, assert_same, on_device, run_command, sample
from vkops._cli import main
from vkops._runtime.spirv import Op

MUTANTS = int(os.environ.get("VKOPS_TEST_MUTANTS", "1500"))
SEED = int(os.environ.get("VKOPS_TEST_SEED", "0"))
UPGRADE = r'vkops.set_default_dtype\("float32"\)'
HEADER = """#version 460
#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"
layout(local_size_x = 64) in;
layout(buffer_reference, std430) readonly buffer In { float v[]; };
layout(buffer_reference, std430) buffer Out { float v[]; };
"""
# y = SIGN * (scale * x + y) + shift.x * shift.y. The comment below is not ASCII.
AXPY = f"""{HEADER}
layout(constant_id = 0) const int SIGN = 1; // ± déjà
layout(push_constant) uniform Push {{ In x; Out y; ivec2 shift; uint count; float scale; }} p;
void main() {{
  const uint i = INVOCATION_INDEX;
  if (i < p.count)
    p.y.v[i] = SIGN * (p.scale * p.x.v[i] + p.y.v[i]) + p.shift.x * p.shift.y;
}}
"""
X, Y = (sample((9, 11), "int8", seed).astype("float32") for seed in (0, 1))


def run_compile(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["vkops", "compile", *map(str, arguments)])
        return main()


def build(folder, source, *options):
    path = folder / "axpy.comp"
    path.write_bytes(source if isinstance(source, bytes) else source.encode())
    assert run_compile(path, *options) == 0
    return path.with_suffix(".spv")


@pytest.fixture(scope="module")
def spirv(tmp_path_factory):
    return build(tmp_path_factory.mktemp("kernel"), AXPY)


@pytest.fixture(scope="module")
def axpy(spirv):
    kernel = vk.Kernel(spirv)

    def launch(x, y, groups=2, **values):
        kernel(groups, **{"x": x, "y": y, "shift": (0, 0), "count": 99, "scale": 2.0} | values)
        return y

    return launch


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_shader_sees_any_array_in_c_order(axpy, layout):
    assert_same(axpy(on_device(X, layout), on_device(Y, layout)), 2 * X + Y)


def test_vectors_and_specialization_constants_go_by_name(axpy):
    got = axpy(vk.asarray(X), vk.asarray(Y), shift=[3, -2], SIGN=-1, scale=1)
    assert_same(got, -(X + Y) - 6)


def test_an_input_that_overlaps_the_output_is_copied(axpy):
    x = vk.asarray(X.ravel())
    assert_same(axpy(x[:-4], x[4:], count=95), 2 * X.ravel()[:-4] + X.ravel()[4:])


def test_no_workgroup_does_nothing_and_many_are_folded(axpy):
    assert_same(axpy(vk.asarray(X), vk.asarray(Y), groups=0), Y)
    assert_same(axpy(vk.asarray(X), vk.asarray(Y), groups=70_000), 2 * X + Y)


# Workgroups share the elements in strides of the whole grid, so none may run twice.
STRIDING = f"""{HEADER.replace("local_size_x = 64", "local_size_x_id = 0, local_size_y_id = 1")}
layout(constant_id = 0) const uint WIDTH = 8;
layout(constant_id = 2) const uint ROOM = 1;
layout(push_constant) uniform Push {{ Out y; uint count; }} p;
shared vec4 unused[ROOM][2];
void main() {{
  unused[0][0].x = 0;
  for (uint i = gl_GlobalInvocationID.x; i < p.count; i += gl_NumWorkGroups.x * WIDTH)
    p.y.v[i] += gl_WorkGroupSize.x + gl_WorkGroupSize.y;
}}
"""


@pytest.fixture(scope="module")
def striding(tmp_path_factory):
    return vk.Kernel(build(tmp_path_factory.mktemp("kernel"), STRIDING))


def test_the_workgroup_size_may_be_specialized(striding):
    y = vk.asarray(Y)
    striding(2, y=y, count=y.size)
    striding(2, y=y, count=y.size, WIDTH=16)
    assert striding.workgroup_size == (8, 1, 1)
    assert_same(y, Y + 9 + 17)


@pytest.mark.parametrize(
    ("groups", "constants", "message"),
    [
        (1, {"WIDTH": 0}, r"invocations a workgroup, not \(0, 1, 1\)"),
        (1, {"WIDTH": 1 << 16}, "invocations a workgroup"),
        (1, {"ROOM": 1 << 15}, "bytes of shared memory, not 1048576"),
        (70_000, {}, "index with INVOCATION_INDEX"),
    ],
)
def test_a_launch_that_the_device_cannot_run_is_refused(striding, groups, constants, message):
    with pytest.raises(ValueError, match=message):
        striding(groups, y=vk.asarray(Y), count=Y.size, **constants)


def test_it_works_under_jit(axpy):
    f = vk.jit(lambda x, y, scale: axpy(x + 1, y * 3, scale=scale) - 1)
    for scale in (2.0, 5.0):
        assert_same(f(vk.asarray(X), vk.asarray(Y), scale), scale * (X + 1) + 3 * Y - 1)


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"scal": 1.0}, TypeError, r"must be \['x', 'y', 'shift', 'count', 'scale'\]"),
        ({"count": 1.5}, TypeError, "count takes a uint32, not a float"),
        ({"count": -1}, OverflowError, "count is a uint32, and cannot be -1"),
        ({"shift": (1, 2, 3)}, TypeError, "shift takes 2 values"),
        ({"x": X}, TypeError, "x takes a vkops array, not ndarray"),
        ({"groups": 1.5}, TypeError, "axpy: groups must be integers"),
        ({"groups": -1}, ValueError, "one to three counts"),
        ({"groups": (1, 70_000)}, ValueError, "more than 65535 along one axis"),
    ],
)
def test_values_are_checked_against_the_spirv(axpy, values, error, message):
    with pytest.raises(error, match=message):
        axpy(**{"x": vk.asarray(X), "y": vk.asarray(Y)} | values)


def test_only_the_pointers_of_lib_take_any_dtype(tmp_path):
    source = f"""{HEADER}
layout(buffer_reference, std430) buffer TargetCounts {{ uint v[]; }};
layout(push_constant) uniform Push {{ Source x; TargetCounts y; }} p;
void main() {{ if (INVOCATION_INDEX == 0) p.y.v[0] = p.x.words[0]; }}
"""
    kernel, bits = vk.Kernel(build(tmp_path, source)), vk.zeros(1, "uint32")
    kernel(1, x=vk.ones(1, "float32"), y=bits)
    assert bits.tolist() == [0x3F800000]
    with pytest.raises(TypeError, match="y points to uint32, not float32"):
        kernel(1, x=bits, y=vk.ones(1, "float32"))
    with pytest.raises(TypeError, match=UPGRADE):
        kernel(1, x=vk.ones(1), y=bits)
    with vk.set_default_dtype("float32"):
        kernel(1, x=vk.ones(1, "float64"), y=bits)
    assert bits.tolist() == [0]


def test_a_default_array_for_float32_gives_the_upgrade(axpy, tmp_path):
    with pytest.raises(TypeError, match=f"x points to float32, not float64; .*{UPGRADE}"):
        axpy(vk.ones(99), vk.ones(99))
    source = f"""{HEADER}
struct Particle {{ vec2 place; vec2 speed; }};
layout(buffer_reference, std430) buffer Particles {{ Particle v[]; }};
layout(push_constant) uniform Push {{ Particles x; }} p;
void main() {{ if (INVOCATION_INDEX == 0) p.x.v[0].place += p.x.v[0].speed; }}
"""
    move = vk.Kernel(build(tmp_path, source))
    with pytest.raises(TypeError, match=UPGRADE):
        move(1, x=vk.ones(4))
    with vk.set_default_dtype("float32"):
        move(1, x=(x := vk.ones(4)))
    assert x.tolist() == [2, 2, 1, 1]


def test_included_files_may_have_a_byte_order_mark(tmp_path, capsys):
    (folder := tmp_path / "más").mkdir()
    (folder / "outer.glsl").write_text('#include "inner.glsl"\r\n', "utf-8-sig")
    (inner := folder / "inner.glsl").write_text("const float ONE = 1; // ±\n", "utf-8-sig")
    source = f"""{HEADER}#include "outer.glsl"
layout(push_constant) uniform Push {{ Out y; }} p;
void main() {{ if (INVOCATION_INDEX == 0) p.y.v[0] = ONE; }}
"""
    vk.Kernel(build(tmp_path, source, "-I", folder))(1, y=(y := vk.zeros(1, "float32")))
    assert y.tolist() == [1]
    inner.write_text("\nconst float ONE = missing;\n", "utf-8-sig")
    assert run_compile(tmp_path / "axpy.comp", "-I", folder) == 2
    assert f"{inner}:2" in capsys.readouterr().err


def test_arrays_are_checked_against_the_spirv(axpy):
    with pytest.raises(TypeError, match="x points to float32, not int32"):
        axpy(vk.asarray(X.astype("int32")), vk.asarray(Y))
    with pytest.raises(ValueError, match="read-only"):
        axpy(vk.asarray(X), vk.broadcast_to(vk.asarray(Y[0]), Y.shape))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda code: b"", "0 bytes"),
        (lambda code: AXPY.encode(), "python -m vkops compile"),
        (lambda code: b"\0" * len(code), "magic number"),
        (lambda code: code[:20], "entry point"),
        (lambda code: code[:-4], "cut short"),
        (lambda code: code[:-9], "cannot be a SPIR-V module"),
    ],
)
def test_a_file_that_is_not_spirv_is_refused(spirv, tmp_path, damage, message):
    (tmp_path / "bad.spv").write_bytes(damage(spirv.read_bytes()))
    with pytest.raises(ValueError, match=f"bad.spv is not valid SPIR-V.*{message}"):
        vk.Kernel(tmp_path / "bad.spv")


def test_a_shared_variable_of_no_known_type_is_refused(tmp_path, monkeypatch):
    path = build(tmp_path, STRIDING)
    words = array.array("I", path.read_bytes())
    for at in range(len(words)):
        if words[at] == 4 << 16 | Op.TYPE_ARRAY:
            words[at + 2] = 0
    path.write_bytes(words)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ValueError, match="it is damaged"):
        vk.Kernel(path)


@pytest.mark.parametrize("source", [AXPY, STRIDING], ids=["axpy", "striding"])
def test_the_reader_raises_only_value_errors_on_mutated_files(source, tmp_path, monkeypatch):
    spirv = build(tmp_path, source)
    monkeypatch.setenv("PATH", "")  # without spirv-val, so that the reader stands alone
    rng, original = np.random.default_rng(SEED), array.array("I", spirv.read_bytes())
    refused = 0
    for _ in range(MUTANTS):
        words = original[: rng.choice([len(original), rng.integers(len(original))], p=[0.9, 0.1])]
        for at in rng.integers(len(words) or 1, size=3 * bool(words)):
            words[at] = rng.choice([rng.integers(64), words[at] ^ 1 << rng.integers(32), 2**32 - 1])
        (tmp_path / "bad.spv").write_bytes(words)
        try:
            vk.Kernel(tmp_path / "bad.spv")
        except ValueError as error:
            refused += "is not valid SPIR-V" in str(error)
    assert refused > MUTANTS / 3


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + AXPY.encode(),
        AXPY.replace("\n", "\r\n").encode("cp1252"),
        AXPY.replace("\n", "\r").encode(),
    ],
)
def test_source_as_editors_save_it_compiles_alike(spirv, tmp_path, saved):
    assert build(tmp_path, saved).read_bytes() == spirv.read_bytes()


def test_includes_and_defines(spirv, tmp_path):
    (tmp_path / "beside.glsl").write_text("#define SIGN_TYPE GIVEN\n")
    source = AXPY.replace("layout(constant_id", '#include "beside.glsl"\nlayout(constant_id')
    built = build(tmp_path, source.replace("const int", "const SIGN_TYPE"), "-DGIVEN=int")
    assert built.read_bytes() == spirv.read_bytes()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (AXPY.encode("utf-16"), "is UTF-16"),
        (f"{HEADER}void main() {{ oops; }}".encode(), "bad.comp:7: 'oops'"),
        (
            f"{HEADER}layout(binding = 0) buffer B {{ int n; }}; void main() {{ n++; }}".encode(),
            "binds descriptors",
        ),
        (AXPY.replace("float scale;", "float scale; vec4 more[7];").encode(), "144 bytes, of 128"),
    ],
)
def test_a_source_that_cannot_be_used_leaves_the_old_output(tmp_path, capsys, source, message):
    (tmp_path / "bad.comp").write_bytes(source)
    (tmp_path / "bad.spv").write_text("old")
    assert run_compile(tmp_path / "bad.comp") == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "bad.spv").read_text() == "old"


def test_the_example_matches_numpy():
    assert "match NumPy's" in run_command(ROOT / "examples/mandelbrot.py").stdout
