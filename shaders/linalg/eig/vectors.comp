#version 460
// The eigenvectors of a Schur form T by back-substitution, guarded as in LAPACK's trevc: a pivot that is too
// small is raised, and a vector that would grow large is scaled down. An invocation takes one column of x, which
// starts with its part in its own diagonal block. A launch takes some rows, from the bottom up.
// For inverse iteration, it overwrites the `chosen` columns with (T - value)^-1 times them, up to a factor.
// variants: c64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "linalg/householder.glsl"

// Whether T is real, with 2x2 blocks.
layout(constant_id = 0) const bool REAL = false;

layout(push_constant) uniform Push {
  // [batch, n, n] and [batch, n].
  Source t, values;
  // [batch, n] bools. Any memory, unless it `iterates`.
  Source chosen;
  Target x;
  int n, first_row, end_row;
  uint iterates, count;
} p;

// Elements stay below about 2^GROWTH.
const int GROWTH = 8;

int matrix;

Number t_at(const int i, const int j) {
  const int index = matrix + i * p.n + j;
  return REAL ? as_number(load_real(p.t, index)) : load_number(p.t, index);
}

// Whether rows i - 1 and i are a block.
bool ends_pair(const int i) { return REAL && i > 0 && i < p.n && t_at(min(i, p.n - 1), max(i - 1, 0)).x != 0; }

// A reciprocal, as a number near 1 over a power of two.
struct Inverse {
  Number leveled;
  int exponent;
};

Inverse inverse_of(const Number z) {
  const int exponent = size_exponent(z);
  const Number leveled = times_two_to(z, -exponent);
  return Inverse(conjugate(leveled) * op_reciprocal(squared_modulus(leveled)), exponent);
}

// z times the reciprocal, over 2^shift.
Number quotient(const Number z, const Inverse inverse, const int shift) {
  const int exponent = size_exponent(z);
  return times_two_to(times(times_two_to(z, -exponent), inverse.leveled), exponent - inverse.exponent - shift);
}

// Solves the equations first . x = first[2] and second . x = second[2] with complete pivoting. Returns by which
// power of two x is too small.
int solve_pair(Number first[3], Number second[3], const Real least, out Number x[2]) {
  const Complex sizes = Complex(sum_of_parts(first[0]), sum_of_parts(first[1]));
  const Complex others = Complex(sum_of_parts(second[0]), sum_of_parts(second[1]));
  const bool swaps_rows = max(others.x, others.y) > max(sizes.x, sizes.y);
  const bool swaps_columns = swaps_rows ? others.y > others.x : sizes.y > sizes.x;
  if (swaps_rows) {
    const Number held[3] = first;
    first = second;
    second = held;
  }
  if (swaps_columns) {
    first = Number[3](first[1], first[0], first[2]);
    second = Number[3](second[1], second[0], second[2]);
  }
  const Inverse upper = inverse_of(sum_of_parts(first[0]) < least ? as_number(least) : first[0]);
  const Number multiplier = quotient(second[0], upper, 0);
  const Number pivot = second[1] - times(multiplier, first[1]), rest = second[2] - times(multiplier, first[2]);
  const Inverse lower = inverse_of(sum_of_parts(pivot) < least ? as_number(least) : pivot);
  const int growth = max(size_exponent(first[2]) - upper.exponent, size_exponent(rest) - lower.exponent);
  const int shift = growth > GROWTH ? growth : 0;
  const Number last = quotient(rest, lower, shift);
  const Number other = quotient(first[2], upper, shift) - times(quotient(first[1], upper, 0), last);
  x = swaps_columns ? Number[2](last, other) : Number[2](other, last);
  return shift;
}

void main() {
  const int n = p.n, line = int(min(INVOCATION_INDEX, p.count - 1)), j = line % n;
  matrix = (line - j) * n;
  const Number value = load_number(p.values, line);
  const int column = matrix + j;
  int top = j - int(ends_pair(j)), end = j + 1 + int(ends_pair(j + 1));
  Real least = max(EPSILON * sum_of_parts(value), SAFE_MINIMUM / EPSILON);
  // There T's norm is near 1. Pivots within its rounding errors grow alike, so that close vectors stay apart.
  if (p.iterates != 0) {
    top = end = load_nth(uvec2(p.chosen), line, 1).x != 0 ? n : 0;
    least = n * EPSILON;
  }
  // Neighbours take the same row and column of T at once.
  [[dont_unroll]] for (int i = p.end_row - 1; i >= p.first_row; i--) {
    const int row = max(i, 0), before = row - int(ends_pair(row));
    if (row >= top || ends_pair(row + 1) || INVOCATION_INDEX >= p.count)
      continue;
    Number sum = load_number(p.x, column + row * n), sum_before = load_number(p.x, column + before * n);
    for (int l = row + 1; l < end; l++) {
      const int k = min(l, n - 1);
      const Number known = load_number(p.x, column + k * n);
      sum -= REAL ? t_at(row, k).x * known : times(t_at(row, k), known);
      if (REAL)
        sum_before -= t_at(before, k).x * known;
    }
    // One row is solved as two that do not touch.
    const bool is_pair = before < row;
    const Number above = is_pair ? t_at(before, row) : Number(0), below = is_pair ? t_at(row, before) : Number(0);
    Number x[2];
    const int shift = solve_pair(Number[3](t_at(before, before) - value, above, sum_before),
                                 Number[3](below, t_at(row, row) - value, sum), least, x);
    for (int l = 0; l < (shift == 0 ? 0 : end); l++) {
      const int place = column + min(l, n - 1) * n;
      store_number(p.x, place, load_number(p.x, place) * two_to(-shift));
    }
    store_number(p.x, column + before * n, x[0]);
    store_number(p.x, column + row * n, x[1]);
  }
}
