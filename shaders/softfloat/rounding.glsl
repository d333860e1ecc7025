// Rounding to whole numbers. A zero result keeps its operand's sign.
#ifndef SOFTFLOAT_ROUNDING_GLSL
#define SOFTFLOAT_ROUNDING_GLSL

#include "softfloat/format.glsl"

// The bits after the point, for |x| >= 1. Adding to them carries into the exponent as it should.
#define after_point(x) (FRACTION >> clamp(field_of(x) - BIAS, 0, 52))

// Toward zero, or else away from it.
Double whole(const Double x, const bool away) {
  const uint64_t cut = after_point(x);
  const bool nothing = is_zero(x);
  const Double small = x & SIGN_64 | (away && !nothing ? ONE : 0), large = x + (away ? cut : 0) & ~cut;
  return field_of(x) < BIAS ? small : large;
}

Double soft_trunc(const Double x) { return whole(x, false); }
Double soft_floor(const Double x) { return whole(x, high(x) >= SIGN); }
Double soft_ceil(const Double x) { return whole(x, high(x) < SIGN); }

Double soft_round_even(const Double x) {
  const uint64_t cut = after_point(x), odd = uint64_t((x & cut + 1) != 0);
  const Double small = x & SIGN_64 | (magnitude(x) > HALF ? ONE : 0), large = x + (cut + odd >> 1) & ~cut;
  return field_of(x) < BIAS ? small : large;
}

#endif
