#version 460
// Pooling's gradient. Each cell adds up, in a fixed order, its shares of the windows that hold it, or the
// gradients of those that it won. walk.glsl maps cells to invocations.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "pooling/windows.glsl"

// With the stride and the dilation divided by their greatest common divisor, the latter is STEP, and this is
// the former's inverse modulo STEP.
FOR_AXES(INVERSE, 25, 0);

layout(push_constant) uniform Push {
  Source source, winners;
  Target target;
  Walk walk;
  Margins margins[3];
  // Unless 0, what every window's sum was divided by.
  int divisor;
} p;

Number sums[LANES];
uint own_cell;

Reach reach_of(const uint axis, const uint at) {
  const uint windows = p.walk.sources[axis];
  if (TAPS[axis] == 0)
    return overlapping(at, p.walk.targets[axis].size, windows);
  const uint position = at + p.margins[axis].before, span = (TAPS[axis] - 1) * DILATION[axis] + 1;
  const uint end = min(position / STRIDE[axis] + 1, windows);
  uint first = position < span ? 0 : (position - span) / STRIDE[axis] + 1;
  // Of the windows that span the cell, every STEP-th has a tap on it, or none has.
  const uint spacing = STEP[axis], shared_factor = DILATION[axis] / spacing;
  if (spacing > 1)
    first += divide_product((position - first * STRIDE[axis]) / shared_factor % spacing, INVERSE[axis], spacing).y;
  return Reach(first, first < end && position % shared_factor == 0 ? (end - first + spacing - 1) / spacing : 0);
}

Number weight_of(const uint axis, const uint at, const uint window) {
  const uint count = divisor_of(axis, window, p.walk.targets[axis].size, p.walk.sources[axis], p.margins[axis]);
  return AVERAGE ? rough_inverse(Number(p.divisor == 0 ? int(count) : axis == 0 ? p.divisor : 1)) : 1;
}

void visit(const uint index, const uint window, const bool present, const Number weight) {
  Number gradients[LANES];
  load_numbers(uvec2(p.source), index, gradients);
  if (AVERAGE) {
    EACH_LANE sums[lane] += present ? gradients[lane] * weight : 0;
  } else {
    Bits winners[LANES];
    load_group(p.winners, index, max(WINNER_SIZE, 4), winners);
    EACH_LANE sums[lane] += all(bvec2(present, winners[lane].x == own_cell)) ? gradients[lane] : 0;
  }
}

void main() {
  if (INVOCATION_INDEX >= p.walk.count)
    return;
  const Seat seat = find_seat(p.walk);
  own_cell = (seat.at.z * p.walk.targets[1].size + seat.at.y) * p.walk.targets[0].size + seat.at.x;
  EACH_LANE sums[lane] = 0;
  walk(p.walk, seat);
  store_numbers(uvec2(p.target), sums);
}
