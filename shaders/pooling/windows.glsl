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

// How many of a window's taps come before a position. This and what follows read the constants themselves:
// passed in a `Slide`, they make an average's gradient up to 8 % slower on NVIDIA's driver.
uint taps_before(const uint axis, const uint window, const uint position) {
  const uint start = window * STRIDE[axis];
  return min((max(position, start) - start + DILATION[axis] - 1) / DILATION[axis], TAPS[axis]);
}

Reach cells_of(const uint axis, const uint window, const uint cells, const uint windows, const Margins margins) {
  if (TAPS[axis] == 0)
    return overlapping(window, windows, cells);
  const uint skipped = taps_before(axis, window, margins.before);
  const uint first = window * STRIDE[axis] + skipped * DILATION[axis] - margins.before;
  return Reach(first, taps_before(axis, window, margins.before + cells) - skipped);
}

// An axis's factor in an average's divisor. A window with nothing to count has a sum of 0, and gets 1.
uint divisor_of(const uint axis, const uint window, const uint cells, const uint windows, const Margins margins) {
  const bool padded = TAPS[axis] > 0 && margins.counted > 0;
  return max(padded ? taps_before(axis, window, margins.counted) : cells_of(axis, window, cells, windows, margins).count, 1);
}

#endif
