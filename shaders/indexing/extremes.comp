#version 460
// Writes the least and the greatest of each chunk of contiguous values side by side, so that a further launch
// can take those as its values. A workgroup takes one chunk, and NaN wins both.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "math/comparison.glsl"

layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint LANES = 4;
const uint LOADS = 8;

#include "lib/lanes.glsl"

layout(push_constant) uniform Push {
  Source values;
  Target pairs;
  uint count, chunks;
} p;

EXPORT(minimum) { return a; }
EXPORT(maximum) { return a; }

shared uvec4 pairs[WORKGROUP];

uvec4 joined(const uvec4 a, const uvec4 b) {
  const Bits least = minimum(Bits(a.xy, 0, 0), Bits(b.xy, 0, 0), Bits(0));
  return uvec4(least.xy, maximum(Bits(a.zw, 0, 0), Bits(b.zw, 0, 0), Bits(0)).xy);
}

void main() {
  const uint me = gl_LocalInvocationID.x;
  const uvec4 filler = load(p.values, 0, SIZE).xyxy;
  uvec4 pair = filler;
  for (uint i = 0; i < LOADS; i++) {
    const uint first = min((WORKGROUP_INDEX * LOADS + i) * WORKGROUP + me, (p.count - 1) / LANES) * LANES;
    Bits values[LANES];
    load_lanes(advance(uvec2(p.values), int(first), SIZE), SIZE, LANES, values);
    EACH_LANE pair = joined(pair, first + lane < p.count ? values[lane].xyxy : filler);
  }
  for (uint left = WORKGROUP / 2; left > 0; left /= 2) {
    if (me >= left && me < 2 * left)
      pairs[me] = pair;
    barrier();
    if (me < left)
      pair = joined(pair, pairs[me + left]);
  }
  if (me == 0 && WORKGROUP_INDEX < p.chunks) {
    store(p.pairs, 2 * WORKGROUP_INDEX, SIZE, Bits(pair.xy, 0, 0));
    store(p.pairs, 2 * WORKGROUP_INDEX + 1, SIZE, Bits(pair.zw, 0, 0));
  }
}
