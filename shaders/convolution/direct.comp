#version 460
// A convolution, or a transposed one, whose groups are too thin for tiles: depthwise, above all. An
// invocation sums a block of one phase's windows, for LANES outputs.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "convolution/images.glsl"
#include "matmul/numbers.glsl"

layout(buffer_reference) buffer MoreInputs;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Sizes {
  uvec3 origin;
  uint channels; // of a group
  uvec3 cells; // of an image of the result
  uint output_stride; // of the weights, as are the next two
  uint tap_stride, channel_stride;
  Divisor outputs; // of a group
  Divisor runs; // of LANES outputs
  Divisor blocks[3]; // on each axis, with the phases interleaved
};

layout(push_constant) uniform Push {
  Images images;
  Source source, weights;
  Sizes sizes;
  Target target;
  Source inputs[2];
  MoreInputs more;
  int input_strides[6];
  uint count; // of invocations
} p;

#include "matmul/epilogue.glsl"
#include "convolution/blocks.glsl"

// Each group has one channel and one output.
layout(constant_id = 8) const bool DEPTHWISE = false;
// The weights of LANES outputs lie side by side, aligned.
layout(constant_id = 9) const bool WIDE_WEIGHTS = false;
// Or they lie one output after another, aligned, and one chunk takes them all.
layout(constant_id = 10) const bool DENSE_WEIGHTS = false;

Quad dense[CHUNK0 * CHUNK1];

// The weights of the tap that is so many into the chunk, which for the first output lies at `index`.
Quad load_weights(const uint index, const uint tap) {
  if (WIDE_WEIGHTS)
    return load_quad(uvec2(p.weights), index, LANES);
  Quad weights = Quad(0);
  EACH_LANE {
    const uint n = lane * CHUNK0 * CHUNK1 + tap;
    if (DENSE_WEIGHTS)
      weights[lane] = dense[n / 4][n % 4];
    else
      weights[lane] = load_quad(uvec2(p.weights), index + lane * p.sizes.output_stride, 1).x;
  }
  return weights;
}

void main() {
  uint image = INVOCATION_INDEX, produced;
  if (image >= p.count)
    return;
  uvec3 place = uvec3(0);
  if (CHANNELS_LAST)
    produced = peel(image, DIVISOR(p.sizes.runs)) * LANES;
  EACH_AXIS place[axis] = peel(image, DIVISOR(p.sizes.blocks[axis]));
  if (!CHANNELS_LAST)
    produced = peel(image, DIVISOR(p.sizes.runs));
  const uvec3 first_cell = place % PERIOD, first_window = place / PERIOD * uvec3(BLOCK0, BLOCK1, 1);
  const Phase phase = phase_at(first_cell, p.sizes.origin);
  const uint channels = DEPTHWISE ? 1 : p.sizes.channels;
  const uint first_channel = DEPTHWISE ? produced : quotient(produced, DIVISOR(p.sizes.outputs)) * channels;

  Quad sums[BLOCK0 * BLOCK1];
  EACH_WINDOW sums[window_y * BLOCK0 + window_x] = Quad(0);
  [[dont_unroll]] for (uint n = 0; n < channels * CHUNKS; n++) {
    const uint channel = DEPTHWISE ? 0 : n / CHUNKS;
    const uvec3 first_tap = first_tap_of(n % CHUNKS);
    const uint weights_start = produced * p.sizes.output_stride + channel * p.sizes.channel_stride;
    if (DENSE_WEIGHTS)
      [[unroll]] for (uint i = 0; i < CHUNK0 * CHUNK1; i++)
        dense[i] = load_quad(uvec2(p.weights), weights_start + 4 * i, 4);
    load_patch(image * p.images.image_stride + (first_channel + channel) * p.images.channel_stride, phase, first_window, first_tap);
    EACH_TAP {
      const uvec3 tap = first_tap + uvec3(tap_x, tap_y, 0);
      const bool exists = !PHASED || all(lessThan(tap, phase.taps));
      const uint index = weights_start + (exists ? tap_index(phase, tap) : 0) * p.sizes.tap_stride;
      const Quad weights = load_weights(index, tap_y * CHUNK0 + tap_x);
      EACH_WINDOW {
        const uint at = window_y * BLOCK0 + window_x;
        const Quad sum = sums[at] + weights * value_at(uvec2(window_x, window_y), uvec2(tap_x, tap_y));
        sums[at] = exists ? sum : sums[at];
      }
    }
  }

  const uvec3 cells = p.sizes.cells;
  const uint pixels = cells.x * cells.y * cells.z, all_outputs = p.sizes.runs.size * LANES;
  const uvec2 sizes = CHANNELS_LAST ? uvec2(pixels, all_outputs) : uvec2(all_outputs, pixels);
  EACH_WINDOW {
    const uvec3 cell = first_cell + (first_window + uvec3(window_x, window_y, 0)) * PERIOD;
    const uint pixel = flattened(cell, cells);
    const uvec3 at = CHANNELS_LAST ? uvec3(image, pixel, produced) : uvec3(image, produced, pixel);
    if (cell.x < cells.x && cell.y < cells.y)
      finish((image * sizes.x + at.y) * sizes.y + at.z, at, LANES, sums[window_y * BLOCK0 + window_x]);
  }
}
