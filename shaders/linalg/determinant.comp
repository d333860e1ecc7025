#version 460
// Determinants from LU factors: the product of U's diagonal, negated for each swap. A workgroup takes a matrix.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/determinant.glsl"

const uint TEAM = 32;
layout(local_size_x = TEAM) in;
// Whether to give the sign and the logarithm of the modulus.
layout(constant_id = 0) const bool LOGARITHM = false;

layout(push_constant) uniform Push {
  SourceMatrices lu;
  Source pivots;
  // The powers of two that were taken from each column.
  Source excess;
  Target result, logarithms;
  uint batch, size;
} p;

shared Product partial[TEAM];

void main() {
  const uint self = gl_LocalInvocationID.x, b = min(WORKGROUP_INDEX, p.batch - 1);
  Product total = Product(as_number(1), 0);
  for (uint i = self; i < p.size; i += TEAM) {
    const Number u = load_element(p.lu, b, i, i);
    const uint at = b * p.size + i;
    total = product_of(total, leveled(p.pivots.words[at] == i ? u : -u, int(p.excess.words[at])));
  }
  [[dont_unroll]] for (uint reach = TEAM / 2; reach > 0; reach /= 2) {
    partial[self] = total;
    barrier();
    total = product_of(total, partial[self ^ reach]);
    barrier();
  }
  if (self == 0 && WORKGROUP_INDEX < p.batch)
    store_determinant(total, LOGARITHM, uvec2(p.result), uvec2(p.logarithms), b);
}
