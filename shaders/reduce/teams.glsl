// Divides workgroups into teams of invocations, each of which takes one chunk of a line.
#ifndef TEAMS_GLSL
#define TEAMS_GLSL

#include "lib/prelude.glsl"
#include "lib/workgroup.glsl"

struct Seat {
  uint team;   // among all of the launch
  uint member; // within the team
};

// Teams have `size` members, and those of `width` neighbouring teams alternate, so that neighbouring
// invocations can read neighbouring lines. Both are powers of two, with a product of at most WORKGROUP.
Seat find_seat(const uint size, const uint width) {
  const int size_bits = findLSB(size), width_bits = findLSB(width);
  const uint row = gl_LocalInvocationID.x >> width_bits, column = gl_LocalInvocationID.x & (width - 1);
  return Seat(WORKGROUP_INDEX * (WORKGROUP >> size_bits) + (row >> size_bits << width_bits) + column, row & (size - 1));
}

#endif
