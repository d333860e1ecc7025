"""Loads that lavapipe 26 makes with no invocation active. `make vendors` runs these on it."""

import numpy as np

import vkops as vk
from tests.support import assert_same, run_command, run_python, sample

SUM_OF_LAST = """#version 460
#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { Source x; Target y; uint first, end; } p;
void main() {
  uint sum = 0;
  for (uint i = p.first; i < p.end; i++)
    sum += p.x.words[i] * gl_LocalInvocationID.x;
  p.y.words[gl_LocalInvocationID.x] = sum;
}
"""


def test_a_loop_may_end_where_a_slab_does(tmp_path):
    (tmp_path / "last.comp").write_text(SUM_OF_LAST)
    run_command("-m", "vkops", "compile", tmp_path / "last.comp")
    # Poison would put guard words after each array.
    run_python(
        f"""
        kernel, y = vk.Kernel({str(tmp_path / "last.spv")!r}), vk.empty(64, dtype="uint32")
        for x in [vk.empty(1 << 23, dtype="uint32") for _ in range(4)]:
            x[-3:] = 1
            kernel(1, x=x, y=y, first=x.size - 3, end=x.size)
            assert y.tolist() == list(range(0, 3 * 64, 3))
        """,
        VKOPS_DEBUG="",
    )


def test_the_loop_over_index_arrays_follows_no_pointer_past_the_last():
    values, rows, columns = sample((5, 6), "int32"), np.array([4, 0]), np.array([1, 5])
    assert_same(vk.asarray(values)[vk.asarray(rows), vk.asarray(columns)], values[rows, columns])
