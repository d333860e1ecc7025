#version 460
// The last step of a merge: the block's spectrum, and with VECTORS its eigenvectors in the basis of the halves',
// as [half, rank of the eigenvalue, place in the half].
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/inverse.glsl"
#include "linalg/secular_root.glsl"
#include "linalg/tridiagonal/merge.glsl"

layout(constant_id = 0) const bool VECTORS = true;

const uint SQUARES = 0, RANK = 1, FIRST = 2, LAST = 3, PARTS = 4;
#include "linalg/teams.glsl"

Real pole, share, lead;
Root root;
bool leads;

// An element of this place's vector, which is not yet normalized.
Real element_at(const uint i) {
  const Real other_pole = from_table(POLE, i), fitted = from_table(FITTED, i);
  if (leads)
    return fitted != 0 ? fitted * (root.offset * inverse_of(root_gap(root, other_pole))) : 0;
  // A column of the group's reflection, or if z was negligible, of the identity.
  const Real normal = from_table(SHARE, i) + (from_table(WEIGHT, i) > 0 ? sign(lead) : 0);
  return (i == place ? 1 + (share != 0 ? abs(lead) : 0) : 0) - (other_pole == pole ? share * normal : 0);
}

void main() {
  enter_block();
  pole = from_table(POLE, place), share = from_table(SHARE, place), lead = from_table(LEAD, place);
  root = Root(from_table(ORIGIN, place), from_table(OFFSET, place));
  leads = from_table(WEIGHT, place) > 0;
  const Real value = from_table(VALUE, place);
  const uint size = p.blocks.size, middle = size / 2;

  Real sums[PARTS] = Real[](0, 0, 0, 0);
  uint below = 0;
  EACH_PLACE(i) {
    const Real x = element_at(i), other = from_table(VALUE, i), end = x * from_halves(i < middle ? FIRSTS : LASTS, i);
    sums[SQUARES] += x * x;
    sums[FIRST] += i < middle ? end : 0;
    sums[LAST] += i < middle ? 0 : end;
    below += uint(other < value || (other == value && i < place));
  }
  sums[RANK] = Real(below);
  reduce_in_team(sums, PARTS, p.team);
  share_in_team(sums, PARTS, p.team);
  if (!stores)
    return;

  const uint rank = place < order ? uint(sums[RANK]) : place;
  const Real inverse_norm = place < order ? inverse_of(plain_sqrt(sums[SQUARES])) : 0;
  if (member == 0) {
    store_real(p.spectra, place_of(p.blocks, VALUES, block, rank), value);
    store_real(p.spectra, place_of(p.blocks, FIRSTS, block, rank), sums[FIRST] * inverse_norm);
    store_real(p.spectra, place_of(p.blocks, LASTS, block, rank), sums[LAST] * inverse_norm);
  }
  if (VECTORS)
    for (uint i = member; i < size; i += p.team) {
      const uint lower = uint(i >= middle), line = (2 * block + lower) * size + rank;
      store_real(p.vectors, line * middle + i - lower * middle, element_at(i) * inverse_norm);
    }
}
