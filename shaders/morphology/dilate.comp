#version 460
// Grey dilation or erosion: each window's best sum of a cell and a weight, or the tap that gives it, or
// both. window/sweep.glsl maps windows to invocations. The linker points `meet` at a function of taps.glsl.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_spirv_intrinsics : require
#include "morphology/taps.glsl"
#include "window/elements.glsl"
#include "window/sweep.glsl"

layout(constant_id = 15) const bool VALUES = true;
layout(constant_id = 16) const bool WINNERS = false;
// The widened value of a window with no usable tap.
layout(constant_id = 17) const uint EMPTY_LOW = 0;
layout(constant_id = 18) const uint EMPTY_HIGH = 0;
// Load the nearest pixel in place of one outside the image, and then discard it. Long tiles gain by that.
layout(constant_id = 19) const bool BRANCHLESS = false;

layout(push_constant) uniform Push {
  Source x, weights;
  Target values, winners;
  uint first_tap, filter_width;
  Sweep sweep;
} p;

EXPORT(meet) { return a; }

void read_cell(const Place pixel, const bool inside, out Bits cell[LANES]) {
  UNROLLED(lane, LANES) cell[lane] = ABSENT;
  if (BRANCHLESS) {
    const uvec2 nearest = min(uvec2(pixel.row, pixel.column), uvec2(p.sweep.rows.size, p.sweep.columns.size) - 1);
    load_group(uvec2(p.x), cell_index(p.sweep, Place(pixel.image, nearest.x, nearest.y, pixel.group)), SIZE, cell);
    UNROLLED(lane, LANES) cell[lane] = convert(widen, cell[lane]) | (inside ? Bits(0) : ABSENT);
  } else if (inside) {
    load_group(uvec2(p.x), cell_index(p.sweep, pixel), SIZE, cell);
    UNROLLED(lane, LANES) cell[lane] = convert(widen, cell[lane]);
  }
}

void read_tap(const Place tap, out Bits weight[LANES]) {
  const uint number = p.first_tap + tap.row * p.filter_width + tap.column;
  load_group(uvec2(p.weights), number * p.sweep.groups.size + tap.group, SIZE, weight);
  UNROLLED(lane, LANES) weight[lane] = Bits(convert(widen, weight[lane]).xy, 0, number);
}

void begin_window(const Place window, const bool exists, out Bits state[LANES]) {
  UNROLLED(lane, LANES) state[lane] = Bits(EMPTY_LOW, EMPTY_HIGH, ~0u >> (32 - 8 * WINNER_SIZE), 0);
  if (RESUME && exists) {
    const uint index = window_index(p.sweep, window);
    Bits lanes[LANES];
    load_group(uvec2(p.values), index, RESULT_SIZE, lanes);
    UNROLLED(lane, LANES) state[lane].xy = convert(widen, lanes[lane]).xy;
    if (WINNERS) {
      load_group(uvec2(p.winners), index, WINNER_SIZE, lanes);
      UNROLLED(lane, LANES) state[lane].z = lanes[lane].x;
    }
  }
}

Bits visit(const Bits state, const Bits cell, const Bits weight) { return meet(state, cell, weight); }

void end_window(const Place window, const Bits state[LANES]) {
  const uint index = window_index(p.sweep, window);
  Bits lanes[LANES];
  if (VALUES) {
    UNROLLED(lane, LANES) lanes[lane] = convert(narrow, state[lane]);
    store_group(uvec2(p.values), index, RESULT_SIZE, lanes);
  }
  if (WINNERS) {
    UNROLLED(lane, LANES) lanes[lane] = Bits(state[lane].z, 0, 0, 0);
    store_group(uvec2(p.winners), index, WINNER_SIZE, lanes);
  }
}

void main() { sweep(p.sweep); }
