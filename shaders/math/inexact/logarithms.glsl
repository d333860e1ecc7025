// Logarithms. With x = 2^n (1 + f), where 1 + f is within a factor of sqrt 2 of 1, and with
// s = f / (2 + f), log(x) = n ln 2 + 2 atanh(s).

// f, for an ordinary x.
Real reduce_by_two(const Real x, out int n) {
  n = int(top_word(x) - top_word(Real(0.70710678))) >> K(EXPONENT_SHIFT);
  precise Real f = with_top_word(x, top_word(x) - uint(n << K(EXPONENT_SHIFT))) - 1;
  return f;
}

// Any logarithm of a normalized x that is not ordinary.
Real special_log(const Real x) { return x == 0 ? -Real(INFINITY) : x < 0 ? Real(NAN) : x; }

// log(1 + f) - f. As 2 s = f - s f, the error of s reaches only this small part of the result.
Real log_curvature(const Real f) {
  const Real s = f * rough_inverse(2 + f), square = s * s;
  return s * fma(2 * square, atanh_series(square), -f);
}

Real assemble_log(const Real f, const int n) {
  precise Real count = Real(n), sum = fma(count, K(LN2_PARTS).y, log_curvature(f)) + f;
  precise Real whole = fma(count, K(LN2_PARTS).x, sum);
  return whole;
}

// log(x 2^shift), for an ordinary head.
Real log_of_pair(const Pair x, const int shift) {
  int n;
  precise Real f = reduce_by_two(x.x, n);
  f += shifted(x.y, -min(n, K(BIAS) - 1));
  return assemble_log(f, n + shift);
}

// 2 atanh(s) + n ln 2, with about 10 bits more than a Real has.
Pair assemble_fine_log(const Pair s, const int n) {
  const Pair square = pair_product(s, s);
  const Pair series = ordered_sum(K(THIRD).x, fma(square.x, fine_atanh_series(square.x), K(THIRD).y));
  const Pair half_log = pair_sum(s, pair_product(pair_product(s, square), series));
  precise Pair octaves = Real(n) * K(LN2_PARTS);
  return pair_sum(octaves, 2 * half_log);
}

// log(x 2^shift), for an ordinary x.
Pair fine_log(const Real x, const int shift) {
  int n;
  const Real f = reduce_by_two(x, n);
  return assemble_fine_log(pair_quotient(Pair(f, 0), ordered_sum(Real(2), f)), n + shift);
}

// For an x from 0 to 1.
Pair fine_log1p(const Real x) {
  const int n = int(x > 0.41421356);
  return assemble_fine_log(pair_quotient(ordered_sum(Real(-n), x), ordered_sum(Real(2 + n), x)), n);
}

// log(x 2^shift), for an ordinary x.
Real plain_log(const Real x, const int shift) {
  int n;
  const Real f = reduce_by_two(x, n);
  return assemble_log(f, n + shift);
}

Real op_log(const Real x) {
  Real logarithm = plain_log(x, 0);
  [[dont_flatten]] if (!is_ordinary(x)) {
    int shift;
    const Real normal = normalized(x, shift);
    logarithm = is_ordinary(normal) ? plain_log(normal, shift) : special_log(normal);
  }
  return logarithm;
}

Real op_log2(const Real x) {
  int shift, n;
  const Real normal = normalized(x, shift), f = reduce_by_two(normal, n);
  precise Real sum = (f * K(LOG2_E).x + fma(log_curvature(f), K(LOG2_E).x, f * K(LOG2_E).y)) + Real(n + shift);
  return is_ordinary(normal) ? sum : special_log(normal);
}

// In twice the precision, so that powers of ten give whole numbers.
Real op_log10(const Real x) {
  int shift;
  const Real normal = normalized(x, shift);
  return is_ordinary(normal) ? pair_product(fine_log(normal, shift), K(LOG10_E)).x : special_log(normal);
}

// log((1 + x) 2^shift).
Real shifted_log1p(const Real x, const int shift) {
  const Pair sum = ordered_sum(max(x, 1), min(x, 1));
  return is_nan(x) ? x : !is_ordinary(sum.x) ? special_log(sum.x) : abs(x) < 1 / K(DOMINANT) ? x : log_of_pair(sum, shift);
}

Real op_log1p(const Real x) { return shifted_log1p(x, 0); }
