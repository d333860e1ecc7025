// Hurwitz's zeta function by the Euler-Maclaurin formula, and from it Riemann's and polygamma.

// The formula's remainder is negligible once q + k is this far past s.
const Real K(MACLAURIN_START) = K(BERNOULLI).length();
// Until then each term is under half of the last, or the distance is short.
const int K(MAX_DIRECT_TERMS) = 2 * K(FRACTION_BITS);

// zeta(s, q) exp(scale), for an s above 1 and a finite q above zero. Terms are in units of the first.
Real hurwitz(const Real s, const Real q, const Pair scale) {
  Pair sum = Pair(0);
  Real term = 1, k = 0, distance = 0;
  [[dont_unroll]] while (q + k < K(MACLAURIN_START) + s && term > K(EPSILON) / 8 && k < K(MAX_DIRECT_TERMS)) {
    accumulate(sum, term);
    k += 1;
    distance = op_log1p(op_divide(k, q));
    term = op_exp(-s * distance);
  }
  const Real step = op_reciprocal(q + k), slope = s * step, unit = max(q, 1);
  Real correction = 0;
  [[unroll]] for (int j = K(BERNOULLI).length() - 1; j >= 0; j--)
    correction = fma(correction, fma(Real(2 * j + 1), step, slope) * fma(Real(2 * j + 2), step, slope), K(BERNOULLI)[j]);
  accumulate(sum, term * (slope <= 1 ? fma(slope, correction, Real(0.5)) : Real(0.5)));
  const Real integral = op_divide(min(q, 1) * op_exp(op_subtract(Real(1), min(s, K(HUGE))) * distance), s - 1);
  const Pair power = pair_product(whole_sum(Real(q > 1), -min(s, K(HUGE))), fine_log(q));
  return times_exp(op_divide(sum.x + sum.y, unit) + integral, pair_sum(power, scale));
}

// The same for any operands. The terms below zero are a difference of two sums of terms above it.
Real scaled_zeta(const Real s, const Real q, const Pair scale) {
  if (is_nan(s) || s < 1 || (is_nan(q) && s != 1))
    return Real(NAN);
  if (s == 1 || is_pole(q))
    return Real(INFINITY);
  if (is_inf(q) || (sign_bit(q) && !is_whole(s)))
    return is_inf(q) ? Real(0) : Real(NAN);
  const Real above = toward_zero(q), side = negated_if(Real(1), is_odd(s));
  // Midway between two poles of an odd s, the first two parts cancel. Elsewhere the nearer pole wins.
  const bool cancels = sign_bit(q) && side < 0 && above - q == 0.5;
  precise Real sum = 0;
  [[dont_unroll]] for (int part = cancels ? 2 : 0; part < (sign_bit(q) ? 3 : 1); part++) {
    precise Real start = !sign_bit(q) ? q : part == 0 ? q - (above - 1) : (part == 1 ? above : 1) - q;
    sum += (part == 0 ? 1 : part == 1 ? side : -side) * hurwitz(s, start, scale);
  }
  return is_nan(sum) ? (above - q < 0.5 ? side : 1) * Real(INFINITY) : sum;
}

Real op_special_zeta(const Real s, const Real q) { return scaled_zeta(s, q, Pair(0)); }

// (-1)^(n + 1) n! zeta(n + 1, x), for an n from 1 on.
Real op_special_polygamma(const Real n, const Real x) {
  if (!is_finite(n) || n < 1 || !is_whole(n))
    return Real(NAN);
  return negated_if(scaled_zeta(n + 1, x, log_gamma(min(n + 1, K(HUGE)))), !is_odd(n));
}

// Below -1/2, by the functional equation: -s / pi (2 pi)^s sin(pi s / 2) gamma(-s) zeta(1 - s).
Real op_special_riemann_zeta(const Real s) {
  if (!is_finite(s) || s == 1)
    return is_nan(s) || s < 0 ? Real(NAN) : s == 1 ? Real(INFINITY) : Real(1);
  [[dont_flatten]] if (s >= -0.5 && s < 1)
    return op_divide(fma(s, zeta_series(s), Real(0.5)), s - 1);
  if (s < 0 && is_whole(s / 2))
    return 0;
  Real zeta = hurwitz(s < 0 ? op_subtract(Real(1), s) : s, Real(1), Pair(0));
  [[dont_flatten]] if (s < 0)
    zeta = times_exp(-s * sin_pi(pair(s / 2)) * zeta, pair_sum(log_gamma(-s), pair_product(pair(s), K(LOG_TWO_PI))));
  return zeta;
}
