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
  bool op_less_equal(const T a, const T b) { return a <= b; } \
  T op_maximum(const T a, const T b) { return is_nan(a) ? a : is_nan(b) ? b : a < b ? b : a; } \
  T op_minimum(const T a, const T b) { return is_nan(a) ? a : is_nan(b) ? b : b < a ? b : a; }
#define COMPLEX_EQUALITY(T) bool op_equal(const T a, const T b) { return op_equal(a.x, b.x) && op_equal(a.y, b.y); }
EACH_INTEGER_TYPE(INTEGER_ORDER) EACH_FLOAT_TYPE(FLOAT_ORDER) EACH_COMPLEX_TYPE(COMPLEX_EQUALITY)
bool op_equal(const bool a, const bool b) { return a == b; }
bool op_less(const bool a, const bool b) { return !a && b; }
bool op_less_equal(const bool a, const bool b) { return !a || b; }
bool op_maximum(const bool a, const bool b) { return a || b; }
bool op_minimum(const bool a, const bool b) { return a && b; }

#define op_not_equal(a, b) !op_equal(a, b)
#define op_greater(a, b) op_less(b, a)
#define op_greater_equal(a, b) op_less_equal(b, a)
#define FOR_ORDERED(M, name) M(name, bool) FOR_REALS(M, name)

FOR_ALL(COMPARISON, equal)
FOR_ALL(COMPARISON, not_equal)
FOR_ORDERED(COMPARISON, less)
FOR_ORDERED(COMPARISON, less_equal)
FOR_ORDERED(COMPARISON, greater)
FOR_ORDERED(COMPARISON, greater_equal)
FOR_ORDERED(BINARY, maximum)
FOR_ORDERED(BINARY, minimum)

// The condition picks bits, so one function serves every dtype.
EXPORT(where) { return a.x != 0 ? b : c; }

#endif
