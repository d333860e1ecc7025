// Every exported function. A kernel that includes this can have any of them linked to its hooks.
#ifndef ALL_GLSL
#define ALL_GLSL

#include "math/activations.glsl"
#include "math/arithmetic.glsl"
#include "math/bitwise.glsl"
#include "math/casts.glsl"
#include "math/comparison.glsl"
#include "math/division.glsl"
#include "math/inexact.glsl"
#include "math/representation.glsl"
#include "math/rounding.glsl"

#endif
