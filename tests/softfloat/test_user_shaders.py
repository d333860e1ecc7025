"""Every instruction on doubles that a user's GLSL can have, against NumPy."""

import numpy as np
import pytest

import vkops as vk
from tests.test_user_kernel import build

SHADER = """#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#include "lib/prelude.glsl"
layout(local_size_x = 64) in;
layout(constant_id = 0) const float GAIN = 1;
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Doubles { double v[]; };
layout(push_constant) uniform Push { Doubles x, y; double scale; } p;
%s
void main() {
  const uint i = gl_LocalInvocationID.x;
  const dvec3 a = dvec3(p.x.v[9 * i], p.x.v[9 * i + 1], p.x.v[9 * i + 2]);
  const dvec3 b = dvec3(p.x.v[9 * i + 3], p.x.v[9 * i + 4], p.x.v[9 * i + 5]);
  const dvec3 c = dvec3(p.x.v[9 * i + 6], p.x.v[9 * i + 7], p.x.v[9 * i + 8]);
  const dmat3 m = dmat3(a, b, c);
  dvec3 whole, results[%d];
  ivec3 exponent;
  %s
  for (uint k = 0; k < 3 * results.length(); k++)
    p.y.v[(k / 3 * 64 + i) * 3 + k %% 3] = results[k / 3][k %% 3];
}
"""
X = np.random.default_rng(0).normal(size=(64, 3, 3))
A, B, C = X[:, 0], X[:, 1], X[:, 2]
# GLSL lists a matrix's columns.
M = X.transpose(0, 2, 1)


@pytest.fixture
def rerolling(emulating, monkeypatch):
    """As on a GPU, where a user's shader may be given more loops."""
    monkeypatch.setattr(type(emulating._profile), "ends_long_loops", False)


def dot(a, b):
    return (a * b).sum(-1, keepdims=True)


def run(device, folder, expressions, declarations=""):
    """Each expression, as a dvec3, in 64 invocations."""
    lines = [f"results[{k}] = dvec3({each});" for k, each in enumerate(expressions)]
    kernel = vk.Kernel(build(folder, SHADER % (declarations, len(lines), "\n".join(lines))))
    y = vk.empty((len(lines), 64, 3), "float64", device=device)
    kernel(1, x=vk.asarray(X, device=device), y=y, scale=0.1, GAIN=0.3)
    return np.asarray(y)


def check(device, folder, cases, tolerance, declarations=""):
    results = run(device, folder, cases, declarations)
    for (expression, want), got in zip(cases.items(), results, strict=True):
        wanted = np.broadcast_to(want, got.shape).astype("float64")
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=expression)


def test_exact_instructions(emulating, tmp_path):
    fraction, exponent = np.frexp(A)
    cases = {
        "a * p.scale": A * 0.1,
        "double(GAIN)": np.float32(0.3),
        "-abs(a) * sign(b)": -abs(A) * np.sign(B),
        "fract(a)": A - np.floor(A),
        "roundEven(a) + trunc(b) + ceil(c)": np.rint(A) + np.trunc(B) + np.ceil(C),
        "clamp(a, min(b, c), max(b, c))": np.clip(A, np.minimum(B, C), np.maximum(B, C)),
        "step(a, b)": B >= A,
        "mix(a, b, greaterThanEqual(a, c))": np.where(A >= C, B, A),
        "notEqual(a, a.xxz)": A[:, [0, 0, 2]] != A,
        "a == dvec3(a.xy, max(a.z, 0))": A[:, 2:] >= 0,
        "isinf(a.x / 0.0), isnan(sqrt(a.y)), isnan(a.z)": [1, 0, 0] | (A < 0) * [0, 1, 0],
        "modf(a, whole)": np.modf(A)[0],
        "whole": np.trunc(A),
        "frexp(a, exponent)": fraction,
        "exponent": exponent,
        "ldexp(a, ivec3(-1070, 3, 1000))": np.ldexp(A, [-1070, 3, 1000]),
        "int16_t(99 * a.x), uint8_t(abs(9 * a.y)), int64_t(99 * a.z)": np.trunc(
            np.c_[99 * A[:, 0], abs(9 * A[:, 1]), 99 * A[:, 2]]
        ),
        "vec3(a)": A.astype("float32"),
        "uint64BitsToDouble(doubleBitsToUint64(a) << 1 >> 1)": abs(A),
        "transpose(m)[1]": M[:, 1],
        "outerProduct(a, b)[2]": A * B[:, 2:],
        # It has a name of shaders/math/, and must not be taken for that function.
        "op_sqrt(a.x)": -A[:, :1],
    }
    check(emulating, tmp_path, cases, 0, "double op_sqrt(const double x) { return -x; }")


