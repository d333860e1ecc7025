// Quotients and remainders, with NumPy's signs and special values. GLSL's own may be 2.5 ULP off, and
// are undefined for huge divisors and negative integers.
#ifndef DIVISION_GLSL
#define DIVISION_GLSL

#include "math/floats.glsl"

// 1 / y within a few ULP, for y well inside float's range. Vulkan promises doubles only the accuracy of floats.
float rough_inverse(const float y) { return 1 / y; }
#ifdef FLOAT64
double rough_inverse(const double y) {
  double inverse = 1 / float(y);
  [[unroll]] for (int i = 0; i < 2; i++)
    inverse = fma(inverse, fma(-y, inverse, 1.0lf), inverse);
  return inverse;
}
#endif

// x - q * y, exactly if that is representable and q is near x / y. Products of half-width factors are
// exact, so it does not matter whether fma is fused.
#define DIVISION_RESIDUAL(T, FRACTION, BIAS) \
  T division_residual(const T x, const T q, const T y) { \
    const T splitter = T((1 << (FRACTION / 2 + 1)) + 1); \
    precise T q_spread = q * splitter, y_spread = y * splitter; \
    precise T q_high = q_spread - (q_spread - q), y_high = y_spread - (y_spread - y); \
    precise T q_low = q - q_high, y_low = y - y_high; \
    precise T rest = fma(-q_low, y_low, fma(-q_low, y_high, fma(-q_high, y_low, fma(-q_high, y_high, x)))); \
    return rest; \
  }

// Correctly rounded. The significands are divided so that the quotient is in [1, 2). One Newton step
// leaves it in doubt only next to a tie, which the exact residual then decides.
#define FLOAT_DIVIDE(T, FRACTION, BIAS) \
  T divide_any(const T a, const T b) { \
    const bool negative = sign_bit(a) != sign_bit(b); \
    if (is_zero(a) || is_zero(b) || !is_finite(a) || !is_finite(b)) { \
      const bool huge = is_inf(a) || is_zero(b), tiny = is_zero(a) || is_inf(b); \
      return is_nan(a) || is_nan(b) || (huge && tiny) ? T(NAN) : with_sign_bit(T(huge ? INFINITY : 0), negative); \
    } \
    int a_exponent, b_exponent; \
    T x = significand_of(a, a_exponent); \
    const T y = significand_of(b, b_exponent), inverse = rough_inverse(y); \
    if (x < y) { \
      x *= 2; \
      a_exponent--; \
    } \
    precise T q = x * inverse; \
    q = fma(division_residual(x, q, y), inverse, q); \
    T excess = division_residual(x, q, y); \
    const T ulp = with_exponent_field(T(1), BIAS - FRACTION); \
    if (abs(excess) > y * (ulp / 2)) { \
      q += excess < 0 ? -ulp : ulp; \
      excess = -excess; \
    } \
    return with_sign_bit(from_significand(q, a_exponent - b_exponent, excess), negative); \
  }
EACH_FLOAT_FORMAT(DIVISION_RESIDUAL) EACH_FLOAT_FORMAT(FLOAT_DIVIDE)

// Whether a float's size is in [2^-125, 2^126). There Vulkan bounds the error of a division, and a
// value a few ULP smaller is not flushed.
bool is_moderate(const uint bits) { return (bits << 1) - (2u << 24) < 251u << 24; }

// Where fma is fused, one Newton step nearly always rounds correctly. The significands' residual proves
// it in integers: q is within a few ULP on any driver, so the residual fits in the 32 bits that are kept.
float op_divide(const float a, const float b) {
  const float inverse = 1 / b;
  precise float q = a * inverse;
  q = fma(fma(-q, b, a), inverse, q);
  const uvec3 bits = floatBitsToUint(vec3(a, b, q)), field = bits >> 23, m = bits & 0x7fffffu | 0x800000u;
  const uint residual = (m.x << ((field.x - field.y - field.z + 127 + 23) & 31)) - m.z * m.y;
  const bvec4 sound = bvec4(is_moderate(bits.x), is_moderate(bits.y), is_moderate(bits.z), residual + m.y / 2 < m.y);
  [[dont_flatten]] if (!all(sound))
    return divide_any(a, b);
  return q;
}
float op_reciprocal(const float x) { return op_divide(1.0, x); }

#ifdef FLOAT64
double op_divide(const double a, const double b) { return divide_any(a, b); }
double op_reciprocal(const double x) { return divide_any(1.0lf, x); }
#endif

// Exact. A long division of the significands, with as many bits a step as rough_inverse gets right.
// A zero gets an exponent below that of any other number, so it is returned as a small `a` is.
#define FLOAT_FMOD(T, FRACTION, BIAS) \
  T op_fmod(const T a, const T b) { \
    if (!is_finite(a) || is_nan(b) || is_zero(b)) \
      return T(NAN); \
    int a_exponent, b_exponent; \
    T rest = significand_of(a, a_exponent); \
    const T y = significand_of(b, b_exponent), inverse = rough_inverse(y); \
    if (is_inf(b) || a_exponent < b_exponent) \
      return a; \
    int left = a_exponent - b_exponent; \
    do { \
      const int bits = min(left, FRACTION - 8); \
      rest *= with_exponent_field(T(1), BIAS + bits); \
      rest = division_residual(rest, nearest_whole(rest * inverse), y); \
      left -= bits; \
    } while (left > 0); \
    rest += rest < 0 ? y : 0; \
    int exponent; \
    const T m = significand_of(rest, exponent); \
    return with_sign_bit(rest == 0 ? 0 : from_significand(m, exponent + b_exponent, T(0)), sign_bit(a)); \
  }

