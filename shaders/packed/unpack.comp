#version 460
// Spreads texels over the 2x2 blocks of a dense array, leaving out the cells that it lacks.

#extension GL_GOOGLE_include_directive : require
#include "packed/texels.glsl"

layout(constant_id = 2) const uint SIZE = 4;
// An invocation's cells are two aligned runs of at most 16 bytes, one in each row.
layout(constant_id = 3) const bool RUNS = false;

void main() {
  if (FIRST_TEXEL >= p.count)
    return;
  Bits lanes[LANES];
  load_texels(p.inputs[0], SIZE, lanes);
  if (RUNS) {
    const Texel texel = texel_at(FIRST_TEXEL);
    [[unroll]] for (uint left = 0; left < 4; left += 2) {
      uvec4 run = uvec4(0);
      [[unroll]] for (uint k = 0; k < 2 * TEXELS; k++)
        run = insert_lane(run, k, SIZE, lanes[k / 2 * 4 + left + k % 2]);
      if (has_cell(texel, left))
        store_at(advance(uvec2(p.result), dense_offset(texel, left), SIZE), 2 * TEXELS * SIZE, run);
    }
  } else {
    EACH_TEXEL {
      const Texel texel = texel_at(FIRST_TEXEL + t);
      EACH_CELL if (4 * t < VALID_LANES && has_cell(texel, cell))
        store(p.result, dense_offset(texel, cell), SIZE, lanes[4 * t + cell]);
    }
  }
}
