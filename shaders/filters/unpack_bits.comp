#version 460
// Unpacks rows of bits into bools. An invocation writes BLOCKS blocks of 16, a workgroup apart. A block may lie
// in several rows.

#extension GL_GOOGLE_include_directive : require
#include "filters/bits.glsl"

layout(constant_id = 0) const uint BLOCKS = 1;

layout(push_constant) uniform Push {
  Source x;
  Target result;
  Divisor width;
  uint words, count;
} p;

// The bits from a cell to the end of its word or row, and their number.
uvec2 piece_at(uint cell) {
  const uint column = peel(cell, p.width);
  return uvec2(p.x.words[cell * p.words + column / 32] >> column % 32, min(p.width.size - column, 32 - column % 32));
}

void write_block(const uint block, const uvec2 first_piece) {
  const uint first = 16 * block, cells = min(p.count - first, 16);
  uint bits = first_piece.x;
  for (uint done = first_piece.y; done < cells;) {
    const uvec2 piece = piece_at(first + done);
    bits = bitfieldInsert(bits, piece.x, int(done), int(16 - done));
    done += piece.y;
  }
  if (cells == 16) {
    // The product spreads a nibble over four bytes.
    store_nth(uvec2(p.result), block, 16, (uvec4(bits) >> uvec4(0, 4, 8, 12) & 15) * 0x204081u & 0x01010101u);
  } else {
    for (uint i = 0; i < cells; i++)
      store_nth(uvec2(p.result), first + i, 1, Bits(bits >> i & 1, 0, 0, 0));
  }
}

void main() {
  const uint block = WORKGROUP_INDEX * BLOCKS * gl_WorkGroupSize.x + gl_LocalInvocationID.x, last = (p.count - 1) / 16;
  uvec2 pieces[BLOCKS];
  [[unroll]] for (uint k = 0; k < BLOCKS; k++)
    pieces[k] = piece_at(16 * min(block + k * gl_WorkGroupSize.x, last));
  [[unroll]] for (uint k = 0; k < BLOCKS; k++)
    if (block + k * gl_WorkGroupSize.x <= last)
      write_block(block + k * gl_WorkGroupSize.x, pieces[k]);
}
