// Sums, products, quotients and square roots. Each is correctly rounded, subnormals included.
#ifndef SOFTFLOAT_ARITHMETIC_GLSL
#define SOFTFLOAT_ARITHMETIC_GLSL

#include "softfloat/format.glsl"

Double soft_negate(const Double x) { return x ^ SIGN_64; }
Double soft_abs(const Double x) { return magnitude(x); }
Double soft_copy_sign(const Double x, const Double of) { return magnitude(x) | of & SIGN_64; }

Double soft_add(const Double a, const Double b) {
  const Double a_size = magnitude(a), b_size = magnitude(b);
  const bool ordered = a_size >= b_size;
  const Double large = ordered ? a_size : b_size, small = ordered ? b_size : a_size;
  const uint word = high(ordered ? a : b);
  const int exponent = exponent_of(large), lesser = exponent_of(small);
  const uint64_t x = significand_of(large, exponent) << 9, opposite = sign_mask(high(a) ^ high(b));
  const uint64_t y = shift_sticky(significand_of(small, lesser) << 9, min(exponent - lesser, 63));
  const uint64_t sum = x + (y ^ opposite) - opposite;
  const int leading = leading_bit(sum), shift = min(62 - leading, exponent);
  const Double size = round_magnitude(sum << shift, exponent - shift);
  const bool cancels = leading < 0, endless = max(high(size), high(large)) >= INFINITE;
  [[dont_flatten]] if (cancels || endless) {
    const bool invalid = large > INFINITY, undefined = exponent == SPECIAL && cancels;
    return invalid || undefined ? NAN : cancels ? a & b & SIGN_64 : with_sign(INFINITY, word);
  }
  return with_sign(size, word);
}

// The product of two significands, over 2^44 and with a sticky bit. Its leading bit is 60 or 61.
uint64_t sticky_product(const uint64_t a, const uint64_t b) {
  const uint64_t bottom = uint64_t(low(a)) * low(b);
  const uint64_t middle = uint64_t(low(a)) * high(b) + (uint64_t(high(a)) * low(b) + high(bottom));
  const uint64_t top = uint64_t(high(a)) * high(b) + high(middle);
  return top << 20 | (low(middle) >> 12 | min(low(middle) << 20 | low(bottom), 1u));
}

// a b + c. The product is not rounded, but only its first 61 bits take part, which Vulkan allows. So
// the result is correctly rounded if c is zero or the product is a double.
Double soft_fma(const Double a, const Double b, const Double c) {
  const int a_field = field_of(a), b_field = field_of(b), c_exponent = max(field_of(c), 1);
  const uint sign = high(a) ^ high(b);
  const uint64_t opposite = sign_mask(sign ^ high(c));
  uint64_t x = a & FRACTION | FRACTION + 1, y = b & FRACTION | FRACTION + 1;
  int exponent = a_field + b_field - BIAS + 1;
  [[dont_flatten]] if (min(a_field, b_field) == 0) {
    // Two subnormals give a product that is far too small to matter.
    const uint64_t fraction = (a_field == 0 ? a : b) & FRACTION;
    const int shift = min(52 - leading_bit(fraction), 63);
    x = a_field == 0 ? y : x;
    y = is_zero(b) ? 0 : fraction << shift;
    exponent = y == 0 ? 0 : exponent + 1 - shift;
  }
  const uint64_t product = sticky_product(x, y), addend = significand_of(magnitude(c), c_exponent) << 9;
  const bool leads = exponent > c_exponent;
  const uint64_t large = leads ? product : addend;
  const uint64_t small = shift_sticky(leads ? addend : product, min(abs(exponent - c_exponent), 63));
  const uint64_t signed_sum = large + (small ^ opposite) - opposite, negative = sign_mask(high(signed_sum));
  const uint64_t sum = (signed_sum ^ negative) - negative;
  const uint word = (leads ? sign : high(c)) ^ high(signed_sum);
  exponent = max(exponent, c_exponent);
  const int leading = leading_bit(sum), shift = min(62 - leading, exponent);
  const Double size = round_magnitude(sum << shift, exponent - shift);
  const int highest = max(a_field, b_field);
  const bool special = max(highest, c_exponent) == SPECIAL, cancels = leading < 0, overflows = high(size) >= INFINITE;
  [[dont_flatten]] if (special || cancels || overflows) {
    const Double most = max(magnitude(a), magnitude(b));
    const bool endless = highest == SPECIAL, vanishes = min(magnitude(a), magnitude(b)) == 0;
    const bool invalid = max(most, magnitude(c)) > INFINITY, clash = c_exponent == SPECIAL && opposite != 0;
    const bool undefined = endless && (vanishes || clash);
    const uint top = endless ? sign : special ? high(c) : cancels ? sign & high(c) : word;
    return join(top & SIGN | (invalid || undefined ? high(NAN) : special || !cancels ? INFINITE : 0), 0);
  }
  return with_sign(size, word);
}

