// The sizes of a window kernel's elements, and the hooks that convert them. _kernels/window/elements.py
// names the functions to link.
#ifndef WINDOW_ELEMENTS_GLSL
#define WINDOW_ELEMENTS_GLSL

#include "math/casts.glsl"

// The bytes in an element of the input, of the result, and of the winners, or 0 without those. A winner
// numbers the tap or the cell that gave a window its value, in row-major order, and is all ones if none did.
layout(constant_id = 11) const uint SIZE = 4;
layout(constant_id = 12) const uint RESULT_SIZE = 4;
layout(constant_id = 13) const uint WINNER_SIZE = 0;
// Start from what the result holds: the work of earlier pieces of the window.
layout(constant_id = 14) const bool RESUME = false;

// From the input's dtype to the 32- or 64-bit one of the arithmetic, and from that to the result's.
EXPORT(widen) { return a; }
EXPORT(narrow) { return a; }
#define convert(hook, bits) hook(bits, Bits(0), Bits(0))

#endif
