#version 460
// The singular values of real bidiagonal matrices, in descending order, each to its own relative accuracy. They come
// from Sturm counts of the Golub-Kahan tridiagonal matrix, whose diagonal is zero and whose eigenvalues are those
// values and their negatives (Demmel and Kahan, 1990). A team finds one by bisection on its bits, which ends after a
// known number of steps. Each member tries another value of the next few bits (multisection).
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/numbers.glsl"

const uint PARTS = 1;
#include "linalg/teams.glsl"

layout(push_constant) uniform Push {
  // For each matrix, 2 n numbers: the diagonal's and the superdiagonal's by turns.
  Source bidiagonal;
  // They hold the bits from `high` on, unless that is the sign's. This launch adds those from `low` on.
  Target values;
  uint n, count, team, low, high;
} p;

// Smaller values count as zero, and none is larger.
const Real LEAST = SAFE_MINIMUM / EPSILON, MOST = 1e6;

Real with_digit(const Real x, const uint digit, const uint shift) {
#ifdef F64
  const uvec2 words = shift < 32 ? uvec2(digit << shift, digit >> 1 >> 31 - shift) : uvec2(0, digit << shift - 32);
  return packDouble2x32(unpackDouble2x32(x) | words);
#else
  return uintBitsToFloat(floatBitsToUint(x) | digit << shift);
#endif
}

// How many values of a matrix are at least x. Exact quotients make those of a diagonal matrix exact.
uint count_from(const Real x, const uint matrix) {
  precise Real pivot = -x;
  uint count = 0;
  for (uint i = 0; i < 2 * p.n - 1; i++) {
    const Real b = load_real(p.bidiagonal, 2 * p.n * matrix + i);
    pivot = -x - b * op_divide(b, pivot);
    pivot = abs(pivot) < SAFE_MINIMUM ? SAFE_MINIMUM : pivot;
    count += uint(pivot > 0);
  }
  return count;
}

void main() {
  const uint at = min(TEAM_INDEX(p.team), p.count - 1), member = TEAM_MEMBER(p.team), step = max(1, findLSB(p.team));
  const bool is_live = TEAM_INDEX(p.team) == at;
  Real known = is_live && p.high < 8 * REAL_SIZE - 1 ? load_real(p.values, at) : Real(0);
  for (uint high = p.high; high > p.low;) {
    const uint bits = min(step, high - p.low);
    high -= bits;
    const Real x = with_digit(known, member + 1, high);
    Real votes[PARTS] = Real[](0);
    if (is_live && member + 1 < 1u << bits && is_finite(x) && x < MOST)
      votes[0] = Real(count_from(max(x, LEAST), at / p.n) > at % p.n);
    reduce_in_team(votes, PARTS, p.team);
    share_in_team(votes, PARTS, p.team);
    known = with_digit(known, uint(votes[0]), high);
    barrier();
  }
  if (is_live && member == 0)
    store_real(p.values, at, known);
}
