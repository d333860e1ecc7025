// What the matmul kernels are told: a batch of products of strided matrices. Split-K cuts each along
// its inner axis into splits. A layer is one split of one product, and the target is [layers, rows, columns].
#ifndef PRODUCT_GLSL
#define PRODUCT_GLSL

#include "lib/indexing.glsl"
#include "matmul/numbers.glsl"

layout(constant_id = 1) const uint SOURCE_SIZE = 4;
// The batch has several axes. With one, `batches` is no address, but the two operands' strides.
layout(constant_id = 2) const bool BATCH_TABLE = false;
// Only the first `prefix` of the `depth` products are summed.
layout(constant_id = 78) const bool PREFIX = false;
// The triangle of the result that is wanted, if not all of it: 1 for the upper, and -1 for the lower.
layout(constant_id = 23) const int TRIANGLE = 0;

layout(buffer_reference) buffer MoreInputs;

// An operand's lines are the rows of a and the columns of b. Strides are not negative, and count the
// runs in which the operand is loaded, except that along a run they count 1 for the whole run.
struct Strides {
  uint line, k;
};

layout(push_constant) uniform Push {
  Source a, b;
  Axes batches;
  Target target;
  Source inputs[2];
  MoreInputs more;
  int input_strides[6];
  Strides a_strides, b_strides;
  uint rows, columns, depth, prefix, split_depth;
  uint count; // of tiles, or of groups of sums
} p;

#include "matmul/epilogue.glsl"

uint layer, k_begin, k_end, a_start, b_start;

void enter_layer(const uint index) {
  const uint splits = (p.depth + p.split_depth - 1) / p.split_depth, batch = index / splits;
  layer = index;
  k_begin = (index - batch * splits) * p.split_depth;
  k_end = min(k_begin + p.split_depth, p.depth);
  if (PREFIX)
    k_end = clamp(p.prefix, k_begin, k_end);
  uvec2 starts = batch * uvec2(p.batches);
  if (BATCH_TABLE)
    starts = uvec2(locate(p.batches, batch).xy);
  a_start = starts.x;
  b_start = starts.y;
}

// The index of the run that starts at (line, k).
#define run_index(start, strides, line_, k_, run, along_k) \
  (start + (along_k ? (line_) * strides.line + (k_) / run * strides.k : (line_) / run * strides.line + (k_) * strides.k))

// Tiles are taken in bands of this many rows, so that those that run together share cached operands.
const uint BAND = 8;

// Enters this workgroup's layer, and gives its tile's first row and column. A workgroup past the
// last gets a tile outside the result.
uvec2 enter_tile(const uvec2 tile) {
  const uvec2 tiles = (uvec2(p.rows, p.columns) + tile - 1) / tile;
  const uint index = min(WORKGROUP_INDEX, p.count - 1), in_layer = index % (tiles.x * tiles.y);
  enter_layer(index / (tiles.x * tiles.y));
  const uint top = in_layer / (BAND * tiles.y) * BAND, height = min(BAND, tiles.x - top);
  const uint in_band = in_layer - top * tiles.y;
  if (WORKGROUP_INDEX >= p.count)
    return tiles * tile;
  return uvec2(top + in_band % height, in_band / height) * tile;
}

uint touch(const uint row, const uint column) { return touch_inputs(uvec3(layer, min(row, p.rows - 1), min(column, p.columns - 1))); }

// Whether a block has sums that are wanted. The triangle's edge is a staircase of 4 by 4 squares.
bool meets_triangle(const uvec2 corner, const uvec2 size) {
  const uvec2 first = corner / 4, last = (corner + size - 1) / 4;
  return TRIANGLE == 0 || (TRIANGLE > 0 ? first.x <= last.y : first.y <= last.x);
}

void store_sums(const uint row, const uint column, const Quad sums) {
  const uint index = IN_PLACE ? layer * p.input_strides[0] + row * p.input_strides[1] + column * p.input_strides[2]
                              : (layer * p.rows + row) * p.columns + column;
  if (row < p.rows && column < p.columns && meets_triangle(uvec2(row, column), uvec2(1)))
    finish(index, uvec3(layer, row, column), min(LANES, p.columns - column), sums);
}

#endif
