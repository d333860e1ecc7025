// Stores sums through an expression whose first input they are. Its other inputs are scalars, or
// arrays with a stride for each of the result's three coordinates. _kernels/matmul/epilogue.py
// fills it in. The push constants `p` must have these members:
//
//     Target target; Source inputs[2]; MoreInputs more; int input_strides[6];
#ifndef EPILOGUE_GLSL
#define EPILOGUE_GLSL

#include "lib/expression.glsl"
#include "matmul/numbers.glsl"

// The sums that are stored at once, 1 or 4: neighbours along the last coordinate.
layout(constant_id = 24) const uint LANES = 4;
layout(constant_id = 25) const uint INPUTS = 1;
layout(constant_id = 26) const uint RESULT = 0;
layout(constant_id = 27) const uint RESULT_SIZE = 4;
// One bit for each input. Wide ones, like a wide target, hold LANES elements side by side, aligned.
layout(constant_id = 28) const uint SCALAR_INPUTS = 0;
layout(constant_id = 29) const uint WIDE_INPUTS = 0;
layout(constant_id = 30) const bool WIDE_TARGET = false;
// Those with an element for each sum, which no cache can be expected to hold.
layout(constant_id = 31) const uint STREAMED_INPUTS = 0;
// The target is not contiguous, but has the strides that are given for the first input.
layout(constant_id = 22) const bool IN_PLACE = false;

#include "lib/lanes.glsl"

const uint PUSHED_INPUTS = 2;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer MoreInputs {
  ivec4 strides[MAX_INPUTS - 1 - PUSHED_INPUTS];
  Source inputs[MAX_INPUTS - 1 - PUSHED_INPUTS];
};

// The index of input k's element for the sum at these coordinates.
int find_input(const uint k, const ivec3 at, out uvec2 address, out ivec3 strides) {
  if (k == 1) {
    address = uvec2(p.inputs[0]);
    strides = ivec3(p.input_strides[0], p.input_strides[1], p.input_strides[2]);
  } else if (k == 2) {
    address = uvec2(p.inputs[1]);
    strides = ivec3(p.input_strides[3], p.input_strides[4], p.input_strides[5]);
  } else {
    address = uvec2(p.more.inputs[k - 1 - PUSHED_INPUTS]);
    strides = p.more.strides[k - 1 - PUSHED_INPUTS].xyz;
  }
  return at.x * strides.x + at.y * strides.y + at.z * strides.z;
}

#define TOUCH_INPUT(k) \
  if (k > 0 && (STREAMED_INPUTS >> k & 1) != 0) { \
    const int index = find_input(k, ivec3(at), address, strides); \
    seen |= load(address, index, SIZE##k).x; \
  }

// Loads a sum's streamed inputs, only to have them cached.
uint touch_inputs(const uvec3 at) {
  uint seen = 0;
  uvec2 address;
  ivec3 strides;
  EACH_INPUT(TOUCH_INPUT)
  return seen;
}

void read_input(const uint k, const uint size, const ivec3 at, const uint valid, out Bits lanes[LANES]) {
  uvec2 address;
  ivec3 strides;
  const int first = find_input(k, at, address, strides);
  if ((WIDE_INPUTS >> k & 1) != 0)
    load_lanes(advance(address, first, size), size, LANES, lanes);
  else
    EACH_LANE {
      if ((SCALAR_INPUTS >> k & 1) != 0)
        lanes[lane] = Bits(address, 0, 0);
      else
        lanes[lane] = load(address, first + strides.z * int(min(lane, valid - 1)), size);
    }
}

#define READ_INPUT(k) Bits input##k[LANES]; if (k > 0 && k < INPUTS) read_input(k, SIZE##k, ivec3(at), valid, input##k);
#define FEED_INPUT(k) if (k > 0 && k < INPUTS) registers[k] = input##k[lane];

// Stores the first `valid` sums, at least one, from element `index` of the target on.
void finish(const uint index, const uvec3 at, const uint valid, const Quad sums) {
  EACH_INPUT(READ_INPUT)
  Bits results[LANES];
  EACH_LANE {
    registers[0] = encode_number(sums[lane]);
    EACH_INPUT(FEED_INPUT)
    evaluate();
    results[lane] = registers[RESULT];
  }
  if (WIDE_TARGET)
    store_lanes(advance(uvec2(p.target), int(index), RESULT_SIZE), RESULT_SIZE, LANES, results);
  else
    EACH_LANE
      if (lane < valid)
        store(p.target, index + lane * (IN_PLACE ? p.input_strides[2] : 1), RESULT_SIZE, results[lane]);
}

#endif
