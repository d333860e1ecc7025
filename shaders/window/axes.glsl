// Vectors with a value for each of up to three spatial axes, innermost first. _kernels/window/axes.py
// orders them.
#ifndef WINDOW_AXES_GLSL
#define WINDOW_AXES_GLSL

#include "lib/prelude.glsl"

layout(constant_id = 2) const uint RANK = 3;

// `Vector` is `const uvec3`, or `uvec3` where whole vectors are operands: glslang turns some operations on const
// ones into invalid SPIR-V.
#define FOR_AXES(Vector, name, id, value) \
  layout(constant_id = id) const uint name##0 = value; \
  layout(constant_id = id + 1) const uint name##1 = value; \
  layout(constant_id = id + 2) const uint name##2 = value; \
  Vector name = uvec3(name##0, name##1, name##2)
#define EACH_AXIS [[unroll]] for (uint axis = 0; axis < RANK; axis++)

uint weighted_sum(const uvec3 coordinates, const uvec3 strides) {
  uint sum = 0;
  EACH_AXIS sum += coordinates[axis] * strides[axis];
  return sum;
}

// The place in C order of a cell among so many.
uint flattened(const uvec3 cell, const uvec3 sizes) { return weighted_sum(cell, uvec3(1, sizes.x, sizes.x * sizes.y)); }

#endif
