#version 460
// The recursion s' = M s + e over the states of a line's blocks: one level of a reduce-then-scan. A team has an
// invocation for each component, and runs over a group of `radix` states. On the way up it starts from rest and
// writes the group's last state. On the way down it starts from the group's true state, and replaces each e with the
// state before it.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "signal/recursion.glsl"

layout(push_constant) uniform Push {
  Source table, starts;
  Target states;
  // On the way up, a state for each group. On the way down, one for each line, if it is wanted.
  Target ends;
  Divisor team, groups;
  uint count, line_length, radix;
  // Places in the table: of M by columns, and of the M of a line's last step.
  uint matrix, last_matrix, factors;
  uint down, has_starts, has_ends;
} p;

// Two halves take turns, so that a step needs one barrier.
shared Number posted[2 * WORKGROUP];

void main() {
  const uint order = p.team.size, teams = quotient(WORKGROUP, DIVISOR(p.team));
  uint team = gl_LocalInvocationID.x;
  const uint member = peel(team, DIVISOR(p.team));
  const bool busy = team < teams && WORKGROUP_INDEX * teams + team < p.count;
  const uint group = min(WORKGROUP_INDEX * teams + team, p.count - 1);
  uint line = group;
  const uint first = peel(line, DIVISOR(p.groups)) * p.radix, steps = busy ? min(p.radix, p.line_length - first) : 0;
  const uint at = (line * p.line_length + first) * order + member;

  Number state = Number(0);
  if (p.has_starts != 0)
    state = element(uvec2(p.starts), group * order + member);
  Number next = element(uvec2(p.states), at);
  for (uint turn = 0; turn < min(p.radix, p.line_length); turn++) {
    const uint side = turn % 2 * WORKGROUP;
    posted[side + gl_LocalInvocationID.x] = state;
    barrier();
    if (turn < steps) {
      const Number added = next;
      next = element(uvec2(p.states), at + min(turn + 1, steps - 1) * order);
      if (p.down != 0)
        set_element(uvec2(p.states), at + turn * order, state);
      const uint row = (first + turn + 1 == p.line_length ? p.last_matrix : p.matrix) + member;
      state = added;
      for (uint i = 0; i < order; i++)
        state = add_entry(state, uvec2(p.table), row + i * order, p.factors, posted[side + team * order + i]);
    }
  }
  if (busy && p.has_ends != 0 && (p.down == 0 || first + steps == p.line_length))
    set_element(uvec2(p.ends), (p.down != 0 ? line : group) * order + member, state);
}
