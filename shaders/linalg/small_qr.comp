#version 460
// Householder QR of small matrices, with LAPACK's signs. A tableau has the matrix of `rows` by `columns` and
// beside it Q. Under them are a row of scales and a row of tau. Each member of a team reflects whole columns.
// variants: f32 c64 float64+f64 float64+c128 f32+held c64+held float64+f64+held float64+c128+held

#extension GL_GOOGLE_include_directive : require
#include "linalg/householder.glsl"
#include "linalg/small_columns.glsl"

// NumPy's modes.
const uint REDUCED = 0, COMPLETE = 1, R_ALONE = 2, RAW = 3;
layout(constant_id = 5) const uint MODE = REDUCED;

layout(push_constant) uniform Push {
  SourceMatrices a;
  // In raw mode, `r` gets the reflectors too, and `q` gets each matrix's tau as one row.
  TargetMatrices q, r;
  Teams teams;
} p;

#define tau_of(k) staged(teams.rows + 1, k)

// Leaves beta on the diagonal, and the reflector under it.
void make_reflector(const uint k) {
  const uint m = teams.rows;
  int exponent = LEAST_EXPONENT;
  EACH(i, k + 1, m) exponent = max(exponent, size_exponent(entry(i, k)));
  // Unless the sum is `precise`, a driver may factor the scale out of it.
  precise Real squares = 0;
  EACH(i, k + 1, m) squares += squared_modulus(shifted(entry(i, k), -exponent));
  const Reflector h = reflector_of(entry(k, k), squares, exponent);
  meet();
  EACH_OWN(i, k + 1, m) entry(i, k) = reflector_element(h, entry(i, k));
  if (member == 0) {
    entry(k, k) = as_number(h.beta);
    tau_of(k) = h.tau;
  }
  meet();
}

// Column j by reflector k.
void reflect_column(const uint k, const Number tau, const uint j) {
  const uint m = teams.rows;
  Number along = entry(k, j);
  EACH(i, k + 1, m) along += times(conjugate(entry(i, k)), entry(i, j));
  along = times(tau, along);
  entry(k, j) -= along;
  EACH_RUN(first, k + 1, m) {
    Number rest[RUN];
    EACH_IN_RUN(i, first, m) rest[item] = entry(i, j) - times(along, entry(i, k));
    EACH_IN_RUN(i, first, m) entry(i, j) = rest[item];
  }
}

void main() {
  join_team(p.teams);
  const uint m = teams.rows, n = teams.columns, steps = min(m, n);
  const uint width = MODE == COMPLETE ? m : MODE == REDUCED ? steps : 0;
  load_block(IN_MEMORY(p.a), Block(0, 0, m, n));
  barrier();
  EACH_OWN(j, 0, n) scale_column(j);
  meet();
  take_tableau(n);
  EACH(k, 0, steps) {
    make_reflector(k);
    EACH_OWN(j, k + 1, n) reflect_column(k, conjugate(tau_of(k)), j);
    meet();
  }
  EACH_OWN(j, 0, width) {
    EACH(i, 0, m) entry(i, n + j) = as_number(i == j ? 1 : 0);
    EACH(step, 0, steps) {
      const uint k = steps - 1 - step;
      if (k <= j)
        reflect_column(k, tau_of(k), n + j);
    }
  }
  yield_tableau(m, n + width);

  EACH_OWN(j, 0, n) {
    if (MODE != RAW)
      EACH(i, j + 1, m) staged(i, j) = Number(0);
    scale_entries(j, min(j + 1, m), excess_of(j));
  }
  barrier();
  store_block(IN_MEMORY(p.r), Block(0, 0, MODE == COMPLETE || MODE == RAW ? m : steps, n), UNSORTED, false);
  if (MODE != R_ALONE)
    store_block(IN_MEMORY(p.q), MODE == RAW ? Block(m + 1, 0, 1, steps) : Block(0, n, m, width), UNSORTED, false);
}
