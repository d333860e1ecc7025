#version 460
// How integers of 4 or 8 bytes are spread. A workgroup takes a tile, and writes three integers whose
// minima over the tiles describe the row: the least element, the complement of the greatest, and the bit
// length of the least gap between two unequal ones, in a sample of pairs.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

layout(constant_id = 1) const uint ITEMS = 16;
// Far enough that sorted elements are not close for that reason alone.
const uint PAIR_DISTANCE = 32;

// `flip` turns an element into its key, and back.
layout(push_constant) uniform Push {
  Source elements;
  Target minima;
  uvec2 flip;
  uint row_length;
} p;

shared uvec4 extremes[WORKGROUP];
shared uint closest;

uvec2 key_at(const uint index) { return load_nth(uvec2(p.elements), min(index, p.row_length - 1), SIZE).xy ^ p.flip; }

uvec4 widened(const uvec4 a, const uvec4 b) { return uvec4(precedes(b.xy, a.xy) ? b.xy : a.xy, precedes(a.zw, b.zw) ? b.zw : a.zw); }

void main() {
  const uint self = gl_LocalInvocationID.x, start = WORKGROUP_INDEX * WORKGROUP * ITEMS;
  if (start >= p.row_length)
    return;
  uvec2 keys[ITEMS];
  EACH_ITEM keys[item] = key_at(start + item * WORKGROUP + self);
  uvec4 range = widened(keys[0].xyxy, key_at(start + self + PAIR_DISTANCE).xyxy);
  const uvec2 gap = offset_from(range.xy, range.zw);
  EACH_ITEM range = widened(range, keys[item].xyxy);
  extremes[self] = range;
  if (self == 0)
    closest = 64;
  barrier();
  if (gap != uvec2(0))
    atomicMin(closest, gap.y != 0 ? 33 + findMSB(gap.y) : 1 + findMSB(gap.x));
  for (uint width = WORKGROUP / 2; width > 0; width /= 2) {
    if (self < width)
      extremes[self] = widened(extremes[self], extremes[self + width]);
    barrier();
  }
  if (self < 3) {
    const uvec2 minimum = self == 0 ? extremes[0].xy ^ p.flip : self == 1 ? ~(extremes[0].zw ^ p.flip) : uvec2(closest, 0);
    store(p.minima, 3 * WORKGROUP_INDEX + self, SIZE, Bits(minimum, 0, 0));
  }
}
