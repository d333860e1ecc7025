#version 460
// The value of one rank in each small window, from a tile in shared memory. An invocation takes one
// window at a time through an odd-even merge sort (Batcher, 1968), in registers. The driver drops the
// comparisons that the wanted rank does not depend on.

#extension GL_GOOGLE_include_directive : require
#include "filters/ranks.glsl"

// Each tap's distance in shared memory from its window's corner.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Taps { uint offset[]; };

#include "window/stage.glsl"

// At most 32.
layout(constant_id = 4) const uint TAPS = 9;
layout(constant_id = 5) const uint RANK = 4;

uvec2 keys[TAPS];

// One layer of the merge of sorted runs of `size` keys: it compares keys `gap` apart.
void compare_layer(const uint size, const uint gap) {
  if (size < TAPS)
    UNROLLED(i, TAPS) {
      const uint j = i + gap;
      if (j < TAPS && i / (2 * size) == j / (2 * size) && ((i & gap) == 0) == (gap == size)) {
        const uvec2 a = keys[i], b = keys[min(j, TAPS - 1)];
        keys[i] = SIZE < 8 ? min(a, b) : precedes(b, a) ? b : a;
        keys[min(j, TAPS - 1)] = SIZE < 8 ? max(a, b) : precedes(b, a) ? a : b;
      }
    }
}

// By macro, because drivers may not unroll a loop this large.
#define FROM_1(size) compare_layer(size, 1);
#define FROM_2(size) compare_layer(size, 2); FROM_1(size)
#define FROM_4(size) compare_layer(size, 4); FROM_2(size)
#define FROM_8(size) compare_layer(size, 8); FROM_4(size)
#define FROM_16(size) compare_layer(size, 16); FROM_8(size)

void main() {
  const Tile tile = find_tile();
  stage(tile, convert(widen, Bits(p.fill, 0, 0)));
  uint offsets[TAPS];
  UNROLLED(tap, TAPS) offsets[tap] = p.taps.offset[tap];
  [[dont_unroll]] for (uint i = gl_LocalInvocationID.x; i < TILE_ROWS * TILE_WIDTH; i += WORKGROUP) {
    const uint r = i / TILE_WIDTH, c = i % TILE_WIDTH;
    UNROLLED(tap, TAPS) keys[tap] = staged_cell(r * p.pitch + c + offsets[tap]).xy;
    FROM_1(1) FROM_2(2) FROM_4(4) FROM_8(8) FROM_16(16)
    store_result(tile, r, c, from_key(keys[RANK]));
  }
}
