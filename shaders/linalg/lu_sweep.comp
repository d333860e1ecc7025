#version 460
// A step of LU in a panel that is too tall for one workgroup, with a row for each invocation. It eliminates under the
// pivot of the column before `column`, if any. Then each workgroup names its best row for the pivot of `column`, if any.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/elimination.glsl"

layout(push_constant) uniform Push {
  // The panel, from its diagonal down.
  TargetMatrices a;
  // A row for each workgroup.
  Target candidates;
  uint batch, rows, width, column;
} p;

shared Candidate best;

void main() {
  const uint self = gl_LocalInvocationID.x, groups = (p.rows + WORKGROUP - 1) / WORKGROUP;
  const uint b = min(WORKGROUP_INDEX / groups, p.batch - 1), row = WORKGROUP_INDEX % groups * WORKGROUP + self;
  const bool exists = WORKGROUP_INDEX / groups < p.batch;
  if (self == 0)
    best = NO_CANDIDATE;
  barrier();

  Candidate mine = NO_CANDIDATE;
  if (exists && row >= p.column && row < p.rows) {
    const uint j = max(p.column, 1) - 1, last = p.width - 1;
    Number x = load_element(p.a, b, row, j);
    if (p.column > 0) {
      const Number l = multiplier_of(x, load_element(p.a, b, j, j));
      store_element(p.a, b, row, j, l);
      for (uint c = last; c > j; c--) {
        x = eliminated(load_element(p.a, b, row, c), l, load_element(p.a, b, j, min(c, last)));
        store_element(p.a, b, row, c, x);
      }
    }
    mine = candidate_of(x, row);
  }
  uint elected;
  ELECT(best, mine, elected)
  if (exists && self == 0)
    p.candidates.words[WORKGROUP_INDEX] = elected;
}
