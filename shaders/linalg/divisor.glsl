// Many quotients by one number, from its reciprocal. Both sides are scaled first, so that the reciprocal
// neither overflows nor underflows.
#ifndef LINALG_DIVISOR_GLSL
#define LINALG_DIVISOR_GLSL

#include "linalg/numbers.glsl"

struct Divisor {
  Number scaled, inverse;
  Real scale;
};

Divisor divisor_of(const Number d) {
  const Real size = max(abs(real_part(d)), abs(imaginary_part(d))), small = SAFE_MINIMUM / EPSILON;
  const Real scale = size < small ? 1 / (EPSILON * EPSILON) : size > 1 / small ? EPSILON : Real(1);
  return Divisor(d * scale, op_reciprocal(d * scale), scale);
}

// For real numbers, one Newton step makes the quotient exact where it can be.
Number divided(const Number x, const Divisor d) {
  precise Number scaled = x * d.scale;
  const Number rough = times(scaled, d.inverse);
#ifdef COMPLEX
  return rough;
#else
  const Number better = fma(fma(-rough, d.scaled, scaled), d.inverse, rough);
  return is_finite(better) ? better : rough;
#endif
}

#endif
