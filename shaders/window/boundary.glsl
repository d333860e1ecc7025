// Which cell a position outside an axis stands for, in each of scipy.ndimage's boundary modes.
#ifndef WINDOW_BOUNDARY_GLSL
#define WINDOW_BOUNDARY_GLSL

#include "window/geometry.glsl"

// In the order of MODES in _kernels/window/geometry.py.
const uint CONSTANT = 0, NEAREST = 1, WRAP = 2, REFLECT = 3, MIRROR = 4;

// A window may overhang by a whole axis or more.
layout(constant_id = 19) const bool OVERHANG = true;

// The result is outside the axis where the constant applies, and may be so where no window reaches.
uint extend(const uint mode, const uint size, uint position) {
  const uint slope = mode == CONSTANT || mode == WRAP ? 1 : mode == NEAREST ? 0 : ~0u;
  const uint below = mode == WRAP ? size : mode == REFLECT ? ~0u : 0;
  const uint above = mode == CONSTANT ? 0
                     : mode == NEAREST ? size - 1
                     : mode == WRAP    ? -size
                                       : 2 * size - (mode == REFLECT ? 1 : 2);
  if (OVERHANG && mode >= WRAP) {
    const uint period = mode == WRAP ? size : mode == REFLECT ? 2 * size : max(2 * size - 2, 1);
    position = int(position) < 0 ? period - 1 - ~position % period : position % period;
  }
  return position < size ? position : position * slope + (int(position) < 0 ? below : above);
}

#endif
