// The beta function. Of its three gammas, the two that would cancel are taken as one ratio.

// The error of Stirling's formula at x + step less that at x, by a divided difference.
Real stirling_change(const Real x, const Real step) {
  const Real from = small_inverse(x), to = small_inverse(x + step);
  Real value = 0, slope = 0;
  [[unroll]] for (int k = K(STIRLING).length() - 1; k >= 0; k--) {
    slope = fma(slope, to * to, value);
    value = fma(value, from * from, K(STIRLING)[k]);
  }
  return -step * from * to * fma(to * (from + to), slope, value);
}

// log(base^step gamma(x + step) / gamma(x)), for all three above zero, with a small relative error
// however small the step. An x below STIRLING_START has a step below DOMINANT.
Pair log_rising(Pair x, const Real step, const Pair base) {
  // The recurrence's factors: `below` for x, and `below + excess` for x + step. `unit` keeps both in range.
  const Real unit = shifted(Real(1), -exponent_of(max(step, 1)) / 2);
  Pair below = Pair(1, 0), excess = Pair(0);
  [[dont_unroll]] for (; x.x < K(STIRLING_START); x = pair_sum(x, Real(1))) {
    excess = unit * pair_sum(pair_product(excess, pair_sum(x, step)), balanced_product(below, pair(step)));
    below = unit * pair_product(below, x);
  }
  // (x - 1/2) log(end / x) - step + step log(base end) - log(1 + excess / below), in a loop for small code.
  const Pair end = pair_sum(x, step), above = pair_sum(below, excess), midway = pair_sum(x, Real(-0.5));
  const Pair scaled = balanced_product(end, base), beyond_one = pair_sum(scaled, Real(-1));
  const bool slight = step < x.x / K(HUGE);
  Pair sum = whole_sum(slight ? -op_divide(step, x.x) * (step + 1) / 2 : -step, stirling_change(x.x, step));
  [[dont_unroll]] for (int term = int(slight); term < 3; term++) {
    const Pair weight = term == 0 ? midway : term == 1 ? pair(step) : Pair(-1, 0);
    const Pair bottom = term == 0 ? x : term == 1 ? Pair(1, 0) : below;
    const Pair top = term == 0 ? end : term == 1 ? scaled : above;
    const Pair gap = term == 0 ? pair(step) : term == 1 ? beyond_one : excess;
    sum = pair_sum(sum, balanced_product(weight, log_ratio(top, bottom, gap)));
  }
  return sum;
}

// beta(a, b) = exp(result) / divisor. Zero, infinity and NaN are told by the divisor.
Pair log_beta(Real a, Real b, out Real divisor) {
  divisor = 1;
  if (is_nan(a) || is_nan(b)) {
    divisor = Real(NAN);
    return Pair(0);
  }
  // At a pole, the limit is finite if a + b is one too, and the other operand is not.
  if (is_pole(a) || is_pole(b)) {
    const Real pole = min(a, b), other = max(a, b);
    if (!is_whole(other) || other < 1 || pole + other > 0 || is_inf(pole)) {
      divisor = 0;
      return Pair(0);
    }
    a = other;
    b = op_subtract(Real(1), op_add(pole, other));
    divisor = negated_if(Real(1), is_odd(other));
  }
  if (a == 1 || b == 1) {
    divisor *= a * b;
    return Pair(0);
  }
  const Real small = abs(a) < abs(b) ? a : b, large = abs(a) < abs(b) ? b : a;
  // Only on a driver that flushes subnormals is `large` zero.
  if (is_inf(large) || large == 0) {
    divisor = is_inf(small) ? Real(NAN) : small > 0 ? large : times_sign(Real(0), op_special_gammasgn(small));
    return Pair(0);
  }
  // So far out, the logarithm is proportional to the operands.
  const bool far = small > K(HUGE) * K(HUGE);
  a = far ? small / K(HUGE) : small;
  b = far ? large / K(HUGE) : large;
  // gamma(b) / gamma(a + b), reflected if need be, is gamma(start) / gamma(start + |a|) or its inverse.
  const Pair total = whole_sum(a, b);
  Pair start = a < 0 ? total : pair(b);
  if (is_pole(total.x) && total.y == 0) {
    divisor = Real(INFINITY);
    return Pair(0);
  }
  [[dont_flatten]] if (b < 0) {
    start = pair_sum(a < 0 ? pair(-b) : -total, Real(1));
    divisor = op_divide(sin_pi(pair(b)), sin_pi(total));
  }
  Real own_divisor;
  const Pair own = log_gamma(a, own_divisor), rise = log_rising(start, abs(a), Pair(1, 0));
  divisor *= own_divisor;
  return (far ? K(HUGE) : 1) * pair_sum(own, a < 0 ? rise : -rise);
}

Real op_special_beta(const Real a, const Real b) {
  Real divisor;
  const Pair logarithm = log_beta(a, b, divisor);
  return times_exp(op_reciprocal(divisor), logarithm);
}

Real op_special_betaln(const Real a, const Real b) {
  Real divisor;
  const Pair logarithm = log_beta(a, b, divisor);
  return rounded_sum(logarithm, -op_log(abs(divisor)));
}
