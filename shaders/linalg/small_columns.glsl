// Takes powers of two from columns that are near overflow or underflow, which changes no pivot, reflector or
// rounding. The tableau's row under the matrix notes the exponent of each column's largest entry.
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

// That exponent after the scaling, and what the scaling took from it.
int scaled_exponent(const uint j) { return clamp(read_note(staged(teams.rows, j)), -SAFE_EXPONENT, SAFE_EXPONENT); }
int excess_of(const uint j) { return read_note(staged(teams.rows, j)) - scaled_exponent(j); }

void scale_column(const uint j) {
  uint word = 0;
  EACH(i, 0, teams.rows) word = max(word, magnitude_word(staged(i, j)));
  staged(teams.rows, j) = note_of(exponent_of(from_word(word)));
  scale_entries(j, teams.rows, -excess_of(j));
}

#endif
