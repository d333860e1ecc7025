// z 2^n for any n. Unlike a product, it is right for subnormals on a GPU that flushes them.
#ifndef LINALG_EXPONENTS_GLSL
#define LINALG_EXPONENTS_GLSL

#include "linalg/numbers.glsl"
#include "math/representation.glsl"

Number ldexp_of(const Number z, const int n) {
#ifdef COMPLEX
  return Number(op_ldexp(z.x, n), op_ldexp(z.y, n));
#else
  return op_ldexp(z, n);
#endif
}

#endif
