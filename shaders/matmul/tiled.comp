#version 460
// Matrix products of any dtype. A workgroup takes one tile of one layer.
// variants: f32 u32 c64 int64+u64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "matmul/product.glsl"
#include "matmul/tile.glsl"

Quad load_a(const uint row, const uint k) {
  Quad values = Quad(0);
  if (all(lessThan(uvec2(row, k), uvec2(p.rows, k_end))))
    values = load_run(uvec2(p.a), run_index(a_start, p.a_strides, row, k, A_RUN, A_ALONG_K), A_RUN, SOURCE_SIZE);
  return values;
}

Quad load_b(const uint column, const uint k) {
  Quad values = Quad(0);
  if (all(lessThan(uvec2(column, k), uvec2(p.columns, k_end))))
    values = load_run(uvec2(p.b), run_index(b_start, p.b_strides, column, k, B_RUN, B_ALONG_K), B_RUN, SOURCE_SIZE);
  return values;
}

void main() {
  const uvec2 corner = enter_tile(uvec2(TILE_ROWS, TILE_COLUMNS));
  multiply_tile(corner, k_begin, k_end);
}
