#version 460
// Uniform integers. An invocation reads one block as a fraction of 128 bits, and multiplies it by the
// number of values. Each value's chance is then within 2^-128 of its share, and nothing is redrawn.

#extension GL_GOOGLE_include_directive : require
#include "random/philox.glsl"

layout(local_size_x = 256) in;
// The bytes in a result and in a bound.
layout(constant_id = 0) const uint SIZE = 4;

// A bound is an array in the result's shape if its flag is set, and else a scalar in the pointer's
// place. Differences wrap, so a `high` one past the dtype's end may be given as its lowest value.
layout(push_constant) uniform Push {
  State state;
  Source low, high;
  Target result;
  uint low_is_array, high_is_array, endpoint, count;
} p;

// On 64-bit numbers, low word first.
uvec2 sum(const uvec2 a, const uvec2 b) {
  uint carry;
  const uint low = uaddCarry(a.x, b.x, carry);
  return uvec2(low, a.y + b.y + carry);
}

// The whole part of fraction * (largest + 1).
uvec2 scaled(const uvec4 fraction, const uvec2 largest) {
  uvec2 carried = uvec2(0);
  [[unroll]] for (uint i = 0; i < 4; i++) {
    uvec2 high, low;
    umulExtended(uvec2(fraction[i]), largest, high, low);
    const uvec2 column = sum(sum(uvec2(low.x, high.x), uvec2(fraction[i], 0)), uvec2(carried.x, 0));
    carried = sum(sum(uvec2(low.y, high.y), uvec2(column.y, 0)), uvec2(carried.y, 0));
  }
  return carried;
}

uvec2 bound(const uvec2 address, const uint is_array) {
  if (is_array != 0)
    return load(address, INVOCATION_INDEX, SIZE).xy;
  return address;
}

void main() {
  if (INVOCATION_INDEX >= p.count)
    return;
  const uvec2 low = bound(uvec2(p.low), p.low_is_array), high = bound(uvec2(p.high), p.high_is_array);
  const uvec2 mask = SIZE == 8 ? uvec2(~0u) : uvec2(~0u >> (32 - 8 * min(SIZE, 4)), 0);
  const uvec2 largest = sum(sum(high, ~low), uvec2(p.endpoint, 0)) & mask;
  const uvec4 block = philox(counted_on(p.state.counter, INVOCATION_INDEX), p.state.key);
  store(p.result, INVOCATION_INDEX, SIZE, Bits(sum(low, scaled(block, largest)), 0, 0));
}
