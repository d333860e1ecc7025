// The matmul core of this build, fed by a kernel that says where each element of an operand is.
#ifndef CONVOLUTION_CORE_GLSL
#define CONVOLUTION_CORE_GLSL

#if defined(KHR) || defined(NV)
#define COOPERATIVE
#include "matmul/cooperative_tile.glsl"
#else
#include "matmul/tile.glsl"
#endif
#include "convolution/images.glsl"
#include "matmul/numbers.glsl"

// The kernel defines this: an element's index in operand a or b, which is in bounds for padding too.
uint index_in(const bool a, uint line, uint k, const uint step, out bool padding);

// The kernel sets these: each operand's address and number of lines, and the workgroup's split of k.
uvec2 a_address, b_address;
uint rows, columns, k_begin, k_end;

// The number of lines is a multiple of the tile's.
layout(constant_id = 18) const bool WHOLE_COLUMNS = false;

// Lines past the last repeat it, and their sums are never stored.
uint clamped(const bool a, const uint line, const uint run) {
  return !a && WHOLE_COLUMNS ? line : min(line, (a ? rows : columns) - run);
}

Bits load_run(const bool a, const uint line, const uint k, const uint step, out bool padding) {
  const uint run = a ? A_RUN : B_RUN;
  const bool along_k = a ? A_ALONG_K : B_ALONG_K;
  const uvec2 address = a ? a_address : b_address;
#ifdef COOPERATIVE
  if (run == 1) {
    uvec4 octet = uvec4(0);
    [[unroll]] for (uint i = 0; i < OCTET; i++) {
      const uint wanted = along_k ? k + i : k, taken = WHOLE_STEPS ? wanted : min(wanted, k_end - 1);
      const Bits bits = load_nth(address, index_in(a, clamped(a, along_k ? line : line + i, 1), taken, step, padding), 2);
      octet = insert_lane(octet, i, 2, any(bvec2(padding, taken != wanted)) ? Bits(0) : bits);
    }
    padding = false;
    return octet;
  }
#endif
  return load_nth(address, index_in(a, clamped(a, line, along_k ? 1 : run), k, step, padding) / run, run * SOURCE_SIZE);
}

Bits load_a(const uint row, const uint k, const uint step, out bool padding) { return load_run(true, row, k, step, padding); }
Bits load_b(const uint column, const uint k, const uint step, out bool padding) { return load_run(false, column, k, step, padding); }
Quad decode_run(const Bits bits, const uint run) { return widen_run(bits, run, SOURCE_SIZE); }

// Takes the innermost coordinate off a flat index.
uint take(inout uint index, const uint size) {
  const uint whole = index;
  index /= size;
  return whole - index * size;
}

#endif
