// The gamma function, its logarithm and digamma: Stirling's series from 8 on, the recurrence down to
// a polynomial between 1 and 2 that has the zeros as factors, and the reflection formula below zero.

const Real K(STIRLING_START) = 8;

bool is_pole(const Real x) { return is_zero(x) || (is_negative(x) && is_whole(x)); }

// sin(pi x) / pi, whose zeros are exact.
Real sin_pi(const Pair x) {
  const Real whole = nearest_whole(x.x), r = op_add(op_subtract(x.x, whole), x.y);
  return negated_if(fma(r * (r * r), sin_pi_series(r * r), r), is_odd(whole));
}

// cos(pi x) / pi.
Real cos_pi(const Real x) {
  const Real whole = nearest_whole(x);
  return negated_if(sin_pi(ordered_sum(Real(0.5), -abs(op_subtract(x, whole)))), is_odd(whole));
}

// log gamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), from STIRLING_START on.
Real far_stirling_error(const Real x) {
  const Real w = small_inverse(x);
  Real sum = 0;
  [[unroll]] for (int k = K(STIRLING).length() - 1; k >= 0; k--)
    sum = fma(sum, w * w, K(STIRLING)[k]);
  return w * sum;
}

// The same from 1 on.
Real stirling_error(const Real x) {
  [[dont_flatten]] if (x >= K(STIRLING_START))
    return far_stirling_error(x);
  const Real w = rough_inverse(x + 3);
  return w * stirling_series((x - 3) * w);
}

// log gamma(1 + u), for a u from 0 to 1.
Real log_factorial(const Real u) { return u * op_subtract(u, Real(1)) * log_gamma_series(u - 0.5); }

// For a finite x above zero.
Pair log_gamma(const Real x) {
  const bool lowered = x >= 1 && x < K(STIRLING_START);
  precise Real u = lowered ? x - 1 : x;
  Pair product = pair(lowered ? Real(1) : x);
  [[dont_unroll]] for (; lowered && u >= 1; u -= 1)
    product = pair_product(product, pair(u));
  const Pair logarithm = pair_sum(fine_log(product.x), lowered ? product.y * rough_inverse(product.x) : 0);
  [[dont_flatten]] if (x < K(STIRLING_START))
    return pair_sum(lowered ? logarithm : -logarithm, log_factorial(u));
  if (exponent_of(x) > K(BIAS) - 16)
    return pair(x * op_subtract(logarithm.x, Real(1)));
  const Pair leading = pair_sum(pair_product(ordered_sum(x, Real(-0.5)), logarithm), -x);
  return pair_sum(leading, Pair(K(LOG_TWO_PI).x / 2, K(LOG_TWO_PI).y / 2 + far_stirling_error(x)));
}

// gamma(x) = exp(result) / divisor, for a finite x that is no pole. Next to 0, gamma is odd.
Pair log_gamma(const Real x, out Real divisor) {
  const bool reflected = x < -1 / K(DOMINANT);
  const Pair logarithm = log_gamma(with_sign_bit(x, false));
  divisor = times_sign(Real(1), x);
  [[dont_flatten]] if (reflected)
    divisor = -x * sin_pi(pair(x));
  return reflected ? -logarithm : logarithm;
}

Real op_special_gamma(const Real x) {
  if (!is_finite(x) || is_pole(x))
    return is_zero(x) ? times_sign(Real(INFINITY), x) : is_positive(x) ? x : Real(NAN);
  Real divisor;
  const Pair logarithm = log_gamma(x, divisor);
  return times_exp(op_reciprocal(divisor), logarithm);
}

Real op_special_rgamma(const Real x) {
  if (!is_finite(x) || is_pole(x))
    return is_zero(x) || is_nan(x) ? x : Real(0);
  Real divisor;
  const Pair logarithm = log_gamma(x, divisor);
  return times_exp(divisor, -logarithm);
}

// log_gamma to a few ULP, which is all that a result that stays a logarithm needs.
Real plain_log_gamma(const Real x) {
  Real product = 1;
  [[unroll]] for (int k = 1; k < int(K(STIRLING_START)) - 1; k++)
    product = op_multiply(product, max(x - Real(k), 1));
  const Real logarithm = op_log(x >= 1 && x < K(STIRLING_START) ? product : x);
  [[dont_flatten]] if (x < K(STIRLING_START))
    return op_add(log_factorial(x - floor(x)), x < 1 ? -logarithm : logarithm);
  return fma(x - 0.5, op_subtract(logarithm, Real(1)), (K(LOG_TWO_PI).x - 1) / 2 + far_stirling_error(x));
}

Real op_special_gammaln(const Real x) {
  if (!is_finite(x) || is_pole(x))
    return is_finite(x) ? Real(INFINITY) : x;
  const Real logarithm = plain_log_gamma(with_sign_bit(x, false));
  [[dont_flatten]] if (x < -1 / K(DOMINANT))
    return -op_add(logarithm, plain_log(abs(x * sin_pi(pair(x))), 0));
  return is_zero(logarithm) ? Real(0) : logarithm;
}

Real op_special_loggamma(const Real x) { return is_negative(x) ? Real(NAN) : op_special_gammaln(x); }

Real op_special_gammasgn(const Real x) {
  if (is_nan(x) || (is_negative(x) && is_whole(x)))
    return Real(NAN);
  return sign_bit(x) && !is_odd(toward_zero(x)) ? Real(-1) : Real(1);
}

// x - root, for a root that is a Pair.
Real from_root(const Real x, const Pair root) { return op_subtract(op_subtract(x, root.x), root.y); }

// For an x above zero.
Real right_digamma(const Real x) {
  [[dont_flatten]] if (x >= K(STIRLING_START)) {
    const Real w = small_inverse(x);
    return op_subtract(op_log(x), w * fma(w, far_digamma_series(w * w), Real(0.5)));
  }
  precise Real u = x < 1 ? x : x - 1, sum = 0;
  [[dont_unroll]] for (; u >= 1; u -= 1)
    sum += rough_inverse(u);
  return fma(from_root(u, K(DIGAMMA_ROOT)), digamma_series(u - 0.5), x < 1 ? -op_reciprocal(x) : sum);
}

Real op_special_psi(const Real x) {
  if (is_nan(x) || is_pole(x))
    return is_zero(x) ? -times_sign(Real(INFINITY), x) : Real(NAN);
  [[dont_flatten]] if (abs(x + 0.5) < 0.125)
    return from_root(x, K(DIGAMMA_NEGATIVE_ROOT)) * negative_digamma_series(x + 0.5);
  Real digamma = right_digamma(sign_bit(x) ? op_subtract(Real(1), x) : x);
  [[dont_flatten]] if (sign_bit(x))
    digamma -= op_divide(K(PI).x * cos_pi(x), sin_pi(pair(x)));
  return digamma;
}
