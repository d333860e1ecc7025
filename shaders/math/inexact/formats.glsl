// All that differs between float and double, apart from coefficients: their bits and their ranges.
//
//   ROUNDER       adding it rounds a small number to an integer, which then lies in the low word
//   DOMINANT      from here on, x + 1 rounds to x
//   SATURATED     from here on, tanh rounds to 1
//   HUGE          between 1 / HUGE and HUGE, a square and its rounding error are normal numbers
//   NEAR_TURNS    below this, HALF_PI_PARTS is precise enough to reduce an angle
//   WORDS         the length of a fraction in words.glsl
//   WORDS_TERMS   the factorial of this fits in that many words, with a few bits to spare

const int FRACTION_BITS_32 = 23, BIAS_32 = 127, WORDS_32 = 3, WORDS_TERMS_32 = 26;
const float ROUNDER_32 = 12582912.0, DOMINANT_32 = 67108864.0, SATURATED_32 = 10.0;
const float HUGE_32 = 4294967296.0, NEAR_TURNS_32 = 6400.0;

// The word with the sign and the exponent, and the word with the last bit.
uint top_word(const float x) { return floatBitsToUint(x); }
float with_top_word(const float x, const uint word) { return uintBitsToFloat(word); }
uint low_word(const float x) { return floatBitsToUint(x); }
int rounded_integer(const float rounded) { return floatBitsToInt(rounded) - 0x4b400000; }
uvec2 integer_significand(const float x) { return uvec2(floatBitsToUint(x) & 0x7fffffu | 0x800000u, 0); }
// The product of two of these is exact.
float leading_half(const float x) { return uintBitsToFloat(floatBitsToUint(x) & 0xfffff000u); }

// Within 2 ULP, for an x that is far from overflow and underflow.
float rough_rsqrt(const float x) { return inversesqrt(x); }

#ifdef FLOAT64
const int FRACTION_BITS_64 = 52, BIAS_64 = 1023, WORDS_64 = 6, WORDS_TERMS_64 = 45;
const double ROUNDER_64 = 6755399441055744.0lf, DOMINANT_64 = 72057594037927936.0lf, SATURATED_64 = 20.0lf;
const double HUGE_64 = 18446744073709551616.0lf, NEAR_TURNS_64 = 1.6e6lf;

uint top_word(const double x) { return unpackDouble2x32(x).y; }
double with_top_word(const double x, const uint word) { return packDouble2x32(uvec2(unpackDouble2x32(x).x, word)); }
uint low_word(const double x) { return unpackDouble2x32(x).x; }
int rounded_integer(const double rounded) { return int(low_word(rounded)); }
uvec2 integer_significand(const double x) { return unpackDouble2x32(x) & uvec2(~0u, 0xfffffu) | uvec2(0, 0x100000u); }
double leading_half(const double x) { return packDouble2x32(unpackDouble2x32(x) & uvec2(0xf8000000u, ~0u)); }

// Vulkan promises the built-in only a float's precision, so it takes a third-order step.
double rough_rsqrt(const double x) {
  precise double y = inversesqrt(x), miss = 1 - (x * y) * y;
  return fma(y * miss, fma(miss, 0.375lf, 0.5lf), y);
}
#endif
