#version 460
// Keeps the first of each run of equal integers in a row (stream compaction). A workgroup takes a tile.
// One launch counts each tile's runs. Given the running sum of those, another with GATHER writes them.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

// An odd number, so that neighbours read different banks.
layout(constant_id = 1) const uint ITEMS = 7;
layout(constant_id = 2) const bool GATHER = false;
const uint TILE = WORKGROUP * ITEMS;

layout(push_constant) uniform Push {
  Source elements, ends;
  Target counts, values;
  uint row_length;
} p;

// The tile, after the element that comes before it.
shared uvec2 staged[TILE + 1];
shared uint sums[WORKGROUP / 16 * 17];
#define PREFIX_WORD(i) sums[i]
#include "sort/prefix.glsl"

// Past the end, the last element repeats, and so begins no run.
uvec2 element_at(const uint index) { return load_nth(uvec2(p.elements), min(index, p.row_length - 1), SIZE).xy; }

void main() {
  const uint self = gl_LocalInvocationID.x, start = WORKGROUP_INDEX * TILE;
  if (start >= p.row_length)
    return;
  const uint end = GATHER ? p.ends.words[WORKGROUP_INDEX] : 0;
  const uvec2 before = element_at(max(start, 1) - 1);
  uvec2 own[ITEMS];
  EACH_ITEM own[item] = element_at(start + item * WORKGROUP + self);
  EACH_ITEM staged[1 + item * WORKGROUP + self] = own[item];
  if (self == 0)
    staged[0] = start == 0 ? ~before : before;
  barrier();

  uint edges = 0, total;
  uvec2 previous = staged[self * ITEMS];
  EACH_ITEM {
    own[item] = staged[1 + self * ITEMS + item];
    edges |= uint(own[item] != previous) << item;
    previous = own[item];
  }
  uint slot = sum_before(bitCount(edges), total);
  if (!GATHER) {
    if (self == 0)
      p.counts.words[WORKGROUP_INDEX] = total;
    return;
  }
  EACH_ITEM if ((edges >> item & 1) != 0)
    staged[slot++] = own[item];
  barrier();
  EACH_ITEM if (item * WORKGROUP + self < total)
    store_nth(uvec2(p.values), end - total + item * WORKGROUP + self, SIZE, Bits(staged[item * WORKGROUP + self], 0, 0));
}
