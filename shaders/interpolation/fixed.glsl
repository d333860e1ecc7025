// Positions in fixed point, and the affine map that gives them. A float32 has too few digits for a place in a large
// image, and most GPUs are slow with doubles.
#ifndef INTERPOLATION_FIXED_GLSL
#define INTERPOLATION_FIXED_GLSL

#include "lib/dtypes.glsl"

// In two's complement, low word first. A Fixed has 32 bits after the point, and a LongFixed has 64.
#define Fixed uvec2
#define LongFixed uvec3
const uint HALF = 1u << 31;
// Fixed point is used for positions below 2^RANGE_BITS.
const uint RANGE_BITS = 30;
const float RANGE = float(1 << RANGE_BITS);

// How the positions on an axis compare with those that doubles give: the same, within a rounding error of them, or
// out of range.
const uint EXACT = 0, ROUNDED = 1, WILD = 2;

// An affine map has a row for each axis of the cells. That holds its factors, and then these.
// _kernels/interpolation/primitive.py says what they mean.
const uint LEAD = 1, TAIL = 2, EXTRAS = 3;
// Each is a double or, in a build without those, the sum of two floats.
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Entries { uvec2 entries[]; };

Fixed plus(const Fixed a, const Fixed b) {
  uint carry;
  const uint low = uaddCarry(a.x, b.x, carry);
  return Fixed(low, a.y + b.y + carry);
}

LongFixed plus(const LongFixed a, const LongFixed b) {
  uint carry;
  const uint low = uaddCarry(a.x, b.x, carry);
  return LongFixed(low, plus(plus(a.yz, b.yz), Fixed(carry, 0)));
}

// Rounded down.
Fixed times(const LongFixed a, const uint factor) {
  uint high, low, carried, dropped;
  umulExtended(a.x, factor, carried, dropped);
  umulExtended(a.y, factor, high, low);
  return plus(Fixed(low, high + a.z * factor), Fixed(carried, 0));
}

// A float or a double from its bits, rounded to odd, so that it compares with whole and half cells as that does.
// Returns whether it is in range, which a NaN is not.
bool to_fixed(const uvec2 bits, const bool is_double, out LongFixed value) {
  const uint top = is_double ? bits.y : bits.x, field = (top & ~SIGN_BIT) >> (is_double ? 20 : 23);
  const uint leading = field == 0 ? 0 : HALF, bias = is_double ? 1023 : 127;
  value = is_double ? LongFixed(0, bits.x << 11, top << 11 & ~HALF | bits.x >> 21) : LongFixed(0, 0, top << 8 & ~HALF);
  value.z |= leading;
  const uint shift = min(bias + 31 - field, 127), rest = shift % 32;
  uint lost = 0;
  [[unroll]] for (uint words = 1; words <= 3; words++) {
    lost |= shift / 32 >= words ? value.x : 0;
    value = shift / 32 >= words ? LongFixed(value.yz, 0) : value;
  }
  const LongFixed spilled = value << 1 << 31 - rest;
  value = value >> rest | LongFixed(spilled.yz, 0);
  value.x |= min(lost | spilled.x, 1);
  value = int(top) < 0 ? plus(~value, LongFixed(1, 0, 0)) : value;
  return field < bias + RANGE_BITS;
}

#endif
