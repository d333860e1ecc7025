// What the two halves of a step of conjugate gradients share. A sum over all rows is a pair of Reals. Each workgroup
// of one launch leaves its share, and each of the next adds them all, in the same order.
#ifndef SPARSE_CG_GLSL
#define SPARSE_CG_GLSL

#include "lib/workgroup.glsl"
#include "linalg/numbers.glsl"

// Whether there is a diagonal preconditioner.
layout(constant_id = 0) const bool JACOBI = false;
#define PRECONDITIONED(index, value) (JACOBI ? times(load_number(p.diagonal, index), value) : (value))

const uint RUNNING = 0, CONVERGED = 1, LOST = 2;

const uint PARTS = 2;
#include "linalg/teams.glsl"

// Every invocation gets it.
Complex total_of(const uvec2 shares, const uint count) {
  Real parts[PARTS] = {Real(0), Real(0)};
  for (uint share = gl_LocalInvocationID.x; share < count; share += WORKGROUP) {
    parts[0] += load_real(shares, 2 * share);
    parts[1] += load_real(shares, 2 * share + 1);
  }
  reduce_in_team(parts, PARTS, WORKGROUP);
  share_in_team(parts, PARTS, WORKGROUP);
  barrier();
  return Complex(parts[0], parts[1]);
}

void post_share(const uvec2 shares, const Complex own, const bool is_kept) {
  Real parts[PARTS] = {own.x, own.y};
  reduce_in_team(parts, PARTS, WORKGROUP);
  if (is_kept && gl_LocalInvocationID.x == 0) {
    store_real(shares, 2 * WORKGROUP_INDEX, parts[0]);
    store_real(shares, 2 * WORKGROUP_INDEX + 1, parts[1]);
  }
}

#endif
