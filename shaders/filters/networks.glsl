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

// Sorts n keys from `at` on, of the first `count`, which is a constant.
#define SORT_4(at, count) MERGE_2(at, 1) MERGE_2(at + 2, 1) MERGE_4(at, 1)
#define SORT_8(at, count) SORT_4(at, count) if (count > at + 4) { SORT_4(at + 4, count) MERGE_8(at, 1) }
#define SORT_16(at, count) SORT_8(at, count) if (count > at + 8) { SORT_8(at + 8, count) MERGE_16(at, 1) }
#define SORT_32(at, count) SORT_16(at, count) if (count > at + 16) { SORT_16(at + 16, count) MERGE_32(at, 1) }
#define SORT_64(at, count) SORT_32(at, count) if (count > at + 32) { SORT_32(at + 32, count) MERGE_64(at, 1) }

#endif
