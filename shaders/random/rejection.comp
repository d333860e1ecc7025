#version 460
// Rejection sampling, by the sampler that the linker picks. An invocation makes one element. Its trial n takes
// the element's block of the stream with n added to the counter's top word, so no element depends on another.
//
// Proposals are Reals, which are doubles in a float64 build. Whether to accept one is decided in floats,
// by formulas in which nothing large cancels. That moves a chance by about a millionth of itself.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "lib/workgroup.glsl"
#include "random/philox.glsl"
#include "random/variates.glsl"

// The bytes in a result.
layout(constant_id = 0) const uint SIZE = 4;

// Parameter i is an array in the result's shape if bit i of `arrays` is set, and else a scalar in the pointer's place.
layout(push_constant) uniform Push {
  State state;
  Source first, second, third;
  Target result;
  Faults faults;
  uint arrays, reports, count;
} p;

#ifdef FLOAT64
#define Real double
#define K(name) name##_64
#define WORD(block) block.xy
#define encode_real encode_float64
#define real_parameter(i) decode_float64(parameter(i, 8))
#else
#define Real float
#define K(name) name##_32
#define WORD(block) block.x
#define encode_real encode_float32
#define real_parameter(i) decode_float32(parameter(i, 4))
#endif

// No sampler rejects more than 4 proposals in 5, so all of these fail with a chance below 2^-80.
const uint TRIALS = 256;

Bits parameter(const uint i, const uint size) {
  const uvec2 address = i == 0 ? uvec2(p.first) : i == 1 ? uvec2(p.second) : uvec2(p.third);
  [[dont_flatten]] if ((p.arrays >> i & 1) != 0)
    return load(address, INVOCATION_INDEX, size);
  return Bits(address, 0, 0);
}

uvec4 trial_block(const uint trial) {
  return philox(counted_on(p.state.counter, INVOCATION_INDEX) + uvec4(0, 0, 0, trial), p.state.key);
}

// What a sampler gives for parameters outside its domain.
Bits refused() {
  if (p.reports != 0)
    report_invalid(p.faults);
  return Bits(0);
}

// log(1 + t), and that less t, each to full precision. `ratio` is 1 + t, an ordinary number.
vec2 log_and_excess(const float t, const float ratio) {
  int octaves;
  const float rest = reduce_by_two(ratio, octaves), f = octaves == 0 ? t : rest, curvature = log_curvature(f);
  const float logarithm = octaves * LN2_32.x + f + curvature;
  return vec2(logarithm, octaves == 0 ? curvature : logarithm - t);
}

#define EACH_TRIAL [[dont_unroll]] for (uint trial = 0; trial < TRIALS; trial++)
#define SAMPLER(name) Bits name()
SAMPLER(sampler_hook) { return Bits(0); }

#include "random/continuous.glsl"
#include "random/discrete.glsl"

void main() {
  if (INVOCATION_INDEX < p.count)
    store(p.result, INVOCATION_INDEX, SIZE, sampler_hook());
}
