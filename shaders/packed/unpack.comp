#version 460
// Spreads texels over the 2x2 blocks of a dense array, leaving out the cells that it lacks.

#extension GL_GOOGLE_include_directive : require
#include "packed/texels.glsl"

layout(constant_id = 2) const uint SIZE = 4;
// An invocation's cells are two aligned runs of at most 16 bytes, one in each row.
layout(constant_id = 3) const bool RUNS = false;

void write_runs() {
  Bits lanes[LANES];
  load_texels(p.inputs[0], SIZE, lanes);
  const Texel texel = texel_at(FIRST_TEXEL);
  [[unroll]] for (uint left = 0; left < 4; left += 2) {
    uvec4 run = uvec4(0);
    [[unroll]] for (uint k = 0; k < 2 * TEXELS; k++)
      run = insert_lane(run, k, SIZE, lanes[k / 2 * 4 + left + k % 2]);
    if (has_cell(texel, left))
      store_at(advance(uvec2(p.result), dense_offset(texel, left), SIZE), 2 * TEXELS * SIZE, run);
  }
}

// Two invocations share each texel, a column each, so that neighbours store neighbouring cells.
void write_columns() {
  const uint pairs = gl_WorkGroupSize.x / 2, side = gl_LocalInvocationID.x % 2;
  const uint first = WORKGROUP_INDEX * gl_WorkGroupSize.x * TEXELS + gl_LocalInvocationID.x / 2;
  Bits lanes[LANES];
  [[unroll]] for (uint k = 0; k < LANES; k++)
    lanes[k] = load(p.inputs[0], 4 * min(first + k / 2 * pairs, p.count - 1) + k % 2 * 2 + side, SIZE);
  [[unroll]] for (uint k = 0; k < LANES; k += 2) {
    const uint index = first + k / 2 * pairs;
    const Texel texel = texel_at(index);
    [[unroll]] for (uint row = 0; row < 2; row++)
      if (index < p.count && has_cell(texel, 2 * row + side))
        store(p.result, dense_offset(texel, 2 * row + side), SIZE, lanes[k + row]);
  }
}

void main() {
  if (!RUNS)
    write_columns();
  else if (FIRST_TEXEL < p.count)
    write_runs();
}
