// x^y = exp(y log x), with the product in twice the precision, since exp magnifies its error.

Real op_pow(const Real x, const Real y) {
  if (y == 2)
    return op_multiply(x, x);
  if (is_nan(x) || is_nan(y))
    return (is_nan(x) ? !is_nan(y) && y == 0 : x == 1) ? Real(1) : Real(NAN);
  int shift;
  const Real base = normalized(abs(x), shift);
  // An exponent past this bound is even, and takes every base but 1 out of range.
  const Real exponent = clamp(y, -K(HUGE), K(HUGE));
  const bool whole = trunc(exponent) == exponent, odd = whole && 2 * trunc(0.5 * exponent) != exponent;
  Real power = y == 0 ? Real(1) : (base == 0) == (y < 0) ? Real(INFINITY) : Real(0);
  if (is_ordinary(base)) {
    power = pair_exp(pair_product(fine_log(base, shift), Pair(exponent, 0)));
    power = sign_bit(x) && !whole ? Real(NAN) : power;
  }
  return negated_if(power, sign_bit(x) && odd);
}

// high + log1p(exp(low - high)).
Real op_logaddexp(const Real x, const Real y) {
  const Real high = max(x, y), low = min(x, y);
  if (is_nan(x) || is_nan(y))
    return Real(NAN);
  const Pair gap = whole_sum(low, -high);
  precise Real sum = high + op_log1p(pair_exp(gap));
  return is_finite(gap.x) ? sum : high;
}
