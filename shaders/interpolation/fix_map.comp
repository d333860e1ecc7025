#version 460
// Converts an affine map to fixed point, with an invocation for each row. A row of the result has the factors and
// the offset, each in a uvec4. The offset's last word says how good the row's positions are.

#extension GL_GOOGLE_include_directive : require
#include "interpolation/fixed.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const bool DOUBLES = true;

// Sums of entries with no bits here have few enough digits for a double.
const uint FINE_BITS = 0xfffu;
// Fixed point rounds down. This much lifts a position that should be a whole number back to that cell.
const uint LIFT = 32;

layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Counts { uint samples[]; };

layout(push_constant) uniform Push {
  Entries map;
  Target fixed_map;
  // What each factor, and each offset, may be multiplied by.
  Counts counts;
  uint rows, factors;
} p;

void main() {
  const uint row = INVOCATION_INDEX;
  if (row >= p.rows)
    return;
  bool in_range = true, coarse = true;
  float reach = 0;
  for (uint column = 0; column <= p.factors; column++) {
    const uint place = row * (p.factors + 1) + min(column, p.factors);
    const uvec2 entry = p.map.entries[place + row * (EXTRAS - 1)];
    LongFixed value, low_part = LongFixed(0);
    in_range = to_fixed(entry, DOUBLES, value) && in_range;
    if (!DOUBLES)
      to_fixed(entry.yy, false, low_part);
    value = plus(value, low_part);
    coarse = coarse && (value.x | value.y & FINE_BITS) == 0;
    const uvec2 magnitude = int(value.z) < 0 ? ~value.yz : value.yz;
    reach += (float(magnitude.y) + ldexp(float(magnitude.x), -32)) * float(p.counts.samples[place]);
    if (column == p.factors && !coarse)
      value.yz = plus(value.yz, Fixed(LIFT, 0));
    const uint quality = !in_range || reach >= RANGE ? WILD : coarse ? EXACT : ROUNDED;
    store_nth(uvec2(p.fixed_map), place, 16, Bits(value, quality));
  }
}
