// Takes floats apart and puts them together by their bits, so subnormals are right on every driver.
#ifndef FLOATS_GLSL
#define FLOATS_GLSL

#include "lib/dtypes.glsl"

// Expands M(type, bits of the fraction, exponent bias).
#define EACH_FLOAT_FORMAT(M) M(float, 23, 127) WITH_FLOAT64(M(double, 52, 1023))

bool is_zero(const float x) { return floatBitsToUint(x) << 1 == 0; }
int exponent_field(const float x) { return int(floatBitsToUint(x) >> 23 & 0xffu); }
// The positive number with x's fraction and this exponent field.
float with_exponent_field(const float x, const int field) {
  return uintBitsToFloat(floatBitsToUint(x) & 0x7fffffu | uint(field) << 23);
}
float with_sign_bit(const float x, const bool negative) {
  return uintBitsToFloat(floatBitsToUint(x) & ~SIGN_BIT | (negative ? SIGN_BIT : 0));
}

#ifdef FLOAT64
bool is_zero(const double x) { return sticky_magnitude(x) == 0; }
int exponent_field(const double x) { return int(unpackDouble2x32(x).y >> 20 & 0x7ffu); }
double with_exponent_field(const double x, const int field) {
  const uvec2 words = unpackDouble2x32(x);
  return packDouble2x32(uvec2(words.x, words.y & 0xfffffu | uint(field) << 20));
}
double with_sign_bit(const double x, const bool negative) {
  const uvec2 words = unpackDouble2x32(x);
  return packDouble2x32(uvec2(words.x, words.y & ~SIGN_BIT | (negative ? SIGN_BIT : 0)));
}
#endif

// `trunc` and `roundEven`. On CPUs without AVX-512, lavapipe's own treat a double as if it were a float.
float toward_zero(const float x) { return trunc(x); }
float nearest_whole(const float x) { return roundEven(x); }
#ifdef FLOAT64
double toward_zero(const double x) { return with_sign_bit(floor(abs(x)), sign_bit(x)); }
double nearest_whole(const double x) {
  precise double below = floor(abs(x)), fraction = abs(x) - below;
  const bool up = fraction > 0.5 || (fraction == 0.5 && 2 * floor(0.5 * below) != below);
  return with_sign_bit(up ? below + 1 : below, sign_bit(x));
}
#endif

// `significand_of` gives the m in [1, 2) for which |x| = m * 2^exponent; x is finite and not zero.
// `from_significand` is its inverse. A subnormal result is rounded, and `excess`, which has the sign
// of what an earlier rounding took off m, settles a tie.
#define SIGNIFICANDS(T, FRACTION, BIAS) \
  T significand_of(const T x, out int exponent) { \
    exponent = exponent_field(x) - BIAS; \
    precise T m = with_exponent_field(x, BIAS); \
    if (exponent == -BIAS) { \
      m -= 1; \
      exponent = exponent_field(m) + 1 - 2 * BIAS; \
      m = with_exponent_field(m, BIAS); \
    } \
    return m; \
  } \
  T from_significand(const T m, const int exponent, const T excess) { \
    if (exponent > -BIAS && exponent <= BIAS) \
      return with_exponent_field(m, exponent + BIAS); \
    if (exponent > BIAS) \
      return with_exponent_field(T(1), 2 * BIAS + 1); \
    const T fraction = with_exponent_field(m, max(exponent + BIAS - 1, -FRACTION - 2) + BIAS); \
    precise T sum = 1 + fraction; \
    precise T lost = fraction - (sum - 1); \
    if (abs(lost) == with_exponent_field(T(1), BIAS - FRACTION - 1) && lost * excess > 0) \
      sum += 2 * lost; \
    return with_exponent_field(sum, sum == 2 ? 1 : 0); \
  }
EACH_FLOAT_FORMAT(SIGNIFICANDS)

#endif
