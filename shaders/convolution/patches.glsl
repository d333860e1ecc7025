// The windows of a batch of images as a matrix (im2col) that is never stored. One side counts the windows,
// image by image; the other counts the taps, and within each the channels. The push constants `p` must have
// `Images images`.
#ifndef CONVOLUTION_PATCHES_GLSL
#define CONVOLUTION_PATCHES_GLSL

// What a workgroup loads in one step lies all in one tap.
layout(constant_id = 17) const bool ONE_TAP = false;
// Whether some tap falls outside the source.
FOR_AXES(uvec3, PADDED, 98, 0);

// The windows in an image, and along its inner axes.
struct Grid {
  Divisor image, axes[2];
};
#define GRID(stored) Grid(DIVISOR(stored.image), Divisor[](DIVISOR(stored.axes[0]), DIVISOR(stored.axes[1])))

// The coordinates of an image's n-th window.
uvec3 window_at(uint n, const Grid grid) {
  uvec3 window = uvec3(0);
  EACH_AXIS window[axis] = axis + 1 < RANK ? peel(n, grid.axes[min(axis, 1)]) : n;
  return window;
}

// The tap of entry k, which this turns into its channel. With ONE_TAP it is that of entry `first`.
uvec3 take_tap(inout uint k, const uint first, const Divisor channels, const Phase phase) {
  uvec3 tap = uvec3(0);
  if (PHASE_TAPS == uvec3(1))
    return tap;
  uint n = quotient(ONE_TAP ? first : k, channels);
  k -= n * channels.size;
  EACH_AXIS {
    const uint most = PHASE_TAPS[axis], fewer = max(most - 1, 1);
    const uint outer = axis + 1 == RANK ? 0 : phase.taps[axis] == most ? n / most : n / fewer;
    tap[axis] = n - outer * phase.taps[axis];
    n = outer;
  }
  return tap;
}

// The offset within a channel of a window's tap, or 0 if that is padding.
uint offset_of_tap(const Phase phase, const uvec3 window, const uvec3 tap, out bool padding) {
  const uvec3 corner = phase.origin + window * STRIDE, reach = tap * DILATION;
  padding = false;
  EACH_AXIS if (PADDED[axis] != 0)
    padding = any(bvec2(padding, corner[axis] + reach[axis] >= p.images.size[axis]));
  const uint offset = weighted_sum(corner, p.images.strides) + weighted_sum(reach, p.images.strides);
  return padding ? 0 : offset;
}

#endif
