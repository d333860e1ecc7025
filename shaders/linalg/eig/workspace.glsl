// For kernels in which one workgroup changes a matrix in place, and a later launch resumes its work. The
// invocations read each other's writes, so their memory is `coherent`.
#ifndef LINALG_EIG_WORKSPACE_GLSL
#define LINALG_EIG_WORKSPACE_GLSL

#include "lib/workgroup.glsl"
#include "linalg/householder.glsl"

#if defined(F32)
#define Words uint
#define padded(words) Bits(words, 0, 0, 0)
#elif defined(C128)
#define Words uvec4
#define padded(words) words
#else
#define Words uvec2
#define padded(words) Bits(words, 0, 0)
#endif
layout(buffer_reference, std430, buffer_reference_align = NUMBER_SIZE) coherent buffer CoherentNumbers { Words v[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) coherent buffer CoherentInts { int v[]; };

#define read_number(pointer, index) decode_number(padded(CoherentNumbers(uvec2(pointer)).v[index]))
#define write_number(pointer, index, value) CoherentNumbers(uvec2(pointer)).v[index] = Words(encode_number(value))
#define int_at(pointer, index) CoherentInts(uvec2(pointer)).v[index]

// Shares out the integers from `first` and before `end` among the invocations.
#define EACH_INDEX(i, first, end) \
  [[dont_unroll]] for (int i = (first) + int(gl_LocalInvocationID.x); i < (end); i += int(WORKGROUP))

// A barrier for memory too.
void meet() {
  groupMemoryBarrier();
  barrier();
}

shared int election;

// The greatest of the invocations' values, which are -1 or more.
int elect(const int candidate) {
  if (gl_LocalInvocationID.x == 0)
    election = -1;
  barrier();
  if (candidate >= 0)
    atomicMax(election, candidate);
  barrier();
  const int winner = election;
  barrier();
  return winner;
}

#endif
