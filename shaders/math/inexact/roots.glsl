// Square roots, and the lengths of vectors.

// For an x that is far from overflow and underflow. One Newton step on the exact residual
// rounds correctly in all but the hardest cases, and so on every perfect square.
Real plain_sqrt(const Real x) {
  precise Real inverse = rough_rsqrt(x), root = x * inverse, head = leading_half(root), tail = root - head;
  precise Real residual = fma(-tail, root + head, fma(-head, head, x));
  return fma(residual, 0.5 * inverse, root);
}

// Whether x needs no scaling for that. Others take a branch, so that these pay only for the test.
bool is_moderate(const Real x) { return is_within(x, 1 / (K(HUGE) * K(HUGE)), K(HUGE) * K(HUGE)); }

// The m in [1, 4) for which a normalized x 2^shift = m 4^n.
Real reduce_by_four(const Real x, const int shift, out int n) {
  n = (exponent_of(x) + shift) >> 1;
  return with_exponent_field(x, K(BIAS) + (exponent_of(x) & 1));
}

Real op_sqrt(const Real x) {
  Real root = plain_sqrt(x);
  [[dont_flatten]] if (!is_moderate(x)) {
    int shift, n;
    const Real normal = normalized(x, shift), level = plain_sqrt(reduce_by_four(normal, shift, n));
    root = is_ordinary(normal) ? shifted(level, n) : normal < 0 ? Real(NAN) : normal;
  }
  return root;
}

Real op_rsqrt(const Real x) {
  Real inverse = rough_rsqrt(x);
  [[dont_flatten]] if (!is_moderate(x)) {
    int shift, n;
    const Real normal = normalized(x, shift), level = rough_rsqrt(reduce_by_four(normal, shift, n));
    const Real special = is_zero(x) ? times_sign(Real(INFINITY), x) : is_nan(x) || sign_bit(x) ? Real(NAN) : Real(0);
    inverse = is_ordinary(normal) ? shifted(level, -n) : special;
  }
  return inverse;
}

Real op_hypot(const Real x, const Real y) {
  const int shift = leveling_shift(max(abs(x), abs(y)));
  const Real a = shifted(x, shift), b = shifted(y, shift);
  return is_inf(x) || is_inf(y) ? Real(INFINITY) : shifted(op_sqrt(fma(a, a, b * b)), -shift);
}
