// Roots, powers and transcendental functions, within 4 ULP on any driver: they rely only on correctly
// rounded sums and products, and on Vulkan's bounds for `/` and inversesqrt. `fma` is used only where
// it does not matter whether it is fused.
//
// Each algorithm is written once, in inexact/, and compiled for each precision. There, `Real` is the
// float type, `Pair` its two-vector, and `K(NAME)` the constant NAME_32 or NAME_64.
#ifndef INEXACT_GLSL
#define INEXACT_GLSL

#include "math/arithmetic.glsl"
#include "math/comparison.glsl"
#include "math/division.glsl"
#include "math/inexact/coefficients.glsl"
#include "math/inexact/formats.glsl"

#define Real float
#define Pair vec2
#define K(name) name##_32
#include "math/inexact/functions.glsl"

#ifdef FLOAT64
#define Real double
#define Pair dvec2
#define K(name) name##_64
#include "math/inexact/functions.glsl"
#endif

// Wraps around. A negative exponent gives the true power truncated: 0, unless the base is 1 or -1.
#define INTEGER_POWER(T) \
  T op_pow(T base, T exponent) { \
    if (exponent < T(0)) \
      return base != T(1) && base != T(-1) ? T(0) : (exponent & T(1)) != T(0) ? base : T(1); \
    T power = T(1); \
    for (; exponent != T(0); exponent >>= 1, base *= base) \
      power *= (exponent & T(1)) != T(0) ? base : T(1); \
    return power; \
  }
EACH_INTEGER_TYPE(INTEGER_POWER)

#define FOR_INEXACT(M, name) FOR_FLOATS(M, name) FOR_COMPLEX(M, name)
FOR_INEXACT(UNARY, sqrt) FOR_FLOATS(UNARY, rsqrt) FOR_FLOATS(BINARY, hypot) FOR_NUMBERS(BINARY, pow)
FOR_INEXACT(UNARY, exp) FOR_INEXACT(UNARY, exp2) FOR_INEXACT(UNARY, expm1) FOR_FLOATS(UNARY, erf)
FOR_INEXACT(UNARY, log) FOR_INEXACT(UNARY, log2) FOR_INEXACT(UNARY, log10) FOR_INEXACT(UNARY, log1p)
FOR_INEXACT(UNARY, sin) FOR_INEXACT(UNARY, cos) FOR_INEXACT(UNARY, tan)
FOR_INEXACT(UNARY, asin) FOR_INEXACT(UNARY, acos) FOR_INEXACT(UNARY, atan)
FOR_INEXACT(UNARY, sinh) FOR_INEXACT(UNARY, cosh) FOR_INEXACT(UNARY, tanh)
FOR_INEXACT(UNARY, asinh) FOR_INEXACT(UNARY, acosh) FOR_INEXACT(UNARY, atanh)
FOR_FLOATS(BINARY, atan2) FOR_FLOATS(BINARY, logaddexp) FOR_FLOATS(BINARY, logaddexp2)
FOR_FLOATS(UNARY, cbrt) FOR_COMPLEX(UNARY, sign)

EXPORT(abs_complex64) { return encode_float32(op_abs(decode_complex64(a))); }
WITH_FLOAT64(EXPORT(abs_complex128) { return encode_float64(op_abs(decode_complex128(a))); })

#endif
