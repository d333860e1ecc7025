#version 460
// Fills an array with random words or floats. Block i of the stream gives the LANES elements from
// i * LANES on, through the sampler that the linker picks. An invocation takes BLOCKS blocks.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "random/philox.glsl"
#include "random/variates.glsl"

layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint LANES = 4;
layout(constant_id = 2) const uint BLOCKS = 4;

#include "lib/lanes.glsl"

// The parameters are the bits of scalars in the result's dtype: low and high, or mean and deviation.
layout(push_constant) uniform Push {
  State state;
  Target result;
  uvec2 parameters[2];
  uint count;
} p;

#define PARAMETER(T, i) decode_##T(Bits(p.parameters[i], 0, 0))

// Lanes of up to 4 bytes take a word each, and those of 8 bytes two.
#define SAMPLER(name) uvec4 name(const uvec4 block)
SAMPLER(sampler_hook) { return block; }

// A uniform value that rounds up to `high` becomes `low`.
#define LANE_FUNCTIONS(T, Real) \
  Bits uniform_lane_##T(const Real u) { \
    const Real low = PARAMETER(T, 0), high = PARAMETER(T, 1); \
    precise Real value = low + (high - low) * u; \
    const Bits bits = encode_##T(value); \
    return decode_##T(bits) == high ? encode_##T(low) : bits; \
  } \
  Bits normal_lane_##T(const Real z) { \
    precise Real value = PARAMETER(T, 0) + PARAMETER(T, 1) * z; \
    return encode_##T(value); \
  }

#define WORD_SAMPLERS(T) \
  LANE_FUNCTIONS(T, float) \
  SAMPLER(uniform_##T) { \
    return uvec4(uniform_lane_##T(fraction(block.x)).x, uniform_lane_##T(fraction(block.y)).x, \
                 uniform_lane_##T(fraction(block.z)).x, uniform_lane_##T(fraction(block.w)).x); \
  } \
  SAMPLER(normal_##T) { \
    const vec4 z = vec4(normal_pair(block.x, block.y), normal_pair(block.z, block.w)); \
    return uvec4(normal_lane_##T(z.x).x, normal_lane_##T(z.y).x, normal_lane_##T(z.z).x, normal_lane_##T(z.w).x); \
  }
WORD_SAMPLERS(float16)
WORD_SAMPLERS(bfloat16)
WORD_SAMPLERS(float32)

#ifdef FLOAT64
LANE_FUNCTIONS(float64, double)
SAMPLER(uniform_float64) {
  return uvec4(uniform_lane_float64(fraction(block.xy)).xy, uniform_lane_float64(fraction(block.zw)).xy);
}
SAMPLER(normal_float64) {
  const dvec2 z = normal_pair(block.xy, block.zw);
  return uvec4(normal_lane_float64(z.x).xy, normal_lane_float64(z.y).xy);
}
SAMPLER(exponential_float64) {
  return uvec4(unpackDouble2x32(exponential(block.xy)), unpackDouble2x32(exponential(block.zw)));
}
#endif

SAMPLER(exponential_float32) {
  return floatBitsToUint(vec4(exponential(block.x), exponential(block.y), exponential(block.z), exponential(block.w)));
}

SAMPLER(bits_uint32) { return block; }

// False with the probability that the first parameter, a float32, gives.
SAMPLER(survival_bool) {
  const vec4 draws = vec4(fraction(block.x), fraction(block.y), fraction(block.z), fraction(block.w));
  return uvec4(greaterThanEqual(draws, vec4(PARAMETER(float32, 0))));
}

void main() {
  const uvec4 counter = p.state.counter;
  const uvec2 key = p.state.key;
  [[dont_unroll]] for (uint i = 0; i < BLOCKS; i++) {
    const uint block = BLOCK_INDEX(i), first = block * LANES;
    if (first >= p.count)
      return;
    const uvec4 words = sampler_hook(philox(counted_on(counter, block), key));
    Bits lanes[LANES];
    EACH_LANE
      lanes[lane] = extract_lane(words, lane, 16 / LANES);
    store_lanes(advance(uvec2(p.result), int(first), SIZE), SIZE, min(LANES, p.count - first), lanes);
  }
}
