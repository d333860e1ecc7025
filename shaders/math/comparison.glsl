// Comparisons and choices. NaN compares false, except in not_equal, and wins maximum and minimum.
#ifndef COMPARISON_GLSL
#define COMPARISON_GLSL

#include "lib/dtypes.glsl"

#define INTEGER_ORDER(T) \
  bool op_equal(const T a, const T b) { return a == b; } \
  bool op_less(const T a, const T b) { return a < b; } \
  T op_maximum(const T a, const T b) { return max(a, b); } \
  T op_minimum(const T a, const T b) { return min(a, b); } \
  bool op_less_equal(const T a, const T b) { return a <= b; }
#define FLOAT_ORDER(T) \
  bool op_equal(const T a, const T b) { return a == b; } \
  bool op_less(const T a, const T b) { return a < b; } \
  bool op_less_equal(const T a, const T b) { return a <= b; }
// Lexicographic. As in NumPy, a NaN in any part compares false, and of two NaNs the first is chosen.
#define COMPLEX_ORDER(T) \
  bool has_nan(const T z) { return is_nan(z.x) || is_nan(z.y); } \
  bool op_equal(const T a, const T b) { return op_equal(a.x, b.x) && op_equal(a.y, b.y); } \
  bool op_less(const T a, const T b) { return !has_nan(a) && !has_nan(b) && (a.x == b.x ? a.y < b.y : a.x < b.x); } \
  bool op_less_equal(const T a, const T b) { return op_less(a, b) || op_equal(a, b); } \
  T op_maximum(const T a, const T b) { return has_nan(a) || op_less_equal(b, a) ? a : b; } \
  T op_minimum(const T a, const T b) { return has_nan(a) || op_less_equal(a, b) ? a : b; } \
  T op_fmax(const T a, const T b) { return has_nan(b) || op_less_equal(b, a) ? a : b; } \
  T op_fmin(const T a, const T b) { return has_nan(b) || op_less_equal(a, b) ? a : b; }
EACH_INTEGER_TYPE(INTEGER_ORDER) EACH_FLOAT_TYPE(FLOAT_ORDER) EACH_COMPLEX_TYPE(COMPLEX_ORDER)
bool op_equal(const bool a, const bool b) { return a == b; }
bool op_less(const bool a, const bool b) { return !a && b; }
bool op_less_equal(const bool a, const bool b) { return !a || b; }
bool op_maximum(const bool a, const bool b) { return a || b; }
bool op_minimum(const bool a, const bool b) { return a && b; }

// Extremes of floats are picked by their bits, so nothing is rounded or flushed, and -0 is below +0.
// A rank is an integer in the floats' order. NaNs lie at both its ends, until an offset wraps those
// of one end around to the other.
int float_rank(const uint bits, const int offset) { return (int(bits) ^ (int(bits) >> 31 & 0x7fffffff)) + offset; }
bool precedes_float16(const Bits a, const Bits b, const bool nan_last) {
  const int offset = nan_last ? -0x3ffffff : 0x3ffffff;
  return float_rank(a.x << 16, offset) < float_rank(b.x << 16, offset);
}
bool precedes_float32(const Bits a, const Bits b, const bool nan_last) {
  const int offset = nan_last ? -0x7fffff : 0x7fffff;
  return float_rank(a.x, offset) < float_rank(b.x, offset);
}
bool precedes_bfloat16(const Bits a, const Bits b, const bool nan_last) {
  return precedes_float32(a << 16, b << 16, nan_last);
}
#ifdef FLOAT64
bool precedes_float64(const Bits a, const Bits b, const bool nan_last) {
  const bool a_nan = is_nan(decode_float64(a)), b_nan = is_nan(decode_float64(b));
  if (a_nan || b_nan)
    return nan_last ? !a_nan : !b_nan;
  return a.y != b.y ? float_rank(a.y, 0) < float_rank(b.y, 0) : a.y < SIGN_BIT ? a.x < b.x : a.x > b.x;
}
#endif
#define FLOAT_EXTREMES(unused, T) \
  EXPORT(maximum_##T) { return precedes_##T(a, b, true) ? b : a; } \
  EXPORT(minimum_##T) { return precedes_##T(b, a, false) ? b : a; } \
  EXPORT(fmax_##T) { return precedes_##T(a, b, false) ? b : a; } \
  EXPORT(fmin_##T) { return precedes_##T(b, a, true) ? b : a; }
FOR_FLOATS(FLOAT_EXTREMES, _)
#define TYPED_EXTREME(name, T, dtype) \
  T op_##name(const T a, const T b) { \
    return decode_##dtype(name##_##dtype(encode_##dtype(a), encode_##dtype(b), Bits(0))); \
  }
TYPED_EXTREME(maximum, float, float32) WITH_FLOAT64(TYPED_EXTREME(maximum, double, float64))
TYPED_EXTREME(minimum, float, float32) WITH_FLOAT64(TYPED_EXTREME(minimum, double, float64))

#define op_not_equal(a, b) !op_equal(a, b)
#define op_greater(a, b) op_less(b, a)
#define op_greater_equal(a, b) op_less_equal(b, a)

FOR_ALL(COMPARISON, equal)
FOR_ALL(COMPARISON, not_equal)
FOR_ALL(COMPARISON, less)
FOR_ALL(COMPARISON, less_equal)
FOR_ALL(COMPARISON, greater)
FOR_ALL(COMPARISON, greater_equal)
BINARY(maximum, bool) FOR_INTEGERS(BINARY, maximum) FOR_COMPLEX(BINARY, maximum) FOR_COMPLEX(BINARY, fmax)
BINARY(minimum, bool) FOR_INTEGERS(BINARY, minimum) FOR_COMPLEX(BINARY, minimum) FOR_COMPLEX(BINARY, fmin)

// The condition picks bits, so one function serves every dtype.
EXPORT(where) { return a.x != 0 ? b : c; }
EXPORT(zero_where) { return b.x != 0 ? Bits(0) : a; }

#endif
