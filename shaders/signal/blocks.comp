#version 460
// A linear system on blocks of BLOCK samples (block state-space form), with no recursion within one. A workgroup
// stages a few blocks of any lines in shared memory. The first launch finds the state in which each block would leave
// the system from rest. Once carries.comp has made those the states at the blocks' starts, the second gives the
// outputs: the block convolved with the impulse response, plus that state's free response. An invocation takes LANES
// outputs, and no output meets a later sample, even with a weight of zero.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "signal/recursion.glsl"

layout(constant_id = 2) const bool OUTPUTS = false;
layout(constant_id = 3) const uint BLOCK = 64;
layout(constant_id = 4) const uint LANES = 8;
// BLOCK / LANES invocations for each block. It is a multiple of BLOCK.
layout(constant_id = 5) const uint INVOCATIONS = 128;
layout(local_size_x_id = 5) in;

const uint BLOCKS = INVOCATIONS * LANES / BLOCK;
// The states that an invocation sums at once.
const uint ITEMS = 2;

layout(push_constant) uniform Push {
  Source x, table;
  // One of the two pointers to the states is set, by whether they are read or written.
  Source starts;
  Target ends, y;
  // For each block: its offset in x, in y and in the states, and its place in its line.
  Axes blocks;
  int x_step, y_step;
  uint count, line_length, order;
  // Places in the table, which starts with the impulse response.
  uint reach, observe, factors;
  // Whether neighbours in memory are in different lines.
  uint x_across, y_across;
} p;

shared Number tile[BLOCKS * (BLOCK + 1)];
// As `blocks`, but the last is the number of samples.
shared ivec4 places[BLOCKS];

#define TILE(block, time) tile[(block) * (BLOCK + 1) + (time)]
#define ADD(sum, index, value) sum = add_entry(sum, uvec2(p.table), index, p.factors, value)

// The block and the time that this invocation moves in one turn.
uvec2 moved(const uint turn, const uint across) {
  const uint index = turn * INVOCATIONS + gl_LocalInvocationID.x;
  return across != 0 ? uvec2(index % BLOCKS, index / BLOCKS) : uvec2(index / BLOCK, index % BLOCK);
}

// In a recursion, an infinity soon meets its negative or a zero.
Number spoilt_if_infinite(const Number value) {
  return mix(value, Number(uintBitsToFloat(0x7fc00000u)), isinf(value));
}

void find_ends(const uint block, const uint member) {
  const uint samples = uint(places[block].w);
  for (uint first = member * ITEMS; first < p.order; first += BLOCK / LANES * ITEMS) {
    Number sums[ITEMS];
    EACH_ITEM sums[item] = Number(0);
    uint row = p.reach + (BLOCK - samples) * p.order + first;
    for (uint time = 0; time < samples; time++, row += p.order) {
      const Number value = TILE(block, time);
      EACH_ITEM ADD(sums[item], row + item, value);
    }
    EACH_ITEM if (samples > 0 && first + item < p.order)
      set_element(uvec2(p.ends), uint(places[block].z) + first + item, sums[item]);
  }
}

void find_outputs(const uint block, const uint first, out Number sums[LANES]) {
  EACH_LANE sums[lane] = Number(0);
  if (first >= uint(places[block].w))
    return;
  for (uint lag = first; lag > 0; lag -= LANES)
    [[unroll]] for (uint i = 0; i < LANES; i++) {
      const Number value = TILE(block, first - lag + i);
      EACH_LANE ADD(sums[lane], lag + (lane - i), value);
    }
  [[unroll]] for (uint i = 0; i < LANES; i++) {
    const Number value = TILE(block, first + i);
    sums[i] = spoilt_if_infinite(sums[i]);
    EACH_LANE if (lane >= i) ADD(sums[lane], lane - i, value);
  }
  for (uint state = 0; state < p.order; state++) {
    const Number value = element(uvec2(p.starts), uint(places[block].z) + state);
    EACH_LANE ADD(sums[lane], p.observe + state * BLOCK + first + lane, value);
  }
}

void main() {
  const uint block = gl_LocalInvocationID.x % BLOCKS, member = gl_LocalInvocationID.x / BLOCKS;
  if (member == 0) {
    const uint index = WORKGROUP_INDEX * BLOCKS + block;
    const ivec4 at = locate(p.blocks, min(index, p.count - 1));
    places[block] = ivec4(at.xyz, index < p.count ? min(BLOCK, p.line_length - uint(at.w)) : 0);
  }
  barrier();
  Number values[LANES];
  EACH_LANE {
    const uvec2 at = moved(lane, p.x_across);
    const ivec4 place = places[at.x];
    values[lane] = sample_at(uvec2(p.x), place.x + (int(at.y) < place.w ? int(at.y) : 0) * p.x_step);
  }
  EACH_LANE {
    const uvec2 at = moved(lane, p.x_across);
    TILE(at.x, at.y) = OUTPUTS ? values[lane] : spoilt_if_infinite(values[lane]);
  }
  barrier();
  if (!OUTPUTS) {
    find_ends(block, member);
    return;
  }

  find_outputs(block, member * LANES, values);
  barrier();
  EACH_LANE TILE(block, member * LANES + lane) = values[lane];
  barrier();
  EACH_LANE {
    const uvec2 at = moved(lane, p.y_across);
    const ivec4 place = places[at.x];
    if (int(at.y) < place.w)
      set_element(uvec2(p.y), uint(place.y + int(at.y) * p.y_step), TILE(at.x, at.y));
  }
}
