// A workgroup's set of marked places, in which a place's rank takes two loads. Define the constant MASKS first:
// the number of places over 32, which is at most WORKGROUP.
#ifndef SPARSE_MARKS_GLSL
#define SPARSE_MARKS_GLSL

#include "lib/workgroup.glsl"

// A bit for each place, and the number of bits in the masks before each.
shared uint masks[MASKS], before[MASKS];

void clear_marks() {
  if (gl_LocalInvocationID.x < MASKS)
    masks[gl_LocalInvocationID.x] = 0;
  barrier();
}

void mark(const uint place) { atomicOr(masks[place / 32], 1u << place % 32); }
bool is_marked(const uint place) { return (masks[place / 32] >> place % 32 & 1) != 0; }

void count_marks() {
  barrier();
  const uint self = gl_LocalInvocationID.x;
  if (self < MASKS) {
    uint total = 0;
    for (uint word = 0; word < self; word++)
      total += bitCount(masks[word]);
    before[self] = total;
  }
  barrier();
}

// After `count_marks`: the number of marks up to and with this place.
uint marks_through(const uint place) { return before[place / 32] + bitCount(masks[place / 32] << 31 - place % 32); }

#endif
