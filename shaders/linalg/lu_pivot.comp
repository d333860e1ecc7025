#version 460
// Picks the pivot of a tall panel's column among the candidates of lu_sweep.comp, and swaps its row in the panel.
// A workgroup takes a matrix.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/elimination.glsl"

layout(push_constant) uniform Push {
  // The panel, from its diagonal down. It is no wider than a workgroup.
  TargetMatrices a;
  Source candidates;
  // The panel's own, counted from the row `first` above its top.
  Target pivots;
  uint pivots_step, first, batch, count, width, column;
} p;

shared Candidate best;

void main() {
  const uint self = gl_LocalInvocationID.x, b = min(WORKGROUP_INDEX, p.batch - 1);
  const bool exists = WORKGROUP_INDEX < p.batch;
  if (self == 0)
    best = NO_CANDIDATE;
  barrier();

  Candidate mine = NO_CANDIDATE;
  for (uint i = self; exists && i < p.count; i += WORKGROUP) {
    const uint row = p.candidates.words[b * p.count + i];
    mine = better_of(mine, candidate_of(load_element(p.a, b, row, p.column), row));
  }
  uint elected;
  ELECT(best, mine, elected)
  groupMemoryBarrier();
  barrier();
  if (exists && self < p.width) {
    const Number upper = load_element(p.a, b, p.column, self), lower = load_element(p.a, b, elected, self);
    store_element(p.a, b, p.column, self, lower);
    store_element(p.a, b, elected, self, upper);
  }
  if (exists && self == 0)
    p.pivots.words[b * p.pivots_step + p.column] = p.first + elected;
}
