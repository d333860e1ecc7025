#version 460
// Sorts rows that fit in a tile. A workgroup takes as many whole rows as fit, sorts all their elements
// by key, 16 bits at a time, and then by row. The first `keep` of each row are written.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "sort/keys.glsl"
#include "sort/tile.glsl"

// An output of size 0 is not wanted. Without a payload, the indices are places in the row.
layout(push_constant) uniform Push {
  Source elements, payload;
  Target values, indices;
  Order order;
  Divisor row_length;
  uint rows, rows_per_tile, keep, key_bits, row_bits, has_payload, value_size, index_size;
} p;

void main() {
  const uint first_row = WORKGROUP_INDEX * p.rows_per_tile;
  if (first_row >= p.rows)
    return;
  const Divisor row_length = Divisor(p.row_length.size, p.row_length.multiplier, p.row_length.shift);
  const uint start = first_row * row_length.size;
  const uint count = min(p.rows_per_tile, p.rows - first_row) * row_length.size;

  const uint key_rounds = (p.key_bits + 15) / 16;
  for (uint round = 0; round < key_rounds + min(p.row_bits, 1); round++) {
    const bool by_key = round < key_rounds;
    for (uint slot = gl_LocalInvocationID.x; slot < TILE; slot += WORKGROUP) {
      const uint place = round == 0 ? slot : place_of(entries[slot]);
      uint bits = ~0u;
      if (place < count)
        bits = by_key ? bits_from(load_key(start + place), 16 * round) : quotient(place, row_length);
      entries[slot] = make_entry(bits, place);
    }
    sort_entries(by_key ? min(p.key_bits - 16 * round, 16) : p.row_bits);
  }

  for (uint slot = gl_LocalInvocationID.x; slot < count; slot += WORKGROUP) {
    uint row = slot;
    const uint rank = peel(row, row_length), place = place_of(entries[slot]);
    if (rank >= p.keep)
      continue;
    const uint target = (first_row + row) * p.keep + rank;
    if (p.value_size != 0)
      store(p.values, target, SIZE, Bits(load_element(start + place), 0, 0));
    if (p.index_size != 0) {
      uint index = place - row * row_length.size;
      if (p.has_payload != 0)
        index = load(p.payload, start + place, 4).x;
      store_index(p.indices, target, p.index_size, index);
    }
  }
}
