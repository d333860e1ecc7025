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

// With |x| = m 8^n, exp(log(m) / 3) and one Newton step on the exact residual, so cubes have exact roots.
Real op_cbrt(const Real x) {
  int shift;
  const Real size = abs(normalized(x, shift));
  // The offset keeps the dividend positive.
  const int exponent = exponent_of(size) + shift + 6 * K(BIAS), n = exponent / 3;
  const Real m = with_exponent_field(size, K(BIAS) + exponent - 3 * n);
  const Real rough = plain_exp(plain_log(m, 0) * K(THIRD).x);
  const Pair square = whole_product(rough, rough), cube = pair_product(square, Pair(rough, 0));
  precise Real residual = (m - cube.x) - cube.y, root = rough + residual * rough_inverse(3 * square.x);
  return is_ordinary(size) ? times_sign(shifted(root, n - 2 * K(BIAS)), x) : x;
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
// With b = n ln 2 + t, that is 2^-n (1 - (1 - exp(-t)) - 2^n (1 - exp(-a))). `scaled_a` is a 2^(n - 3).
Real excess_over_one(const Words half_a, const Words scaled_a, const Words half_t, const int n) {
  Words one;
  const Words first = multiple(product(decay_series(half_t, one), half_t), 2);
  const Words second = multiple(product(decay_series(half_a, one), scaled_a), 8);
  return shifted_far(pair_quotient(signed_value(difference(difference(one, first), second)), signed_value(one)).x, -n);
}

Real excess_over_one(const Real a, const Real b) {
  const int n = max(int(b * K(LOG2_E).x - 0.01), 0);
  const Words half_t = difference(words_of(b, -1), multiple(K(HALF_LN2_WORDS), n));
  return excess_over_one(words_of(a, -1), words_of(a, n - 3), half_t, n);
}

// x 2^shift ln 2.
Words in_nats(const Real x, const int shift) { return multiple(product(words_of(x, shift), K(HALF_LN2_WORDS)), 2); }

// log2(2^-a + 2^-b). The excess over 1 is doubled, since it may be subnormal where its logarithm in base 2 is not.
Real binary_log_near_zero(const Real a, const Real b) {
  const int n = int(b);
  const Real twice = excess_over_one(in_nats(a, -1), in_nats(a, n - 3), in_nats(b - Real(n), -1), n - 1);
  return abs(twice) < 1 / K(DOMINANT) ? twice * (K(LOG2_E).x / 2) : op_log1p(twice / 2) * K(LOG2_E).x;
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

// The same in base 2. The rise is kept as a pair, since changing its base would round it twice more.
Real op_logaddexp2(const Real x, const Real y) {
  const Real high = max(x, y), low = min(x, y);
  const Pair octaves = whole_sum(low, -high);
  if (is_nan(x) || is_nan(y) || x == y || !is_below(octaves.x, 4 * K(EXP2_REACH)))
    return is_nan(x) || is_nan(y) ? Real(NAN) : x == y ? x + 1 : is_zero(high) ? 0 : high;
  const Pair gap = pair_product(octaves, K(LN2));
  const int shift = abs(high) < 1 && gap.x < -4 * K(SATURATED) ? K(FRACTION_BITS) + 2 : 0;
  const Real ratio = pair_exp(gap, shift);
  const Pair rise = pair_product(ratio < 1 / K(HUGE) ? Pair(ratio, 0) : fine_log1p(ratio), K(LOG2_E));
  const Pair total = pair_sum(Pair(shifted(high, shift), 0), rise);
  Real sum = total.x;
  [[dont_flatten]] if (abs(sum) < rise.x / 2) {
    sum = rounded_sum(total, pair_sum(gap, -fine_log(ratio, 0)).x * ratio * rough_inverse(1 + ratio) * K(LOG2_E).x);
    [[dont_flatten]] if (512 * abs(sum) < rise.x || rise.x < 1 / K(DOMINANT))
      return binary_log_near_zero(-high, -low);
  }
  return shifted(sum, -shift);
}
