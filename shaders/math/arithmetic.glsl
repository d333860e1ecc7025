// Sums, differences and products. Integers wrap, and `precise` keeps fused steps rounding as single ones do.
#ifndef ARITHMETIC_GLSL
#define ARITHMETIC_GLSL

#include "lib/dtypes.glsl"

#define SUMS(T) \
  T op_add(const T a, const T b) { precise T sum = a + b; return sum; } \
  T op_subtract(const T a, const T b) { precise T difference = a - b; return difference; }
#define PRODUCT(T) T op_multiply(const T a, const T b) { precise T product = a * b; return product; }
#define COMPLEX_PRODUCT(T) \
  T op_multiply(const T a, const T b) { \
    precise T product = T(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); \
    return product; \
  }
EACH_INTEGER_TYPE(SUMS) EACH_FLOAT_TYPE(SUMS) EACH_COMPLEX_TYPE(SUMS)
EACH_INTEGER_TYPE(PRODUCT) EACH_FLOAT_TYPE(PRODUCT) EACH_COMPLEX_TYPE(COMPLEX_PRODUCT)
bool op_add(const bool a, const bool b) { return a || b; }
bool op_multiply(const bool a, const bool b) { return a && b; }

FOR_ALL(BINARY, add)
FOR_NUMBERS(BINARY, subtract)
FOR_ALL(BINARY, multiply)

#endif
