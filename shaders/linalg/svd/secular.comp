#version 460
// The roots of the secular equations, 1 + sum(weight^2 / (pole^2 - root^2)) = 0; see merge.glsl. One lies above each
// pole that has a weight. A team takes an entry, and finds its root's offset from the nearer pole by bisection.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/svd/bisection.glsl"
#include "linalg/svd/merge.glsl"

layout(push_constant) uniform Push {
  Target state;
  Level level;
  Search search;
} p;

// Deflation leaves no offset so small, and no term overflows for one that is larger.
const Real LEAST_OFFSET = EPSILON * EPSILON * EPSILON * EPSILON / 1048576;

Node node;
// The offset has the sign of `side`, and is no larger than `most`.
Real origin, side, most;

Real secular(const Real offset) {
  Real sum = 0;
  for (uint at = node.first; at < node.first + node.count; at++) {
    const Real weight = get(WEIGHT, at), pole = get(POLE, at);
    sum += weight == 0 ? Real(0) : weight * weight * inverse_of(distance_to(pole, origin, offset));
  }
  return 1 + sum;
}

bool reaches(const Real x) { return x < LEAST_OFFSET || (x <= most && side * secular(side * x) <= 0); }

void main() {
  const Seat seat = find_seat(p.search.team, 1);
  const uint own = min(seat.team, p.level.total - 1);
  node = node_with(p.level, own);
  const bool wanted = seat.team < p.level.total && get(WEIGHT, own) != 0;
  const Real earlier = get(OFFSET, own);

  origin = get(POLE, own);
  side = 1;
  most = 0;
  if (wanted) {
    uint next = own + 1;
    while (next < node.first + node.count && get(WEIGHT, min(next, p.level.total - 1)) == 0)
      next++;
    most = SEARCH_LIMIT;
    if (next < node.first + node.count) {
      const Real upper = get(POLE, min(next, p.level.total - 1));
      most = 0.5 * squares_apart(upper, origin);
      if (secular(most) < 0) {
        origin = upper;
        side = -1;
      }
    }
  }
  const Real offset = side * bisect(earlier, p.search, seat.member, wanted);
  if (seat.team < p.level.total && seat.member == 0) {
    set(ORIGIN, own, origin);
    set(OFFSET, own, offset);
  }
}
