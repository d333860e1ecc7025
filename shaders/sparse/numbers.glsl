// What the sparse products share: arithmetic in any dtype, on runs of a dense operand's columns.
#ifndef SPARSE_NUMBERS_GLSL
#define SPARSE_NUMBERS_GLSL

#include "lib/workgroup.glsl"
#include "math/arithmetic.glsl"
#include "math/casts.glsl"

// The neighbouring columns that one load brings.
layout(constant_id = 1) const uint RUN = 1;
// Sizes in bytes of an operand's element and of a sum. A run of sums has at most 16.
layout(constant_id = 2) const uint OPERAND_SIZE = 4;
layout(constant_id = 3) const uint SIZE = 4;

EXPORT(widen) { return a; }
EXPORT(add) { return a; }
EXPORT(multiply) { return a; }

#define EACH_COLUMN [[unroll]] for (uint column = 0; column < RUN; column++)

Bits widened(const Bits element) { return widen(element, Bits(0), Bits(0)); }
Bits plus(const Bits a, const Bits b) { return add(a, b, Bits(0)); }
Bits times(const Bits a, const Bits b) { return multiply(a, b, Bits(0)); }

#define load_run(pointer, index) load_nth(uvec2(pointer), index, RUN * OPERAND_SIZE)
Bits element_of(const uvec4 run, const uint column) {
  return widened(RUN == 1 ? run : extract_lane(run, column, OPERAND_SIZE));
}

#endif
