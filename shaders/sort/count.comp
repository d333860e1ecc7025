#version 460
// The first step of a radix pass: how often each digit occurs in each tile. A workgroup takes
// one tile. Counts lie by row, digit and tile, so that their running sum says where elements go.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

layout(constant_id = 1) const uint ITEMS = 15;
const uint TILE = WORKGROUP * ITEMS;

layout(push_constant) uniform Push {
  Source elements, pivots;
  Target counts;
  uvec2 base;
  Order order;
  uint rows, row_length, tiles, first_bit;
} p;

#include "sort/pass.glsl"

shared uint counts[DIGITS];

void main() {
  const uint self = gl_LocalInvocationID.x, row = WORKGROUP_INDEX / p.tiles, tile = WORKGROUP_INDEX % p.tiles;
  if (row >= p.rows)
    return;
  const uint start = row * p.row_length + tile * TILE, count = min(TILE, p.row_length - tile * TILE);
  EACH_OWNED counts[digit] = 0;
  load_pivots(row);
  uint digits[ITEMS];
  [[unroll]] for (uint item = 0; item < ITEMS; item++)
    digits[item] = digit_of(load_element(start + min(item * WORKGROUP + self, count - 1)));
  barrier();
  [[unroll]] for (uint item = 0; item < ITEMS; item++)
    if (item * WORKGROUP + self < count)
      atomicAdd(counts[digits[item]], 1);
  barrier();
  EACH_OWNED if (digit < PASS_DIGITS)
    p.counts.words[(row * PASS_DIGITS + digit) * p.tiles + tile] = counts[digit];
}
