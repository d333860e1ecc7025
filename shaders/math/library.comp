// The math library: every exported function, for every dtype. It is never launched. The linker copies
// from it the functions that a kernel's hooks are linked to, so no kernel holds them.
#version 460
#extension GL_GOOGLE_include_directive : require
#define INT64
#define FLOAT64
#include "math/all.glsl"

void main() {}
