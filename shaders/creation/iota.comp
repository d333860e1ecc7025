#version 460
// Writes 0, 1, 2, ... as int32 to new memory. An invocation writes LANES neighbours.

#extension GL_GOOGLE_include_directive : require

const uint LANES = 4;
#include "lib/lanes.glsl"
#include "lib/workgroup.glsl"

layout(push_constant) uniform Push {
  Target target;
  uint count;
} p;

void main() {
  const uint first = INVOCATION_INDEX * LANES;
  if (first >= p.count)
    return;
  Bits lanes[LANES];
  EACH_LANE
    lanes[lane] = Bits(first + lane, 0, 0, 0);
  store_lanes(advance(uvec2(p.target), int(first), 4), 4, min(LANES, p.count - first), lanes);
}
