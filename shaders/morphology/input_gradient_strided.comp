#version 460
// Dilation's gradient for its input, at any strides. An invocation takes one element of the input, visits
// just the windows that have a tap on it, and adds up the gradients of those that it won, in a fixed order.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "math/arithmetic.glsl"
#include "morphology/elements.glsl"
#include "window/geometry.glsl"

layout(local_size_x = 256) in;

layout(push_constant) uniform Push {
  Source grad, winners;
  Target result;
  // From one window with a tap on a position to the next, on each axis: taps forward and windows back.
  uvec2 tap_step, window_step;
  Slide rows, columns;
  Divisor channels;
  uint first_tap, filter_width, count;
} p;

EXPORT(add) { return a; }

void main() {
  const uint element = INVOCATION_INDEX;
  if (element >= p.count)
    return;
  uint pixel = element, i, first_j;
  const uint channel = peel(pixel, p.channels), line = pixel / p.columns.size, image = line / p.rows.size;
  const uint first_q = first_tap_on(p.columns, pixel - line * p.columns.size, first_j);
  uint tap_row = first_tap_on(p.rows, line - image * p.rows.size, i);

  Bits sum = Bits(0);
  if (RESUME)
    sum = load(p.result, element, RESULT_SIZE);
  for (; tap_row < p.rows.taps && i < p.rows.windows; tap_row += p.tap_step.x, i -= p.window_step.x) {
    const uint row = (image * p.rows.windows + i) * p.columns.windows;
    uint j = first_j;
    for (uint q = first_q; q < p.columns.taps && j < p.columns.windows; q += p.tap_step.y, j -= p.window_step.y) {
      const uint index = (row + j) * p.channels.size + channel;
      if (load(p.winners, index, WINNER_SIZE).x == p.first_tap + tap_row * p.filter_width + q)
        sum = add(sum, convert(widen, load(p.grad, index, SIZE)), Bits(0));
    }
  }
  store(p.result, element, RESULT_SIZE, convert(narrow, sum));
}
