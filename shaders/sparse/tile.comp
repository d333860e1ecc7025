#version 460
// Writes many copies of one block. An invocation takes ITEMS elements, `span` apart, for a group of
// COPIES copies. The groups for one piece of the block run side by side, and so share it in the cache.
// In a block of indices the items are all of one axis, and each copy moves them along that axis.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint ITEMS = 4;
layout(constant_id = 1) const uint COPIES = 16;
layout(constant_id = 2) const uint SOURCE_SIZE = 4;
layout(constant_id = 3) const uint TARGET_SIZE = 4;
layout(constant_id = 4) const bool INDICES = false;
// Copies of the block, which is contiguous, start within a line. Each copy is read afresh, from the
// cache, rotated so that neighbouring invocations write whole lines.
layout(constant_id = 5) const bool ROTATED = false;
const uint LINE = 32;

// Along an axis of `size` cells, copy c is number c / inner % count.
struct Tiling {
  uvec2 size;
  Divisor inner, count;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Tilings { Tiling axis[]; };

layout(push_constant) uniform Push {
  Source source;
  Target target;
  Axes block_axes;
  Tilings tilings;
  Divisor span, groups, rank;
  uint invocations, block_size, copies;
} p;

Tiling tiling_at(uint place) {
  const uint k = peel(place, DIVISOR(p.rank));
  return Tiling(p.tilings.axis[k].size, DIVISOR(p.tilings.axis[k].inner), DIVISOR(p.tilings.axis[k].count));
}

uvec2 shift_of(const uint copy, const Tiling tiling) {
  uint outer = quotient(copy, tiling.inner);
  const uint number = peel(outer, tiling.count);
  uvec2 shift;
  umulExtended(number, tiling.size.x, shift.y, shift.x);
  return uvec2(shift.x, shift.y + number * tiling.size.y);
}

Bits shifted(const Bits index, const uvec2 shift) {
  uint carry;
  const uint low = uaddCarry(index.x, shift.x, carry);
  return Bits(low, index.y + shift.y + carry, 0, 0);
}

void main() {
  uint piece = INVOCATION_INDEX;
  if (piece >= p.invocations)
    return;
  const uint lane = peel(piece, DIVISOR(p.span)), group = peel(piece, DIVISOR(p.groups));
  const uint slot = piece * ITEMS * p.span.size + lane;
  uint places[ITEMS];
  Bits items[ITEMS];
  Tiling tiling;
  if (!ROTATED) {
    int offsets[ITEMS];
    EACH_ITEM places[item] = min(slot + item * p.span.size, p.block_size - 1);
    EACH_ITEM offsets[item] = locate(p.block_axes, places[item]).x;
    EACH_ITEM items[item] = load(p.source, offsets[item], SOURCE_SIZE);
    if (INDICES)
      tiling = tiling_at(slot);
  }

  const uint end = min((group + 1) * COPIES, p.copies);
  for (uint copy = group * COPIES; copy < end; copy++) {
    const uint start = copy * p.block_size;
    if (ROTATED) {
      const uint turn = (0 - start) % LINE;
      EACH_ITEM {
        const uint place = min(slot + item * p.span.size, p.block_size - 1) + turn;
        places[item] = min(place, place - p.block_size);
        items[item] = load(p.source, places[item], SOURCE_SIZE);
      }
      if (INDICES)
        tiling = tiling_at(slot + turn);
    }
    const uvec2 shift = INDICES ? shift_of(copy, tiling) : uvec2(0);
    EACH_ITEM if (slot + item * p.span.size < p.block_size)
      store(p.target, start + places[item], TARGET_SIZE, INDICES ? shifted(items[item], shift) : items[item]);
  }
}
