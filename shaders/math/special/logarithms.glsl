// Logarithms and exponentials of Pairs, and the functions that are little more than one of them. A
// function that spans many magnitudes is found as a factor and a logarithm, and put together last.

const Real K(EPSILON) = 1 / Real(1 << K(FRACTION_BITS) / 2) / Real(1 << (K(FRACTION_BITS) + 1) / 2);

Pair pair(const Real x) { return Pair(x, 0); }
Pair pair_sum(const Pair a, const Real b) {
  const Pair sum = whole_sum(a.x, b);
  return ordered_sum(sum.x, sum.y + a.y);
}

// pair_product where a factor may be tiny. A driver could flush its lower half, so both are first
// brought to one size. A tiny product has no tail.
Pair balanced_product(const Pair a, const Pair b) {
  const int shift = clamp((exponent_of(a.x) - exponent_of(b.x)) / 2, 1 - K(BIAS), K(BIAS) - 1);
  const Pair product = pair_product(shifted(a, -shift), shifted(b, shift));
  return exponent_field(product.x) > K(FRACTION_BITS) + 4 ? product : pair(op_multiply(a.x, b.x));
}

// Adds a term to a compensated sum.
void accumulate(inout Pair total, const Real term) {
  const Pair sum = whole_sum(total.x, term);
  total = Pair(sum.x, total.y + sum.y);
}

// These go by the bits, so that they are right for NaN and subnormals on any driver.
bool is_negative(const Real x) { return sign_bit(x) && !is_zero(x) && !is_nan(x); }
bool is_positive(const Real x) { return !sign_bit(x) && !is_zero(x) && !is_nan(x); }
bool is_whole(const Real x) { return is_zero(x) || (!is_below(x, Real(1)) && toward_zero(x) == x); }
bool is_odd(const Real whole) { return 2 * toward_zero(0.5 * whole) != whole; }

// 1 / x for an x from 1 on, where all that matters of a huge one is that the result is small.
Real small_inverse(const Real x) { return rough_inverse(min(x, K(HUGE))); }

// factor exp(x), which overflows or underflows only if the result does. x is not NaN.
Real times_exp(const Real factor, const Pair x) {
  const Real reach = (3 * K(BIAS) - 8) * K(LN2).x;
  Real rounded;
  const Pair terms = reduce_by_ln2(clamp(x.x, -reach, reach), rounded);
  const Real growth = pair_exp(whole_sum(terms.x, terms.y + (abs(x.x) < reach ? x.y : 0)), 0);
  const int shift = leveling_shift(factor), most = 2 * K(BIAS) - 4;
  return shifted_far(op_multiply(growth, shifted(factor, shift)), clamp(rounded_integer(rounded) - shift, -most, most));
}

// For any finite x above zero.
Pair fine_log(const Real x) {
  int shift;
  const Real normal = normalized(x, shift);
  return fine_log(normal, shift);
}

// log(x / y) for finite x and y above zero, with about 10 bits more than a Real has. Where they are
// close it goes by `gap`, which is x - y.
Pair log_ratio(const Pair x, const Pair y, const Pair gap) {
  int x_exponent, y_exponent;
  const Real a = significand_of(x.x, x_exponent), b = significand_of(y.x, y_exponent);
  const int turn = a > 1.41421356 * b ? 1 : b > 1.41421356 * a ? -1 : 0, n = x_exponent - y_exponent + turn;
  const Pair top = Pair(a, shifted_far(x.y, -x_exponent));
  const Pair bottom = shifted(Pair(b, shifted_far(y.y, -y_exponent)), turn);
  const Pair level_gap = Pair(shifted_far(gap.x, -x_exponent), shifted_far(gap.y, -x_exponent));
  const Pair apart = pair_sum(top, -bottom);
  return assemble_fine_log(pair_quotient(n == 0 ? level_gap : apart, pair_sum(top, bottom)), n);
}

Real op_special_logit(const Real p) {
  if (!is_positive(p) || p >= 1)
    return is_zero(p) ? -Real(INFINITY) : is_positive(p) && p == 1 ? Real(INFINITY) : Real(NAN);
  precise Real less = min(p, 1 - p), gap = 1 - 2 * less;
  [[dont_flatten]] if (less < 1 / K(DOMINANT))
    return op_log(p);
  return negated_if(op_log1p(op_divide(gap, less)), p < 0.5);
}

Real op_special_exprel(const Real x) {
  if (!is_finite(x) || is_below(x, K(EPSILON) / 2))
    return is_nan(x) ? x : is_finite(x) ? Real(1) : max(x, 0);
  [[dont_flatten]] if (x > 2 * K(SATURATED))
    return times_exp(op_reciprocal(min(x, K(HUGE))), pair(x));
  return op_divide(op_expm1(x), x);
}

Real op_special_rel_entr(const Real x, const Real y) {
  if (is_nan(x) || is_nan(y))
    return Real(NAN);
  if (!is_positive(x) || !is_positive(y))
    return is_zero(x) && !is_negative(y) ? Real(0) : Real(INFINITY);
  if (is_inf(x) || is_inf(y))
    return is_finite(y) ? x : is_finite(x) ? -y : Real(NAN);
  return op_multiply(x, log_ratio(pair(x), pair(y), whole_sum(x, -y)).x);
}

// x log(x / y) - (x - y), in units of the larger operand. Where the two are `near`, by its Taylor series.
Real op_special_kl_div(const Real x, const Real y) {
  if (is_nan(x) || is_nan(y))
    return Real(NAN);
  if (!is_positive(x) || !is_positive(y))
    return is_zero(x) && !is_negative(y) ? y : Real(INFINITY);
  if (is_inf(x) || is_inf(y))
    return Real(NAN);
  const int shift = leveling_shift(max(x, y));
  const Real level = shifted(x, shift), near = 64 * K(EPSILON);
  const Pair gap = whole_sum(level, -shifted(y, shift));
  const Pair product = pair_product(pair(level), log_ratio(pair(x), pair(y), whole_sum(x, -y)));
  const Real t = gap.x * rough_inverse(max(level, Real(0.25))), series = gap.x * t * fma(t, K(THIRD).x, Real(0.5));
  return shifted(abs(gap.x) < near * level ? series : pair_sum(product, -gap).x, -shift);
}
