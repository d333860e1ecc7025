#version 460
// Adds to each of a few bins the number of contiguous integers that equal its index. A workgroup
// counts its share in shared memory, so that few atomics meet at one place in the device's.

#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"
#include "lib/workgroup.glsl"

const uint MAX_BINS = 4096, LOADS = 16;

// Sizes in bytes of an integer and of a bin, and the integers in one load.
layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint BIN_SIZE = 4;
layout(constant_id = 2) const uint LANES = 4;

#include "lib/lanes.glsl"

layout(push_constant) uniform Push {
  Source values;
  Target counts;
  uint size, bins;
} p;

shared uint counts[MAX_BINS];

void main() {
  const uint me = gl_LocalInvocationID.x;
  for (uint bin = me; bin < p.bins; bin += WORKGROUP)
    counts[bin] = 0;
  barrier();
  for (uint i = 0; i < LOADS; i++) {
    const uint first = ((WORKGROUP_INDEX * LOADS + i) * WORKGROUP + me) * LANES;
    if (first < p.size) {
      Bits values[LANES];
      load_lanes(advance(uvec2(p.values), int(first), SIZE), SIZE, LANES, values);
      EACH_LANE
        if (first + lane < p.size && values[lane].x < p.bins)
          atomicAdd(counts[values[lane].x], 1);
    }
  }
  barrier();
  for (uint bin = me; bin < p.bins; bin += WORKGROUP)
    if (counts[bin] != 0)
      atomicAdd(p.counts.words[bin * (BIN_SIZE / 4)], counts[bin]);
}
