#version 460
// The last step of a radix pass: moves elements to the places that their digits give them.
// A workgroup sorts one tile by digit first, so that it writes runs of neighbours.

#extension GL_GOOGLE_include_directive : require
#include "sort/keys.glsl"
#include "sort/tile.glsl"

// `ends` is the running sum of count.comp's counts. An output of size 0 is not wanted. Without a
// payload, the indices are places in the row. With `consume`, a value is the key less this digit.
// A partition writes only the first `keep` of each row.
layout(push_constant) uniform Push {
  Source elements, pivots, payload, ends;
  Target values, indices;
  uvec2 base;
  Order order;
  uint rows, row_length, tiles, first_bit, has_payload, consume, keep, index_size;
} p;

#include "sort/pass.glsl"

layout(constant_id = 4) const uint VALUE_SIZE = 4;
// The items that an invocation holds in registers at once. It divides ITEMS.
layout(constant_id = 5) const uint HELD = 1;

// For each digit, what to add to a slot of the sorted tile to get its place in the outputs.
shared uint shifts[DIGITS];

const uint NOWHERE = ~0u;
#define EACH_HELD [[unroll]] for (uint item = 0; item < HELD; item++)
#define EACH_WRITTEN EACH_HELD if (targets[item] != NOWHERE)

// Writes some items of the sorted tile. Each invocation has all their loads in flight before its first store.
void move(const uint row, const uint tile, const uint count, const uint first) {
  const uint start = row * p.row_length + tile * TILE;
  uint places[HELD], targets[HELD];
  EACH_HELD {
    const uint slot = gl_LocalInvocationID.x + (first + item) * WORKGROUP;
    const uint entry = entries[slot], target = shifts[entry >> 16] + slot, rank = target - row * p.row_length;
    places[item] = min(place_of(entry), count - 1);
    targets[item] = slot >= count ? NOWHERE : PIVOTS == 0 ? target : rank < p.keep ? row * p.keep + rank : NOWHERE;
  }
  if (VALUE_SIZE != 0) {
    uvec2 values[HELD];
    EACH_HELD values[item] = load_element(start + places[item]);
    if (p.consume != 0) EACH_HELD {
      const uvec2 key = key_of(values[item], ORDER);
      values[item] = uvec2(key.x >> 8 | key.y << 24, key.y >> 8);
    }
    EACH_WRITTEN store_nth(uvec2(p.values), targets[item], VALUE_SIZE, Bits(values[item], 0, 0));
  }
  if (p.index_size != 0) {
    if (p.has_payload != 0) {
      EACH_HELD places[item] = p.payload.words[start + places[item]];
    } else {
      EACH_HELD places[item] += tile * TILE;
    }
    EACH_WRITTEN store_index(p.indices, targets[item], p.index_size, places[item]);
  }
}

void main() {
  const uint self = gl_LocalInvocationID.x, row = WORKGROUP_INDEX / p.tiles, tile = WORKGROUP_INDEX % p.tiles;
  if (row >= p.rows)
    return;
  const uint start = row * p.row_length + tile * TILE, count = min(TILE, p.row_length - tile * TILE);
  uint ends[OWNED];
  EACH_OWNED ends[nth] = p.ends.words[(row * PASS_DIGITS + min(digit, PASS_DIGITS - 1)) * p.tiles + tile];
  load_pivots(row);
  EACH_SLOT {
    const uint digit = digit_of(load_element(start + min(slot, count - 1)));
    entries[slot] = make_entry(slot < count ? digit : DIGITS - 1, slot);
  }
  EACH_OWNED shifts[digit] = ends[nth];
  sort_entries(PASS_BITS);

  for (uint slot = self; slot < count; slot += WORKGROUP) {
    const uint digit = entries[slot] >> 16;
    if (slot + 1 == count || entries[min(slot + 1, TILE - 1)] >> 16 != digit)
      shifts[digit] -= slot + 1;
  }
  barrier();
  [[dont_unroll]] for (uint first = 0; first < ITEMS; first += HELD)
    move(row, tile, count, first);
}
