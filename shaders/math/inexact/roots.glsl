// Square roots, and the lengths of vectors.

// One Newton step on the exact residual rounds correctly in all but the hardest cases, and so on
// every perfect square. The residual is in range because x is first scaled to near 1.
Real op_sqrt(const Real x) {
  const int half_exponent = exponent_of(x) >> 1;
  const Real level = shifted(shifted(x, -half_exponent), -half_exponent);
  precise Real inverse = rough_rsqrt(level), root = level * inverse, head = leading_half(root), tail = root - head;
  precise Real residual = ((level - head * head) - (head + head) * tail) - tail * tail;
  const Real result = shifted(fma(residual, 0.5 * inverse, root), half_exponent);
  return is_ordinary(level) ? result : level < 0 ? Real(NAN) : level;
}

Real op_rsqrt(const Real x) {
  const Real scale = abs(x) < 1 ? K(HUGE) : 1 / K(HUGE);
  precise Real level = (x * scale) * scale, result = rough_rsqrt(level) * scale;
  if (is_ordinary(level))
    return result;
  return is_nan(x) || level < 0 ? Real(NAN) : level == 0 ? times_sign(Real(INFINITY), x) : Real(0);
}

Real op_hypot(const Real x, const Real y) {
  const int shift = leveling_shift(max(abs(x), abs(y)));
  const Real a = shifted(x, shift), b = shifted(y, shift);
  return is_inf(x) || is_inf(y) ? Real(INFINITY) : shifted(op_sqrt(fma(a, a, b * b)), -shift);
}
