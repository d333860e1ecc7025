#version 460
// Refits the weights so that the computed roots are exact, by Loewner's formula, which keeps the vectors
// orthogonal however close the roots are; see merge.glsl. An invocation takes an entry.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/svd/merge.glsl"

layout(push_constant) uniform Push {
  Target state;
  Level level;
} p;

Real share_of(const Real part, const Real whole) {
  precise Real share = part * inverse_of(whole);
  return share;
}

void main() {
  const uint own = INVOCATION_INDEX;
  if (own >= p.level.total)
    return;
  const Node node = node_with(p.level, own);
  const Real pole = get(POLE, own), weight = get(WEIGHT, own);
  if (weight == 0) {
    set(FITTED, own, Real(0));
    set(VALUE, own, pole);
    return;
  }
  // Each root is paired with its neighbour on the far side from this pole, so that no factor is over 1.
  Real product = 1, pending = 0;
  for (uint at = node.first; at < node.first + node.count; at++) {
    const Real to_root = root_gap(root_at(at), pole), to_pole = squares_apart(get(POLE, at), pole);
    if (get(WEIGHT, at) != 0) {
      if (at != own)
        product *= share_of(at < own ? to_root : pending, to_pole);
      pending = to_root;
    }
  }
  const Real origin = get(ORIGIN, own);
  set(FITTED, own, with_sign_bit(op_sqrt(product * pending), weight < 0));
  set(VALUE, own, op_sqrt(origin * origin + get(OFFSET, own)));
}
