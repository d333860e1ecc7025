#version 460
// Dilation's gradient for its input, at unit strides. The windows that hold a pixel form a window over
// the output, with the taps reversed, so this is a sweep (window/sweep.glsl) that adds up the gradients of
// those that the pixel won. It gathers in a fixed order, and so gives the same bits on every run.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "math/arithmetic.glsl"
#include "window/elements.glsl"
#include "window/sweep.glsl"

layout(push_constant) uniform Push {
  Source grad, winners;
  Target result;
  uint last_tap, filter_width;
  Sweep sweep;
} p;

EXPORT(add) { return a; }

// A gradient in .xy, and its window's winner in .z.
void read_cell(const Place window, const bool inside, out Bits cell[LANES]) {
  Bits winners[LANES];
  UNROLLED(lane, LANES) cell[lane] = Bits(0);
  UNROLLED(lane, LANES) winners[lane] = Bits(0);
  if (inside) {
    const uint index = cell_index(p.sweep, window);
    load_group(uvec2(p.grad), index, SIZE, cell);
    load_group(uvec2(p.winners), index, WINNER_SIZE, winners);
  }
  UNROLLED(lane, LANES) cell[lane] = Bits(convert(widen, cell[lane]).xy, winners[lane].x, 0);
}

void read_tap(const Place tap, out Bits number[LANES]) {
  UNROLLED(lane, LANES) number[lane] = Bits(p.last_tap - tap.row * p.filter_width - tap.column);
}

void begin_window(const Place pixel, const bool exists, out Bits sum[LANES]) {
  UNROLLED(lane, LANES) sum[lane] = Bits(0);
  if (RESUME && exists)
    load_group(uvec2(p.result), window_index(p.sweep, pixel), RESULT_SIZE, sum);
}

Bits visit(const Bits sum, const Bits cell, const Bits number) {
  const Bits more = add(sum, cell, Bits(0));
  return cell.z == number.x ? more : sum;
}

void end_window(const Place pixel, const Bits sum[LANES]) {
  Bits lanes[LANES];
  UNROLLED(lane, LANES) lanes[lane] = convert(narrow, sum[lane]);
  store_group(uvec2(p.result), window_index(p.sweep, pixel), RESULT_SIZE, lanes);
}

void main() { sweep(p.sweep); }
