#version 460
// (x - mean) * scale * weight + bias, for x of shape (outer, channels, inner) in C order and one of each of
// the others for each channel. An invocation takes ITEMS runs of LANES elements, a workgroup's width apart.
// It rounds as the elementwise kernel does for the same expression.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "layers/reals.glsl"
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint LANES = 4;
layout(constant_id = 1) const uint ITEMS = 1;
// A run lies within one channel; or in neighbouring channels, whose parameters are aligned; or anywhere.
const uint WITHIN = 0, ACROSS = 1, ANYWHERE = 2;
layout(constant_id = 2) const uint RUNS = ANYWHERE;
// The spreads are variances, and not scales.
layout(constant_id = 3) const bool VARIANCES = false;
// A parameter with 0 is a scalar, and its own "address".
layout(constant_id = 4) const uint FORMAT = 4;
layout(constant_id = 5) const uint MEAN_FORMAT = 0;
layout(constant_id = 6) const uint SPREAD_FORMAT = 0;
layout(constant_id = 7) const uint WEIGHT_FORMAT = 0;
layout(constant_id = 8) const uint BIAS_FORMAT = 0;
const uint SIZE = size_of(FORMAT), SCALAR_SIZE = SIZE == 8 ? 8 : 4;

#include "lib/lanes.glsl"

layout(push_constant) uniform Push {
  Source source, means, spreads, weights, biases;
  Target target;
  uvec2 eps;
  Divisor inner, channels;
  uint runs, groups;
} p;

uint channel_of(const uint element) {
  uint plane = RUNS == ACROSS ? element : quotient(element, DIVISOR(p.inner));
  return peel(plane, DIVISOR(p.channels));
}

void read_parameter(const uvec2 address, const uint format, const uint run, out Real values[LANES]) {
  const uint size = size_of(format);
  Bits lanes[LANES];
  if (size == 0) {
    EACH_LANE lanes[lane] = Bits(address, 0, 0);
  } else if (RUNS == ACROSS) {
    load_lanes(advance(address, int(channel_of(run * LANES)), size), size, LANES, lanes);
  } else {
    EACH_LANE lanes[lane] = RUNS == WITHIN && lane > 0 ? lanes[0] : load(address, channel_of(run * LANES + lane), size);
  }
  EACH_LANE values[lane] = widen(lanes[lane], size == 0 ? SCALAR_SIZE : format);
}

void main() {
  if (WORKGROUP_INDEX >= p.groups)
    return;
  // The walk starts at the end, where what last went through x has left some of it in the cache.
  const uint group = p.groups - 1 - WORKGROUP_INDEX;
  const uint first = group * ITEMS * WORKGROUP + gl_LocalInvocationID.x;
  // A load behind a branch would be waited for at once, so those past the end repeat the last run.
  Bits values[ITEMS][LANES];
  EACH_ITEM {
    const uint run = min(first + item * WORKGROUP, p.runs - 1);
    load_lanes(advance(uvec2(p.source), int(run * LANES), SIZE), SIZE, LANES, values[item]);
  }
  EACH_ITEM {
    const uint run = min(first + item * WORKGROUP, p.runs - 1);
    Real means[LANES], scales[LANES], weights[LANES], biases[LANES];
    read_parameter(uvec2(p.means), MEAN_FORMAT, run, means);
    read_parameter(uvec2(p.spreads), SPREAD_FORMAT, run, scales);
    read_parameter(uvec2(p.weights), WEIGHT_FORMAT, run, weights);
    read_parameter(uvec2(p.biases), BIAS_FORMAT, run, biases);
    EACH_LANE {
      if (VARIANCES)
        scales[lane] = RUNS == WITHIN && lane > 0 ? scales[0] : op_rsqrt(op_add(scales[lane], widen(Bits(p.eps, 0, 0), SCALAR_SIZE)));
      const Real unit = op_multiply(op_subtract(widen(values[item][lane], FORMAT), means[lane]), scales[lane]);
      values[item][lane] = narrow(op_add(op_multiply(unit, weights[lane]), biases[lane]), FORMAT);
    }
    if (first + item * WORKGROUP < p.runs)
      store_lanes(advance(uvec2(p.target), int(run * LANES), SIZE), SIZE, LANES, values[item]);
  }
}
