// Pooling's windows on each axis, which slide or are adaptive, and what an average divides by.
#ifndef POOLING_WINDOWS_GLSL
#define POOLING_WINDOWS_GLSL

#include "math/division.glsl"
#include "window/gather.glsl"

// These leave the constant ids from 25 to 29 to the kernel. An adaptive axis has 0 taps.
FOR_AXES(const uvec3, TAPS, 15, 0);
FOR_AXES(const uvec3, STRIDE, 18, 1);
FOR_AXES(const uvec3, DILATION, 21, 1);
layout(constant_id = 24) const bool AVERAGE = false;

// Positions here count from the start of the padding.
struct Margins {
  uint before;
  // An average's divisor counts the padding up to this position, or none if it is 0.
  uint counted;
};

// Where `ours` and `theirs` equal pieces cover one length, those of theirs that overlap our piece `at`.
Reach overlapping(const uint at, const uint ours, const uint theirs) {
  const uint first = divide_product(at, theirs, ours).x;
  const uvec2 end = divide_product(at + 1, theirs, ours);
  return Reach(first, end.x + min(end.y, 1) - first);
}

// Its steps are constants, so dividing by them is cheap.
Slide slide_on(const uint axis, const uint cells, const uint windows, const Margins margins) {
  return Slide(cells, windows, TAPS[axis], -margins.before, STRIDE[axis], DILATION[axis]);
}

Reach pooled_cells(const Slide slide, const uint window) {
  return slide.taps == 0 ? overlapping(window, slide.windows, slide.size) : cells_of(slide, window);
}

// An axis's factor in an average's divisor. A window with nothing to count has a sum of 0, and gets 1.
uint divisor_of(const Slide slide, const uint window, const uint counted) {
  return max(slide.taps > 0 && counted > 0 ? taps_before(slide, window, counted) : pooled_cells(slide, window).count, 1);
}

#endif
