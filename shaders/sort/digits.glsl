// The values of a radix pass's 8-bit digit. Each invocation looks after OWNED neighbours among them.
#ifndef SORT_DIGITS_GLSL
#define SORT_DIGITS_GLSL

#include "lib/workgroup.glsl"

const uint DIGITS = 256, OWNED = DIGITS / WORKGROUP;

#define EACH_OWNED [[unroll]] for (uint nth = 0, digit = gl_LocalInvocationID.x * OWNED; nth < OWNED; nth++, digit++)

#endif
