// What the two-sided and the one-sided Jacobi method share: scaling, the round-robin order of pairs, the
// rotation, convergence and sorting. A tableau has the matrix of `rows` by `columns`, under it the product
// of the rotations if VECTORS, a row of notes and one for the order. Each member rotates pairs of columns.
#ifndef LINALG_SMALL_JACOBI_GLSL
#define LINALG_SMALL_JACOBI_GLSL

#include "linalg/small.glsl"

layout(constant_id = 5) const bool VECTORS = true;

// Five to ten are usual.
const uint MAX_SWEEPS = 40;

// The sweeps in which some team of the workgroup has rotated.
shared uint busy_sweeps;

uint notes_row() { return teams.rows + (VECTORS ? teams.columns : 0); }

// The matrix's largest part, roughly, and the power of two by which it was scaled.
Real largest;
int scaling;

// Scales the matrix so that its largest entry is near 2^level, and starts the rotations' product.
// A matrix with a NaN or an infinity becomes zero.
void prepare(const int level) {
  const uint m = teams.rows, n = teams.columns, notes = notes_row();
  if (gl_LocalInvocationID.x == 0)
    busy_sweeps = 0;
  EACH_OWN(j, 0, n) {
    uint word = 0;
    EACH(i, 0, m) word = max(word, magnitude_word(entry(i, j)));
    entry(notes, j) = note_of(int(word / 2));
  }
  meet();
  int half_word = 0;
  EACH(j, 0, n) half_word = max(half_word, read_note(entry(notes, j)));
  largest = from_word(2 * uint(half_word));
  scaling = level - exponent_of(largest);
  EACH_OWN(j, 0, n) {
    EACH(i, 0, m) entry(i, j) = is_finite(largest) ? ldexp_of(entry(i, j), scaling) : Number(0);
    if (VECTORS)
      EACH(i, 0, n) entry(m + i, j) = as_number(!is_finite(largest) ? Real(NAN) : i == j ? 1 : 0);
  }
  meet();
}

// A sweep has these rounds, each of columns / 2 pairs that share no column.
uint rounds() { return (teams.columns - 1) | 1; }

// The circle method. One column stays put, and of an odd number that is one which does not exist.
uvec2 pair_of(const uint round, const uint index) {
  const uint circle = rounds(), reach = index + teams.columns % 2;
  const uint ahead = round + reach, behind = round + circle - reach;
  return uvec2(ahead - (ahead < circle ? 0 : circle), reach == 0 ? circle : behind - (behind < circle ? 0 : circle));
}

// The geometric mean of |a| and |b| within a tenth or so, from their bits.
Real rough_mean(const Real a, const Real b) {
  return from_word((top_word(a) & ~SIGN_BIT) + (top_word(b) & ~SIGN_BIT) >> 1);
}

// The versine is 1 - cosine. With it a small rotation stays unitary to far below one rounding error.
struct Rotation {
  Number tangent, sine;
  Real versine;
};

// By the smaller angle that makes the Hermitian [a g; g* b] diagonal. g is not zero.
Rotation rotation_of(const Real a, const Real b, const Number g) {
  const Real gap = 0.5 * (b - a);
  const int shift = leveling_shift(from_word(max(magnitude_word(g), top_word(gap) & ~SIGN_BIT)));
  const Real adjacent = shifted(abs(gap), shift);
  const Number opposite = shifted(sign_bit(gap) ? -g : g, shift);
  const Real run = adjacent + plain_sqrt(fma(adjacent, adjacent, squared_modulus(opposite)));
  const Number tangent = opposite * rough_inverse(run);
  const Real cosine = rough_rsqrt(1 + squared_modulus(tangent));
  const Number sine = tangent * cosine;
  return Rotation(tangent, sine, squared_modulus(sine) * rough_inverse(1 + cosine));
}

// Two columns of so many entries, or two rows, which take the conjugate sine.
void rotate(const uvec2 pair, const bool of_rows, const uint count, const Rotation r) {
#define in_line(line, i) entry(of_rows ? line : i, of_rows ? i : line)
  const Number sine = of_rows ? conjugate(r.sine) : r.sine;
  EACH_RUN(first, 0, count) {
    Number x[RUN], y[RUN];
    EACH_IN_RUN(i, first, count) {
      x[item] = in_line(pair.x, i);
      y[item] = in_line(pair.y, i);
    }
    EACH_IN_RUN(i, first, count) {
      precise Number new_x = x[item] - fma(x[item], Number(r.versine), times(conjugate(sine), y[item]));
      precise Number new_y = y[item] - fma(y[item], Number(r.versine), times(-sine, x[item]));
      in_line(pair.x, i) = new_x;
      in_line(pair.y, i) = new_y;
    }
  }
}

// Whether another sweep follows, which is the same for all invocations that must `meet`. A matrix that has
// converged is left as it is, so its result does not depend on its neighbours.
bool goes_on(const uint sweep, const bool has_rotated) {
#ifdef HELD
  return has_rotated;
#else
  if (has_rotated)
    atomicMax(busy_sweeps, sweep + 1);
  barrier();
  return busy_sweeps > sweep;
#endif
}

// The notes have a value for each column. Stores those, scaled back, in rising or falling order, and
// puts the place of each in the next row, which is then an `order` for `store_block`.
void sort_values(const uvec2 values, const bool rising) {
  const uint n = teams.columns, notes = notes_row();
  EACH_OWN(j, 0, n) {
    const Real value = real_part(entry(notes, j));
    uint place = 0;
    EACH(k, 0, n) {
      const Real other = real_part(entry(notes, k));
      place += uint(other == value ? k < j : other < value == rising);
    }
    if (is_in_batch)
      store_real(values, own_matrix * n + place, is_finite(largest) ? op_ldexp(value, -scaling) : Real(NAN));
    entry(notes + 1, j) = note_of(int(place));
  }
}

#endif
