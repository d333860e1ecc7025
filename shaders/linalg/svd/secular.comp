#version 460
// The roots of the secular equations, 1 + sum(weight^2 / (pole^2 - root^2)) = 0; see merge.glsl. One lies above each
// pole that has a weight. A team takes an entry.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/svd/merge.glsl"

layout(push_constant) uniform Push {
  Target state;
  Level level;
  uint team;
} p;

Node node;

Real secular_pole(const uint j) { return get(POLE, node.first + j); }
Real secular_weight(const uint j) { return squared_modulus(get(WEIGHT, node.first + j)); }
#include "linalg/secular.glsl"

void main() {
  const uint own = min(TEAM_INDEX(p.team), p.level.total - 1);
  node = node_with(p.level, own);
  const bool is_live = TEAM_INDEX(p.team) == own, has_root = is_live && get(WEIGHT, own) != 0;
  const Real next = has_root ? get(NEXT, own) : Real(-1);
  const Root root = secular_root(has_root ? node.count : 0, get(POLE, own), next, -next, p.team);
  if (is_live && TEAM_MEMBER(p.team) == 0) {
    set(ORIGIN, own, root.origin);
    set(OFFSET, own, root.offset);
  }
}
