// Every exported function. A kernel that includes this can have any of them linked to its hooks.
#ifndef ALL_GLSL
#define ALL_GLSL

#include "math/arithmetic.glsl"
#include "math/casts.glsl"
#include "math/comparison.glsl"
#include "math/division.glsl"

#endif
