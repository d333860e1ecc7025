#version 460
// The first step of a radix pass: how often each 8-bit digit occurs in each tile. A workgroup takes
// one tile. Counts lie by row, digit and tile, so that their running sum says where elements go.

#extension GL_GOOGLE_include_directive : require
#include "sort/digits.glsl"
#include "sort/keys.glsl"

layout(constant_id = 1) const uint ITEMS = 15;
const uint TILE = WORKGROUP * ITEMS;

layout(push_constant) uniform Push {
  Source elements;
  Target counts;
  Order order;
  uint rows, row_length, tiles, first_bit;
} p;

shared uint counts[DIGITS];

void main() {
  const uint self = gl_LocalInvocationID.x, row = WORKGROUP_INDEX / p.tiles, tile = WORKGROUP_INDEX % p.tiles;
  if (row >= p.rows)
    return;
  const uint start = row * p.row_length + tile * TILE, count = min(TILE, p.row_length - tile * TILE);
  EACH_OWNED counts[digit] = 0;
  uint digits[ITEMS];
  [[unroll]] for (uint item = 0; item < ITEMS; item++)
    digits[item] = bits_from(load_key(start + min(item * WORKGROUP + self, count - 1)), p.first_bit) % DIGITS;
  barrier();
  [[unroll]] for (uint item = 0; item < ITEMS; item++)
    if (item * WORKGROUP + self < count)
      atomicAdd(counts[digits[item]], 1);
  barrier();
  EACH_OWNED p.counts.words[(row * DIGITS + digit) * p.tiles + tile] = counts[digit];
}
