// The error and gamma functions of a complex number, which is a Pair of its parts.

bool has_special(const Pair z) { return !is_finite(z.x) || !is_finite(z.y); }
Pair conjugate(const Pair z) { return Pair(z.x, negated_if(z.y, true)); }

// For a finite z other than zero.
Pair inverse_of(const Pair z) {
  const int shift = leveling_shift(larger_part(z));
  const Pair level = shifted(z, shift);
  return shifted(conjugate(level) * rough_inverse(dot(level, level)), shift);
}

// erfcx in the right half-plane, by Weideman's rational approximation.
Pair right_erfcx(const Pair z) {
  const Pair inverse = inverse_of(Pair(K(WEIDEMAN_SCALE).x + z.x, z.y));
  const Pair turned = op_multiply(Pair(K(WEIDEMAN_SCALE).x - z.x, -z.y), inverse);
  Pair sum = Pair(0);
  [[unroll]] for (int k = K(WEIDEMAN).length() - 1; k >= 0; k--)
    sum = op_multiply(sum, turned) + pair(K(WEIDEMAN)[k]);
  return op_multiply(2 * op_multiply(sum, inverse) + pair(K(INVERSE_ROOT_PI).x), inverse);
}

// factor exp(weight z^2), for a weight that is a power of two or its negative. The square is not rounded.
Pair times_gaussian(const Pair factor, const Pair z, const Real weight) {
  const Pair level = shifted(z, min(leveling_shift(larger_part(z)) + K(BIAS) / 2 - 2, 0));
  const Pair size = weight * pair_product(whole_sum(level.x, level.y), whole_sum(level.x, -level.y));
  const Pair angle = 2 * weight * whole_product(level.x, level.y);
  const Pair nudge = Pair(1 + (abs(size.y) < 1 ? size.y : 0), abs(angle.y) < 0.001 ? angle.y : 0);
  return times_exp(op_multiply(op_multiply(factor, cis(angle.x)), nudge), size.x, 0);
}

// erfc(sqrt(weight) z), for a weight of 1 or 1/2.
Pair weighted_erfc(const Pair z, const Real weight) {
  if (has_special(z))
    return is_finite(z.y) && !is_nan(z.x) ? pair(z.x < 0 ? Real(2) : Real(0)) : Pair(NAN);
  const Pair right = (z.x < 0 ? -z : z) * (weight == 1 ? 1 : K(SQRT_HALF));
  const Pair tail = times_gaussian(right_erfcx(right), z, -weight);
  return is_zero(z.x) ? Pair(1, tail.y) : z.x < 0 ? Pair(2, 0) - tail : tail;
}

Pair op_special_erfc(const Pair z) { return weighted_erfc(z, Real(1)); }
Pair op_special_ndtr(const Pair z) { return weighted_erfc(-z, Real(0.5)) / 2; }

Pair op_special_erfcx(const Pair z) {
  if (has_special(z))
    return has_nan(z) || (is_inf(z.x) && z.x < 0 && !is_zero(z.y)) ? Pair(NAN) : pair(is_inf(z.x) && z.x < 0 ? -z.x : 0);
  Pair scaled = right_erfcx(z.x < 0 ? -z : z);
  [[dont_flatten]] if (z.x < 0)
    scaled = times_gaussian(Pair(2, 0), z, Real(1)) - scaled;
  return scaled;
}

// Within the unit circle, by the power series.
Pair op_special_erf(const Pair z) {
  [[dont_flatten]] if (has_special(z) || dot(z, z) > 1)
    return Pair(1, 0) - op_special_erfc(z);
  const Pair square = op_multiply(z, z);
  Pair sum = Pair(1, 0);
  [[dont_unroll]] for (int k = K(FRACTION_BITS) / 4 + 6; k > 0; k--)
    sum = Pair(1, 0) - op_multiply(sum, square) * (Real(2 * k - 1) * rough_inverse(Real(k * (2 * k + 1))));
  return op_multiply(z, sum) * (2 * K(INVERSE_ROOT_PI).x);
}

