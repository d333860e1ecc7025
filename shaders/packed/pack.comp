#version 460
// Gathers 2x2 blocks of a dense array of any strides into texels, with zeros for the missing cells.

#extension GL_GOOGLE_include_directive : require
#include "packed/texels.glsl"

layout(constant_id = 2) const uint SIZE = 4;
// An invocation's cells are two aligned runs of at most 16 bytes, one in each row.
layout(constant_id = 3) const bool RUNS = false;

void main() {
  if (FIRST_TEXEL >= p.count)
    return;
  Bits lanes[LANES];
  if (RUNS) {
    const Texel texel = texel_at(FIRST_TEXEL);
    [[unroll]] for (uint left = 0; left < 4; left += 2) {
      uvec4 run = uvec4(0);
      if (has_cell(texel, left))
        run = load_at(advance(uvec2(p.inputs[0]), dense_offset(texel, left), SIZE), 2 * TEXELS * SIZE);
      [[unroll]] for (uint k = 0; k < 2 * TEXELS; k++)
        lanes[k / 2 * 4 + left + k % 2] = extract_lane(run, k, SIZE);
    }
  } else {
    EACH_TEXEL {
      const Texel texel = texel_at(FIRST_TEXEL + t);
      // A missing cell reads its neighbour, so that no load waits on a branch.
      EACH_CELL {
        const Bits bits = load(p.inputs[0], dense_offset(texel, cell & ~texel.cut), SIZE);
        lanes[4 * t + cell] = has_cell(texel, cell) ? bits : Bits(0);
      }
    }
  }
  store_texels(p.result, SIZE, lanes);
}
