// What one tap does to a window's state `a`, given the cell `b` and the weight `c`, all widened. The
// linker points `meet` at a function from here or from the files included here.
#ifndef FILTERS_RULES_GLSL
#define FILTERS_RULES_GLSL

#include "math/arithmetic.glsl"
#include "math/comparison.glsl"
#include "math/division.glsl"
#include "morphology/taps.glsl"
#include "window/elements.glsl"
#include "window/geometry.glsl"

// The state before the first tap.
layout(constant_id = 17) const uint EMPTY_LOW = 0;
layout(constant_id = 18) const uint EMPTY_HIGH = 0;
#define EMPTY Bits(EMPTY_LOW, EMPTY_HIGH, 0, 0)

// A float32 sum is carried at 2^-HEADROOM of its size, so that no partial sum overflows. Weights come scaled.
layout(constant_id = 10) const uint HEADROOM = 0;
#define power_of_two(exponent) uintBitsToFloat((127 + (exponent)) << 23)
// The weights with which a box's cell, and a sum of its cells, meet a state.
#define CELL_WEIGHT encode_float32(power_of_two(-HEADROOM))
#define SUM_WEIGHT encode_float32(1.0)

EXPORT(meet) { return a; }
// What a last state near the end of the range needs first.
EXPORT(settle) { return a; }
// What becomes of the last state, given the number of taps.
EXPORT(finish) { return a; }
Bits result_of(const Bits state, const uint taps) { return convert(narrow, finish(state, Bits(taps), Bits(0))); }

// float64 rounds the product and then the sum, as SciPy does, so that they truncate to the same integer.
EXPORT(weigh_float32) { return encode_float32(fma(decode_float32(b), decode_float32(c), decode_float32(a))); }
WITH_FLOAT64(EXPORT(weigh_float64) { return add_float64(a, multiply_float64(b, c, c), c); })

// What is past the largest number by no more than a sum's rounding is that number, as rasters mark missing cells.
#define LARGEST_SUM uintBitsToFloat(0x7f7fffffu - (HEADROOM << 23))
EXPORT(settle_float32) {
  const float sum = decode_float32(a);
  return encode_float32(abs(sum) <= 1.001 * LARGEST_SUM ? clamp(sum, -LARGEST_SUM, LARGEST_SUM) : sum);
}
EXPORT(total_float32) { return encode_float32(decode_float32(a) * power_of_two(HEADROOM)); }
EXPORT(average_float32) {
  return total_float32(settle_float32(encode_float32(op_divide(decode_float32(a), float(b.x))), b, c), b, c);
}
WITH_FLOAT64(EXPORT(average_float64) { return encode_float64(op_divide(decode_float64(a), double(b.x))); })

#define FLOAT_RULES(T) \
  EXPORT(greatest_##T) { return encode_##T(greatest_number(decode_##T(a), decode_##T(b))); } \
  EXPORT(least_##T) { return encode_##T(least_number(decode_##T(a), decode_##T(b))); }
FLOAT_RULES(float32)
WITH_FLOAT64(FLOAT_RULES(float64))

// SciPy adds a structure to integers in their own dtype, so the sum wraps.
#define WRAPPING_RULES(T, Wide) \
  EXPORT(raise_##T) { return maximum_##Wide(a, convert(to_##Wide##_##T, add_##T(b, c, c)), c); } \
  EXPORT(lower_##T) { return minimum_##Wide(a, convert(to_##Wide##_##T, subtract_##T(b, c, c)), c); }
WRAPPING_RULES(uint8, int32) WRAPPING_RULES(uint16, int32) WRAPPING_RULES(uint32, uint32)
WRAPPING_RULES(int8, int32) WRAPPING_RULES(int16, int32) WRAPPING_RULES(int32, int32)
WITH_INT64(WRAPPING_RULES(uint64, uint64) WRAPPING_RULES(int64, int64))

#endif
