#version 460
// The value of one rank in each window of any shape, from tiles whose cells are sorted already.
//
// An invocation takes up to 32 windows of one tile, each in one bit of its words. It goes through the tile's
// cells from the least, and counts those that each window holds, in bit-sliced counters. A window's counter
// overflows at the cell that it wants. Cells come BLOCK at a time, through a tree of carry-save adders
// (Harley and Seal), which also tells which cell caused each carry.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"
#include "window/geometry.glsl"

layout(constant_id = 0) const uint SIZE = 4;
// The bits that number a tile's cells, and so hold any rank too.
layout(constant_id = 1) const uint PLANES = 13;
const uint LEVELS = 5, BLOCK = 1 << LEVELS;

// Where each of an invocation's results lies, from its first.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Steps { uint step[]; };

layout(push_constant) uniform Push {
  // `order` has each tile's places by ascending value, and `cells` is a multiple of 4.
  Source tiles, order, holders;
  Target result;
  // For each invocation: its tile's first cell, what it adds to a place to index `holders`, and its first result.
  Axes starts;
  Steps steps;
  uint count, cells, windows, rank, shift;
} p;

// Bit w of counter[k] is bit k of window w's count.
uint counter[PLANES];

// The windows whose count carries out of some level during some cells, and the bits of that cell's number.
struct Carry {
  uint windows, cell[LEVELS];
};

// Adds the carries of two spans of cells, of which `a` is the earlier, to a level of the counters.
Carry add(const uint level, const Carry a, const Carry b) {
  const uint early = counter[level] & a.windows, between = counter[level] ^ a.windows;
  Carry sum = a;
  sum.windows = early | (between & b.windows);
  counter[level] = between ^ b.windows;
  UNROLLED(k, LEVELS) sum.cell[k] = k < level ? (early & a.cell[k]) | (~early & b.cell[k]) : k == level ? ~early : 0;
  return sum;
}

uvec3 start;

Carry holding(const uint place) { return Carry(p.holders.words[place + start.y], uint[](0, 0, 0, 0, 0)); }

// Every window has its cell by the tile's last, so it does not matter what is counted after that.
Carry count_4(const uint first) {
  const uvec4 places = load_nth(uvec2(p.order), (start.x + min(first, p.cells - 4)) / 4, 16);
  const Carry early = add(0, holding(places.x), holding(places.y));
  return add(1, early, add(0, holding(places.z), holding(places.w)));
}

#define COUNT(name, level, part) Carry name(const uint first) { \
    const Carry early = part(first); \
    return add(level, early, part(first + (1 << level))); \
  }
COUNT(count_8, 2, count_4)
COUNT(count_16, 3, count_8)
COUNT(count_32, 4, count_16)

uint spread(const uint number, const uint bit) { return uint(bitfieldExtract(int(number), int(bit), 1)); }

void main() {
  if (INVOCATION_INDEX >= p.count)
    return;
  start = uvec3(locate(p.starts, INVOCATION_INDEX)) + uvec3(0, p.shift, 0);
  uint found[PLANES], pending = ~0u >> (32 - p.windows);
  UNROLLED(k, PLANES) {
    counter[k] = spread(~p.rank, k);
    found[k] = 0;
  }
  [[dont_unroll]] for (uint first = 0; first < p.cells && pending != 0; first += BLOCK) {
    const Carry block = count_32(first);
    uint carry = block.windows;
    UNROLLED(k, PLANES - LEVELS) {
      counter[LEVELS + k] ^= carry;
      carry &= ~counter[LEVELS + k];
    }
    UNROLLED(k, LEVELS) found[k] |= carry & block.cell[k];
    UNROLLED(k, PLANES - LEVELS) found[LEVELS + k] |= carry & spread(first, LEVELS + k);
    pending &= ~carry;
  }
  for (uint w = 0; w < p.windows; w++) {
    uint nth = 0;
    UNROLLED(k, PLANES) nth |= (found[k] >> w & 1) << k;
    const uint place = p.order.words[start.x + min(nth, p.cells - 1)];
    store_nth(uvec2(p.result), start.z + p.steps.step[w], SIZE, load_nth(uvec2(p.tiles), start.x + place, SIZE));
  }
}
