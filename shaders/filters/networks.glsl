// Batcher's odd-even merge sort (1968) of up to 64 keys in registers.
//
// Every index is a literal, since drivers take up to a minute to unroll a loop over these. Keys past the last
// are LAST_KEY, so that the driver drops their comparisons, as it does those whose results go unused.
#ifndef FILTERS_NETWORKS_GLSL
#define FILTERS_NETWORKS_GLSL

#include "filters/ranks.glsl"

#define LAST_KEY uvec2(~0u, SIZE == 8 ? ~0u : 0)

uvec2 lesser(const uvec2 a, const uvec2 b) { return SIZE < 8 ? uvec2(min(a.x, b.x), 0) : precedes(b, a) ? b : a; }
uvec2 greater(const uvec2 a, const uvec2 b) { return SIZE < 8 ? uvec2(max(a.x, b.x), 0) : precedes(b, a) ? a : b; }

uvec2 keys[64];

void order(const uint i, const uint j) {
  const uvec2 a = keys[i], b = keys[j];
  keys[i] = lesser(a, b);
  keys[j] = greater(a, b);
}

// Of n keys from `at` on and `gap` apart, the second and the third, the fourth and the fifth, and so on.
#define INNER_4(at, gap) order(at + gap, at + 2 * gap);
#define INNER_8(at, gap) INNER_4(at, gap) order(at + 3 * gap, at + 4 * gap); INNER_4(at + 4 * gap, gap)
#define INNER_16(at, gap) INNER_8(at, gap) order(at + 7 * gap, at + 8 * gap); INNER_8(at + 8 * gap, gap)
#define INNER_32(at, gap) INNER_16(at, gap) order(at + 15 * gap, at + 16 * gap); INNER_16(at + 16 * gap, gap)
#define INNER_64(at, gap) INNER_32(at, gap) order(at + 31 * gap, at + 32 * gap); INNER_32(at + 32 * gap, gap)

// The two sorted halves of such keys become one.
#define MERGE_2(at, gap) order(at, at + gap);
#define MERGE_4(at, gap) MERGE_2(at, 2 * gap) MERGE_2(at + gap, 2 * gap) INNER_4(at, gap)
#define MERGE_8(at, gap) MERGE_4(at, 2 * gap) MERGE_4(at + gap, 2 * gap) INNER_8(at, gap)
#define MERGE_16(at, gap) MERGE_8(at, 2 * gap) MERGE_8(at + gap, 2 * gap) INNER_16(at, gap)
#define MERGE_32(at, gap) MERGE_16(at, 2 * gap) MERGE_16(at + gap, 2 * gap) INNER_32(at, gap)
#define MERGE_64(at, gap) MERGE_32(at, 2 * gap) MERGE_32(at + gap, 2 * gap) INNER_64(at, gap)

#define SORT_2(at) MERGE_2(at, 1)
#define SORT_4(at) SORT_2(at) SORT_2(at + 2) MERGE_4(at, 1)
#define SORT_8(at) SORT_4(at) SORT_4(at + 4) MERGE_8(at, 1)
#define SORT_16(at) SORT_8(at) SORT_8(at + 8) MERGE_16(at, 1)
#define SORT_32(at) SORT_16(at) SORT_16(at + 16) MERGE_32(at, 1)
#define SORT_64(at) SORT_32(at) SORT_32(at + 32) MERGE_64(at, 1)

// For hooks: of the first n keys, `sort_n` sorts them all, and `merge_n` merges their halves.
#define NETWORKS(n) EXPORT(sort_##n) { SORT_##n(0) return a; } EXPORT(merge_##n) { MERGE_##n(0, 1) return a; }
NETWORKS(2) NETWORKS(4) NETWORKS(8) NETWORKS(16) NETWORKS(32) NETWORKS(64)

// The least such n for `count` keys.
#define ROOM(count) (count > 32 ? 64 : count > 16 ? 32 : count > 8 ? 16 : count > 4 ? 8 : count > 2 ? 4 : 2)

#endif
