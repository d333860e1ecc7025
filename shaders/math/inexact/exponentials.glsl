// exp and its relatives. With x = n ln 2 + r and |r| <= ln 2 / 2, exp(x) = 2^n (1 + expm1(r)).

// Past these, exp has overflowed or underflowed.
const Real K(EXP2_REACH) = K(BIAS) + K(FRACTION_BITS) + 10, K(EXP_REACH) = K(EXP2_REACH) * K(LN2).x;

// r, as two terms of any sizes, and n + ROUNDER. |x| is at most 3 BIAS ln 2.
Pair reduce_by_ln2(const Real x, out Real rounded) {
  precise Real whole = fma(x, K(LOG2_E).x, K(ROUNDER)), count = whole - K(ROUNDER);
  precise Real head = fma(count, -K(LN2_PARTS).x, x);
  rounded = whole;
  return Pair(head, count * -K(LN2_PARTS).y);
}

Real small_expm1(const Real r) { return fma(r * r, exp_series(r), r); }

// expm1(r).
Real reduced_expm1(const Real x, out int n) {
  Real rounded;
  const Pair terms = reduce_by_ln2(x, rounded);
  n = rounded_integer(rounded);
  return small_expm1(terms.x + terms.y);
}

// exp(x) 2^shift, for a small shift and an x that is not NaN.
Real shifted_exp(const Real x, const int shift) {
  int n;
  precise Real growth = 1 + reduced_expm1(clamp(x, -K(EXP_REACH), K(EXP_REACH)), n);
  return shifted_far(growth, n + shift);
}

// exp(x) 2^shift, to little more than half an ULP, so that a result that can be exact is.
Real pair_exp(const Pair x, const int shift) {
  Real rounded;
  const Pair terms = reduce_by_ln2(clamp(x.x, -K(EXP_REACH), K(EXP_REACH)), rounded);
  const Pair r = whole_sum(terms.x, terms.y + (abs(x.x) < K(EXP_REACH) ? x.y : 0));
  const Pair linear = ordered_sum(Real(1), r.x);
  const Real growth = rounded_sum(linear, fma(r.x * r.x, exp_series(r.x), r.y * linear.x));
  return shifted_far(growth, rounded_integer(rounded) + shift);
}

// exp(x) 2^-n, and n + ROUNDER.
Real reduced_exp(const Real x, out Real rounded) {
  const Pair terms = reduce_by_ln2(x, rounded);
  const Real r = terms.x + terms.y;
  return fma(r, fma(r, exp_series(r), Real(1)), Real(1));
}

// For an x whose exp is a normal number.
Real plain_exp(const Real x) {
  Real rounded;
  const Real growth = reduced_exp(x, rounded);
  return shifted_normal(growth, rounded);
}

Real op_exp(const Real x) {
  Real rounded;
  const Real growth = reduced_exp(x, rounded);
  Real power = shifted_normal(growth, rounded);
  [[dont_flatten]] if (!is_below(x, (K(BIAS) - 2) * K(LN2).x)) {
    const Real limit = is_nan(x) ? x : sign_bit(x) ? Real(0) : Real(INFINITY);
    power = is_below(x, K(EXP_REACH)) ? shifted_far(growth, rounded_integer(rounded)) : limit;
  }
  return power;
}

Real op_exp2(const Real x) {
  precise Real bounded = clamp(x, -K(EXP2_REACH), K(EXP2_REACH)), rounded = bounded + K(ROUNDER);
  precise Real growth = 1 + small_expm1((bounded - (rounded - K(ROUNDER))) * K(LN2).x);
  return is_nan(x) ? x : shifted_far(growth, rounded_integer(rounded));
}

// 2^n (expm1(r) + 1 - 2^-n), in which 1 - 2^-n is exact wherever that matters.
Real op_expm1(const Real x) {
  int n;
  const Real small = reduced_expm1(clamp(x, -2 * K(SATURATED), K(EXP_REACH)), n);
  precise Real sum = small + (1 - shifted(Real(1), -min(n, K(BIAS) - 1)));
  return is_nan(x) || x == 0 ? x : shifted_far(sum, n);
}

// NaN takes the series, which passes it on.
Real op_erf(const Real x) {
  const Real a = abs(x), bounded = min(a, K(ERF_LIMIT));
  const Real near = fma(a, erf_series(a * a), a);
  const Real far = fma(-plain_exp(-bounded * bounded), erfc_series(bounded - 1), Real(1));
  return times_sign(a >= 1 && !is_nan(x) ? far : near, x);
}
