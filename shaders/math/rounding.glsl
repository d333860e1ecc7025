// Rounding to whole numbers and to multiples. A zero result keeps its operand's sign.
#ifndef ROUNDING_GLSL
#define ROUNDING_GLSL

#include "math/division.glsl"

// Drivers may take a subnormal for zero, so ceil and floor tell a fraction by the bits.
#define FLOAT_ROUNDING(T) \
  T op_trunc(const T x) { return with_sign_bit(toward_zero(x), sign_bit(x)); } \
  T op_rint(const T x) { return with_sign_bit(nearest_whole(x), sign_bit(x)); } \
  T away_from_zero(const T x) { \
    return with_sign_bit(exponent_field(x) == 0 ? T(!is_zero(x)) : ceil(abs(x)), sign_bit(x)); \
  } \
  T op_ceil(const T x) { return sign_bit(x) ? op_trunc(x) : away_from_zero(x); } \
  T op_floor(const T x) { return sign_bit(x) ? away_from_zero(x) : op_trunc(x); }
EACH_FLOAT_TYPE(FLOAT_ROUNDING)

// Ties go to the even multiple. A step of 0 gives 0.
#define INTEGER_ROUNDING(T) \
  T op_round_to_multiple(const T x, const T step) { \
    const T below = op_floor_divide(x, step), rest = x - below * step; \
    return (below + T(rest > step - rest || (rest == step - rest && (below & 1) != 0))) * step; \
  }
EACH_INTEGER_TYPE(INTEGER_ROUNDING)

FOR_FLOATS(UNARY, ceil)
FOR_FLOATS(UNARY, floor)
FOR_FLOATS(UNARY, trunc)
FOR_FLOATS(UNARY, rint)
FOR_INTEGERS(BINARY, round_to_multiple)

#endif
