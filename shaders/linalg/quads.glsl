// Four neighbours in a column, which shared memory moves in one access.
#ifndef LINALG_QUADS_GLSL
#define LINALG_QUADS_GLSL

#include "linalg/numbers.glsl"

#if defined(C128)
#define Quad dmat4x2
#elif defined(C64)
#define Quad mat4x2
#elif defined(F64)
#define Quad dvec4
#else
#define Quad vec4
#endif

// Over the places in a quad from `first` on. Lavapipe 22 may miscompile a loop that starts at an outer one's index.
#define EACH_PLACE(i, first) [[unroll]] for (uint i = 0; i < 4; i++) if (i >= first)

Quad times(const Quad a, const Number b) { return Quad(times(a[0], b), times(a[1], b), times(a[2], b), times(a[3], b)); }

#endif