// With the principal branch's angle. On the right it is log1p of the tail, unless that overflows.
Pair op_special_log_ndtr(const Pair z) {
  if (has_special(z))
    return is_finite(z.y) && !is_nan(z.x) ? pair(min(z.x, 0)) : Pair(NAN);
  const Pair scaled = right_erfcx((z.x < 0 ? -z : z) * K(SQRT_HALF)) / 2;
  const Real size = (z.y - z.x) * ((z.y + z.x) / 2);
  [[dont_flatten]] if (z.x >= 0 && size < 4 * K(SATURATED))
    return op_log1p(-times_gaussian(scaled, z, Real(-0.5)));
  return op_log(op_multiply(z.x < 0 ? scaled : -scaled, cis(-z.x * z.y))) + pair(size);
}

// The two functions below work at z or its conjugate, whichever is in the upper half-plane. Left of
// zero they reflect it, by 1 - exp(2 pi i z). Then the recurrence takes it out to where Stirling's series holds.
bool needs_raising(const Pair z) { return larger_part(z) < 2 * K(BERNOULLI).length() / 3 + 1; }

Pair reflection_term(const Pair z) {
  return -op_expm1(2 * K(PI).x * Pair(-z.y, op_subtract(z.x, nearest_whole(z.x))));
}

// The sum over k of B(2k) w^(2k - 2) / (2k), with each term over 2k - 1 if it is `integrated`.
Pair bernoulli_sum(const Pair w, const bool integrated) {
  const Pair square = op_multiply(w, w);
  Pair sum = Pair(0);
  [[unroll]] for (int k = K(BERNOULLI).length(); k > 0; k--)
    sum = op_multiply(sum, square) * Real(2 * k * (integrated ? 2 * k - 1 : 2 * k + 1)) + pair(K(BERNOULLI)[k - 1]);
  return sum;
}

Pair op_special_loggamma(const Pair given) {
  if (has_special(given) || (is_zero(given.y) && is_pole(given.x)))
    return Pair(NAN);
  const Pair z = Pair(given.x, abs(given.y));
  const bool reflected = z.x < 0;
  Pair far = reflected ? Pair(1 - z.x, z.y) : z;
  // The turns of the product of the factors are counted, for the branch of its logarithm.
  Pair product = Pair(1, 0);
  Real turns = 0, steps = 0;
  [[dont_unroll]] for (; needs_raising(far + pair(steps)); steps += 1) {
    const bool was_above = product.y >= 0;
    product = op_multiply(product, far + pair(steps));
    turns += Real(was_above && product.y < 0);
  }
  far.x += steps;
  const Pair w = inverse_of(far), leading = op_multiply(far - pair(Real(0.5)), op_log(far)) - far;
  Pair sum = (leading - op_log(product)) + op_multiply(w, bernoulli_sum(w, true));
  sum += Pair(K(LOG_TWO_PI).x / 2, -2 * K(PI).x * turns);
  [[dont_flatten]] if (reflected)
    sum = Pair(K(LOG_TWO_PI).x - K(PI).x * z.y, K(PI).x * (z.x - 0.5)) - op_log(reflection_term(z)) - conjugate(sum);
  return sign_bit(given.y) ? conjugate(sum) : sum;
}

// A real operand gives a real result.
Pair exp_of_loggamma(const Pair z, const Real power) {
  const Pair result = op_exp(power * op_special_loggamma(z));
  return is_zero(z.y) && !has_nan(result) ? pair(result.x) : result;
}

Pair op_special_gamma(const Pair z) { return exp_of_loggamma(z, Real(1)); }
Pair op_special_rgamma(const Pair z) { return is_zero(z.y) && is_pole(z.x) ? Pair(0) : exp_of_loggamma(z, Real(-1)); }

Pair op_special_psi(const Pair given) {
  if (has_special(given) || (is_zero(given.y) && is_pole(given.x)))
    return Pair(NAN);
  [[dont_flatten]] if (is_zero(given.y))
    return pair(op_special_psi(given.x));
  const Pair z = Pair(given.x, abs(given.y));
  Pair far = z.x < 0 ? Pair(1 - z.x, z.y) : z, sum = Pair(0);
  [[dont_unroll]] for (; needs_raising(far); far.x += 1)
    sum -= inverse_of(far);
  const Pair w = inverse_of(far);
  sum += op_log(far) - op_multiply(w, op_multiply(w, bernoulli_sum(w, false)) + pair(Real(0.5)));
  // pi cot(pi z) = -i pi (2 / term - 1).
  [[dont_flatten]] if (z.x < 0)
    sum = conjugate(sum) + K(PI).x * times_i(2 * inverse_of(reflection_term(z)) - Pair(1, 0));
  return given.y < 0 ? conjugate(sum) : sum;
}
