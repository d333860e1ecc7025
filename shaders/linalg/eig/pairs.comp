#version 460
// The eigenvalues of a real Schur form, with an invocation for each. Those of a 2x2 block are real, or exact
// conjugates with the positive one first. Each one's eigenvector within its block goes on the diagonal of x,
// with the sign that it gets from LAPACK's standard form of the block (lanv2).
// variants: c64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "linalg/eig/corner.glsl"

layout(push_constant) uniform Push {
  // [batch, n, n], of which t is real, and [batch, n].
  Source t;
  Target x, values;
  uint n, vectors, count;
} p;

void main() {
  const uint n = p.n, line = min(INVOCATION_INDEX, p.count - 1), j = line % n, diagonal = line * n + j;
  const bool is_second = j > 0 && load_real(p.t, diagonal - min(j, 1)) != 0;
  const bool is_first = j + 1 < n && load_real(p.t, diagonal + (j + 1 < n ? n : 0)) != 0;
  const uint top = is_second ? diagonal - n - 1 : diagonal, next = uint(is_first || is_second);
  const Real a = load_real(p.t, top), b = load_real(p.t, top + next);
  const Real c = load_real(p.t, top + next * n), d = load_real(p.t, top + next * (n + 1));
  if (INVOCATION_INDEX >= p.count)
    return;

  Number value = as_number(a), upper = as_number(Real(1)), lower = Number(0);
  if (next != 0) {
    const Corner corner = solve_corner(a, b, c, d);
    const Real unit = shifted(Real(1), leveling_shift(max(abs(corner.half_gap), max(abs(b), abs(c)))));
    precise Real above = b * unit, below = c * unit, half_gap = corner.half_gap * unit, spread = corner.spread * unit;
    const bool is_wide = abs(b) >= abs(c);
    if (corner.imaginary == 0) {
      value = as_number(is_first ? a + corner.pull : d - corner.pull);
      const Complex vector = spread == 0 ? Complex(is_wide, !is_wide) : is_first ? Complex(spread, below) : Complex(-above, spread);
      upper = as_number(vector.x);
      lower = as_number(vector.y);
    } else {
      value = Number(d + corner.half_gap, is_first ? corner.imaginary : -corner.imaginary);
      // The rotation that makes the diagonal's elements equal, and the larger of the other two after it.
      precise Real sum = above + below, square = sum * sum + 4 * half_gap * half_gap;
      const Real radius = op_sqrt(square), side = sum < 0 ? -1 : 1;
      const Real cosine = radius == 0 ? 1 : radius + abs(sum), sine = -2 * side * half_gap;
      const Real larger = (side * radius + (is_wide ? above - below : below - above)) / 2;
      const Real ratio = op_divide(value.y * unit, larger);
      const Complex along = is_wide ? Complex(1, ratio) : Complex(-ratio, 1);
      upper = Number(cosine * along.x, -sine * along.y);
      lower = Number(sine * along.x, cosine * along.y);
    }
  }
  store_number(p.values, line, value);
  if (p.vectors != 0) {
    const int exponent = max(size_exponent(upper), size_exponent(lower));
    const uint place = is_second ? diagonal - n : diagonal;
    store_number(p.x, place, times_two_to(upper, -exponent));
    if (next != 0)
      store_number(p.x, place + n, times_two_to(lower, -exponent));
  }
}
