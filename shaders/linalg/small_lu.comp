#version 460
// Solves, inverses and determinants of small matrices, by right-looking LU with partial pivoting. A tableau
// has the matrix, of `rows` rows, and beside it `columns` right-hand sides. A last row notes each column's
// scale. A member of a team eliminates in whole rows, and substitutes in whole right-hand sides. There is no
// HELD build, since one measured no faster.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/determinant.glsl"
#include "linalg/elimination.glsl"
#include "linalg/small_singular.glsl"

const uint SOLVE = 0, INVERT = 1, DETERMINANT = 2, LOGARITHM = 3;
layout(constant_id = 5) const uint TASK = SOLVE;
// Whether a singular matrix is a LinAlgError.
layout(constant_id = 6) const bool RAISES = false;

layout(push_constant) uniform Push {
  SourceMatrices a, b;
  // Of determinants or their signs, only `data` counts.
  TargetMatrices x;
  Target logarithms;
  Faults faults;
  Teams teams;
} p;

bool is_singular = false, swaps_are_odd = false;

// Magnitudes in order, with NaN above them all. Those of doubles differ if their first 20 bits do.
uint pivot_rank(const float size) { return top_word(size); }
WITH_FLOAT64(uint pivot_rank(const double size) { return sticky_magnitude(size); })

// The row of the first largest entry from the diagonal down, which is `pivot`.
uint find_pivot(const uint k, out Number pivot) {
  uint row = k, highest = 0;
  pivot = Number(0);
  EACH(i, k, teams.rows) {
    const Number x = entry(i, k);
    const uint rank = pivot_rank(sum_of_parts(x));
    pivot = rank > highest ? x : pivot;
    row = rank > highest ? i : row;
    highest = max(rank, highest);
  }
  return row;
}

// In all columns that are still needed but k, which other members may be searching.
void swap_rows(const uint k, const uint row) {
  EACH_OWN(j, TASK < DETERMINANT ? 0 : k + 1, teams.rows + teams.columns) {
    if (j != k) {
      const Number upper = entry(k, j);
      entry(k, j) = entry(row, j);
      entry(row, j) = upper;
    }
  }
}

void factor() {
  const uint n = teams.rows;
  EACH(k, 0, n) {
    Number pivot;
    const uint row = find_pivot(k, pivot);
    is_singular = is_singular || vanishes(pivot);
    swaps_are_odd = swaps_are_odd != (row != k);
    swap_rows(k, row);
    meet();
    EACH_OWN(i, k + 1, n) {
      Number below = entry(i, k);
      if (i == row) {
        below = entry(k, k);
        entry(k, k) = pivot;
      }
      const Number multiplier = multiplier_of(below, pivot);
      entry(i, k) = multiplier;
      EACH_RUN(first, k + 1, n) {
        Number rest[RUN];
        EACH_IN_RUN(j, first, n) rest[item] = eliminated(entry(i, j), multiplier, entry(k, j));
        EACH_IN_RUN(j, first, n) entry(i, j) = rest[item];
      }
    }
    meet();
  }
}

// Forwards and backwards, in column j.
void substitute(const uint j) {
  const uint n = teams.rows;
  EACH(i, 1, n) {
    Number rest = entry(i, j);
    EACH_BEFORE(k, i) rest -= times(entry(i, k), entry(k, j));
    entry(i, j) = rest;
  }
  EACH(step, 0, n) {
    const uint i = n - 1 - step;
    Number rest = entry(i, j);
    EACH(k, i + 1, n) rest -= times(entry(i, k), entry(k, j));
    entry(i, j) = op_divide(rest, entry(i, i));
  }
}

void solve() {
  const uint n = teams.rows;
  bool is_scaled = false;
  EACH(i, 0, n) is_scaled = is_scaled || excess_of(i) != 0;
  EACH_OWN(j, n, n + teams.columns) {
    substitute(j);
    const int excess = TASK == SOLVE ? excess_of(j) : 0;
    if (is_scaled || excess != 0) {
      [[dont_unroll]] for (uint i = 0; i < n; i++)
        entry(i, j) = ldexp_of(entry(i, j), excess - excess_of(i));
    }
  }
}

Product product_of_pivots() {
  Product total = Product(as_number(swaps_are_odd ? -1 : 1), 0);
  EACH(k, 0, teams.rows) total = product_of(total, leveled(entry(k, k), excess_of(k)));
  return total;
}

void main() {
  join_team(p.teams);
  const uint n = teams.rows;
  const Block sides = Block(0, n, n, teams.columns);
  if (gl_LocalInvocationID.x == 0)
    busy_fields = 0;
  load_block(IN_MEMORY(p.a), Block(0, 0, n, n));
  if (TASK == SOLVE)
    load_block(IN_MEMORY(p.b), sides);
  barrier();
  EACH_OWN(j, 0, TASK == SOLVE ? n + sides.columns : n) scale_column(j);
  if (TASK == INVERT)
    EACH_OWN(j, 0, n) EACH(i, 0, n) entry(i, n + j) = as_number(i == j ? 1 : 0);
  meet();
  factor();
  Product total;
  if (TASK < DETERMINANT)
    solve();
  else if (leads_team())
    total = product_of_pivots();
  const bool is_proven = proves_singular(leads_team() && !is_singular && has_tiny_pivot(), IN_MEMORY(p.a));
  if (RAISES && (is_singular || is_proven) && leads_team())
    report_linalg(p.faults);
  if (TASK < DETERMINANT) {
    if (!RAISES) {
      if (is_proven)
        EACH_SLOWLY(i) EACH(j, n, n + sides.columns) entry(i, j) = as_number(Real(NAN));
      barrier();
    }
    store_block(IN_MEMORY(p.x), sides, UNSORTED, false);
  } else if (leads_team()) {
    total.level = is_proven ? Number(0) : total.level;
    store_determinant(total, TASK == LOGARITHM, uvec2(p.x.data), uvec2(p.logarithms), own_matrix);
  }
}
