// Each dtype's conversion between its bits and the GLSL type that it computes in, and the macros
// that export a typed function `op_NAME` to the linker as `NAME_DTYPE`, on bits.
#ifndef DTYPES_GLSL
#define DTYPES_GLSL

#include "lib/storage.glsl"

#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)
const uint SIGN_BIT = 0x80000000u;

// Drivers may assume that x == x, so special values are told by their bits.
bool is_nan(const float x) { return (floatBitsToUint(x) & ~SIGN_BIT) > 0x7f800000u; }
bool is_inf(const float x) { return (floatBitsToUint(x) & ~SIGN_BIT) == 0x7f800000u; }
bool is_finite(const float x) { return (floatBitsToUint(x) & ~SIGN_BIT) < 0x7f800000u; }
bool sign_bit(const float x) { return floatBitsToInt(x) < 0; }

// The nearest float16, ties to even. packHalf2x16 rounds as the driver likes, so it is given this.
float round_to_float16(const float x) {
  const uint bits = floatBitsToUint(x);
  // Adding 2^13 times the leading bit pushes out the 13 bits that float16 lacks.
  const float pusher = uintBitsToFloat(clamp(bits & 0x7f800000u, 113u << 23, 143u << 23) + (13u << 23));
  precise float rounded = (abs(x) + pusher) - pusher;
  return uintBitsToFloat((rounded > 65504.0 ? 0x7f800000u : floatBitsToUint(rounded)) | (bits & SIGN_BIT));
}

// A bfloat16 is the upper half of a float32. The nearest one, ties to even, is the upper half of this
// word. A NaN is made quiet and is not rounded, as that could carry it into an infinity or a zero.
uint bfloat16_word(const float x) {
  const uint bits = floatBitsToUint(x);
  return is_nan(x) ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1u);
}
float round_to_bfloat16(const float x) { return uintBitsToFloat(bfloat16_word(x) & 0xffff0000u); }

// Two neighbouring narrow floats from their word, and the reverse.
vec2 unpack_float16(const uint word) { return unpackHalf2x16(word); }
vec2 unpack_bfloat16(const uint word) { return uintBitsToFloat(uvec2(word << 16, word & 0xffff0000u)); }
uint pack_float16(const vec2 x) { return packHalf2x16(vec2(round_to_float16(x.x), round_to_float16(x.y))); }
uint pack_bfloat16(const vec2 x) { return bfloat16_word(x.x) >> 16 | bfloat16_word(x.y) & 0xffff0000u; }

bool decode_bool(const Bits b) { return b.x != 0; }
int decode_int8(const Bits b) { return bitfieldExtract(int(b.x), 0, 8); }
int decode_int16(const Bits b) { return bitfieldExtract(int(b.x), 0, 16); }
int decode_int32(const Bits b) { return int(b.x); }
uint decode_uint8(const Bits b) { return b.x; }
uint decode_uint16(const Bits b) { return b.x; }
uint decode_uint32(const Bits b) { return b.x; }
float decode_float16(const Bits b) { return unpackHalf2x16(b.x).x; }
float decode_bfloat16(const Bits b) { return uintBitsToFloat(b.x << 16); }
float decode_float32(const Bits b) { return uintBitsToFloat(b.x); }
vec2 decode_complex64(const Bits b) { return uintBitsToFloat(b.xy); }

Bits encode_bool(const bool x) { return Bits(x ? 1 : 0, 0, 0, 0); }
Bits encode_int8(const int x) { return Bits(x & 0xff, 0, 0, 0); }
Bits encode_int16(const int x) { return Bits(x & 0xffff, 0, 0, 0); }
Bits encode_int32(const int x) { return Bits(x, 0, 0, 0); }
Bits encode_uint8(const uint x) { return Bits(x & 0xffu, 0, 0, 0); }
Bits encode_uint16(const uint x) { return Bits(x & 0xffffu, 0, 0, 0); }
Bits encode_uint32(const uint x) { return Bits(x, 0, 0, 0); }
Bits encode_float16(const float x) { return Bits(packHalf2x16(vec2(round_to_float16(x), 0)), 0, 0, 0); }
Bits encode_bfloat16(const float x) { return Bits(bfloat16_word(x) >> 16, 0, 0, 0); }
Bits encode_float32(const float x) { return Bits(floatBitsToUint(x), 0, 0, 0); }
Bits encode_complex64(const vec2 x) { return Bits(floatBitsToUint(x), 0, 0); }

