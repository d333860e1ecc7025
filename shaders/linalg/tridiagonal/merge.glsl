// What the steps of a merge share. A block's halves have known spectra, so its own is that of diag(d) + rho z z^T,
// where d is their eigenvalues and z is the elements of their vectors beside the cut. A team takes one place of a
// block and looks at all others, so nothing needs to be sorted or packed between steps.
#ifndef TRIDIAGONAL_MERGE_GLSL
#define TRIDIAGONAL_MERGE_GLSL

#include "linalg/tridiagonal/blocks.glsl"
#include "reduce/teams.glsl"

layout(push_constant) uniform Push {
  Diagonal off_diagonal;
  Source halves;
  Target table, spectra, vectors;
  Blocks blocks;
  uint team;
} p;

// The rows of the table. A place whose z is negligible has a SHARE of 0. The others form groups with nearly one d,
// and a reflection leaves all of a group's z to its first member, the leader. Only leaders have roots.
const uint POLE = 0;    // The group's least d. This and all other values are scaled by 2^shift.
const uint WEIGHT = 1;  // For a leader, rho times the squares of the group's z; else 0.
const uint SHARE = 2;   // z over the norm of the group's.
const uint LEAD = 3;    // The leader's share.
const uint NEXT = 4;    // The next pole above; the pole itself for the last.
const uint ORIGIN = 5, OFFSET = 6;  // The root above the pole.
const uint FITTED = 7;  // The z for which the roots are exact.
const uint VALUE = 8;   // The eigenvalue, not scaled.

uint block, place, member, order;
// Teams past the last repeat it, and store nothing.
bool stores;
Real rho, coupling;
int shift;

#define from_table(row, i) load_real(p.table, place_of(p.blocks, row, block, min(i, p.blocks.size - 1)))
#define to_table(row, value) store_real(p.table, place_of(p.blocks, row, block, place), value)
#define from_halves(row, i) load_real(p.halves, place_of(p.blocks, row, block, min(i, p.blocks.size - 1)))
#define EACH_PLACE(j) for (uint j = member; j < order; j += p.team)

void enter_block() {
  const uint size = p.blocks.size, places = p.blocks.count * size, middle = size / 2;
  const Seat seat = find_seat(p.team, 1);
  block = min(seat.team, places - 1) / size;
  place = min(seat.team, places - 1) % size;
  member = seat.member;
  order = order_of(p.blocks, block);
  stores = seat.team < places;

  const uint cut = start_of(p.blocks, block) + middle - 1, last = max(order, 1) - 1;
  coupling = diagonal_element(p.off_diagonal, p.blocks.n - 1, block / p.blocks.per_matrix, cut);
  const Real lowest = min(from_halves(VALUES, 0), from_halves(VALUES, min(middle, last)));
  const Real highest = max(from_halves(VALUES, min(middle - 1, last)), from_halves(VALUES, last));
  shift = leveling_shift(max(max(-lowest, highest), abs(coupling)));
  rho = shifted(abs(coupling), shift);
}

#endif
