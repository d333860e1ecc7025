// Pairs places of a dense array with the elements of another array that index arrays pick. An invocation has four
// places in hand, a workgroup's width apart. A kernel may first define MORE_CONSTANTS, to add push constants.
#ifndef INDEXING_PICKS_GLSL
#define INDEXING_PICKS_GLSL

#include "lib/faults.glsl"
#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

const uint ITEMS = 4;

layout(constant_id = 0) const uint SIZE = 4;
// If there is one vector of signed indices and no other axis, their size, and then no table is read. Otherwise 0.
layout(constant_id = 20) const uint VECTOR_INDEX_SIZE = 0;

// One index array, and the axis that it picks from.
struct Pick {
  Source indices;
  Axes axes;
  uint itemsize, is_signed;
  uint size, wrap; // `wrap` is added to a negative index
  int stride;
};

// One more pick follows the last, since lavapipe reads its `axes` as it leaves the loop; see lib/prelude.glsl.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Picks {
  uint count;
  Pick pick[];
};

layout(push_constant) uniform Push {
  Source source;
  Target target;
  Axes picked_axes, dense_axes;
  Picks picks;
  Faults faults;
  Source indices;
  uint count;
  int key_shift, bad_key;
  // For the vector of indices: its pick, and the strides along it.
  uint size, wrap;
  int stride, index_step, dense_step;
#ifdef MORE_CONSTANTS
  MORE_CONSTANTS
#endif
} p;

// For each of the four places: its number, its two offsets, and whether it exists and its indices are good.
uvec4 place;
ivec4 picked, dense;
bvec4 live, good;
// What the source has at those places, if `bring` is linked. It loads them before the indices are waited for.
Bits brought[ITEMS];

void bring() {}
void bring_values() { EACH_ITEM brought[item] = load(p.source, dense[item], SIZE); }

// The first operand's offsets at the four places. The table is read once for all of them.
ivec4 walk(const uvec2 table) {
  Axes axes = Axes(table);
  uvec4 rest = place;
  ivec4 offsets = ivec4(0);
  const uint outermost = axes.rank - 1;
  for (uint i = 0; i < outermost; i++) {
    const Divisor size = Divisor(axes.axis[i].size.size, axes.axis[i].size.multiplier, axes.axis[i].size.shift);
    const int stride = axes.axis[i].strides.x;
    EACH_ITEM offsets[item] += stride * int(peel(rest[item], size));
  }
  return offsets + axes.axis[outermost].strides.x * ivec4(rest);
}

// An integer of any dtype as the two words of a 64-bit one, cut from the aligned 8 bytes around it.
uvec2 load_index(const uvec2 address, const uint itemsize, const bool is_signed) {
  const uvec2 words = load_at(uvec2(address.x & ~7u, address.y), 8).xy;
  const uint spare = 32 - 8 * min(itemsize, 4);
  const uint top = ((address.x & 4u) == 0 ? words.x : words.y) << (spare - 8 * (address.x & 3u));
  const uvec2 narrow = is_signed ? uvec2(int(top) >> spare, int(top) >> 31) : uvec2(top >> spare, 0);
  return itemsize == 8 ? words : narrow;
}

void apply_index(const uint item, const uvec2 index, const bool is_signed, const uint size, const uint wrap,
                 const int stride) {
  const bool negative = is_signed && int(index.x) < 0;
  const uint position = index.x + (negative ? wrap : 0);
  if (index.y == (negative ? ~0u : 0u) && position < size) {
    picked[item] += stride * int(position);
  } else {
    good[item] = false;
    report_bad_index(p.faults, index, size);
  }
}

void apply_vector() {
  uvec2 index[ITEMS];
  EACH_ITEM {
    index[item] = load(p.indices, int(place[item]) * p.index_step, VECTOR_INDEX_SIZE).xy;
    if (VECTOR_INDEX_SIZE == 4)
      index[item].y = int(index[item].x) >> 31;
  }
  EACH_ITEM apply_index(item, index[item], true, p.size, p.wrap, p.stride);
}

void apply_pick(const uint k) {
  const uint itemsize = p.picks.pick[k].itemsize, size = p.picks.pick[k].size, wrap = p.picks.pick[k].wrap;
  const bool is_signed = p.picks.pick[k].is_signed != 0;
  const int stride = p.picks.pick[k].stride;
  const uvec2 indices = uvec2(p.picks.pick[k].indices);
  const ivec4 offsets = walk(uvec2(p.picks.pick[k].axes));
  uvec2 index[ITEMS];
  EACH_ITEM index[item] = load_index(advance(indices, offsets[item], itemsize), itemsize, is_signed);
  EACH_ITEM apply_index(item, index[item], is_signed, size, wrap, stride);
}

// Takes up this invocation's places in a tile of WORKGROUP * ITEMS, and tells whether it has any.
bool pick_in(const uint tile) {
  place = tile * WORKGROUP * ITEMS + gl_LocalInvocationID.x + WORKGROUP * uvec4(0, 1, 2, 3);
  live = lessThan(place, uvec4(p.count));
  if (!live.x)
    return false;
  place = min(place, p.count - 1);
  good = bvec4(true);
  const bool is_vector = VECTOR_INDEX_SIZE != 0;
  picked = is_vector ? ivec4(0) : walk(uvec2(p.picked_axes));
  dense = is_vector ? ivec4(place) * p.dense_step : walk(uvec2(p.dense_axes));
  bring();
  if (is_vector)
    apply_vector();
  else
    for (uint k = 0; k < p.picks.count; k++)
      apply_pick(k);
  return true;
}

#endif
