// The grid of texels that the packed kernels walk. A texel is a 2x2 block of a matrix in C order, and
// an invocation takes TEXELS neighbours: one, or as many as fill a wide load.
#ifndef TEXELS_GLSL
#define TEXELS_GLSL

#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint LANES = 4;
// The leading axes do not merge into one, and are in the table.
layout(constant_id = 1) const bool SPILLED = false;
const uint TEXELS = LANES / 4;

#include "lib/lanes.glsl"

// Each stride is of up to four operands, in elements. A scalar input is its own "address".
layout(push_constant) uniform Push {
  ivec4 column_strides, row_strides, matrix_strides;
  Divisor columns, rows; // of texels
  Source inputs[4];
  Target result;
  Axes leading;
  uint count; // of texels
  uint odd; // bit 0 for an odd number of the matrix's columns, and bit 1 of its rows
} p;

struct Texel {
  ivec4 matrix; // each operand's offset
  int row, column;
  uint cut; // `odd`, for those edges of the matrix that the texel is on
};

// An index past the end gives the last texel.
Texel texel_at(uint index) {
  index = min(index, p.count - 1);
  const uint column = peel(index, Divisor(p.columns.size, p.columns.multiplier, p.columns.shift));
  const uint row = peel(index, Divisor(p.rows.size, p.rows.multiplier, p.rows.shift));
  ivec4 matrix = p.matrix_strides * int(index);
  if (SPILLED)
    matrix = locate(p.leading, index);
  const uint edges = uint(column == p.columns.size - 1) | uint(row == p.rows.size - 1) << 1;
  return Texel(matrix, int(row), int(column), edges & p.odd);
}

// A texel's cells are numbered 0 to 3: bit 0 is the column, and bit 1 the row.
bool has_cell(const Texel texel, const uint cell) { return (cell & texel.cut) == 0; }

// Where a cell lies in a dense first operand.
int dense_offset(const Texel texel, const uint cell) {
  const int row = 2 * texel.row + int(cell / 2), column = 2 * texel.column + int(cell % 2);
  return texel.matrix.x + row * p.row_strides.x + column * p.column_strides.x;
}

#define FIRST_TEXEL (INVOCATION_INDEX * TEXELS)
#define VALID_LANES (4 * min(TEXELS, p.count - FIRST_TEXEL))
#define load_texels(pointer, size, lanes) \
  load_lanes(advance(uvec2(pointer), int(4 * FIRST_TEXEL), size), size, VALID_LANES, lanes)
#define store_texels(pointer, size, lanes) \
  store_lanes(advance(uvec2(pointer), int(4 * FIRST_TEXEL), size), size, VALID_LANES, lanes)

#define EACH_TEXEL [[unroll]] for (uint t = 0; t < TEXELS; t++)
#define EACH_CELL [[unroll]] for (uint cell = 0; cell < 4; cell++)

#endif
