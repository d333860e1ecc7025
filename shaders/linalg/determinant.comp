#version 460
// Determinants from LU factors: the product of U's diagonal, negated for each swap. A workgroup takes a matrix. The
// exponent is kept apart, so that nothing overflows or underflows before the result does.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/numbers.glsl"
#include "math/representation.glsl"

const uint TEAM = 32;
layout(local_size_x = TEAM) in;
// Whether to give the sign and the logarithm of the modulus.
layout(constant_id = 0) const bool LOGARITHM = false;

layout(push_constant) uniform Push {
  SourceMatrices lu;
  Source pivots;
  // The powers of two that were taken from each column.
  Source excess;
  Target result, logarithms;
  uint batch, size;
} p;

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

shared Product partial[TEAM];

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

void main() {
  const uint self = gl_LocalInvocationID.x, b = min(WORKGROUP_INDEX, p.batch - 1);
  Product total = Product(as_number(1), 0);
  for (uint i = self; i < p.size; i += TEAM) {
    const Number u = load_element(p.lu, b, i, i);
    const uint at = b * p.size + i;
    total = product_of(total, leveled(p.pivots.words[at] == i ? u : -u, int(p.excess.words[at])));
  }
  [[dont_unroll]] for (uint reach = TEAM / 2; reach > 0; reach /= 2) {
    partial[self] = total;
    barrier();
    total = product_of(total, partial[self ^ reach]);
    barrier();
  }
  if (self > 0 || WORKGROUP_INDEX >= p.batch)
    return;

  const Number z = total.level;
  if (!LOGARITHM) {
#ifdef COMPLEX
    store_number(p.result, b, Number(op_ldexp(z.x, total.exponent), op_ldexp(z.y, total.exponent)));
#else
    store_number(p.result, b, op_ldexp(z, total.exponent));
#endif
    return;
  }
  // Within a factor of the root of 2 of 1, so that the two terms do not cancel.
  const Real size = modulus(z);
  const int halvings = size >= Real(2.8284271) ? 2 : size >= Real(1.4142135) ? 1 : 0;
#ifdef COMPLEX
  store_number(p.result, b, size == 0 ? Number(0) : Number(op_divide(z.x, size), op_divide(z.y, size)));
#else
  store_number(p.result, b, Real(z == 0 ? 0 : z < 0 ? -1 : 1));
#endif
  store_real(p.logarithms, b, op_log(shifted(size, -halvings)) + Real(total.exponent + halvings) * LOGARITHM_OF_2);
}
