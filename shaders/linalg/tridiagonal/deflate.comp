#version 460
// The first step of a merge: deflation. Places group by the multiple of EPSILON that is nearest to their d.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/inverse.glsl"
#include "linalg/tridiagonal/merge.glsl"

// Over a group, the sum of squares, and the least place and d; and the least d above it.
const uint SQUARES = 0, LEADER = 1, LEAST = 2, ABOVE = 3, PARTS = 4;
#define COMBINED(part, a, b) (part == SQUARES ? a + b : min(a, b))
#include "linalg/teams.glsl"

// Above every place and every d.
const Real NONE = 1e9;

Real d_at(const uint i) { return shifted(from_halves(VALUES, i), shift); }

Real z_at(const uint i) {
  const bool is_upper = i < p.blocks.size / 2;
  const Real z = from_halves(is_upper ? LASTS : FIRSTS, i);
  return i < order && rho * abs(z) > EPSILON / 2 ? is_upper || coupling > 0 ? z : -z : 0;
}

Real group_of(const Real d) {
  precise Real units = d * (1 / EPSILON) + 0.5;
  return floor(units);
}

void main() {
  enter_block();
  const Real group = group_of(d_at(place)), z = z_at(place);
  Real parts[PARTS] = Real[](0, NONE, NONE, NONE);
  EACH_PLACE(j) {
    const Real other_d = d_at(j), other_z = z_at(j), other_group = group_of(other_d);
    if (other_z != 0 && other_group == group) {
      parts[SQUARES] += other_z * other_z;
      parts[LEADER] = min(parts[LEADER], Real(j));
      parts[LEAST] = min(parts[LEAST], other_d);
    }
    if (other_z != 0 && other_group > group)
      parts[ABOVE] = min(parts[ABOVE], other_d);
  }
  reduce_in_team(parts, PARTS, p.team);
  if (!stores || member != 0)
    return;
  const uint leader = uint(parts[LEADER]);
  const Real inverse_norm = z != 0 ? inverse_of(plain_sqrt(parts[SQUARES])) : 0;
  to_table(POLE, parts[LEAST]);
  to_table(WEIGHT, leader == place ? rho * parts[SQUARES] : 0);
  to_table(SHARE, z * inverse_norm);
  to_table(LEAD, z_at(leader) * inverse_norm);
  to_table(NEXT, parts[ABOVE] < NONE ? parts[ABOVE] : parts[LEAST]);
}
