#version 460
// The third step of a merge: the z of which the computed roots are the exact ones, by Löwner's formula. Vectors
// that are made from it are orthogonal however near the roots are (Gu and Eisenstat, 1994). It omits rho.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/inverse.glsl"
#include "linalg/secular_root.glsl"
#include "linalg/tridiagonal/merge.glsl"

const uint PARTS = 1;
#define COMBINED(part, a, b) (a * b)
#include "linalg/teams.glsl"

void main() {
  enter_block();
  const Real pole = from_table(POLE, place), share = from_table(SHARE, place);
  // Poles and roots interlace, so the quotients telescope, and no partial product leaves the range.
  Real product[PARTS] = Real[](1);
  EACH_PLACE(j) {
    const Real other = from_table(POLE, j), gap = root_gap(Root(from_table(ORIGIN, j), from_table(OFFSET, j)), pole);
    const Real factor = other == pole ? gap : gap * inverse_of(other - pole);
    product[0] *= from_table(WEIGHT, j) > 0 ? factor : 1;
  }
  reduce_in_team(product, PARTS, p.team);
  if (stores && member == 0)
    to_table(FITTED, share != 0 ? share * plain_sqrt(product[0]) : 0);
}
