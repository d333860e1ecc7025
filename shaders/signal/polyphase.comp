#version 460
// Upsampling, an FIR filter and downsampling, in polyphase form: output m is the sum over i of
// h[m * down + offset - i * up] * x[i], and x is zero past its ends. An invocation takes ITEMS outputs, `apart` from
// each other, which have one phase and so share their taps.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "signal/numbers.glsl"

layout(constant_id = 1) const uint ITEMS = 4;
layout(constant_id = 2) const uint UNROLL = 4;
// The samples of a line lie side by side.
layout(constant_id = 3) const bool ADJACENT = false;

// So many products are summed apart, which shortens the chain of roundings.
const int BLOCK = 64;

layout(push_constant) uniform Push {
  Source x, h;
  Target y;
  // For each invocation: its line's offset in x and in y, and its place among those of the line.
  Axes slots;
  Divisor up, apart;
  uint down;
  // The offset is origin * up + phase, and outputs that are `apart` have samples that are `leap` apart.
  int origin, leap;
  uint phase;
  int x_step, y_step, x_length;
  uint y_length, h_length, count;
  // The taps of each phase that this launch takes. If it is not the first, it adds to y.
  int first_tap, end_tap;
} p;

// The quotient and the remainder of m * down + phase by up. Past 31 bits that is long division.
uvec2 position(const uint m) {
  uint high, low, carry;
  umulExtended(m, p.down, high, low);
  low = uaddCarry(low, p.phase, carry);
  high += carry;
  if (high == 0 && low >> 31 == 0) {
    const uint rest = peel(low, DIVISOR(p.up));
    return uvec2(low, rest);
  }
  for (uint bit = 0; bit < 32; bit++) {
    high = high << 1 | low >> 31;
    low = low << 1 | uint(high >= p.up.size);
    high -= (low & 1) * p.up.size;
  }
  return uvec2(low, high);
}

// As in SciPy, zeros fill the last taps of the shorter phases.
Number tap_at(const uint index) {
  const Number tap = element(uvec2(p.h), min(index, p.h_length - 1));
  return index < p.h_length ? tap : Number(0);
}

void main() {
  if (INVOCATION_INDEX >= p.count)
    return;
  const ivec4 at = locate(p.slots, INVOCATION_INDEX);
  uint tile = uint(at.z);
  const uint within = peel(tile, DIVISOR(p.apart)), m = tile * ITEMS * p.apart.size + within;
  const uvec2 start = position(m);
  const int x_step = ADJACENT ? 1 : p.x_step;
  const uint items = min(quotient(p.y_length - 1 - m, DIVISOR(p.apart)) + 1, ITEMS);
  int newest[ITEMS];
  Number totals[ITEMS];
  EACH_ITEM {
    newest[item] = p.origin + int(start.x) + int(min(item, items - 1)) * p.leap;
    totals[item] = Number(0);
  }

  const int end = min(p.end_tap, newest[ITEMS - 1] + 1);
  for (int tap = max(p.first_tap, newest[0] - p.x_length + 1); tap < end;) {
    const int stop = tap + min(BLOCK, end - tap);
    Number sums[ITEMS];
    EACH_ITEM sums[item] = Number(0);
    if (newest[0] >= stop - 1 && newest[ITEMS - 1] - tap < p.x_length)
      for (; tap + int(UNROLL) <= stop; tap += int(UNROLL)) {
        uvec2 oldest[ITEMS];
        EACH_ITEM oldest[item] = advance(uvec2(p.x), at.x + (newest[item] - tap - int(UNROLL) + 1) * x_step, SOURCE_SIZE);
        [[unroll]] for (int i = 0; i < int(UNROLL); i++) {
          const Number weight = tap_at(start.y + uint(tap + i) * p.up.size);
          EACH_ITEM sums[item] += product(weight, sample_at(oldest[item], (int(UNROLL) - 1 - i) * x_step));
        }
      }
    // No tap meets what lies outside x, since an infinite one would make NaN of a zero.
    for (; tap < stop; tap++) {
      const Number weight = tap_at(start.y + uint(tap) * p.up.size);
      EACH_ITEM {
        const int index = newest[item] - tap, inside = clamp(index, 0, p.x_length - 1);
        const Number sum = sums[item] + product(weight, sample_at(uvec2(p.x), at.x + inside * x_step));
        sums[item] = index == inside ? sum : sums[item];
      }
    }
    EACH_ITEM totals[item] += sums[item];
  }
  EACH_ITEM if (item < items) {
    const uint place = uint(at.y + int(m + item * p.apart.size) * p.y_step);
    if (p.first_tap > 0)
      totals[item] += element(uvec2(p.y), place);
    set_element(uvec2(p.y), place, totals[item]);
  }
}
