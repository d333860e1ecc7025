// Binary images with 32 cells in a word, the first in the lowest bit. Each row starts a new word, and the
// bits past its end, which may fill whole words, hold the border's value.
#ifndef FILTERS_BITS_GLSL
#define FILTERS_BITS_GLSL

#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

// The 32 bits from bit `first` of two words. `first` is below 32.
uint bits_at(const uint low, const uint high, const uint first) { return low >> first | high << 1 << (31 - first); }

// `word`, with the bits from `count` on taken from the border.
uint with_border(const uint word, const uint count, const uint border) {
  return count >= 32 ? word : bitfieldInsert(border, word, 0, int(count));
}

// A row's cells from the start of a word on.
uint cells_from(const uint word, const uint width) { return width - min(32 * word, width); }

#endif