@pytest.mark.usefixtures("rerolling")
def test_composite_instructions(emulating, tmp_path):
    t, k = np.clip((A + 1) / 3, 0, 1), 1 - 0.25 * (1 - dot(A, B) ** 2)
    cases = {
        "a * b + c - c * a": A * B + C - C * A,
        "fma(a, b, c)": A * B + C,
        "mod(a, b.x)": A % B[:, :1],
        "mix(a, b, c.x)": A + (B - A) * C[:, :1],
        "smoothstep(-1.0lf, 2.0lf, a.x)": (t * t * (3 - 2 * t))[:, :1],
        "inversesqrt(abs(a.x))": abs(A[:, :1]) ** -0.5,
        "distance(a, b)": dot(A - B, A - B) ** 0.5,
        "normalize(a)": A / dot(A, A) ** 0.5,
        "cross(a, b)": np.cross(A, B),
        "faceforward(a, b, c)": np.where(dot(B, C) < 0, A, -A),
        "reflect(a, b)": A - 2 * dot(A, B) * B,
        "refract(a, b, 0.5lf)": 0.5 * A - (0.5 * dot(A, B) + k**0.5) * B,
        "m * a": (M @ A[..., None])[..., 0],
        "a * m": (A[:, None] @ M)[:, 0],
        "(m * dmat2x3(b, a) * 2.0lf)[0]": 2 * (M @ B[..., None])[..., 0],
        "determinant(m)": np.linalg.det(M)[:, None],
        "inverse(m)[1]": np.linalg.inv(M)[:, :, 1],
    }
    check(emulating, tmp_path, cases, 1e-12)


def test_subgroup_instructions(emulating, tmp_path):
    expressions = [
        "gl_SubgroupID, gl_SubgroupInvocationID, 0",
        "subgroupAdd(a.x), subgroupInclusiveMul(a.x), subgroupExclusiveMin(a.x)",
        "subgroupMax(a.x), subgroupBroadcastFirst(a.x), subgroupShuffleXor(a.x, 1)",
        "subgroupAllEqual(a.x), subgroupAllEqual(dvec2(0 * a.x, p.scale)), 0",
    ]
    places, *results = run(emulating, tmp_path, expressions)
    for subgroup in np.unique(places[:, 0]):
        members = np.flatnonzero(places[:, 0] == subgroup)
        members = members[np.argsort(places[members, 1])]
        x = A[members, 0]
        least = np.minimum.accumulate(np.r_[np.inf, x[:-1]])
        want = [np.cumsum(x)[-1], np.cumprod(x), least, x.max(), x[0], x[np.arange(len(x)) ^ 1]]
        got = np.hstack(results)[members].T
        np.testing.assert_array_equal(got, np.broadcast_arrays(*want, 0, 1, 0))


def test_atomics_become_those_of_integers(emulating, tmp_path):
    extension = "#extension GL_EXT_shader_atomic_float : require"
    cases = {"atomicExchange(p.x.v[9 * i], 2.5lf), p.x.v[9 * i], 0": A * [1, 0, 0] + [0, 2.5, 0]}
    if "int64_atomics" in emulating.features:
        check(emulating, tmp_path, cases, 0, extension)
    with pytest.raises(vk.FeatureError, match="int64_atomics"):
        run(emulating._without("int64_atomics"), tmp_path, cases, extension)


@pytest.mark.usefixtures("rerolling")
def test_rerolling_keeps_stores_calls_and_barriers_in_order(emulating, tmp_path, monkeypatch):
    monkeypatch.setattr("vkops._runtime.softfloat.BUDGET", 0)
    declarations = """
        shared double posted[64];
        void post(const double x) { posted[gl_LocalInvocationID.x] = x; }
        double twice(Doubles from, const uint i, inout dvec3 v) {
          v[i % 3] += from.v[9 * i] * 2;
          return v.x - v.y * v.z;
        }
        double exchange(const uint i, dvec3 v) {
          Doubles unused;
          post(twice(p.x, i, v) * v.x + 1);
          precise float narrow = float(v.y * v.y) + 1;
          barrier();
          return posted[i ^ 1] * narrow + (v.z > 0 ? v.x * v.y * v.z : v.x + v.y + v.z);
        }
    """
    i, v = np.arange(64), B.copy()
    v[i, i % 3] += A[:, 0] * 2
    x, y, z = v.T
    narrow = (y * y).astype("float32") + np.float32(1)
    want = ((x - y * z) * x + 1)[i ^ 1] * narrow + np.where(z > 0, x * y * z, x + y + z)
    check(emulating, tmp_path, {"exchange(i, b)": want[:, None]}, 1e-13, declarations)


def test_a_long_loop_takes_all_its_turns(emulating, tmp_path, monkeypatch):
    monkeypatch.setattr("vkops._runtime.softfloat.BUDGET", 0)
    declarations = """
        double count(double x) {
          for (int k = 0; k < 30000; k++) { x += 1; x += 2; x += 3; x += 4; }
          return x;
        }
    """
    check(emulating, tmp_path, {"count(floor(a.x))": np.floor(A[:, :1]) + 300_000}, 0, declarations)


def test_a_matrix_of_doubles_in_a_buffer_is_refused(emulating, tmp_path):
    declaration = "layout(buffer_reference, std430) buffer Matrix { dmat3 m; };"
    with pytest.raises(vk.FeatureError, match="use arrays of vectors"):
        run(emulating, tmp_path, ["Matrix(p.x).m[0]"], declaration)
