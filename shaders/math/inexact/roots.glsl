// Square roots, and the lengths of vectors.

// For an x near 1. One Newton step on the exact residual rounds correctly in all but the
// hardest cases, and so on every perfect square.
Real plain_sqrt(const Real x) {
  precise Real inverse = rough_rsqrt(x), root = x * inverse, head = leading_half(root), tail = root - head;
  precise Real residual = fma(-tail, root + head, fma(-head, head, x));
  return fma(residual, 0.5 * inverse, root);
}

// The m in [1, 4) for which a normalized x 2^shift = m 4^n.
Real reduce_by_four(const Real x, const int shift, out int n) {
  n = (exponent_of(x) + shift) >> 1;
  return with_exponent_field(x, K(BIAS) + (exponent_of(x) & 1));
}

Real op_sqrt(const Real x) {
  int shift, n;
  const Real normal = normalized(x, shift), root = plain_sqrt(reduce_by_four(normal, shift, n));
  return is_ordinary(normal) ? shifted(root, n) : normal < 0 ? Real(NAN) : normal;
}

Real op_rsqrt(const Real x) {
  int shift, n;
  const Real normal = normalized(x, shift), inverse = rough_rsqrt(reduce_by_four(normal, shift, n));
  if (is_ordinary(normal))
    return shifted(inverse, -n);
  return is_nan(x) || normal < 0 ? Real(NAN) : is_zero(x) ? times_sign(Real(INFINITY), x) : Real(0);
}

Real op_hypot(const Real x, const Real y) {
  const int shift = leveling_shift(max(abs(x), abs(y)));
  const Real a = shifted(x, shift), b = shifted(y, shift);
  return is_inf(x) || is_inf(y) ? Real(INFINITY) : shifted(op_sqrt(fma(a, a, b * b)), -shift);
}
