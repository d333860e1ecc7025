// The fields of a double, and the one rounding that every result goes through: to nearest, ties to even.
// Drivers inline each call, so the smallest helpers are macros.
#ifndef SOFTFLOAT_FORMAT_GLSL
#define SOFTFLOAT_FORMAT_GLSL

#define Double uint64_t

// Of the high word.
const uint SIGN = 0x80000000u, HIDDEN = 0x100000u, INFINITE = 0x7ff00000u;
const int BIAS = 1023, SPECIAL = 0x7ff;
const Double SIGN_64 = 1ul << 63, QUIET = 1ul << 51, FRACTION = (1ul << 52) - 1;
const Double ONE = 0x3fful << 52, HALF = 0x3feul << 52, INFINITY = 0x7fful << 52, NAN = INFINITY | QUIET;

#define low(x) uint(x)
#define high(x) unpackUint2x32(x).y
#define join(high_word, low_word) packUint2x32(uvec2(low_word, high_word))
#define field_of(x) int(bitfieldExtract(high(x), 20, 11))
#define magnitude(x) join(high(x) & ~SIGN, low(x))
#define is_zero(x) ((high(x) & ~SIGN | low(x)) == 0)
#define is_nan(x) (magnitude(x) > INFINITY)
#define leading_bit(x) max(findMSB(low(x)), findMSB(high(x)) ^ 32)

// A magnitude is significand 2^(exponent - 1075). A subnormal has the exponent 1, and no hidden bit.
#define exponent_of(size) max(int(high(size) >> 20), 1)
#define significand_of(size, exponent) join(high(size) + HIDDEN - uint(exponent) * HIDDEN, low(size))

// The same with the leading bit in the hidden bit's place, for any x that is not zero.
uint64_t normalized(const Double x, out int exponent) {
  const Double size = magnitude(x);
  exponent = exponent_of(size);
  const uint64_t significand = significand_of(size, exponent);
  const int shift = 52 - leading_bit(significand);
  exponent -= shift;
  return significand << shift;
}

// x >> count, made odd if that loses a bit (the sticky bit). The count is 0 to 63.
uint64_t shift_sticky(const uint64_t x, const int count) {
  const uint64_t lost = x & ~(~0ul << count);
  return x >> count | min(low(lost) | high(lost), 1u);
}

// All ones if the word's sign bit is set, and else zero. (x ^ mask) - mask is then -x or x.
#define sign_mask(word) packUint2x32(uvec2(int(word) >> 31))

// The magnitude of m 2^(exponent - 1084), for an exponent of 0 to 4000. The leading bit of m is bit 62,
// or lower if the exponent is 0. It carries into the exponent field, as does a rounding up to a power
// of two. A high word from INFINITE on is an overflow.
Double round_magnitude(const uint64_t m, const int exponent) {
  const uint64_t kept = m + (0x1ffu + bitfieldExtract(low(m), 10, 1)) >> 10;
  return join(high(kept) + uint(exponent) * HIDDEN, low(kept));
}

#define with_sign(size, word) join(high(size) | (word) & SIGN, low(size))

// The double nearest to m 2^(exponent - 1084), with the sign of `word`, for any m with bit 62 leading.
Double round_any(const uint word, const uint64_t m, const int exponent) {
  const Double size = round_magnitude(shift_sticky(m, clamp(-exponent, 0, 63)), clamp(exponent, 0, SPECIAL));
  const Double bounded = high(size) >= INFINITE ? INFINITY : size;
  return with_sign(bounded, word);
}

#endif
