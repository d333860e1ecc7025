// A root x of the secular equation 1 + sum(weight[j] / (pole[j] - x)) = 0, by a team. The poles are in any
// order. Those with a weight are distinct, and poles and weights are at most about 1.
// Define first `Real secular_pole(uint j)` and `Real secular_weight(uint j)`, which is 0 for a pole to leave out.
#ifndef LINALG_SECULAR_GLSL
#define LINALG_SECULAR_GLSL

const uint PARTS = 5;
#include "linalg/inverse.glsl"
#include "linalg/secular_root.glsl"
#include "linalg/teams.glsl"

// From this step on, every other one bisects. The last leaves no number in the bracket.
const uint TRUSTED_STEPS = 12, MAX_STEPS = TRUSTED_STEPS + 2 * (REAL_SIZE == 4 ? 34 : 66);
// The sums over the poles: the terms without the origin's, their sizes, the origin's weight, and the
// slopes, times the distance from the origin, of the terms behind it and ahead of it.
const uint REST = 0, SIZES = 1, OWN_WEIGHT = 2, BEHIND = 3, AHEAD = 4;

// How many steps some team of the workgroup has asked for.
shared uint steps_wanted;

// Halves a bracket's exponents, and once they are near, its values.
Real bisected(const Real low, const Real high) {
  const int binades = exponent_of(high) - exponent_of(low);
  return binades > 1 ? shifted(high, -binades / 2) : (low + high) / 2;
}

// The factor by which to change the distance from the origin. It is the root of a model with two poles, at the
// origin and 1 / `nearness` distances ahead, whose slopes are `behind` and `ahead`. `level` is its value + `behind`.
Real model_factor(Real level, Real behind, Real ahead, const Real nearness) {
  const int shift = leveling_shift(abs(level) + behind + ahead);
  level = shifted(level, shift), behind = shifted(behind, shift), ahead = shifted(ahead, shift);
  const Real a = ahead - nearness * level, b = (1 + nearness) * level + nearness * behind - ahead;
  const Real c = (1 + nearness) * behind, sum = abs(b) + plain_sqrt(max(b * b + 4 * a * c, SAFE_MINIMUM / EPSILON));
  return (b > 0 ? 2 * c : sum) * inverse_of(b > 0 ? sum : max(2 * a, SAFE_MINIMUM / EPSILON));
}

// The root above `pole`, of `count` poles. It lies below `next`, or if that is no greater, within `reach`, which is
// the sum of the weights. Steps are by Li's fixed weight method, or by his middle way where that is slow, within a
// bracket. The whole workgroup calls it, once, and a team that has no root passes a count of 0.
Root secular_root(const uint count, const Real pole, const Real next, const Real reach, const uint team) {
  const bool is_last = !(next > pole);
  const Real gap = is_last ? 4 * reach : POLE_GAP(next, pole);
  Real origin = pole, direction = 1, distance = gap / 2, low = 1024 * SAFE_MINIMUM, high = distance, last_value = 0;
  bool done = count == 0, is_middle_way = false;
  if (gl_LocalInvocationID.x == 0)
    steps_wanted = 0;
  barrier();

  for (uint step = 0; step < MAX_STEPS; step++) {
    Real sums[PARTS] = Real[](0, 0, 0, 0, 0);
    for (uint j = TEAM_MEMBER(team); j < (done ? 0 : count); j += team) {
      const Real weight = secular_weight(min(j, count - 1)), other = secular_pole(min(j, count - 1));
      precise Real place = direction * POLE_GAP(other, origin), apart = place - distance;
      const Real inverse = inverse_of(apart), term = weight > 0 && place != 0 ? weight * inverse : 0;
      const Real slope = term != 0 ? term * (distance * inverse) : 0;
      sums[REST] += term;
      sums[SIZES] += abs(term);
      sums[OWN_WEIGHT] += place == 0 ? weight : 0;
      sums[BEHIND] += place < 0 ? slope : 0;
      sums[AHEAD] += place < 0 ? 0 : slope;
    }
    reduce_in_team(sums, PARTS, team);
    share_in_team(sums, PARTS, team);

    // The function is mirrored about an origin above the root, so it always rises with the distance.
    const Real own = sums[OWN_WEIGHT] * inverse_of(distance), rest = direction + sums[REST], value = rest - own;
    if (step == 0 && value < 0 && !is_last) {
      origin = next;
      direction = -1;
    } else if (!done) {
      low = value < 0 ? distance : low;
      high = value < 0 ? high : distance;
      is_middle_way = is_middle_way != (value * last_value > 0 && 10 * abs(value) > abs(last_value));
      last_value = value;
      const Real moved = is_middle_way ? sums[BEHIND] : 0, ahead = sums[AHEAD] + (is_middle_way ? 0 : sums[BEHIND]);
      const Real nearness = is_last ? 0 : distance * inverse_of(gap - distance);
      const Real factor = model_factor(rest + moved, own + moved, ahead, nearness), proposal = distance * factor;
      const bool is_inside = proposal > low && proposal < high;
      done = !(abs(value) > 2 * EPSILON * (1 + own + sums[SIZES]) && high - low > EPSILON * high);
      if (done)
        distance = is_inside && abs(factor - 1) < 0.01 ? proposal : distance;
      else
        distance = is_inside && (step < TRUSTED_STEPS || step % 2 == 0) ? proposal : bisected(low, high);
    }

    if (!done && TEAM_MEMBER(team) == 0)
      atomicMax(steps_wanted, step + 1);
    barrier();
    if (steps_wanted <= step)
      break;
  }
  return Root(origin, direction * distance);
}

#endif
