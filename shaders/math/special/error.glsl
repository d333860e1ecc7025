// The complementary error function, the normal distribution, and their inverses. The tails come
// from erfcx(x) = exp(x^2) erfc(x), which varies slowly, and from a square that is not rounded.

// 1 / (sqrt(pi) erfcx(x)) - x, from 2 to HUGE. Beyond that it is only small.
Real far_excess(const Real x) {
  const Real w = small_inverse(x + 2);
  return w * far_erfcx_series(w - 0.125);
}

// For an x that is not negative.
Real right_erfcx(const Real x) {
  Real top = 1, bottom;
  [[dont_flatten]] if (x < 2) {
    bottom = fma(x, near_erfcx_series(x - 1), Real(1));
  } else {
    top = K(INVERSE_ROOT_PI).x;
    bottom = x + far_excess(x);
  }
  return op_divide(top, bottom);
}

// Past the bound, the exponential of even half of it is out of range.
Pair bounded_square(const Real x) {
  const Real size = min(abs(x), 64);
  return whole_product(size, size);
}

// The normal density over its peak, and the distribution's mass beyond |x| over that.
Real normal_decay(const Real x) { return pair_exp(bounded_square(x) / -2, 0); }
Real scaled_normal_tail(const Real x) { return right_erfcx(abs(x) * K(SQRT_HALF)) / 2; }

Real op_special_erfc(const Real x) {
  const Real tail = op_multiply(right_erfcx(abs(x)), pair_exp(-bounded_square(x), 0));
  return is_nan(x) ? x : x < 0 ? 2 - tail : tail;
}

Real op_special_erfcx(const Real x) {
  Real scaled = right_erfcx(abs(x));
  [[dont_flatten]] if (x < 0)
    scaled = op_subtract(pair_exp(bounded_square(x), 1), scaled);
  return is_nan(x) ? x : scaled;
}

// The e for which the slope of erfcx is -2 e erfcx, without the cancellation of the usual formula.
Real op_special_erfcx_excess(const Real x) {
  [[dont_flatten]] if (x >= 2 && !is_nan(x))
    return x < K(HUGE) ? far_excess(x) : op_divide(Real(0.5), x);
  return op_divide(K(INVERSE_ROOT_PI).x, op_special_erfcx(x)) - x;
}

Real op_special_ndtr(const Real x) {
  const Real tail = op_multiply(scaled_normal_tail(x), normal_decay(x));
  return is_nan(x) ? x : x < 0 ? tail : 1 - tail;
}

Real op_special_log_ndtr(const Real x) {
  const Real scaled = scaled_normal_tail(x);
  [[dont_flatten]] if (is_negative(x))
    return op_subtract(op_log(scaled), op_multiply(op_multiply(x, Real(0.5)), x));
  return is_nan(x) ? x : op_log1p(negated_if(op_multiply(scaled, normal_decay(x)), true));
}

// The inverse Mills ratio: the normal density over ndtr.
Real op_special_log_ndtr_slope(const Real x) {
  const Real scaled = scaled_normal_tail(x);
  const Real decay = x < 0 ? Real(1) : normal_decay(x);
  return is_nan(x) ? x : op_divide(K(NORMAL_PEAK) * decay, x < 0 ? scaled : 1 - scaled * decay);
}

// erfinv(y), where `tail` is 1 - |y|. Each is read only where it is exact enough.
Real inverse_error(const Real y, const Real tail) {
  [[dont_flatten]] if (is_below(y, Real(0.75)))
    return with_sign_bit(fma(y, erfinv_series(fma(y, y, Real(-0.25))), y), sign_bit(y));
  if (!is_positive(tail))
    return is_zero(tail) ? times_sign(Real(INFINITY), y) : Real(NAN);
  const Real w = -op_log(tail), root = plain_sqrt(w);
  return times_sign(fma(root, erfcinv_series(plain_log(w, 0) - 3), root), y);
}

Real op_special_erfinv(const Real y) { return inverse_error(y, op_subtract(Real(1), abs(y))); }

Real op_special_erfcinv(const Real q) {
  return is_nan(q) ? q : inverse_error(negated_if(op_subtract(q, Real(1)), true), q < 1 ? q : op_subtract(Real(2), q));
}

Real op_special_ndtri(const Real p) { return op_multiply(-2 * K(SQRT_HALF), op_special_erfcinv(2 * p)); }