Double soft_multiply(const Double a, const Double b) { return soft_fma(a, b, SIGN_64); }

// The digits of the two long divisions below are signed and take this many bits. A float estimates
// each to within 1, on any driver. The remainder is exact, though its terms wrap around.
const int DIGIT_BITS = 18;
#define widened(digit) uint64_t(packInt2x32(ivec2(digit, digit >> 31)))

Double soft_divide(const Double a, const Double b) {
  int a_exponent, b_exponent;
  uint64_t rest = normalized(a, a_exponent), quotient = 0;
  const uint64_t divisor = normalized(b, b_exponent);
  const int below = int(rest < divisor);
  rest <<= below;
  const float inverse = float(1 << DIGIT_BITS) / float(low(divisor >> 24));
  [[unroll]] for (int i = 0; i < 3; i++) {
    const int digit = int(floor(float(int(low(rest >> 24))) * inverse + 0.5));
    rest = (rest << DIGIT_BITS) - widened(digit) * divisor;
    quotient = (quotient << DIGIT_BITS) + widened(digit);
  }
  const uint64_t m = quotient - (high(rest) >> 31) << 8 | min(low(rest) | high(rest), 1u);
  const uint sign = high(a) ^ high(b);
  const Double x = magnitude(a), y = magnitude(b);
  const bool huge = x == INFINITY || y == 0, tiny = x == 0 || y == INFINITY, invalid = max(x, y) > INFINITY;
  const Double rounded = round_any(sign, m, a_exponent - b_exponent - below + BIAS - 1);
  return invalid || (huge && tiny) ? NAN : huge || tiny ? join(sign & SIGN | (huge ? INFINITE : 0), 0) : rounded;
}

Double soft_sqrt(const Double x) {
  int exponent;
  uint64_t square = normalized(x, exponent);
  square <<= ~exponent & 1;
  // The root of square 2^-16, then of square 2^20 and of square 2^56, which has 55 bits.
  const float leading = float(low(square >> 24)) * 256, inverse = inversesqrt(leading);
  uint64_t root = uint(leading * inverse + 0.5);
  uint64_t rest = square - (root * root << 16);
  [[unroll]] for (int i = 0; i < 2; i++) {
    const int digit = int(floor(float(int(low(rest >> 8))) * inverse * (i == 0 ? 512.0 : 128.0) + 0.5));
    root = (root << DIGIT_BITS) + widened(digit);
    rest = (square << 20 + 2 * DIGIT_BITS * i) - root * root;
  }
  const uint64_t m = root - (high(rest) >> 31) << 8 | min(low(rest) | high(rest), 1u);
  const Double rounded = round_magnitude(m, (exponent + BIAS >> 1) - 1);
  const bool stays = is_zero(x), endless = x == INFINITY;
  return stays || endless ? x : x > INFINITY ? NAN : rounded;
}

Double soft_reciprocal(const Double x) { return soft_divide(ONE, x); }
Double soft_inverse_sqrt(const Double x) { return soft_divide(ONE, soft_sqrt(x)); }

// x 2^n.
Double soft_ldexp(const Double x, const int n) {
  int exponent;
  const uint64_t m = normalized(x, exponent) << 10;
  const Double scaled = round_any(high(x), m, exponent - 1 + clamp(n, -4096, 4096));
  const bool stays = is_zero(x), special = field_of(x) == SPECIAL;
  return stays || special ? x : scaled;
}

// The two results of frexp.
int soft_frexp_exponent(const Double x) {
  int exponent;
  normalized(x, exponent);
  return is_zero(x) || field_of(x) == SPECIAL ? 0 : exponent - BIAS + 1;
}
Double soft_frexp_fraction(const Double x) { return soft_ldexp(x, -soft_frexp_exponent(x)); }

#endif
