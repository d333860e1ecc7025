// Which cells a pooling window holds on one axis, and which windows hold a cell.
#ifndef POOLING_WINDOWS_GLSL
#define POOLING_WINDOWS_GLSL

#include "math/division.glsl"
#include "pooling/walk.glsl"

// These leave the constant ids from 25 on to the kernel. An adaptive axis has 0 taps.
FOR_AXES(TAPS, 14, 0);
FOR_AXES(STRIDE, 17, 1);
FOR_AXES(DILATION, 20, 1);
layout(constant_id = 23) const bool AVERAGE = false;
// The bytes in a window's winner, which is its greatest cell's number, or -1. Without winners, 0.
layout(constant_id = 24) const uint WINNER_SIZE = 0;

// Positions here count from the start of the padding.
struct Margins {
  uint before;
  // An average's divisor counts the padding up to this position, or none if it is 0.
  uint counted;
};

// The quotient and the remainder of a * b by c. All of them are below 2^31, though the product need not be.
uvec2 divide_product(const uint a, const uint b, const uint c) {
  uint high, low;
  umulExtended(a, b, high, low);
  if (high == 0)
    return uvec2(low / c, low % c);
  for (uint bit = 0; bit < 32; bit++) {
    high = high << 1 | low >> 31;
    low = low << 1 | uint(high >= c);
    high -= high >= c ? c : 0;
  }
  return uvec2(low, high);
}

// Where `ours` and `theirs` equal pieces cover one length, those of theirs that overlap our piece `at`.
Reach overlapping(const uint at, const uint ours, const uint theirs) {
  const uint first = divide_product(at, theirs, ours).x;
  const uvec2 end = divide_product(at + 1, theirs, ours);
  return Reach(first, end.x + min(end.y, 1) - first);
}

// How many of a window's taps come before a position.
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
