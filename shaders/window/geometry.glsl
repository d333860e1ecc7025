// Where the taps of a sliding window fall on one axis, and which windows hold a cell.
// _kernels/window/geometry.py fills the structure.
// Positions wrap modulo 2^32. A padded axis is shorter than 2^31, so no position outside the axis wraps
// into it, and `position < size` is the whole bounds check, for both ends.
#ifndef WINDOW_GEOMETRY_GLSL
#define WINDOW_GEOMETRY_GLSL

#define UNROLLED(i, count) [[unroll]] for (uint i = 0; i < count; i++)

struct Slide {
  uint size, windows, taps, origin, stride, dilation;
};

uint position_of(const Slide slide, const uint window, const uint tap) {
  return slide.origin + window * slide.stride + tap * slide.dilation;
}

bool spans_inside(const uint first, const uint count, const uint size) { return first < size && count <= size - first; }

// Evenly spaced cells or windows. Unless `count` is 0, they all exist.
struct Reach {
  uint first, count;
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

// The windows that have a tap on a cell, which is not before the origin. They are `window_step` apart. That
// and `inverse` are the slide's `Holders` in geometry.py.
Reach windows_of(const Slide slide, const uint cell, const uint window_step, const uint inverse) {
  const uint position = cell - slide.origin, span = (slide.taps - 1) * slide.dilation + 1;
  const uint end = min(position / slide.stride + 1, slide.windows);
  uint first = position < span ? 0 : (position - span) / slide.stride + 1;
  // Of the windows that span the cell, every `window_step`-th has a tap on it, or none has.
  const uint shared_factor = slide.dilation / window_step;
  if (window_step > 1)
    first += divide_product((position - first * slide.stride) / shared_factor % window_step, inverse, window_step).y;
  return Reach(first, first < end && position % shared_factor == 0 ? (end - first + window_step - 1) / window_step : 0);
}

#endif
