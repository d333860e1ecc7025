// Reductions over teams of neighbouring invocations, whose size is a power of two within the workgroup's.
// Define first the constant PARTS, the Reals that are reduced at once, and for other than sums
// COMBINED(part, a, b). Every invocation of the workgroup makes each call.
#ifndef LINALG_TEAMS_GLSL
#define LINALG_TEAMS_GLSL

#include "linalg/numbers.glsl"
#include "reduce/teams.glsl"

#ifndef COMBINED
#define COMBINED(part, a, b) (a + b)
#endif

#define TEAM_INDEX(size) find_seat(size, 1).team
#define TEAM_MEMBER(size) find_seat(size, 1).member

shared Real team_parts[PARTS * WORKGROUP];

// Member 0 gets the results of the first `count` parts, by a tree of fours. Only `share_in_team` may come next.
void reduce_in_team(inout Real parts[PARTS], const uint count, const uint team) {
  const uint self = gl_LocalInvocationID.x, member = TEAM_MEMBER(team);
  for (uint left = team; left > 1; left /= 4) {
    const uint kept = max(left / 4, 1);
    if (member >= kept && member < left)
      [[unroll]] for (uint part = 0; part < count; part++)
        team_parts[part * WORKGROUP + self] = parts[part];
    barrier();
    if (member < kept)
      [[unroll]] for (uint i = 1; i < 4; i++)
        if (i < left)
          [[unroll]] for (uint part = 0; part < count; part++)
            parts[part] = COMBINED(part, parts[part], team_parts[part * WORKGROUP + self + i * kept]);
  }
}

// Every member gets member 0's values.
void share_in_team(inout Real parts[PARTS], const uint count, const uint team) {
  const uint self = gl_LocalInvocationID.x, member = TEAM_MEMBER(team);
  if (member == 0)
    [[unroll]] for (uint part = 0; part < count; part++)
      team_parts[part * WORKGROUP + self] = parts[part];
  barrier();
  [[unroll]] for (uint part = 0; part < count; part++)
    parts[part] = team_parts[part * WORKGROUP + self - member];
}

#endif
