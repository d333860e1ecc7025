// Shared memory for CELLS values of SIZE bytes. Define the constant CELLS first.
#ifndef SPARSE_CELLS_GLSL
#define SPARSE_CELLS_GLSL

#include "sparse/numbers.glsl"

const uint CELL_WORDS = (SIZE + 3) / 4;
// One word more, for a user that first keeps CELLS + 1 offsets here.
shared uint table[CELLS * CELL_WORDS + 1];

Bits cell_at(const uint cell) {
  Bits bits = Bits(0);
  [[unroll]] for (uint word = 0; word < CELL_WORDS; word++)
    bits[word] = table[word * CELLS + cell];
  return bits;
}

void set_cell(const uint cell, const Bits bits) {
  [[unroll]] for (uint word = 0; word < CELL_WORDS; word++)
    table[word * CELLS + cell] = bits[word];
}

void clear_cells() {
  for (uint word = gl_LocalInvocationID.x; word < CELLS * CELL_WORDS; word += WORKGROUP)
    table[word] = 0;
}

#endif
