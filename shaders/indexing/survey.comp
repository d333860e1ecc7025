#version 460
// Finds the range of exponents in each chunk of contiguous floats, in the form that limbs.glsl's header has.
// A workgroup takes one chunk, in which each invocation makes LOADS wide loads `rounds` times.

#extension GL_GOOGLE_include_directive : require
#include "indexing/limbs.glsl"
#include "lib/workgroup.glsl"

const uint LOADS = 8, SIZE = DOUBLES ? 8 : 4;

layout(push_constant) uniform Push {
  Source values;
  Target ranges, memory;
  uint count, rounds;
} p;

shared uint found[2];

void main() {
  const uint me = gl_LocalInvocationID.x, per_load = 16 / SIZE;
  if (me < 2)
    found[me] = 0;
  barrier();
  uvec2 range = uvec2(0);
  for (uint turn = WORKGROUP_INDEX * p.rounds; turn < (WORKGROUP_INDEX + 1) * p.rounds; turn++)
    [[unroll]] for (uint i = 0; i < LOADS; i++) {
      const uint nth = min((turn * LOADS + i) * WORKGROUP + me, (p.count - 1) / per_load);
      const uvec4 wide = load_nth(uvec2(p.values), nth, 16);
      [[unroll]] for (uint lane = 0; lane < per_load; lane++) {
        const Parts x = parts_of(extract_lane(wide, lane, SIZE));
        const bool counts = nth * per_load + lane < p.count && x.exponent != SPECIAL && x.significand != uvec2(0);
        range = max(range, counts ? uvec2(x.exponent, SPECIAL - x.exponent) : uvec2(0));
      }
    }
  atomicMax(found[GREATEST], range.x);
  atomicMax(found[LEAST], range.y);
  barrier();
  if (me < 2)
    p.ranges.words[2 * WORKGROUP_INDEX + me] = found[me];
  if (INVOCATION_INDEX == 0)
    p.memory.words[HAS_NEGATIVE_ZERO] = 0;
}
