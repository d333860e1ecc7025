#version 460
// The value of one rank in each window of any size, over an array that is padded already. An
// invocation takes one window and settles the key two bits at a time, from the top, by counting the taps
// below each of the three candidates: a radix select.

#extension GL_GOOGLE_include_directive : require
#include "filters/ranks.glsl"
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

const uint BLOCK = 8;

// This launch settles the bits from `high` down to `low`. Between launches the result holds keys.
layout(push_constant) uniform Push {
  Source x, offsets;
  Target result;
  Axes corners;
  uint count, taps, rank, high, low;
} p;

uvec2 with_digit(const uvec2 key, const uint digit, const uint bit) {
  return key | (bit < 32 ? uvec2(digit << bit, 0) : uvec2(0, digit << (bit - 32)));
}

void main() {
  const uint window = INVOCATION_INDEX;
  if (window >= p.count)
    return;
  const uint corner = locate(p.corners, window).x;
  uvec2 key = p.high == 8 * SIZE ? uvec2(0) : load_nth(uvec2(p.result), window, SIZE).xy;
  for (uint bit = p.high; bit > p.low;) {
    bit -= 2;
    uvec3 below = uvec3(0);
    for (uint first = 0; first < p.taps; first += BLOCK)
      UNROLLED(q, BLOCK) {
        const uint offset = p.offsets.words[min(first + q, p.taps - 1)];
        const uvec2 cell = convert(to_key, load_nth(uvec2(p.x), corner + offset, SIZE)).xy;
        if (first + q < p.taps)
          UNROLLED(digit, 3) below[digit] += precedes(cell, with_digit(key, digit + 1, bit)) ? 1 : 0;
      }
    const uvec3 reached = uvec3(lessThanEqual(below, uvec3(p.rank)));
    key = with_digit(key, reached.x + reached.y + reached.z, bit);
  }
  store_nth(uvec2(p.result), window, SIZE, p.low == 0 ? from_key(key) : Bits(key, 0, 0));
}
