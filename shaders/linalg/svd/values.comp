#version 460
// The singular values of real bidiagonal matrices, in descending order, each to its own relative accuracy.
// A team finds one by bisection, with Sturm counts of the Golub-Kahan tridiagonal matrix, whose diagonal is
// zero and whose eigenvalues are those values and their negatives (Demmel and Kahan, 1990).
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/svd/bisection.glsl"

layout(push_constant) uniform Push {
  // For each matrix, 2 n numbers: the diagonal's and the superdiagonal's by turns.
  Source bidiagonal;
  Target values;
  Search search;
  uint n, count;
} p;

// Smaller values count as zero.
const Real LEAST = SAFE_MINIMUM / EPSILON;

uint first, rank;

bool reaches(const Real x) {
  const Real shift = max(x, LEAST);
  Real pivot = -shift;
  uint above = 0;
  for (uint i = 0; i < 2 * p.n - 1; i++) {
    const Real b = load_real(p.bidiagonal, 2 * first + i);
    pivot = -shift - b * op_divide(b, pivot);
    pivot = abs(pivot) < SAFE_MINIMUM ? SAFE_MINIMUM : pivot;
    above += uint(pivot > 0);
  }
  return above > rank;
}

void main() {
  const Seat seat = find_seat(p.search.team, 1);
  const uint at = min(seat.team, p.count - 1);
  rank = at % p.n;
  first = at - rank;
  const Real value = bisect(load_real(p.values, at), p.search, seat.member, seat.team < p.count);
  if (seat.team < p.count && seat.member == 0)
    store_real(p.values, at, value);
}
