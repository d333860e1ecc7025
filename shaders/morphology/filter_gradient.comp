#version 460
// Partial sums of dilation's gradient for its filter, of shape [taps, sharers]. Sharer s takes elements
// s, s + sharers, ... of the gradient, which are all of one channel, and adds each to its winner's bin. An
// invocation is one sharer for BINS taps. Its bins are its own, in shared memory only so that they can be
// indexed, so there are no atomics and every run gives the same bits.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "math/arithmetic.glsl"
#include "window/elements.glsl"

// The loads of a batch are all under way before the first is used.
const uint WORKGROUP = 64, BATCH = 16;
layout(local_size_x = WORKGROUP) in;
layout(constant_id = 0) const uint BINS = 1;
const uint WORDS = RESULT_SIZE / 4;

layout(push_constant) uniform Push {
  Source grad, winners;
  Target partials;
  uint count, sharers, taps;
} p;

shared uint bins[BINS * WORDS][WORKGROUP];

EXPORT(add) { return a; }

Bits read_bin(const uint bin) {
  const uint own = gl_LocalInvocationID.x;
  return Bits(bins[bin * WORDS][own], WORDS == 2 ? bins[bin * WORDS + WORDS - 1][own] : 0, 0, 0);
}

void write_bin(const uint bin, const Bits sum) {
  [[unroll]] for (uint word = 0; word < WORDS; word++)
    bins[bin * WORDS + word][gl_LocalInvocationID.x] = sum[word];
}

void main() {
  const uint ranges = (p.taps - 1) / BINS + 1;
  const uint sharer = WORKGROUP_INDEX / ranges * WORKGROUP + gl_LocalInvocationID.x;
  const uint first_tap = WORKGROUP_INDEX % ranges * BINS, used = min(BINS, p.taps - first_tap);
  if (sharer >= p.sharers)
    return;
  for (uint bin = 0; bin < used; bin++)
    write_bin(bin, Bits(0));

  const uint run = (p.count - 1 - sharer) / p.sharers + 1;
  for (uint done = 0; done < run; done += BATCH) {
    uint winners[BATCH];
    Bits grads[BATCH];
    [[unroll]] for (uint k = 0; k < BATCH; k++) {
      const uint index = sharer + min(done + k, run - 1) * p.sharers;
      winners[k] = load_nth(uvec2(p.winners), index, WINNER_SIZE).x;
      grads[k] = load_nth(uvec2(p.grad), index, SIZE);
    }
    [[unroll]] for (uint k = 0; k < BATCH; k++) {
      const uint bin = winners[k] - first_tap;
      if (bin < used && done + k < run)
        write_bin(bin, add(read_bin(bin), convert(widen, grads[k]), Bits(0)));
    }
  }

  for (uint bin = 0; bin < used; bin++)
    store(p.partials, (first_tap + bin) * p.sharers + sharer, RESULT_SIZE, read_bin(bin));
}
