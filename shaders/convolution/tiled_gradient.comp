#version 460
// The gradient of a convolution's weights: the product of the result's gradient and the source's patches,
// summed over the windows, as an implicit GEMM. A workgroup takes one tile of one group and part of split-K.
// The target, in the type of the sums, is [splits, groups, outputs, taps, channels].
// variants: f32 float64+f64 khr nv khr+bf16
// needs: khr GL_KHR_cooperative_matrix
// needs: bf16 GL_EXT_bfloat16

#extension GL_GOOGLE_include_directive : require
#include "convolution/core.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Sizes {
  uvec3 origin;
  uint count; // of tiles
  uint groups, outputs, depth, split_depth;
  Divisor channels; // of a group
};

layout(push_constant) uniform Push {
  Images images;
  Source source, gradient;
  Sizes sizes;
  Target target;
  Divisor image, axes[2]; // a Grid
  uint image_stride, output_stride, pixel_stride; // the gradient's
} p;

#include "convolution/patches.glsl"

// The sums that are stored at once, 1 or 4.
layout(constant_id = 24) const uint LANES = 4;
#include "lib/lanes.glsl"

Phase phase;
Divisor channels;
uint group, first_column, first_row;

uint index_in(const bool a, uint line, uint k, const uint step, out bool padding) {
  const uint pixel = peel(k, DIVISOR(p.image));
  if (a) {
    padding = false;
    return (group * rows + line) * p.output_stride + (k * p.image_stride + pixel * p.pixel_stride);
  }
  const uvec3 tap = take_tap(line, first_column, channels, phase);
  const uint offset = offset_of_tap(phase, window_at(pixel, GRID(p)), tap, padding);
  return (group * channels.size + line) * p.images.channel_stride + (k * p.images.image_stride + offset);
}

uint touch(const uint row, const uint column) { return 0; }

void store_sums(const uint row, const uint column, const Quad sums) {
  [[unroll]] for (uint first = 0; first < 4; first += LANES) {
    Bits lanes[LANES];
    EACH_LANE
      lanes[lane] = encode_number(sums[first + lane]);
    const uint index = (first_row + row) * columns + column + first;
    if (row < rows && column + first < columns)
      store_lanes(advance(uvec2(p.target), int(index), SUM_SIZE), SUM_SIZE, LANES, lanes);
  }
}

void main() {
  uint index = WORKGROUP_INDEX;
  if (index < p.sizes.count) {
    phase = phase_at(uvec3(0), p.sizes.origin);
    channels = DIVISOR(p.sizes.channels);
    a_address = uvec2(p.gradient);
    b_address = uvec2(p.source);
    rows = p.sizes.outputs;
    columns = TAPS0 * TAPS1 * TAPS2 * channels.size;
    first_column = take(index, (columns + TILE_COLUMNS - 1) / TILE_COLUMNS) * TILE_COLUMNS;
    const uint top = take(index, (rows + TILE_ROWS - 1) / TILE_ROWS) * TILE_ROWS;
    first_row = index * rows;
    group = take(index, p.sizes.groups);
    k_begin = index * p.sizes.split_depth;
    k_end = min(k_begin + p.sizes.split_depth, p.sizes.depth);
    multiply_tile(uvec2(top, first_column), k_begin, k_end);
  }
}
