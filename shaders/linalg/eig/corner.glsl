// The eigenvalues of a real 2x2 matrix [[a, b], [c, d]].
#ifndef LINALG_EIG_CORNER_GLSL
#define LINALG_EIG_CORNER_GLSL

#include "linalg/householder.glsl"

// They are a + pull and d - pull, each nearer to that element, or else d + half_gap ± i * imaginary.
// `half_gap` is (a - d) / 2, and `spread` is the first eigenvalue less d.
struct Corner {
  Real half_gap, spread, pull, imaginary;
};

Corner solve_corner(const Real a, const Real b, const Real c, const Real d) {
  const Real half_gap = (a - d) / 2;
  const int shift = leveling_shift(max(abs(half_gap), max(abs(b), abs(c))));
  precise Real gap = shifted(half_gap, shift), product = shifted(b, shift) * shifted(c, shift);
  precise Real discriminant = gap * gap + product;
  const Real root = op_sqrt(abs(discriminant)), spread = gap + (gap < 0 ? -root : root);
  if (discriminant < 0)
    return Corner(half_gap, Real(0), Real(0), shifted(root, -shift));
  const Real pull = spread == 0 ? Real(0) : op_divide(product, spread);
  return Corner(half_gap, shifted(spread, -shift), shifted(pull, -shift), Real(0));
}

#endif
