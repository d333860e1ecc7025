// The digit by which a pass over memory orders an element. Include it after the push constants.
#ifndef SORT_PASS_GLSL
#define SORT_PASS_GLSL

#include "sort/digits.glsl"
#include "sort/keys.glsl"

// Without pivots, the digit is 8 bits of the key. A partition has up to 7 for each row, and its digit
// numbers the pivots and the gaps around them.
layout(constant_id = 2) const uint PIVOTS = 0;
// Whether the elements are integers whose keys are their offsets from `base`.
layout(constant_id = 3) const bool OFFSETS = false;
const uint PASS_BITS = PIVOTS == 0 ? 8 : 4, PASS_DIGITS = 1 << PASS_BITS;

uvec2 pivots[PIVOTS + 1];

void load_pivots(const uint row) {
  [[unroll]] for (uint i = 0; i < PIVOTS; i++)
    pivots[i] = key_of(load(p.pivots, row * PIVOTS + i, SIZE).xy, ORDER);
}

uint digit_of(const uvec2 element) {
  const uvec2 key = OFFSETS ? offset_from(p.base, element) : key_of(element, ORDER);
  if (PIVOTS == 0)
    return bits_from(key, p.first_bit) % DIGITS;
  uint digit = 0;
  [[unroll]] for (uint i = 0; i < PIVOTS; i++)
    digit += uint(precedes(pivots[i], key)) + uint(!precedes(key, pivots[i]));
  return digit;
}

#endif
