#version 460
// The coordinates of a contiguous mask's true elements, in order. An invocation takes LANES neighbours
// of a tile. One launch packs them into bits and counts each tile's. Once the counts are summed,
// another lists a tile's in shared memory, from where neighbouring invocations write neighbours.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

const uint LANES = 16, TILE = WORKGROUP * LANES;
// The tiles that one workgroup counts.
const uint COUNTED = 4;

// The size in bytes of a coordinate.
layout(constant_id = 0) const uint SIZE = 4;

layout(push_constant) uniform Push {
  // The mask's bytes for `count`, and its bits for `list`.
  Source mask, tile_ends;
  Target target, bits;
  // The mask's axes, each with the offset of its coordinates in the target.
  Axes axes;
  uint size, tiles, found;
} p;

shared uint posted[TILE];

// One bit for each of the word's bytes that is not zero.
uint byte_flags(const uint word) {
  const uint tops = (word | (word & 0x7f7f7f7fu) + 0x7f7f7f7fu) & 0x80808080u;
  return tops * 0x00204081u >> 28;
}

// The lanes from element `first` on, one bit for each.
uint lane_flags(const uvec4 wide, const uint first) {
  const uint flags = byte_flags(wide.x) | byte_flags(wide.y) << 4 | byte_flags(wide.z) << 8 | byte_flags(wide.w) << 12;
  return bitfieldExtract(flags, 0, int(min(LANES, p.size - min(first, p.size))));
}

void count() {
  const uint me = gl_LocalInvocationID.x, first_tile = WORKGROUP_INDEX * COUNTED;
  uvec4 wide[COUNTED];
  [[unroll]] for (uint i = 0; i < COUNTED; i++)
    wide[i] = load(p.mask, min((first_tile + i) * WORKGROUP + me, (p.size - 1) / LANES), LANES);
  // Two counts share a word.
  if (me < COUNTED / 2)
    posted[me] = 0;
  barrier();
  uint pair = 0;
  [[unroll]] for (uint i = 0; i < COUNTED; i++) {
    const uint word = (first_tile + i) * WORKGROUP + me, flags = lane_flags(wide[i], word * LANES);
    if (first_tile + i < p.tiles)
      store(p.bits, word, 2, Bits(flags, 0, 0, 0));
    pair = pair >> 16 | bitCount(flags) << 16;
    if (i % 2 == 1)
      atomicAdd(posted[i / 2], pair);
  }
  barrier();
  if (me < COUNTED && first_tile + me < p.tiles)
    p.target.words[first_tile + me] = bitfieldExtract(posted[me / 2], int(me % 2 * 16), 16);
}

// The sum of `value` over the invocations before this one, taken four ways at each step.
uint sum_before(const uint value) {
  const uint me = gl_LocalInvocationID.x;
  uint sum = value;
  [[unroll]] for (uint level = 0; level < 4; level++) {
    const uint reach = 1 << 2 * level;
    posted[level * WORKGROUP + me] = sum;
    barrier();
    [[unroll]] for (uint back = reach; back < 4 * reach; back += reach)
      sum += me >= back ? posted[level * WORKGROUP + me - back] : 0;
  }
  barrier();
  return sum - value;
}

uint end_of(const uint tile) { return p.tile_ends.words[min(tile, p.tiles - 1)]; }

void list() {
  const uint tile = WORKGROUP_INDEX, flags = tile < p.tiles ? load(p.mask, INVOCATION_INDEX, 2).x : 0;
  const uint begin = tile > 0 && tile < p.tiles ? end_of(tile - 1) : 0;
  const uint end = tile < p.tiles ? min(end_of(tile), p.found) : 0;
  uint next = sum_before(bitCount(flags));
  for (uint rest = flags; rest != 0; rest &= rest - 1)
    posted[next++] = INVOCATION_INDEX * LANES + findLSB(rest);
  barrier();
  const uint outermost = p.axes.rank - 1;
  const int outermost_offset = p.axes.axis[outermost].strides.x;
  for (uint result = begin + gl_LocalInvocationID.x; result < end; result += WORKGROUP) {
    uint rest = posted[result - begin];
    for (uint i = 0; i < outermost; i++) {
      const Divisor size = Divisor(p.axes.axis[i].size.size, p.axes.axis[i].size.multiplier, p.axes.axis[i].size.shift);
      store(p.target, p.axes.axis[i].strides.x + result, SIZE, Bits(peel(rest, size), 0, 0, 0));
    }
    store(p.target, outermost_offset + result, SIZE, Bits(rest, 0, 0, 0));
  }
}

void visit() {}

void main() { visit(); }
