// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits for each key and counter.
#ifndef RANDOM_PHILOX_GLSL
#define RANDOM_PHILOX_GLSL

#include "lib/storage.glsl"

const uint ROUNDS = 10;
const uvec2 MULTIPLIERS = uvec2(0xd2511f53u, 0xcd9e8d57u), KEY_STEPS = uvec2(0x9e3779b9u, 0xbb67ae85u);

// A generator's state. The counter's low word comes first.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer State {
  uvec4 counter;
  uvec2 key;
};

// The i-th of an invocation's BLOCKS blocks. Neighbouring invocations take neighbouring ones.
#define BLOCK_INDEX(i) ((WORKGROUP_INDEX * BLOCKS + (i)) * gl_WorkGroupSize.x + gl_LocalInvocationID.x)

uvec4 counted_on(uvec4 counter, uint blocks) {
  [[unroll]] for (uint i = 0; i < 4; i++) {
    uint carry;
    counter[i] = uaddCarry(counter[i], blocks, carry);
    blocks = carry;
  }
  return counter;
}

// Low word first.
uvec2 wide_product(const uint a, const uint b) {
  uvec2 product;
  umulExtended(a, b, product.y, product.x);
  return product;
}

uvec4 philox(uvec4 counter, uvec2 key) {
  [[unroll]] for (uint round = 0; round < ROUNDS; round++, key += KEY_STEPS) {
    const uvec2 first = wide_product(counter.x, MULTIPLIERS.x), second = wide_product(counter.z, MULTIPLIERS.y);
    counter = uvec4(second.y ^ counter.y ^ key.x, second.x, first.y ^ counter.w ^ key.y, first.x);
  }
  return counter;
}

#endif
