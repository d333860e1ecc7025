// Comparisons and choices. Each comparison is false for NaN, and takes -0 for 0.
#ifndef SOFTFLOAT_COMPARISON_GLSL
#define SOFTFLOAT_COMPARISON_GLSL

#include "softfloat/format.glsl"

bool soft_is_nan(const Double x) { return is_nan(x); }
bool soft_is_inf(const Double x) { return magnitude(x) == INFINITY; }
bool soft_ordered(const Double a, const Double b) { return max(magnitude(a), magnitude(b)) <= INFINITY; }

// An integer in the doubles' order.
int64_t rank_of(const Double x) { return int64_t(int(high(x)) < 0 ? SIGN_64 - x : x); }

#define COMPARISON(name, operator) \
  bool soft_##name(const Double a, const Double b) { \
    const bool holds = rank_of(a) operator rank_of(b), ordered = soft_ordered(a, b); \
    return holds && ordered; \
  }
COMPARISON(equal, ==) COMPARISON(unequal, !=)
COMPARISON(less, <) COMPARISON(less_equal, <=) COMPARISON(greater, >) COMPARISON(greater_equal, >=)

// A NaN loses to a number.
Double soft_min(const Double a, const Double b) {
  const bool missing = is_nan(a), beaten = soft_less(b, a);
  return missing || beaten ? b : a;
}
Double soft_max(const Double a, const Double b) {
  const bool missing = is_nan(a), beaten = soft_less(a, b);
  return missing || beaten ? b : a;
}
Double soft_clamp(const Double x, const Double least, const Double most) { return soft_min(soft_max(x, least), most); }
Double soft_step(const Double edge, const Double x) { return soft_less(x, edge) ? 0 : ONE; }
Double soft_sign(const Double x) { return is_zero(x) || is_nan(x) ? x : with_sign(ONE, high(x)); }
// `x` if `y` is negative, and else -x, as faceforward chooses.
Double soft_facing(const Double x, const Double y) { return soft_less(y, 0ul) ? x : x ^ SIGN_64; }
// `x`, or zero if `y` is negative, as refract chooses.
Double soft_unless_negative(const Double x, const Double y) { return soft_less(y, 0ul) ? 0 : x; }

#endif
