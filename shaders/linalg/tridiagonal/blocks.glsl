// Divide and conquer cuts a symmetric tridiagonal matrix into blocks of one size, whose count is a power of two.
// So the last blocks may reach past the matrix, and those places are padding, with zeros for vectors.
#ifndef TRIDIAGONAL_BLOCKS_GLSL
#define TRIDIAGONAL_BLOCKS_GLSL

#include "linalg/numbers.glsl"

// Both diagonals, with their strides.
struct Diagonal {
  Source data;
  uint batch, step;
};

// There are `count` blocks of `size`, and `per_matrix` in each matrix of order `n`.
struct Blocks {
  uint n, size, per_matrix, count;
};

// A block's spectrum has three rows: the ascending eigenvalues, and the first and last elements of their vectors.
const uint VALUES = 0, FIRSTS = 1, LASTS = 2;

// A workspace has rows of all blocks side by side.
uint place_of(const Blocks blocks, const uint row, const uint block, const uint i) {
  return (row * blocks.count + block) * blocks.size + i;
}

uint start_of(const Blocks blocks, const uint block) { return block % blocks.per_matrix * blocks.size; }

// The places that are not padding.
uint order_of(const Blocks blocks, const uint block) {
  return min(blocks.n - min(start_of(blocks, block), blocks.n), blocks.size);
}

// Element i of a diagonal of some length, or 0 if it has none. That of length 0 points to some other element.
#define diagonal_element(diagonal, length, matrix, i) \
  ((i) < (length) ? load_real(diagonal.data, (matrix) * diagonal.batch + min(i, max(length, 1) - 1) * diagonal.step) \
                  : Real(0))

#endif