#ifdef INT64
#define WITH_INT64(code) code
uint64_t decode_uint64(const Bits b) { return packUint2x32(b.xy); }
int64_t decode_int64(const Bits b) { return int64_t(packUint2x32(b.xy)); }
Bits encode_uint64(const uint64_t x) { return Bits(unpackUint2x32(x), 0, 0); }
Bits encode_int64(const int64_t x) { return encode_uint64(uint64_t(x)); }
#else
#define WITH_INT64(code)
#endif

#ifdef FLOAT64
#define WITH_FLOAT64(code) code
#define INFINITY64 packDouble2x32(uvec2(0, 0x7ff00000u))
// The high word of |x|, made odd if the low word is not zero.
uint sticky_magnitude(const double x) {
  const uvec2 words = unpackDouble2x32(x);
  return (words.y & ~SIGN_BIT) | min(words.x, 1u);
}
bool is_nan(const double x) { return sticky_magnitude(x) > 0x7ff00000u; }
bool is_inf(const double x) { return sticky_magnitude(x) == 0x7ff00000u; }
bool is_finite(const double x) { return sticky_magnitude(x) < 0x7ff00000u; }
bool sign_bit(const double x) { return unpackDouble2x32(x).y >= SIGN_BIT; }

double decode_float64(const Bits b) { return packDouble2x32(b.xy); }
dvec2 decode_complex128(const Bits b) { return dvec2(packDouble2x32(b.xy), packDouble2x32(b.zw)); }
Bits encode_float64(const double x) { return Bits(unpackDouble2x32(x), 0, 0); }
Bits encode_complex128(const dvec2 x) { return Bits(unpackDouble2x32(x.x), unpackDouble2x32(x.y)); }
#else
#define WITH_FLOAT64(code)
#endif

// Every exported function has this signature, so that the linker can bind any of them to any hook.
#define EXPORT(name) Bits name(const Bits a, const Bits b, const Bits c)

#define UNARY(name, T) EXPORT(name##_##T) { return encode_##T(op_##name(decode_##T(a))); }
#define BINARY(name, T) EXPORT(name##_##T) { return encode_##T(op_##name(decode_##T(a), decode_##T(b))); }
#define TERNARY(name, T) \
  EXPORT(name##_##T) { return encode_##T(op_##name(decode_##T(a), decode_##T(b), decode_##T(c))); }
#define PREDICATE(name, T) EXPORT(name##_##T) { return encode_bool(op_##name(decode_##T(a))); }
#define COMPARISON(name, T) EXPORT(name##_##T) { return encode_bool(op_##name(decode_##T(a), decode_##T(b))); }

// FOR_FLOATS(BINARY, add) exports add_float16, add_bfloat16, add_float32 and, in a float64 build,
// add_float64. A narrow float's export only widens, calls the float32 function, and narrows.
#define FOR_SIGNED(M, name) M(name, int8) M(name, int16) M(name, int32) WITH_INT64(M(name, int64))
#define FOR_UNSIGNED(M, name) M(name, uint8) M(name, uint16) M(name, uint32) WITH_INT64(M(name, uint64))
#define FOR_NARROW(M, name) M(name, float16) M(name, bfloat16)
#define FOR_FLOATS(M, name) FOR_NARROW(M, name) M(name, float32) WITH_FLOAT64(M(name, float64))
#define FOR_COMPLEX(M, name) M(name, complex64) WITH_FLOAT64(M(name, complex128))
#define FOR_INTEGERS(M, name) FOR_SIGNED(M, name) FOR_UNSIGNED(M, name)
#define FOR_REALS(M, name) FOR_INTEGERS(M, name) FOR_FLOATS(M, name)
#define FOR_NUMBERS(M, name) FOR_REALS(M, name) FOR_COMPLEX(M, name)
#define FOR_ALL(M, name) M(name, bool) FOR_NUMBERS(M, name)

// EACH_FLOAT_TYPE(M) expands M(float) and M(double), to write the overloads of a function once.
#define EACH_SIGNED_TYPE(M) M(int) WITH_INT64(M(int64_t))
#define EACH_UNSIGNED_TYPE(M) M(uint) WITH_INT64(M(uint64_t))
#define EACH_FLOAT_TYPE(M) M(float) WITH_FLOAT64(M(double))
#define EACH_COMPLEX_TYPE(M) M(vec2) WITH_FLOAT64(M(dvec2))
#define EACH_INTEGER_TYPE(M) EACH_SIGNED_TYPE(M) EACH_UNSIGNED_TYPE(M)

#endif
