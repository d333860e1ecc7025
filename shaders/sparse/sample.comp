#version 460
// SDDMM: left @ right.T, only at a sparse matrix's entries. A team of `width` invocations takes one entry:
// each sums every `width`-th run of the two rows, and the team adds those sums in a tree.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "sparse/posting.glsl"

layout(push_constant) uniform Push {
  Source left, right, rows, columns;
  Target result;
  int index_step;
  // `runs` is the runs in a dense row.
  uint count, runs, width;
} p;

void main() {
  const uint self = gl_LocalInvocationID.x, member = self & (p.width - 1);
  const int width_bits = findLSB(p.width);
  const uint entry = WORKGROUP_INDEX * (WORKGROUP >> width_bits) + (self >> width_bits);
  const int place = int(min(entry, p.count - 1)) * p.index_step;
  const uint left = load(p.rows, place, 4).x * p.runs, right = load(p.columns, place, 4).x * p.runs;

  Bits sum = Bits(0);
  for (uint run = member; run < p.runs; run += p.width) {
    const uvec4 a = load_run(p.left, left + run), b = load_run(p.right, right + run);
    EACH_COLUMN sum = plus(sum, times(element_of(a, column), element_of(b, column)));
  }
  for (uint reach = p.width / 2; reach > 0; reach /= 2) {
    post(sum);
    sum = plus(sum, posted_by(self ^ reach));
  }
  if (member == 0 && entry < p.count)
    store(p.result, entry, SIZE, sum);
}
