// Operations on bits and on truth values. As in NumPy, a negative shift count acts as a huge one.
#ifndef BITWISE_GLSL
#define BITWISE_GLSL

#include "lib/dtypes.glsl"

#define BITWISE(T) \
  T op_bitwise_and(const T a, const T b) { return a & b; } \
  T op_bitwise_or(const T a, const T b) { return a | b; } \
  T op_bitwise_xor(const T a, const T b) { return a ^ b; } \
  T op_bitwise_invert(const T x) { return ~x; }
EACH_INTEGER_TYPE(BITWISE)
bool op_bitwise_and(const bool a, const bool b) { return a && b; }
bool op_bitwise_or(const bool a, const bool b) { return a || b; }
bool op_bitwise_xor(const bool a, const bool b) { return a != b; }
bool op_bitwise_invert(const bool x) { return !x; }

// Narrow integers are shifted as 32-bit ones, which pushes out the same bits.
#define SHIFTS(T, WIDTH) \
  T op_bitwise_left_shift(const T x, const T count) { \
    return count < 0 || count >= WIDTH ? T(0) : x << (uint(count) % WIDTH); \
  } \
  T op_bitwise_right_shift(const T x, const T count) { \
    return count < 0 || count >= WIDTH ? x >> (WIDTH - 1) >> 1 : x >> (uint(count) % WIDTH); \
  }
SHIFTS(int, 32) SHIFTS(uint, 32) WITH_INT64(SHIFTS(int64_t, 64) SHIFTS(uint64_t, 64))

// Of the magnitude.
uint op_bitwise_count(const uint x) { return bitCount(x); }
uint op_bitwise_count(const int x) { return bitCount(x < 0 ? 0u - uint(x) : uint(x)); }
#ifdef INT64
uint op_bitwise_count(const uint64_t x) { return bitCount(uint(x)) + bitCount(uint(x >> 32)); }
uint op_bitwise_count(const int64_t x) { return op_bitwise_count(x < 0 ? 0ul - uint64_t(x) : uint64_t(x)); }
#endif
#define BIT_COUNT(name, T) EXPORT(name##_##T) { return encode_uint8(op_##name(decode_##T(a))); }

#define op_logical_and op_bitwise_and
#define op_logical_or op_bitwise_or
#define op_logical_xor op_bitwise_xor
#define op_logical_not op_bitwise_invert

BINARY(bitwise_and, bool) FOR_INTEGERS(BINARY, bitwise_and) BINARY(logical_and, bool)
BINARY(bitwise_or, bool) FOR_INTEGERS(BINARY, bitwise_or) BINARY(logical_or, bool)
BINARY(bitwise_xor, bool) FOR_INTEGERS(BINARY, bitwise_xor) BINARY(logical_xor, bool)
UNARY(bitwise_invert, bool) FOR_INTEGERS(UNARY, bitwise_invert) UNARY(logical_not, bool)
FOR_INTEGERS(BINARY, bitwise_left_shift)
FOR_INTEGERS(BINARY, bitwise_right_shift)
FOR_INTEGERS(BIT_COUNT, bitwise_count)

#endif
