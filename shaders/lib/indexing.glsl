// From a flat index to element offsets, for any rank and signed strides. _core/indexer.py
// fills these structures.
#ifndef INDEXING_GLSL
#define INDEXING_GLSL

#include "lib/prelude.glsl"

// Division by multiplying and shifting, exact for dividends below 2^31.
struct Divisor {
  uint size, multiplier, shift;
};

// One that lies in a table or in the push constants, whose layout gives it another type.
#define DIVISOR(stored) Divisor(stored.size, stored.multiplier, stored.shift)

uint quotient(const uint n, const Divisor by) {
  uint high, low;
  umulExtended(n, by.multiplier, high, low);
  return (high + n) >> by.shift;
}

// Takes the innermost coordinate off a flat index.
uint peel(inout uint index, const Divisor by) {
  const uint whole = index;
  index = quotient(whole, by);
  return whole - index * by.size;
}

struct Axis {
  ivec4 strides; // of up to four operands, in elements
  Divisor size;
};

// Innermost axis first. There is at least one.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Axes {
  uint rank;
  Axis axis[];
};

// Each operand's offset at a flat index in C order.
#define locate(axes, index) locate_at(uvec2(axes), index)
ivec4 locate_at(const uvec2 table, uint index) {
  Axes axes = Axes(table);
  ivec4 offsets = ivec4(0);
  const uint outermost = axes.rank - 1;
  for (uint i = 0; i < outermost; i++) {
    const Divisor size = DIVISOR(axes.axis[i].size);
    offsets += axes.axis[i].strides * int(peel(index, size));
  }
  return offsets + axes.axis[outermost].strides * int(index);
}

#endif
