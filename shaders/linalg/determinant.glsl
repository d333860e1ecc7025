// A product of pivots. Its exponent is kept apart, so that nothing overflows or underflows before the result does.
#ifndef LINALG_DETERMINANT_GLSL
#define LINALG_DETERMINANT_GLSL

#include "linalg/exponents.glsl"

// level * 2^exponent. A zero stays one even beside NaN, since it makes the matrix singular.
struct Product {
  Number level;
  int exponent;
};

#ifdef FLOAT64
const Real LOGARITHM_OF_2 = LN2_64.x;
#else
const Real LOGARITHM_OF_2 = LN2_32.x;
#endif

Real larger_of_parts(const Number z) { return max(abs(real_part(z)), abs(imaginary_part(z))); }

Product leveled(const Number z, const int exponent) {
  const int shift = leveling_shift(larger_of_parts(z));
  precise Number level = z * shifted(Real(1), shift);
  return Product(level, exponent - shift);
}

Product product_of(const Product a, const Product b) {
  const bool is_singular = a.level == Number(0) || b.level == Number(0);
  return leveled(is_singular ? Number(0) : times(a.level, b.level), a.exponent + b.exponent);
}

// Element b of `result` gets the determinant, or its sign if `logarithms` gets the logarithm of its modulus.
void store_determinant(const Product total, const bool as_logarithm, const uvec2 result, const uvec2 logarithms, const uint b) {
  const Number z = total.level;
  if (!as_logarithm) {
    store_number(result, b, ldexp_of(z, total.exponent));
    return;
  }
  // Within a factor of the root of 2 of 1, so that the two terms do not cancel.
  const Real size = modulus(z);
  const int halvings = size >= Real(2.8284271) ? 2 : size >= Real(1.4142135) ? 1 : 0;
#ifdef COMPLEX
  store_number(result, b, size == 0 ? Number(0) : Number(op_divide(z.x, size), op_divide(z.y, size)));
#else
  store_number(result, b, Real(z == 0 ? 0 : z < 0 ? -1 : 1));
#endif
  store_real(logarithms, b, op_log(shifted(size, -halvings)) + Real(total.exponent + halvings) * LOGARITHM_OF_2);
}

#endif
