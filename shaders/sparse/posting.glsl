// How the invocations of a workgroup pass runs of sums to one another.
#ifndef SPARSE_POSTING_GLSL
#define SPARSE_POSTING_GLSL

#include "sparse/numbers.glsl"

// Two halves of shared memory take turns, so that a step of a scan or a tree needs one barrier.
const uint WORDS = (RUN * SIZE + 3) / 4;
shared uint posted[2 * WORKGROUP * WORDS];
uint turn = 0;

void post(const uvec4 words) {
  turn ^= 1;
  [[unroll]] for (uint word = 0; word < WORDS; word++)
    posted[(turn * WORDS + word) * WORKGROUP + gl_LocalInvocationID.x] = words[word];
  barrier();
}

uvec4 posted_by(const uint invocation) {
  uvec4 words = uvec4(0);
  [[unroll]] for (uint word = 0; word < WORDS; word++)
    words[word] = posted[(turn * WORDS + word) * WORKGROUP + invocation];
  return words;
}

#endif
