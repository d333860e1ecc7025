// Takes powers of two from columns that are near overflow or underflow, which changes no pivot, reflector or
// rounding. The tableau's row under the matrix notes each column's excess.
#ifndef LINALG_SMALL_COLUMNS_GLSL
#define LINALG_SMALL_COLUMNS_GLSL

#include "linalg/small.glsl"

// A column's largest entry gets an exponent of at most this size.
const int SAFE_EXPONENT = REAL_SIZE == 4 ? 100 : 967;

// The first so many of column j.
void scale_entries(const uint j, const uint count, const int exponent) {
  if (exponent != 0) {
    [[dont_unroll]] for (uint i = 0; i < count; i++)
      staged(i, j) = ldexp_of(staged(i, j), exponent);
  }
}

void scale_column(const uint j) {
  uint word = 0;
  EACH(i, 0, teams.rows) word = max(word, magnitude_word(staged(i, j)));
  const int exponent = exponent_of(from_word(word)), excess = exponent - clamp(exponent, -SAFE_EXPONENT, SAFE_EXPONENT);
  staged(teams.rows, j) = note_of(excess);
  scale_entries(j, teams.rows, -excess);
}

int excess_of(const uint j) { return read_note(staged(teams.rows, j)); }

#endif
