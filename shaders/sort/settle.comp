#version 460
// Finishes the stable sort of 64-bit integers that are in order but for their low bits. Those that agree in
// the others lie together in a bucket, and each finds its place by counting within that (a rank sort).
// A workgroup takes a tile, which it only copies if nothing near is out of order.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

layout(constant_id = 1) const uint ITEMS = 4;
// A longer bucket that is out of order sets `failed`, and the outputs are then junk.
layout(constant_id = 2) const uint MAX_BUCKET = 256;
const uint TILE = WORKGROUP * ITEMS;

// A bucket is the 32 bits from `first_bit` on, of an element less `base`.
layout(push_constant) uniform Push {
  Source elements, payload;
  Target values, indices, failed;
  uvec2 base;
  uint row_length, first_bit, has_payload;
} p;

shared bool is_disordered;

// Before the first element, an index wraps to past the last.
uvec2 key_at(const uint index) { return offset_from(p.base, load_nth(uvec2(p.elements), min(index, p.row_length - 1), 8).xy); }

bool in_bucket(const uint index, const uvec2 other, const uvec2 key) {
  const bool same = bits_from(other, p.first_bit) == bits_from(key, p.first_bit);
  return index < p.row_length && same;
}

bool descends(const uint index) { return precedes(key_at(index), key_at(max(index, 1) - 1)); }

uint settled_place(const uint index, const uvec2 key) {
  const uint left = index - MAX_BUCKET, right = index + MAX_BUCKET;
  const bool is_long = any(bvec2(in_bucket(left, key_at(left), key), in_bucket(right, key_at(right), key)));
  uint place = index, size = is_long ? MAX_BUCKET + 1 : 1;
  for (uint at = index - 1; size <= MAX_BUCKET; at--, size++) {
    const uvec2 other = key_at(at);
    if (!in_bucket(at, other, key))
      break;
    place -= uint(precedes(key, other));
  }
  for (uint at = index + 1; size <= MAX_BUCKET; at++, size++) {
    const uvec2 other = key_at(at);
    if (!in_bucket(at, other, key))
      break;
    place += uint(precedes(other, key));
  }
  if (size <= MAX_BUCKET)
    return place;
  if (descends(index))
    p.failed.words[0] = 1;
  return index;
}

void main() {
  const uint self = gl_LocalInvocationID.x, start = WORKGROUP_INDEX * TILE;
  if (start >= p.row_length)
    return;
  if (self == 0)
    is_disordered = false;
  barrier();
  uvec2 elements[ITEMS];
  uint descents = 0, crowded = 0;
  EACH_ITEM {
    const uint index = min(start + item * WORKGROUP + self, p.row_length - 1);
    elements[item] = load_nth(uvec2(p.elements), index, 8).xy;
    const uvec2 key = offset_from(p.base, elements[item]), previous = key_at(max(index, 1) - 1), next = key_at(index + 1);
    descents += uint(precedes(key, previous));
    crowded |= (uint(in_bucket(index, previous, key)) | uint(in_bucket(index, next, key))) << item;
  }
  for (uint i = self; i < MAX_BUCKET; i += WORKGROUP)
    descents += uint(descends(start - 1 - i)) + uint(descends(start + TILE + i));
  if (descents != 0)
    is_disordered = true;
  barrier();

  crowded = is_disordered ? crowded : 0;
  EACH_ITEM {
    const uint index = start + item * WORKGROUP + self;
    if (index < p.row_length) {
      uint place = index;
      if ((crowded >> item & 1) != 0)
        place = settled_place(index, offset_from(p.base, elements[item]));
      store_nth(uvec2(p.values), place, 8, Bits(elements[item], 0, 0));
      if (p.has_payload != 0)
        p.indices.words[place] = p.payload.words[index];
    }
  }
}
