// Where the taps of a sliding window fall on one axis. _kernels/window/geometry.py fills the structure.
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

// The first tap that some window puts on `position`, and that window. It is `slide.taps` if none does.
uint first_tap_on(const Slide slide, const uint position, out uint window) {
  uint tap = 0;
  for (; tap < slide.taps; tap++) {
    const uint distance = position - position_of(slide, 0, tap);
    window = distance / slide.stride;
    if (window * slide.stride == distance && window < slide.windows)
      break;
  }
  return tap;
}

#endif
