#version 460
// Products of narrow floats on cooperative matrices. A workgroup takes one tile of one layer.
// variants: khr nv khr+bf16
// needs: khr GL_KHR_cooperative_matrix
// needs: bf16 GL_EXT_bfloat16

#extension GL_GOOGLE_include_directive : require
#include "matmul/cooperative_tile.glsl"
#include "matmul/product.glsl"

// `place` and `ends` are (line, k). Lines past the last repeat it, and their sums are never stored.
// A run is 8 or 1 here, and single elements are gathered.
uvec4 load_octet(const uvec2 address, const uint start, const Strides strides, const uvec2 place, const uvec2 ends,
                 const uint run, const bool along_k) {
  if (run == OCTET) {
    const uint line = min(place.x, ends.x - (along_k ? 1 : OCTET));
    return Bytes16(address).v[run_index(start, strides, line, place.y, OCTET, along_k)];
  }
  uvec4 octet = uvec4(0);
  [[unroll]] for (uint i = 0; i < OCTET; i++) {
    const uvec2 wanted = place + (along_k ? uvec2(0, i) : uvec2(i, 0)), at = min(wanted, ends - 1);
    const Bits bits = load_nth(address, start + at.x * strides.line + at.y * strides.k, 2);
    octet = insert_lane(octet, i, 2, wanted.y < ends.y ? bits : Bits(0));
  }
  return octet;
}

uvec4 load_a(const uint row, const uint k, const uint step, out bool padding) {
  padding = false;
  const Strides strides = Strides(p.a_strides.line, p.a_strides.k);
  return load_octet(uvec2(p.a), a_start, strides, uvec2(row, k), uvec2(p.rows, k_end), A_RUN, A_ALONG_K);
}

uvec4 load_b(const uint column, const uint k, const uint step, out bool padding) {
  padding = false;
  const Strides strides = Strides(p.b_strides.line, p.b_strides.k);
  return load_octet(uvec2(p.b), b_start, strides, uvec2(column, k), uvec2(p.columns, k_end), B_RUN, B_ALONG_K);
}

void main() {
  const uvec2 corner = enter_tile(uvec2(TILE_ROWS, TILE_COLUMNS));
  multiply_tile(corner, k_begin, k_end);
}
