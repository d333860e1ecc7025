// Casts between all dtypes, exported as to_TARGET_SOURCE. Integers wrap. A float is truncated, NaN
// gives 0, and one past the 32- or 64-bit range gives the nearest end. A complex gives its real part.
#ifndef CASTS_GLSL
#define CASTS_GLSL

#include "lib/dtypes.glsl"

#ifdef INT64
// Word by word: Mesa 22.3 gets unsigned comparisons of int64_t(x) with a constant wrong.
int64_t as_int64(const int x) { return packInt2x32(ivec2(x, x >> 31)); }
#define PLAIN_TO_INT64(T) int64_t as_int64(const T x) { return int64_t(x); }
PLAIN_TO_INT64(bool) PLAIN_TO_INT64(int64_t) EACH_UNSIGNED_TYPE(PLAIN_TO_INT64)
#endif

#define PLAIN_TO_INTEGER(T) \
  int as_int32(const T x) { return int(x); } \
  uint as_uint32(const T x) { return uint(x); } \
  WITH_INT64(uint64_t as_uint64(const T x) { return uint64_t(as_int64(x)); }) \
  bool as_bool(const T x) { return bool(x); } \
  float as_float16(const T x) { return float(x); }
PLAIN_TO_INTEGER(bool) EACH_INTEGER_TYPE(PLAIN_TO_INTEGER)

// A negative float reaches an unsigned type through the signed one, as in NumPy on x86.
#define FLOAT_TO_INTEGER(F, Signed, Unsigned, name, half_range) \
  Signed as_##name(const F x) { \
    const Signed highest = Signed(~Unsigned(0) >> 1); \
    return is_nan(x) ? Signed(0) : x >= half_range ? highest : x <= -half_range ? ~highest : Signed(x); \
  } \
  Unsigned as_u##name(const F x) { \
    return is_nan(x) || x < half_range ? Unsigned(as_##name(x)) : x >= 2 * half_range ? ~Unsigned(0) : Unsigned(x); \
  }
#define FLOAT_TO_INTEGERS(F) \
  FLOAT_TO_INTEGER(F, int, uint, int32, 2147483648.0) \
  WITH_INT64(FLOAT_TO_INTEGER(F, int64_t, uint64_t, int64, 9223372036854775808.0))
EACH_FLOAT_TYPE(FLOAT_TO_INTEGERS)

// By bits, so that subnormals are true on every driver.
bool as_bool(const float x) { return floatBitsToUint(x) << 1 != 0; }
float as_float16(const float x) { return x; }

#ifdef FLOAT64
bool as_bool(const double x) { return sticky_magnitude(x) != 0; }

// Rounds to odd, so that the second rounding, to float16, gives what a single one would.
float as_float16(const double x) {
  const uvec2 words = unpackDouble2x32(x);
  const uint dropped = words.x & 0x1fffffffu;
  return float(packDouble2x32(uvec2((words.x - dropped) | (dropped == 0 ? 0 : 0x20000000u), words.y)));
}
#endif

// bfloat16 has float32's range, so wide integers and tiny doubles would be rounded twice too. They are
// first rounded to odd (Boldo and Melquiond, 2008), in few enough bits for float32 to hold them.
float as_bfloat16(const bool x) { return float(x); }
float as_bfloat16(const float x) { return x; }
#define INTEGER_TO_BFLOAT16(S, U, leading_bit) \
  float as_bfloat16(const U x) { \
    const U low = (U(1) << max(leading_bit - 23, 0)) - 1; \
    return float((x | (x & low) + low) & ~low); \
  } \
  float as_bfloat16(const S x) { return as_bfloat16(x < 0 ? U(0) - U(x) : U(x)) * (x < 0 ? -1.0 : 1.0); }
INTEGER_TO_BFLOAT16(int, uint, findMSB(x))
WITH_INT64(INTEGER_TO_BFLOAT16(int64_t, uint64_t, (x >> 32 != 0 ? 32 + findMSB(uint(x >> 32)) : findMSB(uint(x)))))
#ifdef FLOAT64
float as_bfloat16(const double x) {
  const uvec2 words = unpackDouble2x32(x);
  const uint high = words.y | min(words.x, 1u);
  return float(packDouble2x32(uvec2(0, (high | (high & 0x1ffu) + 0x1ffu) & ~0x1ffu)));
}
#endif

#define REAL_TO_FLOAT(T) \
  float as_float32(const T x) { return float(x); } \
  vec2 as_complex64(const T x) { return vec2(float(x), 0); } \
  WITH_FLOAT64(double as_float64(const T x) { return double(x); }) \
  WITH_FLOAT64(dvec2 as_complex128(const T x) { return dvec2(double(x), 0); })
REAL_TO_FLOAT(bool) EACH_INTEGER_TYPE(REAL_TO_FLOAT) EACH_FLOAT_TYPE(REAL_TO_FLOAT)

#define FROM_COMPLEX(T) \
  bool as_bool(const T x) { return as_bool(x.x) || as_bool(x.y); } \
  int as_int32(const T x) { return as_int32(x.x); } \
  uint as_uint32(const T x) { return as_uint32(x.x); } \
  WITH_INT64(int64_t as_int64(const T x) { return as_int64(x.x); }) \
  WITH_INT64(uint64_t as_uint64(const T x) { return as_uint64(x.x); }) \
  float as_float16(const T x) { return as_float16(x.x); } \
  float as_bfloat16(const T x) { return as_bfloat16(x.x); } \
  float as_float32(const T x) { return float(x.x); } \
  vec2 as_complex64(const T x) { return vec2(x); } \
  WITH_FLOAT64(double as_float64(const T x) { return double(x.x); }) \
  WITH_FLOAT64(dvec2 as_complex128(const T x) { return dvec2(x); })
EACH_COMPLEX_TYPE(FROM_COMPLEX)

#define as_int8 as_int32
#define as_int16 as_int32
#define as_uint8 as_uint32
#define as_uint16 as_uint32

#define CAST(To, From) EXPORT(to_##To##_##From) { return encode_##To(as_##To(decode_##From(a))); }
FOR_ALL(CAST, bool)
FOR_ALL(CAST, int8) FOR_ALL(CAST, int16) FOR_ALL(CAST, int32)
FOR_ALL(CAST, uint8) FOR_ALL(CAST, uint16) FOR_ALL(CAST, uint32)
FOR_ALL(CAST, float16) FOR_ALL(CAST, bfloat16) FOR_ALL(CAST, float32) FOR_ALL(CAST, complex64)
#ifdef INT64
FOR_ALL(CAST, int64) FOR_ALL(CAST, uint64)
#endif
#ifdef FLOAT64
FOR_ALL(CAST, float64) FOR_ALL(CAST, complex128)
#endif

// A complex number from the bits of its parts, and the reverse.
EXPORT(complex_float32) { return Bits(a.x, b.x, 0, 0); }
EXPORT(complex_float64) { return Bits(a.xy, b.xy); }
EXPORT(real_complex64) { return Bits(a.x, 0, 0, 0); }
EXPORT(imag_complex64) { return Bits(a.y, 0, 0, 0); }
EXPORT(real_complex128) { return Bits(a.xy, 0, 0); }
EXPORT(imag_complex128) { return Bits(a.zw, 0, 0); }

#endif
