#version 460
// The upper triangular T for which a product of reflectors is I - V T V^H (compact WY form, LAPACK's larft),
// from their Gram matrix G = V^H V. T[i, j] = -tau[j] * sum of T[i, l] G[l, j] over l < j, so the rows are
// independent. A team takes one, with an invocation for each column.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/numbers.glsl"
#include "reduce/teams.glsl"

// The rows of G that are loaded at once.
layout(constant_id = 0) const uint ITEMS = 8;

layout(push_constant) uniform Push {
  SourceMatrices gram;
  TargetMatrices t;
  Source tau;
  uint tau_batch, tau_step, size, team, count;
} p;

shared Number posted[WORKGROUP];

void main() {
  const Seat seat = find_seat(p.team, 1);
  const uint line = min(seat.team, p.count - 1), b = line / p.size, i = line % p.size, j = min(seat.member, p.size - 1);
  const uint self = gl_LocalInvocationID.x, leader = self - seat.member;
  const Number tau = load_number(p.tau, b * p.tau_batch + j * p.tau_step);
  Number sum = as_number(Real(i == j ? -1 : 0));
  [[dont_unroll]] for (uint start = 0; start < p.size; start += ITEMS) {
    Number gram[ITEMS];
    EACH_ITEM gram[item] = load_element(p.gram, b, min(start + item, p.size - 1), j);
    EACH_ITEM {
      const uint l = start + item;
      if (seat.member == l)
        posted[self] = -times(tau, sum);
      barrier();
      if (l >= i && l < j)
        sum += times(posted[leader + l], gram[item]);
    }
  }
  if (seat.team < p.count && seat.member < p.size)
    store_element(p.t, b, i, j, j < i ? Number(0) : posted[self]);
}
