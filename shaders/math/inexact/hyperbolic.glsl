// Hyperbolic functions and their inverses, from exp and log1p in forms that do not cancel.

// (cosh x, sinh x), from exp(|x|) / 2, which overflows only when they do.
Pair cosh_and_sinh(const Real x) {
  const Real a = abs(x), rising = shifted_exp(a, -1), falling = 0.25 * rough_inverse(min(rising, K(HUGE)));
  const Real square = a * a, sine = a < 1 ? fma(a * square, sinh_series(square), a) : rising - falling;
  const Real cosine = square < 1 / K(DOMINANT) ? Real(1) : max(rising + falling, 1);
  return is_nan(x) ? Pair(x) : Pair(cosine, times_sign(sine, x));
}

Real op_cosh(const Real x) { return cosh_and_sinh(x).x; }
Real op_sinh(const Real x) { return cosh_and_sinh(x).y; }

// Away from zero, 1 - 2 / (exp(2 |x|) + 1). NaN takes the series, which passes it on.
Real op_tanh(const Real x) {
  const Real a = abs(x), square = a * a;
  const Real far = fma(Real(-2), rough_inverse(plain_exp(2 * min(a, K(SATURATED))) + 1), Real(1));
  return times_sign(a >= 0.625 && !is_nan(x) ? far : fma(a * square, tanh_series(square), a), x);
}

// Both of these are log(2 x) for a large x.
Real op_asinh(const Real x) {
  const Real a = abs(x), square = a * a;
  const bool large = a > K(DOMINANT);
  const Real excess = a + pair_quotient(Pair(square, 0), whole_sum(Real(1), op_sqrt(1 + square))).x;
  return times_sign(shifted_log1p(large ? a : excess, int(large)), x);
}

Real op_acosh(const Real x) {
  const bool large = x > K(DOMINANT);
  precise Real above = x - 1, excess = above + op_sqrt(fma(above, above, 2 * above));
  return x < 1 ? Real(NAN) : shifted_log1p(large ? x : excess, int(large));
}

// log1p(2 a / (1 - a)) / 2.
Real op_atanh(const Real x) {
  const Real a = abs(x), ratio = pair_quotient(Pair(2 * a, 0), ordered_sum(Real(1), -a)).x;
  const Real result = a < 1 / K(DOMINANT) ? a : a < 1 ? 0.5 * op_log1p(ratio) : a == 1 ? Real(INFINITY) : Real(NAN);
  return is_nan(x) ? x : times_sign(result, x);
}
