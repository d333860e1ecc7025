#version 460
// Applies one reflector to each matrix of a batch (LAPACK's larf): H^H C, or for the transpose of C, C H.
// A team takes a column, whose product with v it sums in shared memory.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/numbers.glsl"
#include "reduce/teams.glsl"

layout(push_constant) uniform Push {
  // One column, whose head counts as 1.
  SourceMatrices v;
  TargetMatrices c;
  Source tau;
  uint tau_batch, transposed, rows, columns, team, width, count;
} p;

shared Number sums[WORKGROUP];

// (C H)^T is what H^H does to C^T, with v and tau conjugated.
Number sided(const Number z) { return p.transposed != 0 ? conjugate(z) : z; }

Number v_at(const uint b, const uint i) {
  const Number stored = load_element(p.v, b, i, 0);
  return i == 0 ? as_number(Real(1)) : sided(stored);
}

void main() {
  const Seat seat = find_seat(p.team, p.width);
  const uint self = gl_LocalInvocationID.x, line = min(seat.team, p.count - 1), b = line / p.columns, j = line % p.columns;
  const Number tau = sided(load_number(p.tau, b * p.tau_batch));
  const uint rows = seat.team < p.count && tau != Number(0) ? p.rows : 0;
  Number sum = Number(0);
  for (uint i = seat.member; i < rows; i += p.team)
    sum += times(conjugate(v_at(b, i)), load_element(p.c, b, i, j));
  sums[self] = sum;
  barrier();
  for (uint reach = p.team / 2; reach > 0; reach /= 2) {
    if (seat.member < reach)
      sums[self] += sums[self + reach * p.width];
    barrier();
  }
  const Number loss = times(conjugate(tau), sums[self - seat.member * p.width]);
  for (uint i = seat.member; i < rows; i += p.team)
    store_element(p.c, b, i, j, load_element(p.c, b, i, j) - times(v_at(b, i), loss));
}
