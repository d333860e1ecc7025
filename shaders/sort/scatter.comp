#version 460
// The last step of a radix pass: moves elements to the places that their 8-bit digits give them.
// A workgroup sorts one tile by digit first, so that it writes runs of neighbours.

#extension GL_GOOGLE_include_directive : require
#include "sort/digits.glsl"
#include "sort/keys.glsl"
#include "sort/tile.glsl"

// `ends` is the running sum of count.comp's counts. An output of size 0 is not wanted. Without a
// payload, the indices are places in the row. With `consume`, a value is the key less this digit.
layout(push_constant) uniform Push {
  Source elements, payload, ends;
  Target values, indices;
  Order order;
  uint rows, row_length, tiles, first_bit, has_payload, consume, value_size, index_size;
} p;

// For each digit, what to add to a slot of the sorted tile to get its place in the outputs.
shared uint shifts[DIGITS];

void move(const uint source, const uint place_in_row, const uint target) {
  if (p.value_size != 0) {
    uvec2 value = load_element(source);
    if (p.consume != 0) {
      const uvec2 key = key_of(value, ORDER);
      value = uvec2(key.x >> 8 | key.y << 24, key.y >> 8);
    }
    store(p.values, target, p.value_size, Bits(value, 0, 0));
  }
  if (p.index_size != 0) {
    uint index = place_in_row;
    if (p.has_payload != 0)
      index = load(p.payload, source, 4).x;
    store_index(p.indices, target, p.index_size, index);
  }
}

void main() {
  const uint self = gl_LocalInvocationID.x, row = WORKGROUP_INDEX / p.tiles, tile = WORKGROUP_INDEX % p.tiles;
  if (row >= p.rows)
    return;
  const uint start = row * p.row_length + tile * TILE, count = min(TILE, p.row_length - tile * TILE);
  uint ends[OWNED];
  EACH_OWNED ends[nth] = p.ends.words[(row * DIGITS + digit) * p.tiles + tile];
  EACH_SLOT {
    const uint bits = bits_from(load_key(start + min(slot, count - 1)), p.first_bit);
    entries[slot] = make_entry(slot < count ? bits % DIGITS : DIGITS - 1, slot);
  }
  EACH_OWNED shifts[digit] = ends[nth];
  sort_entries(8);

  for (uint slot = self; slot < count; slot += WORKGROUP) {
    const uint digit = entries[slot] >> 16;
    if (slot + 1 == count || entries[min(slot + 1, TILE - 1)] >> 16 != digit)
      shifts[digit] -= slot + 1;
  }
  barrier();
  for (uint slot = self; slot < count; slot += WORKGROUP) {
    const uint entry = entries[slot], place = place_of(entry);
    move(start + place, tile * TILE + place, shifts[entry >> 16] + slot);
  }
}
