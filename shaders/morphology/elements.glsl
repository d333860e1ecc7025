// What the morphology kernels share: the sizes of their elements, and the hooks that convert them.
#ifndef MORPHOLOGY_ELEMENTS_GLSL
#define MORPHOLOGY_ELEMENTS_GLSL

#include "math/casts.glsl"

// The bytes in an element of the input, of the result, and of the winners, which are tap numbers in
// row-major order. A window with no usable tap has a winner of all ones.
layout(constant_id = 11) const uint SIZE = 4;
layout(constant_id = 12) const uint RESULT_SIZE = 4;
layout(constant_id = 13) const uint WINNER_SIZE = 1;
// Start from what the result holds: the work of earlier pieces of the window.
layout(constant_id = 14) const bool RESUME = false;

// From the input's dtype to the 32- or 64-bit one of the arithmetic, and from that to the result's.
EXPORT(widen) { return a; }
EXPORT(narrow) { return a; }
#define convert(hook, bits) hook(bits, Bits(0), Bits(0))

#endif