// Python's rules, which NumPy shares: the remainder takes the divisor's sign.
#define FLOAT_FLOORED(T) \
  T op_remainder(const T a, const T b) { \
    const T rest = op_fmod(a, b); \
    precise T wrapped = rest + b; \
    return with_sign_bit(is_zero(rest) || sign_bit(a) == sign_bit(b) ? rest : wrapped, sign_bit(b)); \
  } \
  T op_floor_divide(const T a, const T b) { \
    const bool negative = sign_bit(a) != sign_bit(b); \
    const T rest = is_zero(b) ? 0 : op_fmod(a, b); \
    precise T multiple = is_zero(rest) ? a : a - rest; \
    precise T q = op_divide(multiple, b) - (negative && !is_zero(rest) ? 1 : 0); \
    precise T whole = floor(q), fraction = q - whole; \
    return with_sign_bit(!is_finite(q) ? q : fraction > 0.5 ? whole + 1 : whole, negative); \
  }
EACH_FLOAT_FORMAT(FLOAT_FMOD) EACH_FLOAT_TYPE(FLOAT_FLOORED)

// Smith's method, as in NumPy, on operands that are first moved away from the ends of the range.
#define COMPLEX_DIVIDE(T, C, BIAS) \
  int inward_exponent(const C z) { \
    const int field = max(exponent_field(z.x), exponent_field(z.y)); \
    return field >= 2 * BIAS ? -1 : field < BIAS / 2 ? BIAS / 2 : 0; \
  } \
  C op_divide(C a, C b) { \
    const int a_shift = inward_exponent(a), b_shift = inward_exponent(b); \
    a *= with_exponent_field(T(1), BIAS + a_shift); \
    b *= with_exponent_field(T(1), BIAS + b_shift); \
    const bool wide = abs(b.x) >= abs(b.y), by_zero = b.x == 0 && b.y == 0; \
    const T major = wide ? b.x : b.y, minor = wide ? b.y : b.x, ratio = op_divide(minor, major); \
    precise C turned = a * ratio; \
    precise C above = by_zero ? a : wide ? C(a.x + turned.y, a.y - turned.x) : C(turned.x + a.y, turned.y - a.x); \
    precise T below = by_zero ? 0 : major + minor * ratio; \
    const T scale = with_exponent_field(T(1), BIAS + b_shift - a_shift); \
    return C(op_divide(above.x, below), op_divide(above.y, below)) * scale; \
  } \
  C op_reciprocal(const C z) { return op_divide(C(1, 0), z); }
COMPLEX_DIVIDE(float, vec2, 127)
WITH_FLOAT64(COMPLEX_DIVIDE(double, dvec2, 1023))

// A divisor of zero gives zero, and the lowest value over -1 wraps around.
#define INTEGER_DIVISION(S, U) \
  U op_floor_divide(const U a, const U b) { return b == 0 ? U(0) : a / max(b, U(1)); } \
  U op_fmod(const U a, const U b) { return a % max(b, U(1)); } \
  U op_remainder(const U a, const U b) { return op_fmod(a, b); } \
  U op_reciprocal(const U x) { return U(x == 1); } \
  U unsigned_magnitude(const S x) { return x < 0 ? U(0) - U(x) : U(x); } \
  S op_fmod(const S a, const S b) { \
    const U rest = op_fmod(unsigned_magnitude(a), unsigned_magnitude(b)); \
    return S(a < 0 ? U(0) - rest : rest); \
  } \
  S op_remainder(const S a, const S b) { \
    const S rest = op_fmod(a, b); \
    return rest != 0 && (a ^ b) < 0 ? rest + b : rest; \
  } \
  S op_floor_divide(const S a, const S b) { \
    const bool negative = a != 0 && b != 0 && (a ^ b) < 0; \
    const U q = op_floor_divide(unsigned_magnitude(a) - U(negative), unsigned_magnitude(b)); \
    return S(negative ? ~q : q); \
  } \
  S op_reciprocal(const S x) { return unsigned_magnitude(x) == 1 ? x : S(0); }
INTEGER_DIVISION(int, uint)
WITH_INT64(INTEGER_DIVISION(int64_t, uint64_t))

// Euclid's algorithm, which takes at most 93 steps for 64 bits. The results are those of the magnitudes.
#define COMMON_FACTORS(S, U) \
  U op_gcd(U a, U b) { \
    while (b != 0) { \
      const U rest = a % b; \
      a = b; \
      b = rest; \
    } \
    return a; \
  } \
  U op_lcm(const U a, const U b) { return op_floor_divide(a, op_gcd(a, b)) * b; } \
  S op_gcd(const S a, const S b) { return S(op_gcd(unsigned_magnitude(a), unsigned_magnitude(b))); } \
  S op_lcm(const S a, const S b) { return S(op_lcm(unsigned_magnitude(a), unsigned_magnitude(b))); }
COMMON_FACTORS(int, uint)
WITH_INT64(COMMON_FACTORS(int64_t, uint64_t))

FOR_FLOATS(BINARY, divide) FOR_COMPLEX(BINARY, divide)
FOR_NUMBERS(UNARY, reciprocal)
FOR_REALS(BINARY, floor_divide)
FOR_REALS(BINARY, remainder)
FOR_REALS(BINARY, fmod)
FOR_INTEGERS(BINARY, gcd) FOR_INTEGERS(BINARY, lcm)

#endif
