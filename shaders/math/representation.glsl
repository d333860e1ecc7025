// Signs, classes, exponents and neighbours. Floats are handled as bits, so subnormals and NaNs pass unchanged.
#ifndef REPRESENTATION_GLSL
#define REPRESENTATION_GLSL

#include "math/comparison.glsl"
#include "math/floats.glsl"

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

// x = mantissa 2^exponent, with a mantissa in [1/2, 1). Zeros, infinities and NaN are their own.
#define EXPONENTS(T, FRACTION, BIAS) \
  T split_exponent(const T x, out int exponent) { \
    const T m = significand_of(x, exponent); \
    const bool plain = is_finite(x) && !is_zero(x); \
    exponent = plain ? exponent + 1 : 0; \
    return plain ? with_sign_bit(with_exponent_field(m, BIAS - 1), sign_bit(x)) : x; \
  } \
  T op_ldexp(const T x, const int n) { \
    int exponent; \
    const T m = significand_of(x, exponent); \
    const T scaled = from_significand(m, exponent + clamp(n, -4 * BIAS, 4 * BIAS), T(0)); \
    return is_finite(x) && !is_zero(x) ? with_sign_bit(scaled, sign_bit(x)) : x; \
  } \
  T last_place(const T x, const int fraction_bits, const int least_exponent) { \
    return from_significand(T(1), max(exponent_field(x) - BIAS, least_exponent) - fraction_bits, T(0)); \
  }
EACH_FLOAT_FORMAT(EXPONENTS)
#define FLOAT_EXPONENTS(unused, T) \
  EXPORT(mantissa_##T) { int n; return encode_##T(split_exponent(decode_##T(a), n)); } \
  EXPORT(exponent_##T) { int n; split_exponent(decode_##T(a), n); return encode_int32(n); } \
  EXPORT(ldexp_##T) { return encode_##T(op_ldexp(decode_##T(a), decode_int32(b))); }
FOR_FLOATS(FLOAT_EXPONENTS, _)

// The step to the next float away from zero. NumPy's float16 steps upward instead.
#define SPACING(T, FRACTION, LEAST, UPWARD) \
  EXPORT(spacing_##T) { \
    const Bits size = a & ~SIGNS_##T; \
    const bool negative = size != a && size != Bits(0); \
    const Bits inner = UPWARD && negative ? step_bits(size, false) : size; \
    const Bits step = is_inf(decode_##T(step_bits(inner, true))) \
      ? encode_##T(INFINITY) : encode_##T(last_place(decode_##T(inner), FRACTION, LEAST)); \
    return !is_finite(decode_##T(a)) ? encode_##T(NAN) : negative && !UPWARD ? step | SIGNS_##T : step; \
  }
SPACING(float16, 10, -14, true) SPACING(bfloat16, 7, -126, false) SPACING(float32, 23, -126, false)
WITH_FLOAT64(SPACING(float64, 52, -1022, false))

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
