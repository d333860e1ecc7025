// Signs, classes and neighbours. Floats are handled as bits, so subnormals and NaNs pass unchanged.
#ifndef REPRESENTATION_GLSL
#define REPRESENTATION_GLSL

#include "math/comparison.glsl"

const Bits SIGNS_float16 = Bits(0x8000, 0, 0, 0);
const Bits SIGNS_bfloat16 = SIGNS_float16;
const Bits SIGNS_float32 = Bits(SIGN_BIT, 0, 0, 0);
const Bits SIGNS_float64 = Bits(0, SIGN_BIT, 0, 0);

// Neighbouring floats of one sign have neighbouring bits.
Bits step_bits(const Bits bits, const bool up) {
  return up ? bits + Bits(1, bits.x == ~0u, 0, 0) : bits - Bits(1, bits.x == 0, 0, 0);
}

#define FLOAT_SIGNS(unused, T) \
  EXPORT(abs_##T) { return a & ~SIGNS_##T; } \
  EXPORT(negative_##T) { return a ^ SIGNS_##T; } \
  EXPORT(copysign_##T) { return a & ~SIGNS_##T | b & SIGNS_##T; } \
  EXPORT(signbit_##T) { return encode_bool((a & SIGNS_##T) != Bits(0)); } \
  EXPORT(sign_##T) { \
    return (a & ~SIGNS_##T) == Bits(0) ? Bits(0) : is_nan(decode_##T(a)) ? a : encode_##T(1) | a & SIGNS_##T; \
  } \
  EXPORT(nextafter_##T) { \
    if (is_nan(decode_##T(a))) \
      return a; \
    if (is_nan(decode_##T(b)) || a == b || ((a | b) & ~SIGNS_##T) == Bits(0)) \
      return b; \
    if ((a & ~SIGNS_##T) == Bits(0)) \
      return step_bits(b & SIGNS_##T, true); \
    return step_bits(a, precedes_##T(a, b, true) == ((a & SIGNS_##T) == Bits(0))); \
  }
FOR_FLOATS(FLOAT_SIGNS, _)

EXPORT(negative_complex64) { return a ^ Bits(SIGNS_float32.xx, 0, 0); }
EXPORT(negative_complex128) { return a ^ SIGNS_float64.xyxy; }
EXPORT(conj_complex64) { return a ^ Bits(0, SIGNS_float32.x, 0, 0); }
EXPORT(conj_complex128) { return a ^ Bits(0, 0, SIGNS_float64.xy); }

#define INTEGER_SIGNS(T) \
  T op_negative(const T x) { return T(0) - x; } \
  T op_abs(const T x) { return x < 0 ? T(0) - x : x; } \
  T op_sign(const T x) { return T(x > 0) - T(x < 0); }
EACH_INTEGER_TYPE(INTEGER_SIGNS)
bool op_abs(const bool x) { return x; }

#define CLASSES(T, nan, infinite) \
  bool op_isnan(const T x) { return nan; } \
  bool op_isinf(const T x) { return infinite; } \
  bool op_isfinite(const T x) { return !op_isnan(x) && !op_isinf(x); }
#define EXACT_CLASSES(T) CLASSES(T, false, false)
#define FLOAT_CLASSES(T) CLASSES(T, is_nan(x), is_inf(x))
#define COMPLEX_CLASSES(T) CLASSES(T, is_nan(x.x) || is_nan(x.y), is_inf(x.x) || is_inf(x.y))
EXACT_CLASSES(bool) EACH_INTEGER_TYPE(EXACT_CLASSES) EACH_FLOAT_TYPE(FLOAT_CLASSES) EACH_COMPLEX_TYPE(COMPLEX_CLASSES)

UNARY(abs, bool) FOR_INTEGERS(UNARY, abs)
FOR_INTEGERS(UNARY, negative)
FOR_INTEGERS(UNARY, sign)
FOR_ALL(PREDICATE, isnan)
FOR_ALL(PREDICATE, isinf)
FOR_ALL(PREDICATE, isfinite)

#endif
