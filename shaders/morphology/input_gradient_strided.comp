#version 460
// Dilation's gradient for its input, at any strides. An invocation takes one element of the input, visits
// just the windows that have a tap on it, and adds up the gradients of those that it won, in a fixed order.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "math/arithmetic.glsl"
#include "window/elements.glsl"
#include "window/geometry.glsl"

// As in _kernels/window/geometry.py.
struct Holders {
  uint tap_step, window_step, inverse;
};

layout(push_constant) uniform Push {
  Source grad, winners;
  Target result;
  Holders holders[2];
  Slide rows, columns;
  Divisor channels;
  uint first_tap, filter_width, count;
} p;

EXPORT(add) { return a; }

// The windows that have a tap on a cell: how many, the last of them, and that one's tap.
uint find_holders(const Slide slide, const Holders holders, const uint cell, out uint window, out uint tap) {
  const Reach reach = windows_of(slide, cell, holders.window_step, holders.inverse);
  window = reach.first + (reach.count - 1) * holders.window_step;
  tap = (cell - position_of(slide, window, 0)) / slide.dilation;
  return int(cell) < int(slide.origin) ? 0 : reach.count;
}

void main() {
  const uint element = INVOCATION_INDEX;
  if (element >= p.count)
    return;
  uint pixel = element, last_row, last_column, tap_row, tap_column;
  const uint channel = peel(pixel, p.channels), line = pixel / p.columns.size, image = line / p.rows.size;
  const Holders down = p.holders[0], across = p.holders[1];
  const uint rows = find_holders(p.rows, down, line - image * p.rows.size, last_row, tap_row);
  const uint columns = find_holders(p.columns, across, pixel - line * p.columns.size, last_column, tap_column);

  Bits sum = Bits(0);
  if (RESUME)
    sum = load(p.result, element, RESULT_SIZE);
  for (uint i = 0; i < rows; i++) {
    const uint last = (image * p.rows.windows + last_row - i * down.window_step) * p.columns.windows + last_column;
    const uint tap = p.first_tap + (tap_row + i * down.tap_step) * p.filter_width + tap_column;
    for (uint j = 0; j < columns; j++) {
      const uint index = (last - j * across.window_step) * p.channels.size + channel;
      if (load(p.winners, index, WINNER_SIZE).x == tap + j * across.tap_step)
        sum = add(sum, convert(widen, load(p.grad, index, SIZE)), Bits(0));
    }
  }
  store(p.result, element, RESULT_SIZE, convert(narrow, sum));
}
