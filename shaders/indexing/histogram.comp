#version 460
// Adds to each bin the number of contiguous values that lie between its edges, or that equal its index. A workgroup
// counts one chunk of the values for one slice of the bins in shared memory (privatization), so that few atomics
// reach the device's. With HALVES, a word holds two counts of 16 bits.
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
// The loads that an invocation has in flight.
const uint ITEMS = 4;
const uint SLICE = HALVES ? 2 * WORDS : WORDS;

// Each invocation makes ITEMS loads `rounds` times.
layout(push_constant) uniform Push {
  Source values, edges, guide;
  Target counts;
  uint size, bins, cells, slices, rounds;
} p;

#include "indexing/bins.glsl"

shared uint counts[WORDS];

void prepare() {}
uint place(const Bits x) { return x.x; }
uint place_by_edges(const Bits x) {
  const Bits wide = WIDEN(x);
  return is_inside(wide) ? bin_of(wide) : p.bins;
}

void pass_on(const uint bin, const uint count) {
  if (count != 0)
    atomicAdd(p.counts.words[(WORKGROUP_INDEX % p.slices * SLICE + bin) * (COUNT_SIZE / 4)], count);
}

// Passes on the top bit of each half, which leaves room for 2^15 more values.
void make_room() {
  barrier();
  for (uint word = gl_LocalInvocationID.x; word < WORDS; word += WORKGROUP) {
    const uint tops = counts[word] & 0x80008000u;
    if (tops != 0) {
      counts[word] -= tops;
      pass_on(word, tops & 0xffffu);
      pass_on(word + WORDS, tops >> 16);
    }
  }
  barrier();
}

void main() {
  const uint me = gl_LocalInvocationID.x, chunk = WORKGROUP_INDEX / p.slices, apart = WORKGROUP * LANES;
  const uint base = WORKGROUP_INDEX % p.slices * SLICE, bins = min(SLICE, p.bins - base);
  const uint turns = (p.size - 1) / (ITEMS * apart) + 1, start = chunk * p.rounds;
  for (uint word = me; word < min(p.bins, WORDS); word += WORKGROUP)
    counts[word] = 0;
  prepare();
  barrier();
  for (uint turn = start; turn < min(start + p.rounds, turns); turn++) {
    const uint first = turn * ITEMS * apart + me * LANES;
    uvec4 loaded[ITEMS];
    EACH_ITEM loaded[item] = load_nth(uvec2(p.values), min(first + item * apart, p.size - 1) / LANES, LANES * SIZE);
    if (HALVES && turn > start && (turn - start) * ITEMS * apart % (1 << 15) == 0)
      make_room();
    EACH_ITEM EACH_LANE {
      const uint bin = place(extract_lane(loaded[item], lane, SIZE)) - base;
      const bool high = HALVES && bin >= WORDS;
      if (first + item * apart + lane < p.size && bin < bins)
        atomicAdd(counts[high ? bin - WORDS : bin], high ? 1u << 16 : 1u);
    }
  }
  barrier();
  for (uint bin = me; bin < bins; bin += WORKGROUP)
    pass_on(bin, !HALVES ? counts[bin] : bin < WORDS ? counts[bin] & 0xffffu : counts[bin - WORDS] >> 16);
}
