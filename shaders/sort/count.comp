#version 460
// The first step of a radix pass: how often each 8-bit digit occurs in each tile. A workgroup takes
// one tile. Counts lie by row, digit and tile, so that their running sum says where elements go.

#extension GL_GOOGLE_include_directive : require
#include "sort/keys.glsl"

layout(local_size_x = 256) in;
layout(constant_id = 1) const uint ITEMS = 15;
const uint DIGITS = 256, TILE = DIGITS * ITEMS;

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
  counts[self] = 0;
  uint digits[ITEMS];
  [[unroll]] for (uint item = 0; item < ITEMS; item++)
    digits[item] = bits_from(load_key(start + min(item * DIGITS + self, count - 1)), p.first_bit) % DIGITS;
  barrier();
  [[unroll]] for (uint item = 0; item < ITEMS; item++)
    if (item * DIGITS + self < count)
      atomicAdd(counts[digits[item]], 1);
  barrier();
  p.counts.words[(row * DIGITS + self) * p.tiles + tile] = counts[self];
}
