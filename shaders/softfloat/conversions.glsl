// Conversions to and from integers and floats, by bits. A double is truncated to an integer; one out of
// range gives an undefined integer, as in SPIR-V.
#ifndef SOFTFLOAT_CONVERSIONS_GLSL
#define SOFTFLOAT_CONVERSIONS_GLSL

#include "softfloat/format.glsl"

Double soft_from_uint32(const uint x) {
  const int leading = findMSB(x);
  const uint64_t significand = uint64_t(x) << 52 - leading;
  return join(x == 0 ? 0 : high(significand) + uint(BIAS - 1 + leading) * HIDDEN, low(significand));
}

Double soft_from_uint64(const uint64_t x) {
  const int leading = max(leading_bit(x), 0);
  const uint64_t top = x << 63 - leading;
  const Double rounded = round_magnitude(top >> 1 | top & 1, BIAS - 1 + leading);
  return x == 0 ? 0 : rounded;
}

Double soft_from_int32(const int x) { return soft_from_uint32(x < 0 ? 0u - uint(x) : uint(x)) | join(uint(x) & SIGN, 0); }
Double soft_from_int64(const uint64_t x) { return soft_from_uint64(high(x) >= SIGN ? -x : x) | x & SIGN_64; }

// In two's complement, so it serves every integer type.
uint64_t soft_to_integer(const Double x) {
  const int exponent = field_of(x) - BIAS;
  const uint64_t size = exponent < 0 ? 0 : (x << 11 | SIGN_64) >> max(63 - exponent, 0);
  return high(x) >= SIGN ? -size : size;
}

Double soft_from_float(const float x) {
  const uint bits = floatBitsToUint(x), field = bitfieldExtract(bits, 23, 8), size = bits & ~SIGN;
  // A subnormal's leading bit moves to the hidden bit's place, where it counts as an exponent of 1.
  const int shift = max(23 - findMSB(size), 0);
  const uint raised = size << shift, rebias = field == 0xff ? INFINITE - (0xffu << 20) : uint(BIAS - 127 - shift) << 20;
  return join(bits & SIGN | (size == 0 ? 0 : (raised >> 3) + rebias), raised << 29);
}

// `odd` rounds to odd, after which a second rounding to fewer bits gives what a single one would.
float narrowed(const Double x, const bool odd) {
  const int exponent = min(field_of(x) - BIAS + 126, 0xff), count = clamp(-exponent, 0, 31);
  // Bit 30 leads, and 7 bits follow the 24 that are kept.
  const uint top = 1u << 30 | high(x) << 12 >> 2 | low(x) >> 22 | min(low(x) << 10, 1u);
  const uint m = top >> count | min(top << 1 << 31 - count, 1u);
  const uint kept = odd ? m >> 7 | min(m & 0x7fu, 1u) : m + 0x3fu + (m >> 7 & 1u) >> 7;
  const uint size = min(kept + (uint(max(exponent, 0)) << 23), 0x7f800000u);
  return uintBitsToFloat(high(x) & SIGN | (is_nan(x) ? 0x7fc00000u | top >> 7 : size));
}

float soft_to_float(const Double x) { return narrowed(x, false); }
float soft_to_odd_float(const Double x) { return narrowed(x, true); }

#endif
