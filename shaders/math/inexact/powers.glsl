// The functions that chain a logarithm and an exponential, and so need more precision in between.

// exp(y log x).
Real op_pow(const Real x, const Real y) {
  if (y == 2)
    return op_multiply(x, x);
  if (is_nan(x) || is_nan(y))
    return (is_nan(x) ? !is_nan(y) && y == 0 : x == 1) ? Real(1) : Real(NAN);
  int shift;
  const Real base = abs(normalized(x, shift));
  // An exponent past this bound is even, and takes every base but 1 out of range.
  const Real exponent = clamp(y, -K(HUGE), K(HUGE));
  const bool whole = toward_zero(exponent) == exponent, odd = whole && 2 * toward_zero(0.5 * exponent) != exponent;
  Real power = y == 0 ? Real(1) : (base == 0) == (y < 0) ? Real(INFINITY) : Real(0);
  if (is_ordinary(base)) {
    power = pair_exp(pair_product(fine_log(base, shift), Pair(exponent, 0)), 0);
    power = sign_bit(x) && !whole ? Real(NAN) : power;
  }
  return negated_if(power, sign_bit(x) && odd);
}

// WORDS_TERMS! (1 - exp(-t)) / t for t = 2 half_t, in units of the last bit. The factorial, which makes
// the series' coefficients whole, is also given back.
Words decay_series(const Words half_t, out Words factorial) {
  Words sum = multiple(half_t, 0);
  sum[0] = 1;
  factorial = sum;
  [[dont_unroll]] for (uint k = K(WORDS_TERMS); k > 1; k--) {
    factorial = multiple(factorial, k);
    sum = difference(factorial, multiple(product(sum, half_t), 2));
  }
  return sum;
}

// exp(-a) + exp(-b) - 1, however much cancels, for a <= b and an a of at most 2 log1p(exp(a - b)).
// With b = n ln 2 + t, that is 2^-n (1 - (1 - exp(-t)) - 2^n (1 - exp(-a))).
Real excess_over_one(const Real a, const Real b) {
  const int n = max(int(b * K(LOG2_E).x - 0.01), 0);
  const Words half_t = difference(words_of(b, -1), multiple(K(HALF_LN2_WORDS), n));
  Words one;
  const Words first = multiple(product(decay_series(half_t, one), half_t), 2);
  const Words second = multiple(product(decay_series(words_of(a, -1), one), words_of(a, n - 3)), 8);
  return shifted_far(pair_quotient(signed_value(difference(difference(one, first), second)), signed_value(one)).x, -n);
}

// high + log1p(exp(low - high)), unless those two cancel.
Real op_logaddexp(const Real x, const Real y) {
  const Real high = max(x, y), low = min(x, y);
  const Pair gap = whole_sum(low, -high);
  if (is_nan(x) || is_nan(y) || !is_finite(gap.x))
    return is_nan(x) || is_nan(y) ? Real(NAN) : is_zero(high) ? 0 : high;
  // Two tiny terms are scaled up, so that the second is not flushed. log1p is linear there.
  const int shift = abs(high) < 1 && gap.x < -4 * K(SATURATED) ? K(FRACTION_BITS) + 2 : 0;
  precise Real ratio = pair_exp(gap, shift), rise = op_log1p(ratio), sum = shifted(high, shift) + rise;
  [[dont_flatten]] if (abs(sum) < rise) {
    // Ten more bits are nearly always enough. The logarithm of `ratio` shows how it was rounded.
    const Real lost = pair_sum(gap, -fine_log(ratio, 0)).x * ratio * rough_inverse(1 + ratio);
    sum = rounded_sum(pair_sum(Pair(high, 0), fine_log1p(ratio)), lost);
    [[dont_flatten]] if (512 * abs(sum) < rise || rise < 1 / K(DOMINANT))
      return op_log1p(excess_over_one(-high, -low));
  }
  return shifted(sum, -shift);
}
