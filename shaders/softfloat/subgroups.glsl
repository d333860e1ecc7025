// Subgroup operations on doubles. Each uses only the kind of operation that it replaces, and on 32-bit
// words, so it needs no other feature.
#ifndef SOFTFLOAT_SUBGROUPS_GLSL
#define SOFTFLOAT_SUBGROUPS_GLSL

#include "softfloat/arithmetic.glsl"
#include "softfloat/comparison.glsl"

// SPIR-V's group operations.
const uint REDUCE = 0, INCLUSIVE_SCAN = 1;

// The active invocations take turns to show their value to all.
#define SUBGROUP_FOLD(name, identity) \
  Double soft_subgroup_##name(const Double x, const uint operation) { \
    const uint rank = subgroupExclusiveAdd(1u), count = subgroupAdd(1u); \
    const uint taken = operation == REDUCE ? count : operation == INCLUSIVE_SCAN ? rank + 1 : rank; \
    Double total = identity; \
    [[dont_unroll]] for (uint turn = 0; turn < count; turn++) { \
      const Double shown = packUint2x32(subgroupOr(rank == turn ? unpackUint2x32(x) : uvec2(0))); \
      const Double next = turn == 0 ? shown : soft_##name(total, shown); \
      total = turn < taken ? next : total; \
    } \
    return total; \
  }
SUBGROUP_FOLD(add, 0ul) SUBGROUP_FOLD(multiply, ONE) SUBGROUP_FOLD(min, INFINITY) SUBGROUP_FOLD(max, INFINITY | SIGN_64)

bool soft_subgroup_all_equal(const Double x) {
  const bool same = subgroupAllEqual(unpackUint2x32(uint64_t(rank_of(x))));
  return same && !is_nan(x);
}

#endif
