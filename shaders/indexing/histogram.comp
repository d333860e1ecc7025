#version 460
// Adds to each bin the number of contiguous values that lie between its edges, or that equal its index. A workgroup
// counts one chunk of the values for one slice of the bins in shared memory (privatization), so that few atomics
// reach the device's. A chunk has under 2^16 values, so with HALVES a word holds two counts.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"
#include "lib/workgroup.glsl"

// Sizes in bytes of a value and of a count, and the values in one load.
layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint COUNT_SIZE = 4;
layout(constant_id = 2) const uint LANES = 4;
layout(constant_id = 3) const uint WORDS = 4096;
layout(constant_id = 4) const bool HALVES = false;
const uint SLICE = HALVES ? 2 * WORDS : WORDS;

// Each invocation makes `loads` loads.
layout(push_constant) uniform Push {
  Source values, edges, guide;
  Target counts;
  uint size, bins, cells, slices, loads;
} p;

#include "indexing/bins.glsl"
#include "lib/lanes.glsl"

shared uint counts[WORDS];

void prepare() {}
uint place(const Bits x) { return x.x; }
uint place_by_edges(const Bits x) {
  const Bits wide = WIDEN(x);
  return is_inside(wide) ? bin_of(wide) : p.bins;
}

void main() {
  const uint me = gl_LocalInvocationID.x, chunk = WORKGROUP_INDEX / p.slices;
  const uint base = WORKGROUP_INDEX % p.slices * SLICE, bins = min(SLICE, p.bins - base);
  for (uint word = me; word < min(bins, WORDS); word += WORKGROUP)
    counts[word] = 0;
  prepare();
  barrier();
  for (uint i = 0; i < p.loads; i++) {
    const uint first = ((chunk * p.loads + i) * WORKGROUP + me) * LANES;
    if (first >= p.size)
      break;
    Bits values[LANES];
    load_lanes(advance(uvec2(p.values), int(first), SIZE), SIZE, LANES, values);
    EACH_LANE {
      const uint bin = place(values[lane]) - base;
      const bool high = HALVES && bin >= WORDS;
      if (first + lane < p.size && bin < bins)
        atomicAdd(counts[high ? bin - WORDS : bin], high ? 1u << 16 : 1u);
    }
  }
  barrier();
  for (uint bin = me; bin < bins; bin += WORKGROUP) {
    const uint count = bin >= WORDS ? counts[bin - WORDS] >> 16 : counts[bin] & 0xffffu;
    if (count != 0)
      atomicAdd(p.counts.words[(base + bin) * (COUNT_SIZE / 4)], count);
  }
}
