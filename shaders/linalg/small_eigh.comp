#version 460
// Eigenvalues and eigenvectors of small Hermitian matrices, from their lower triangles, by the cyclic
// two-sided Jacobi method. A member of a team rotates two columns, and after a barrier the same two rows.
// variants: f32 c64 float64+f64 float64+c128 f32+held c64+held float64+f64+held float64+c128+held

#extension GL_GOOGLE_include_directive : require
#include "linalg/small_jacobi.glsl"

layout(push_constant) uniform Push {
  SourceMatrices a;
  TargetMatrices vectors;
  Target values;
  Faults faults;
  Teams teams;
  // Whether to store the vectors' conjugates.
  uint conjugated;
} p;

// The exponent of the largest entry. Nothing is squared, so it only leaves room for the norm.
const int LEVEL = EXPONENT_BIAS - 12;
// For so many sweeps an entry must be small beside its two on the diagonal, which finds small eigenvalues
// to their own precision. After that it is enough to be small beside the matrix.
const uint STRICT_SWEEPS = 12;

// One pair's turn in a round. Gives whether it needed a rotation. A member with no pair only meets the others.
bool annihilate(const uint round, const uint index, const Real negligible) {
  const uvec2 pair = pair_of(round, index);
  Real a = 0, b = 0;
  Number g = Number(0);
  if (index < teams.columns / 2) {
    a = real_part(entry(pair.x, pair.x));
    b = real_part(entry(pair.y, pair.y));
    g = entry(pair.x, pair.y);
  }
  const bool rotates = sum_of_parts(g) > fma(rough_mean(a, b), EPSILON / 2, negligible);
  Rotation r;
  if (rotates) {
    r = rotation_of(a, b, g);
    rotate(pair, false, notes_row(), r);
  }
  meet();
  if (rotates) {
#ifdef HELD
    // No other pair has turned, so the rows mirror the columns.
    EACH(j, 0, COLUMNS) {
      entry(pair.x, j) = conjugate(entry(j, pair.x));
      entry(pair.y, j) = conjugate(entry(j, pair.y));
    }
#else
    rotate(pair, true, teams.columns, r);
#endif
    const Real change = dot(r.tangent, g);
    entry(pair.x, pair.x) = as_number(a - change);
    entry(pair.y, pair.y) = as_number(b + change);
    entry(pair.x, pair.y) = Number(0);
    entry(pair.y, pair.x) = Number(0);
  }
  meet();
  return rotates;
}

void main() {
  join_team(p.teams);
  const uint n = teams.columns, turns = (n / 2 + members - 1) / members;
  load_block(IN_MEMORY(p.a), Block(0, 0, n, n));
  barrier();
  take_tableau(n);
  EACH_OWN(j, 0, n) {
    EACH_BEFORE(i, j) entry(i, j) = conjugate(entry(j, i));
    entry(j, j) = as_number(real_part(entry(j, j)));
  }
  prepare(LEVEL);

  bool has_rotated;
  [[dont_unroll]] for (uint sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    const Real negligible = sweep < STRICT_SWEEPS ? SAFE_MINIMUM / EPSILON : shifted(EPSILON / 4, LEVEL);
    has_rotated = false;
    EACH(round, 0, rounds()) {
      EACH(turn, 0, turns) has_rotated = annihilate(round, turn * members + member, negligible) || has_rotated;
    }
    if (!goes_on(sweep, has_rotated))
      break;
  }
  if (has_rotated || !is_finite(largest))
    report_linalg(p.faults);

  EACH_OWN(j, 0, n) entry(notes_row(), j) = entry(j, j);
  meet();
  sort_values(uvec2(p.values), true);
  if (VECTORS) {
    yield_tableau(notes_row() + 2, n);
    store_block(IN_MEMORY(p.vectors), Block(n, 0, n, n), notes_row() + 1, p.conjugated != 0);
  }
}
