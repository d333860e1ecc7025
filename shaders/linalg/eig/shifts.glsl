// Where a QR sweep starts and ends, and with which shifts, by the rules of LAPACK's lahqr. A complex matrix takes
// Wilkinson's shift, and a real one Francis's pair. Define `Number h_at(int row, int column)` first.
#ifndef LINALG_EIG_SHIFTS_GLSL
#define LINALG_EIG_SHIFTS_GLSL

#include "linalg/eig/corner.glsl"

// After so many sweeps without an eigenvalue, one takes exceptional shifts, which break a cycle.
const int PATIENCE = 10;

Real size_at(const int row, const int column) { return sum_of_parts(h_at(row, column)); }

// Whether the subdiagonal element in row k may be set to zero (Ahues and Tisseur, 1997). Rows end at `end`.
bool is_negligible(const int k, const int end) {
  const Number before = h_at(k - 1, k - 1), after = h_at(k, k);
  const Real below = size_at(k, k - 1), above = size_at(k - 1, k), least = SAFE_MINIMUM / EPSILON;
  const Real diagonal = sum_of_parts(before) + sum_of_parts(after);
  const Real neighbours = (k > 1 ? size_at(k - 1, max(k - 2, 0)) : 0) + (k + 1 < end ? size_at(min(k + 1, end - 1), k) : 0);
  const Real own = sum_of_parts(after), gap = sum_of_parts(before - after);
  const Real unit = shifted(Real(1), leveling_shift(max(max(below, above), max(own, gap))));
  precise Real coupling = min(below, above) * (max(below, above) * unit), room = min(own, gap) * (max(own, gap) * unit);
  return below <= least || (below <= EPSILON * (diagonal == 0 ? neighbours : diagonal) && coupling <= max(least, EPSILON * room));
}

// A real matrix takes the conjugate too. `sweeps` counts this one, and the block ends at row `last`.
Complex choose_shift(const int low, const int last, const int sweeps) {
  const Number a = h_at(last - 1, last - 1), b = h_at(last - 1, last), c = h_at(last, last - 1), d = h_at(last, last);
  const bool at_top = sweeps % (2 * PATIENCE) != 0;
  const int edge = at_top ? low : last, row = at_top ? low + 1 : last;
#ifdef COMPLEX
  if (sweeps % PATIENCE == 0)
    return h_at(edge, edge) + as_number(0.75 * size_at(row, row - 1));
  const Number half_gap = (a - d) / 2;
  const int exponent = max(size_exponent(half_gap), max(size_exponent(b), size_exponent(c)));
  const Number gap = times_two_to(half_gap, -exponent), product = times(times_two_to(b, -exponent), times_two_to(c, -exponent));
  const Number root = op_sqrt(times(gap, gap) + product), spread = gap + (dot(gap, root) < 0 ? -root : root);
  const Real square = squared_modulus(spread);
  return square < SAFE_MINIMUM ? d : d - times_two_to(times(product, conjugate(spread) * op_reciprocal(square)), exponent);
#else
  if (sweeps % PATIENCE == 0) {
    const int inner = at_top ? low + 2 : last - 1;
    const Real size = size_at(row, row - 1) + size_at(inner, inner - 1);
    return Complex(h_at(edge, edge) + 0.75 * size, Real(0.6614378277661477lf) * size);
  }
  const Corner corner = solve_corner(a, b, c, d);
  const Complex shift = corner.imaginary == 0 ? Complex(d - corner.pull, 0) : Complex(d + corner.half_gap, corner.imaginary);
  // That may lie midway between two close pairs, which no distant shift tells apart. Their gap is about the coupling.
  const bool nudges = sweeps > 2 * PATIENCE && sweeps % PATIENCE == PATIENCE / 2;
  return nudges ? shift + Complex(0.25, 0.5) * size_at(last - 1, last - 2) : shift;
#endif
}

// A multiple of the first column of the shifted block that starts at row m: of H - s, or (H - s)(H - conj(s)).
void first_column(const int m, const Complex shift, out Number column[ORDER]) {
#ifdef COMPLEX
  column[0] = h_at(m, m) - shift;
  column[1] = h_at(m + 1, m);
#else
  const Real top = h_at(m, m) - shift.x, below = h_at(m + 1, m);
  const Real unit = shifted(Real(1), leveling_shift(abs(top) + shift.y + abs(below)));
  const Real of_top = top * unit, of_shift = shift.y * unit, of_below = below * unit;
  // Unless the sum is `precise` too, NVIDIA's driver factors `unit` out of it, and the products underflow.
  precise Real first = of_below * h_at(m, m + 1) + top * of_top + shift.y * of_shift;
  precise Real second = of_below * (top + (h_at(m + 1, m + 1) - shift.x)), third = of_below * h_at(m + 2, m + 1);
  column = Number[ORDER](first, second, third);
#endif
}

// Whether a sweep may start at row m within its block, since what it would add to the column before is negligible.
bool may_start(const int m, const Number column[ORDER]) {
  const Real head = sum_of_parts(column[0]), tail = sum_of_parts(column[1]) + (ORDER == 3 ? sum_of_parts(column[ORDER - 1]) : 0);
  precise Complex leveled = Complex(head, tail) * shifted(Real(1), leveling_shift(head + tail));
  return size_at(m, m - 1) * leveled.y <= EPSILON * leveled.x * (size_at(m - 1, m - 1) + size_at(m, m) + size_at(m + 1, m + 1));
}

#endif
