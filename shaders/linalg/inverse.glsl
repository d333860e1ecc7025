// A reciprocal for inner loops, which is far shorter than op_reciprocal.
#ifndef LINALG_INVERSE_GLSL
#define LINALG_INVERSE_GLSL

#include "linalg/numbers.glsl"

// Within an ULP, if x and 1 / x are both normal.
Real inverse_of(const Real x) {
#if defined(F64) || defined(C128)
  return with_sign_bit(shifted(rough_inverse(with_exponent_field(x, BIAS_64)), leveling_shift(x)), sign_bit(x));
#else
  const float inverse = rough_inverse(x);
  return fma(inverse, fma(-x, inverse, 1), inverse);
#endif
}

#endif
