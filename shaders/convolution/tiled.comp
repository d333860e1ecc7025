#version 460
// A convolution, or a transposed one, as the product of the weights and the patches of its source: an implicit
// GEMM (Chetlur et al., 2014). A workgroup takes one tile of one group, phase and part of split-K. The result's
// innermost axis gives the columns.
// variants: f32 float64+f64 khr nv khr+bf16
// needs: khr GL_KHR_cooperative_matrix
// needs: bf16 GL_EXT_bfloat16

#extension GL_GOOGLE_include_directive : require
#include "convolution/core.glsl"

layout(constant_id = 19) const bool CHANNELS_LAST = false;

layout(buffer_reference) buffer MoreInputs;
layout(buffer_reference) buffer Sizes;

// The weights of a group are a matrix of outputs by entries, the entries ordered as a patch's.
layout(push_constant) uniform Push {
  Images images;
  Source source, weights;
  Sizes sizes;
  Target target;
  Source inputs[2];
  MoreInputs more;
  int input_strides[6];
  Divisor channels; // of a group
  uint entry_stride;
} p;

#include "convolution/patches.glsl"
#include "matmul/epilogue.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Sizes {
  uvec3 origin;
  uint count; // of tiles
  uvec3 cells; // of an image of the result
  uvec3 phases;
  uint images;
  uint groups, outputs, split_depth, group_stride, output_stride;
  Grid grid;
};

Phase phase;
Grid grid;
uvec3 cells, first_cell;
uint group, group_start, output_stride, all_outputs, first_image;

uint index_in(const bool a, uint line, uint k, const uint step, out bool padding) {
  const bool of_source = a == CHANNELS_LAST;
  uvec3 tap;
  if (of_source || PHASED)
    tap = take_tap(k, step, DIVISOR(p.channels), phase);
  if (!of_source) {
    padding = false;
    return group_start + line * output_stride + (PHASED ? tap_index(phase, tap) * p.channels.size + k : k) * p.entry_stride;
  }
  const uvec3 window = window_at(peel(line, grid.image), grid);
  const uint start = line * p.images.image_stride + group * p.channels.size * p.images.channel_stride;
  return start + offset_of_tap(phase, window, tap, padding) + k * p.images.channel_stride;
}

// Whether the result has this sum, and its coordinates there: the image, then in the order of memory.
bool find_sum(const uint row, const uint column, out uvec3 at) {
  bool inside = row < rows && column < columns;
  uint image = CHANNELS_LAST ? row : column, pixel = peel(image, grid.image);
  if (PHASED) {
    const uvec3 cell = first_cell + window_at(pixel, grid) * PERIOD;
    inside = inside && all(lessThan(cell, cells));
    pixel = flattened(cell, cells);
  }
  at = CHANNELS_LAST ? uvec3(image, pixel, group * columns + column) : uvec3(image, group * rows + row, pixel);
  return inside;
}

uint touch(const uint row, const uint column) {
  uvec3 at;
  const bool inside = find_sum(row, column, at);
  return touch_inputs(inside ? at : uvec3(0));
}

// Each split has a whole result of its own.
void store_sums(const uint row, const uint column, const Quad sums) {
  const uint pixels = PHASED ? cells.x * cells.y * cells.z : grid.image.size;
  const uvec2 sizes = CHANNELS_LAST ? uvec2(pixels, all_outputs) : uvec2(all_outputs, pixels);
  [[unroll]] for (uint lane = 0; lane < 4; lane += LANES) {
    uvec3 at;
    if (find_sum(row, column + lane, at))
      finish(((first_image + at.x) * sizes.x + at.y) * sizes.y + at.z, at, LANES, LANES == 4 ? sums : Quad(sums[lane]));
  }
}

void main() {
  uint index = WORKGROUP_INDEX;
  if (index < p.sizes.count) {
    grid = GRID(p.sizes.grid);
    const uvec2 lines = uvec2(p.sizes.images * grid.image.size, p.sizes.outputs);
    const uvec2 tile = uvec2(CHANNELS_LAST ? TILE_ROWS : TILE_COLUMNS, CHANNELS_LAST ? TILE_COLUMNS : TILE_ROWS);
    const uvec2 tiles = (lines + tile - 1) / tile;
    // Workgroups that read the same pixels, or write the same cache lines, are neighbours.
    first_cell = uvec3(0);
    EACH_AXIS if (PERIOD[axis] > 1)
      first_cell[axis] = take(index, p.sizes.phases[axis]);
    uvec2 corner;
    corner.y = take(index, tiles.y) * tile.y;
    group = take(index, p.sizes.groups);
    corner.x = take(index, tiles.x) * tile.x;

    phase = phase_at(first_cell, p.sizes.origin);
    cells = p.sizes.cells;
    group_start = group * p.sizes.group_stride;
    output_stride = p.sizes.output_stride;
    all_outputs = p.sizes.groups * lines.y;
    first_image = index * p.sizes.images;
    a_address = CHANNELS_LAST ? uvec2(p.source) : uvec2(p.weights);
    b_address = CHANNELS_LAST ? uvec2(p.weights) : uvec2(p.source);
    rows = CHANNELS_LAST ? lines.x : lines.y;
    columns = CHANNELS_LAST ? lines.y : lines.x;
    const uint depth = phase.taps.x * phase.taps.y * phase.taps.z * p.channels.size;
    k_begin = min(index * p.sizes.split_depth, depth);
    k_end = min(k_begin + p.sizes.split_depth, depth);
    multiply_tile(CHANNELS_LAST ? corner : corner.yx, k_begin, k_end);
  }
}
