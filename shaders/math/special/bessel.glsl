// Bessel functions of orders 0 and 1: power series near zero, and beyond that polynomials in an
// inverse of x for what is left once the growth, the decay and the turning are taken out.

// sin(x + offset + (quadrants - 1/2) pi/2) / sqrt(x), for a small offset. x is reduced exactly.
Real damped_sine(const Real x, const Real offset, const int quadrants) {
  int quadrant;
  const Pair rest = pair_sum(reduce_angle(x, quadrant), offset);
  const bool behind = rest.x < 0;
  const Real angle = pair_sum(rest, K(PI) * (behind ? 0.25 : -0.25)).x;
  return op_divide(quadrant_sine(angle, quadrant + quadrants - int(behind)), op_sqrt(x));
}

// SIGN is (-1)^N. `power` is x^N, and `pole` is N / x.
#define BESSEL(N, SIGN) \
  Real power##N(const Real x) { return N == 0 ? Real(1) : x; } \
  Real pole##N(const Real x) { return N == 0 ? Real(0) : op_reciprocal(x); } \
  Real near_j##N(const Real x) { return power##N(x / 2) * fma(x * x, j##N##_series(x * x), Real(1)); } \
  Real near_i##N(const Real x) { return power##N(x / 2) * fma(x * x, i##N##_series(x * x), Real(1)); } \
  Real near_k##N(const Real x) { \
    return op_add(fma(-SIGN * op_log(x), near_i##N(x), power##N(x) * k##N##_series(x * x)), pole##N(x)); \
  } \
  \
  /* Y is the modulus times the sine of the phase, and J is a quadrant ahead of it. */ \
  Real far_wave##N(const Real x, const int ahead) { \
    const Real w = small_inverse(x + 2), offset = x < K(HUGE) ? w * phase##N##_series(w - 0.125) : 0; \
    return modulus##N##_series(w - 0.125) * damped_sine(x, offset, ahead - N); \
  } \
  Real far_i##N(const Real x) { return op_divide(far_i##N##_series(small_inverse(x + 8) - 0.03125), op_sqrt(x)); } \
  Real far_k##N(const Real x) { return op_divide(far_k##N##_series(small_inverse(x + 3) - 0.125), op_sqrt(x)); } \
  \
  Real op_special_j##N(const Real x) { \
    [[dont_flatten]] if (is_below(x, Real(2))) \
      return near_j##N(x); \
    return is_finite(x) ? negated_if(far_wave##N(abs(x), 1), N == 1 && x < 0) : Real(NAN); \
  } \
  Real op_special_y##N(const Real x) { \
    if (!is_positive(x) || is_inf(x)) \
      return is_zero(x) ? -Real(INFINITY) : Real(NAN); \
    [[dont_flatten]] if (x < 2) { \
      const Real scale = 2 / K(PI).x, pole = N == 0 ? Real(0) : op_divide(scale, x); \
      return op_subtract(fma(scale * op_log(x), near_j##N(x), power##N(x) * y##N##_series(x * x)), pole); \
    } \
    return far_wave##N(x, 0); \
  } \
  Real op_special_i##N(const Real x) { \
    [[dont_flatten]] if (is_below(x, Real(8))) \
      return near_i##N(x); \
    return is_finite(x) ? negated_if(times_exp(far_i##N(abs(x)), pair(abs(x))), N == 1 && x < 0) : Real(NAN); \
  } \
  Real op_special_i##N##e(const Real x) { \
    [[dont_flatten]] if (is_below(x, Real(8))) \
      return near_i##N(x) * plain_exp(-abs(x)); \
    return is_nan(x) ? x : negated_if(far_i##N(abs(x)), N == 1 && x < 0); \
  } \
  Real op_special_k##N(const Real x) { \
    if (!is_positive(x)) \
      return is_zero(x) ? Real(INFINITY) : Real(NAN); \
    [[dont_flatten]] if (x < 1) \
      return near_k##N(x); \
    return times_exp(far_k##N(x), pair(-x)); \
  } \
  Real op_special_k##N##e(const Real x) { \
    if (!is_positive(x)) \
      return is_zero(x) ? Real(INFINITY) : Real(NAN); \
    [[dont_flatten]] if (x < 1) \
      return near_k##N(x) * plain_exp(x); \
    return far_k##N(x); \
  }
BESSEL(0, Real(1))
BESSEL(1, Real(-1))
#undef BESSEL
