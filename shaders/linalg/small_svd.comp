#version 460
// The SVD of small matrices that have no more columns than rows, by the one-sided Jacobi method of
// Hestenes: columns are rotated until they are orthogonal, and their lengths are then the singular values.
// Left vectors that this leaves open are made from unit vectors by Gram-Schmidt.
// variants: f32 c64 float64+f64 float64+c128 f32+held c64+held float64+f64+held float64+c128+held

#extension GL_GOOGLE_include_directive : require
#include "linalg/small_jacobi.glsl"

// Whether there are as many left vectors as rows. The tableau is then that wide.
layout(constant_id = 6) const bool FULL = false;

layout(push_constant) uniform Push {
  SourceMatrices a;
  // The right vectors are stored conjugated, as columns.
  TargetMatrices left, right;
  Target values;
  Faults faults;
  Teams teams;
} p;

// The exponent of the largest entry, which leaves room for sums of squares.
const int LEVEL = EXPONENT_BIAS / 2 - 8;

// Notes the squared length at which column j has no direction left: when it is the rounding error of its
// rounding error, or so short that a rotation's angle could underflow.
void note_null_length(const uint j) {
  Real square = 0;
  EACH(i, 0, teams.rows) square += squared_modulus(entry(i, j));
  const Real least = shifted(Real(1), -EXPONENT_BIAS / 2);
  entry(notes_row(), j) = as_number(max(square * (EPSILON * EPSILON * EPSILON * EPSILON), least));
}

Real null_length(const uint j) { return real_part(entry(notes_row(), j)); }

// Gives whether the pair needed a rotation.
bool orthogonalize(const uvec2 pair, const Real tolerance) {
  Real a = 0, b = 0;
  Number g = Number(0);
  EACH(i, 0, teams.rows) {
    const Number x = entry(i, pair.x), y = entry(i, pair.y);
    a += squared_modulus(x);
    b += squared_modulus(y);
    g += times(conjugate(x), y);
  }
  const bool rotates = a > null_length(pair.x) && b > null_length(pair.y) && sum_of_parts(g) > tolerance * rough_mean(a, b);
  if (rotates)
    rotate(pair, false, notes_row(), rotation_of(a, b, g));
  return rotates;
}

// Gives the length of column j, and makes that 1, or 0 if it has no direction.
Real normalize_column(const uint j) {
  uint word = 0;
  EACH(i, 0, teams.rows) word = max(word, magnitude_word(entry(i, j)));
  const int shift = leveling_shift(from_word(word));
  precise Real square = 0;
  EACH(i, 0, teams.rows) square += squared_modulus(shifted(entry(i, j), shift));
  const Real level = square > 0 ? plain_sqrt(square) : 0, size = shifted(level, -shift);
  if (VECTORS) {
    const Real inverse = rough_inverse(level);
    const bool is_null = size * size < 2 * null_length(j);
    EACH(i, 0, teams.rows) {
      // A Newton step, so that a unit vector comes out exact.
      const Number x = shifted(entry(i, j), shift), rough = x * inverse;
      entry(i, j) = !is_null ? rough + (x - rough * level) * inverse : as_number(is_finite(largest) ? 0 : Real(NAN));
    }
  }
  return size;
}

// Fills column j of `width`, if it is zero. It starts from the unit vector that the other columns
// span least, so at least 1 / rows of its squared length remains, and projecting twice is enough.
void complete(const uint j, const uint width) {
  const uint m = teams.rows;
  uint word = 0;
  for (uint i = 0; i < m; i++)
    word |= magnitude_word(staged(i, j));
  if (word != 0)
    return;
  Real least = 2;
  uint row = 0;
  for (uint i = 0; i < m; i++) {
    Real spanned = 0;
    for (uint k = 0; k < width; k++)
      spanned += squared_modulus(staged(i, k));
    row = spanned < least ? i : row;
    least = min(spanned, least);
  }
  staged(row, j) = as_number(1);
  [[dont_unroll]] for (uint turn = 0; turn < 2 * width; turn++) {
    const uint k = turn % width;
    if (k == j)
      continue;
    Number along = Number(0);
    for (uint i = 0; i < m; i++)
      along += times(conjugate(staged(i, k)), staged(i, j));
    for (uint i = 0; i < m; i++)
      staged(i, j) = staged(i, j) - times(along, staged(i, k));
  }
  Real square = 0;
  for (uint i = 0; i < m; i++)
    square += squared_modulus(staged(i, j));
  const Real inverse = rough_rsqrt(square);
  for (uint i = 0; i < m; i++)
    staged(i, j) = staged(i, j) * inverse;
}

void main() {
  join_team(p.teams);
  const uint m = teams.rows, n = teams.columns, width = FULL ? m : n, notes = notes_row();
  load_block(IN_MEMORY(p.a), Block(0, 0, m, n));
  barrier();
  take_tableau(n);
  prepare(LEVEL);
  EACH_OWN(j, 0, n) note_null_length(j);
  meet();

  // A cosine that the rounding of the columns and of their product may explain.
  const Real tolerance = EPSILON * Real(1 + sqrt(float(m)));
  bool has_rotated;
  [[dont_unroll]] for (uint sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    has_rotated = false;
    EACH(round, 0, rounds()) {
      EACH_OWN(index, 0, n / 2) has_rotated = orthogonalize(pair_of(round, index), tolerance) || has_rotated;
      meet();
    }
    if (!goes_on(sweep, has_rotated))
      break;
  }
  if (has_rotated || is_nan(largest))
    report_linalg(p.faults);

  EACH_OWN(j, 0, n) entry(notes, j) = as_number(normalize_column(j));
  meet();
  sort_values(uvec2(p.values), false);
  if (!VECTORS)
    return;
  EACH_OWN(j, n, width) {
    EACH(i, 0, m) entry(i, j) = Number(0);
    entry(notes + 1, j) = note_of(int(j));
  }
  yield_tableau(notes + 2, width);
  if (member == 0) {
    [[dont_unroll]] for (uint j = 0; j < width; j++)
      complete(j, width);
  }
  barrier();
  store_block(IN_MEMORY(p.left), Block(0, 0, m, width), notes + 1, false);
  store_block(IN_MEMORY(p.right), Block(m, 0, n, n), notes + 1, true);
}
