#version 460
// Uniform integers. Each is one block, read as a fraction of 128 bits, times the number of values. So a
// value's chance is within 2^-128 of its share, and nothing is redrawn. An invocation takes BLOCKS blocks.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "random/philox.glsl"

// The bytes in a result and in a bound.
layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint BLOCKS = 4;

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
  // The usual case, in which the factor and what is carried fit in a word.
  [[dont_flatten]] if (largest.y == 0 && largest.x != ~0u) {
    [[unroll]] for (uint i = 0; i < 4; i++)
      carried.x = sum(wide_product(fraction[i], largest.x + 1), carried).y;
    return carried;
  }
  [[unroll]] for (uint i = 0; i < 4; i++) {
    uvec2 high, low;
    umulExtended(uvec2(fraction[i]), largest, high, low);
    const uvec2 column = sum(sum(uvec2(low.x, high.x), uvec2(fraction[i], 0)), uvec2(carried.x, 0));
    carried = sum(sum(uvec2(low.y, high.y), uvec2(column.y, 0)), uvec2(carried.y, 0));
  }
  return carried;
}

uvec2 bound(const uvec2 address, const uint is_array, const uint index) {
  if (is_array != 0)
    return load(address, index, SIZE).xy;
  return address;
}

// From up to so many values, a block's top word nearly always settles the choice alone.
const uint FEW_VALUES = 1 << 22;

// The largest value less the lowest.
uvec2 span(const uvec2 low, const uvec2 high) {
  const uvec2 mask = SIZE == 8 ? uvec2(~0u) : uvec2(~0u >> (32 - 8 * min(SIZE, 4)), 0);
  return sum(sum(high, ~low), uvec2(p.endpoint, 0)) & mask;
}

// Stores the invocation's values from each block's top word or two, and tells whether the others could change
// none. That spares parts of Philox's last three rounds, and half of its first two, as only the counter's low
// word varies. It serves scalar bounds that are less than 2^32 apart, in a workgroup that is full.
bool settled_by_top_words(const uvec4 counter, const uvec2 key) {
  const uint blocks = BLOCKS * WORKGROUP, first = WORKGROUP_INDEX * blocks;
  const uvec4 start = counted_on(counter, first);
  const uvec2 low = uvec2(p.low), largest = span(low, uvec2(p.high));
  if ((p.low_is_array | p.high_is_array | largest.y) != 0 || largest.x == ~0u || first + blocks > p.count ||
      start.x > ~blocks)
    return false;
  const uvec2 address = advance(uvec2(p.result), int(BLOCK_INDEX(0)), SIZE);
  const uint own = start.x + gl_LocalInvocationID.x, values = largest.x + 1;
  uint greatest_rest = 0;
  [[dont_flatten]] if (values <= FEW_VALUES) {
    [[unroll]] for (uint i = 0; i < BLOCKS; i++) {
      const uvec2 product = wide_product(philox(uvec4(own + i * WORKGROUP, start.yzw), key).w, values);
      greatest_rest = max(greatest_rest, product.x);
      store_nth(address, i * WORKGROUP, SIZE, Bits(sum(low, uvec2(product.y, 0)), 0, 0));
    }
    // The other words add at most `largest` to a product's low word.
    return greatest_rest <= ~largest.x;
  }
  [[dont_unroll]] for (uint i = 0; i < BLOCKS; i++) {
    const uvec4 block = philox(uvec4(own + i * WORKGROUP, start.yzw), key);
    const uvec2 product = sum(wide_product(block.w, values), uvec2(wide_product(block.z, values).y, 0));
    greatest_rest = max(greatest_rest, product.x);
    store_nth(address, i * WORKGROUP, SIZE, Bits(sum(low, uvec2(product.y, 0)), 0, 0));
  }
  // And here at most 1.
  return greatest_rest != ~0u;
}

void main() {
  const uvec4 counter = p.state.counter;
  const uvec2 key = p.state.key;
  if (settled_by_top_words(counter, key))
    return;
  [[dont_unroll]] for (uint i = 0; i < BLOCKS; i++) {
    const uint index = BLOCK_INDEX(i);
    if (index >= p.count)
      return;
    const uvec2 low = bound(uvec2(p.low), p.low_is_array, index), high = bound(uvec2(p.high), p.high_is_array, index);
    const uvec4 block = philox(counted_on(counter, index), key);
    store(p.result, index, SIZE, Bits(sum(low, scaled(block, span(low, high))), 0, 0));
  }
}
