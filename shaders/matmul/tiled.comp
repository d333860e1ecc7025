#version 460
// Matrix products of any dtype. A workgroup takes one tile of one layer.
// variants: f32 u32 c64 int64+u64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "matmul/product.glsl"
#include "matmul/tile.glsl"

// Lines past the last repeat it, and their sums are never stored.
Bits load_a(const uint row, const uint k, const uint step, out bool padding) {
  padding = false;
  const uint line = min(row, p.rows - (A_ALONG_K ? 1 : A_RUN));
  return load_nth(uvec2(p.a), run_index(a_start, p.a_strides, line, k, A_RUN, A_ALONG_K), A_RUN * SOURCE_SIZE);
}

Bits load_b(const uint column, const uint k, const uint step, out bool padding) {
  padding = false;
  const uint line = min(column, p.columns - (B_ALONG_K ? 1 : B_RUN));
  return load_nth(uvec2(p.b), run_index(b_start, p.b_strides, line, k, B_RUN, B_ALONG_K), B_RUN * SOURCE_SIZE);
}

Quad decode_run(const Bits bits, const uint run) { return widen_run(bits, run, SOURCE_SIZE); }

void main() {
  const uvec2 corner = enter_tile(uvec2(TILE_ROWS, TILE_COLUMNS));
  if (meets_triangle(corner, uvec2(TILE_ROWS, TILE_COLUMNS)))
    multiply_tile(corner, k_begin, k_end);
}
