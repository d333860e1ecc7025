// Whether a small matrix is exactly singular, where rounding has left a tiny pivot in place of a zero, as it does for
// [[1, 2, 3], [4, 5, 6], [7, 8, 9]]. No threshold can tell that from a regular matrix that is ill-conditioned.
// Elimination modulo primes can, since it does not round. Only matrices with such a pivot pay for it.
#ifndef LINALG_SMALL_SINGULAR_GLSL
#define LINALG_SMALL_SINGULAR_GLSL

#include "linalg/residues.glsl"
#include "linalg/small_columns.glsl"

// A pivot is tiny if it is so many powers of two under the largest entry that its column had. In float32 that misses about
// one singular matrix in 1,000, and of random ones of 8 rows it takes in a few in 100,000.
int tiny_gap() { return REAL_SIZE == 8 ? 26 : teams.rows <= 8 ? 15 : 12; }

// The fields in which some team of the workgroup has a matrix to try. It is 0 since before a barrier.
shared uint busy_fields;

// Of the factors in the tableau. A NaN or an infinity in the matrix reaches a pivot, and then none counts.
bool has_tiny_pivot() {
  bool is_tiny = false, are_finite = true;
  EACH(k, 0, teams.rows) {
    const int exponent = exponent_of(from_word(magnitude_word(entry(k, k))));
    is_tiny = is_tiny || exponent + tiny_gap() < scaled_exponent(k);
    are_finite = are_finite && exponent <= EXPONENT_BIAS;
  }
  return is_tiny && are_finite;
}

#define EACH_SLOWLY(i) [[dont_unroll]] for (uint i = 0; i < teams.rows; i++)
#define residue_at(i, j) uint(read_note(entry(i, j)))

// With no division and no swap: a pivot's row takes itself away, and is zero from then on.
bool is_singular_in(const Field f, const uvec2 address, const uvec3 strides) {
  const uint n = teams.rows, start = min(own_matrix, teams.count - 1) * strides.x;
  EACH_OWN(j, 0, n) EACH_SLOWLY(i)
    entry(i, j) = note_of(int(residue_of(f, load_number(address, start + i * strides.y + j * strides.z))));
  bool lacks_pivot = false;
  EACH_SLOWLY(k) {
    meet();
    uint row = 0;
    EACH_SLOWLY(i) row = residue_at(i, k) != 0 ? i : row;
    const uint pivot = residue_at(row, k);
    lacks_pivot = lacks_pivot || pivot == 0;
    EACH_OWN(j, k + 1, n) {
      const uint u = residue_at(row, j);
      EACH_SLOWLY(i) {
        const uint rest = difference_in(f, product_in(f, residue_at(i, j), pivot), product_in(f, residue_at(i, k), u));
        entry(i, j) = note_of(int(rest));
      }
    }
  }
  return lacks_pivot;
}

// For the matrix in memory, or false if it is not `suspected`. The whole workgroup must call it, and meets at least
// once. The matrix's place in the tableau is overwritten.
bool proves_singular(bool suspected, const uvec2 address, const uvec3 strides) {
  [[dont_unroll]] for (uint index = 0; index < FIELDS; index++) {
    if (suspected)
      atomicMax(busy_fields, index + 1);
    barrier();
    if (busy_fields <= index)
      break;
    suspected = is_singular_in(field_at(index), address, strides) && suspected;
  }
  return suspected;
}

#endif
