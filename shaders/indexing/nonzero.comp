#version 460
// The coordinates of a contiguous mask's true elements, in order. A workgroup takes a tile, and an
// invocation LANES neighbours. One launch counts each tile's; once the counts are summed, another
// lists them in shared memory, from where neighbouring invocations write neighbouring results.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/storage.glsl"

const uint WORKGROUP = 256, LANES = 16, TILE = WORKGROUP * LANES;
layout(local_size_x = WORKGROUP) in;

// The size in bytes of a coordinate.
layout(constant_id = 0) const uint SIZE = 4;

layout(push_constant) uniform Push {
  Source mask, tile_ends;
  Target target;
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

uint read_flags(const uint first) {
  if (first >= p.size)
    return 0;
  const uvec4 wide = load(p.mask, first / LANES, LANES);
  const uint flags = byte_flags(wide.x) | byte_flags(wide.y) << 4 | byte_flags(wide.z) << 8 | byte_flags(wide.w) << 12;
  return bitfieldExtract(flags, 0, int(min(LANES, p.size - first)));
}

void count(const uint tile, const uint flags) {
  if (gl_LocalInvocationID.x == 0)
    posted[0] = 0;
  barrier();
  atomicAdd(posted[0], bitCount(flags));
  barrier();
  if (gl_LocalInvocationID.x == 0 && tile < p.tiles)
    p.target.words[tile] = posted[0];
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

void list(const uint tile, const uint flags) {
  const uint begin = tile > 0 && tile < p.tiles ? p.tile_ends.words[tile - 1] : 0;
  const uint end = tile < p.tiles ? min(p.tile_ends.words[tile], p.found) : 0;
  uint next = sum_before(bitCount(flags));
  [[unroll]] for (uint lane = 0; lane < LANES; lane++)
    if ((flags >> lane & 1) != 0)
      posted[next++] = tile * TILE + gl_LocalInvocationID.x * LANES + lane;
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

void visit(const uint tile, const uint flags) {}

void main() { visit(WORKGROUP_INDEX, read_flags(INVOCATION_INDEX * LANES)); }
