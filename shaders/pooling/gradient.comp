#version 460
// Pooling's gradient. Each cell adds up, in a fixed order, its shares of the windows that hold it, or the
// gradients of those that it won. window/gather.glsl maps cells to invocations.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "pooling/windows.glsl"

// With STEP, what `windows_of` needs.
FOR_AXES(const uvec3, INVERSE, 25, 0);

layout(push_constant) uniform Push {
  Source source, winners;
  Target target;
  Gather gather;
  Margins margins[3];
  // Unless 0, what every window's sum was divided by.
  int divisor;
} p;

Number sums[LANES];
uint own_cell;

Slide slide_of(const uint axis) {
  const Margins margins = p.margins[axis];
  return Slide(p.gather.targets[axis].size, p.gather.sources[axis], TAPS[axis], -margins.before, STRIDE[axis], DILATION[axis]);
}

Reach reach_of(const uint axis, const uint at) {
  if (TAPS[axis] == 0)
    return overlapping(at, p.gather.targets[axis].size, p.gather.sources[axis]);
  return windows_of(slide_of(axis), at, STEP[axis], INVERSE[axis]);
}

Number weight_of(const uint axis, const uint at, const uint window) {
  const uint count = divisor_of(axis, window, p.gather.targets[axis].size, p.gather.sources[axis], p.margins[axis]);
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
  if (INVOCATION_INDEX >= p.gather.count)
    return;
  const Seat seat = find_seat(p.gather);
  own_cell = (seat.at.z * p.gather.targets[1].size + seat.at.y) * p.gather.targets[0].size + seat.at.x;
  EACH_LANE sums[lane] = 0;
  gather(p.gather, seat);
  store_numbers(uvec2(p.target), sums);
}
