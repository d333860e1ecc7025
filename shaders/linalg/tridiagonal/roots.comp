#version 460
// The second step of a merge: its eigenvalues, which are the secular equation's roots and the deflated d.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/tridiagonal/merge.glsl"

Real secular_pole(const uint j) { return from_table(POLE, j); }
Real secular_weight(const uint j) { return from_table(WEIGHT, j); }
#include "linalg/secular.glsl"

void main() {
  enter_block();
  const bool leads = from_table(WEIGHT, place) > 0;
  // z is made of two unit vectors.
  const Root root = secular_root(leads ? order : 0, from_table(POLE, place), from_table(NEXT, place), 2 * rho, p.team);
  if (!stores || member != 0)
    return;
  to_table(ORIGIN, root.origin);
  to_table(OFFSET, root.offset);
  to_table(VALUE, leads ? shifted(root.origin + root.offset, -shift) : from_halves(VALUES, place));
}
