#version 460
// The value of one rank in each small window, from a tile in shared memory, by sorting networks.
//
// An invocation takes four neighbouring windows, as two pairs. It sorts the cells that all four hold, and drops
// those that are too low or too high to have the rank. For each pair it merges in the other cells that both hold,
// and drops more. Each window then picks from those and from its own cells. Adams (2021) shares work in this way.

#extension GL_GOOGLE_include_directive : require
#include "filters/networks.glsl"

// Each cell's distance in shared memory from the first window's corner: those that all four windows hold, and
// then for each pair its own, its first window's and its second's.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Taps { uint offset[]; };

#include "window/stage.glsl"

// The numbers of those cells: at most 64, 16 and 32.
layout(constant_id = 4) const uint COMMON = 4;
layout(constant_id = 5) const uint PAIRED = 2;
layout(constant_id = 6) const uint OWN = 3;
layout(constant_id = 7) const uint RANK = 4;
// The four windows lie in so many rows, in C order.
layout(constant_id = 8) const uint STACK = 2;
const uint ABREAST = 4 / STACK;

// The sorted cells that are dropped as too low, and those that are kept, of which there are at most 32.
const uint COMMON_LOW = RANK > PAIRED + OWN ? RANK - PAIRED - OWN : 0;
const uint COMMON_KEPT = (RANK < COMMON ? RANK + 1 : COMMON) - COMMON_LOW;
const uint MERGED = COMMON_KEPT + PAIRED, MERGED_RANK = RANK - COMMON_LOW;
// The length of each of the two runs that are merged, with padding.
const uint LONGER = COMMON_KEPT > PAIRED ? COMMON_KEPT : PAIRED, HALF = ROOM(LONGER);

EXPORT(sort_common) { return a; }
EXPORT(sort_paired) { return a; }
EXPORT(sort_own) { return a; }
EXPORT(merge) { return a; }

uint corner;
uvec2 common_keys[32], merged[64];

uvec2 key_at(const uint tap) { return staged_cell(corner + p.taps.offset[tap]).xy; }

void keep_common() {
  UNROLLED(i, ROOM(COMMON)) keys[i] = LAST_KEY;
  UNROLLED(i, COMMON) keys[i] = key_at(i);
  convert(sort_common, Bits(0));
  UNROLLED(i, COMMON_KEPT) common_keys[i] = keys[COMMON_LOW + i];
}

void merge_paired(const uint first) {
  UNROLLED(i, 2 * HALF) keys[i] = LAST_KEY;
  UNROLLED(i, PAIRED) keys[i] = key_at(first + i);
  convert(sort_paired, Bits(0));
  UNROLLED(i, COMMON_KEPT) keys[HALF + i] = common_keys[i];
  convert(merge, Bits(0));
  UNROLLED(i, MERGED) merged[i] = keys[i];
}

// Of all the ways to take MERGED_RANK + 1 keys from the fronts of two sorted runs, the one with the least maximum.
uvec2 pick(const uint first) {
  UNROLLED(i, ROOM(OWN)) keys[i] = LAST_KEY;
  UNROLLED(i, OWN) keys[i] = key_at(first + i);
  convert(sort_own, Bits(0));
  uvec2 least = MERGED_RANK < MERGED ? merged[MERGED_RANK] : LAST_KEY;
  UNROLLED(i, OWN) {
    const uint other = MERGED_RANK - 1 - i;
    if (i == MERGED_RANK)
      least = lesser(least, keys[i]);
    else if (other < MERGED)
      least = lesser(least, greater(keys[i], merged[other % 64]));
  }
  return least;
}

void select_pair(const Tile tile, const uint r, const uint c, const uint pair) {
  const uint first = COMMON + pair * (PAIRED + 2 * OWN), w = 2 * pair;
  merge_paired(first);
  store_result(tile, r + w / ABREAST, c + w % ABREAST * CHANNELS, from_key(pick(first + PAIRED)));
  store_result(tile, r + (w + 1) / ABREAST, c + (w + 1) % ABREAST * CHANNELS, from_key(pick(first + PAIRED + OWN)));
}

void main() {
  const Tile tile = find_tile();
  stage(tile, convert(widen, Bits(p.fill, 0, 0)));
  [[dont_unroll]] for (uint i = gl_LocalInvocationID.x; i < TILE_ROWS * TILE_WIDTH / 4; i += WORKGROUP) {
    const uint r = i / (TILE_WIDTH / ABREAST) * STACK, along = i % (TILE_WIDTH / ABREAST);
    const uint c = along / CHANNELS * (ABREAST * CHANNELS) + along % CHANNELS;
    corner = r * p.pitch + c;
    keep_common();
    select_pair(tile, r, c, 0);
    select_pair(tile, r, c, 1);
  }
}
