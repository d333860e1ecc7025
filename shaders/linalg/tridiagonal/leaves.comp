#version 460
// The spectra of the smallest blocks, by the implicit QL algorithm with Wilkinson's shift. One invocation sweeps a
// block's diagonals in shared memory, and then LEAF invocations each rotate a row of its vectors in registers.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "lib/workgroup.glsl"
#include "linalg/inverse.glsl"
#include "linalg/tridiagonal/blocks.glsl"

layout(constant_id = 0) const bool VECTORS = true;

layout(push_constant) uniform Push {
  Diagonal diagonal, off_diagonal;
  Target spectra, vectors;
  Faults faults;
  Blocks blocks;
} p;

const uint LEAF = 16, LEAVES = WORKGROUP / LEAF, MAX_SWEEPS = 30 * LEAF;

// The leaves interleave, since neighbouring invocations sweep them.
shared Real diagonals[WORKGROUP], off_diagonals[WORKGROUP], cosines[WORKGROUP], sines[WORKGROUP];
// The rotations of each leaf's last sweep, from the first to the one past the last.
shared uvec2 swept[LEAVES];
shared uint sweeps_made;

#define D(i) diagonals[(i) * LEAVES + leaf]
#define E(i) off_diagonals[(i) * LEAVES + leaf]

bool is_negligible(const uint leaf, const uint i) {
  return !(abs(E(i)) > EPSILON / 4 * (abs(D(i)) + abs(D(i + 1))) + EPSILON * EPSILON);
}

// The eigenvalue of the leading 2 x 2 that is nearer to its first element.
Real wilkinson_shift(const uint leaf, const uint top) {
  const Real middle = (D(top + 1) - D(top)) / 2, square = E(top) * E(top);
  return D(top) - square * inverse_of(middle + with_sign_bit(plain_sqrt(middle * middle + square), middle < 0));
}

// Chases a bulge from row `bottom` up to `top`.
void sweep(const uint leaf, const uint top, const uint bottom) {
  Real cosine = 1, sine = 1, change = 0, pivot = D(bottom) - wilkinson_shift(leaf, top);
  for (uint i = bottom; i-- > top;) {
    const Real bulge = sine * E(i), coupling = cosine * E(i), larger = max(abs(bulge), abs(pivot));
    const int shift = leveling_shift(larger);
    const bool vanishes = larger < SAFE_MINIMUM;
    const Real x = vanishes ? 1 : shifted(pivot, shift), y = vanishes ? 0 : shifted(bulge, shift);
    const Real radius = plain_sqrt(x * x + y * y), inverse = inverse_of(radius);
    cosines[i * LEAVES + leaf] = cosine = x * inverse;
    sines[i * LEAVES + leaf] = sine = y * inverse;
    E(i + 1) = i + 1 == bottom || vanishes ? 0 : shifted(radius, -shift);
    const Real below = D(i + 1) - change, mixed = (D(i) - below) * sine + 2 * cosine * coupling;
    change = sine * mixed;
    D(i + 1) = below + change;
    pivot = cosine * mixed - coupling;
  }
  D(top) -= change;
  E(top) = pivot;
}

void main() {
  const uint self = gl_LocalInvocationID.x, leaf = self / LEAF, row = self % LEAF;
  const uint index = WORKGROUP_INDEX * LEAVES + leaf, block = min(index, p.blocks.count - 1), size = p.blocks.size;
  const uint order = order_of(p.blocks, block), matrix = block / p.blocks.per_matrix;

  // Cuppen's tearing takes the coupling of two blocks off the elements beside it.
  const uint place = start_of(p.blocks, block) + row;
  const Real before = diagonal_element(p.off_diagonal, p.blocks.n - 1, matrix, place - 1);
  const Real after = diagonal_element(p.off_diagonal, p.blocks.n - 1, matrix, place);
  const Real torn = (row == 0 ? abs(before) : 0) + (row == size - 1 ? abs(after) : 0);
  const Real element = row < order ? diagonal_element(p.diagonal, p.blocks.n, matrix, place) - torn : 0;
  const Real coupling = row + 1 < order ? after : 0;
  D(row) = max(abs(element), abs(coupling));
  if (self == 0)
    sweeps_made = 0;
  barrier();
  Real largest = 0;
  for (uint i = 0; i < LEAF; i++)
    largest = max(largest, D(i));
  const int shift = leveling_shift(largest);
  const Real scaled = shifted(element, shift);
  barrier();
  D(row) = scaled;
  E(row) = shifted(coupling, shift);
  barrier();

  Real vector[LEAF];
  [[unroll]] for (uint j = 0; j < LEAF; j++)
    vector[j] = j == row && row < order ? 1 : 0;
  uint top = 0, sweeps = 0;
  for (; sweeps < MAX_SWEEPS; sweeps++) {
    if (self < LEAVES) {
      while (top < LEAF - 1 && is_negligible(self, top))
        top++;
      uint bottom = top;
      while (bottom < LEAF - 1 && !is_negligible(self, bottom))
        bottom++;
      swept[self] = uvec2(top, bottom);
      if (top < bottom) {
        sweep(self, top, bottom);
        atomicMax(sweeps_made, sweeps + 1);
      }
    }
    barrier();
    if (sweeps_made <= sweeps)
      break;
    const uvec2 range = swept[leaf];
    [[unroll]] for (uint j = LEAF - 1; j > 0; j--) {
      if (j > range.x && j <= range.y) {
        const Real cosine = cosines[(j - 1) * LEAVES + leaf], sine = sines[(j - 1) * LEAVES + leaf], x = vector[j];
        vector[j] = sine * vector[j - 1] + cosine * x;
        vector[j - 1] = cosine * vector[j - 1] - sine * x;
      }
    }
    barrier();
  }

  // An element that no sweep changed stays exact, even if scaling flushed it.
  const Real value = D(row) == scaled ? element : shifted(D(row), -shift);
  barrier();
  D(row) = value;
  barrier();
  uint rank = 0;
  for (uint i = 0; i < order; i++)
    rank += uint(D(i) < value || (D(i) == value && i < row));
  rank = row < order ? rank : row;
  E(row) = Real(rank);
  barrier();
  if (index >= p.blocks.count || row >= size)
    return;
  if (sweeps == MAX_SWEEPS || !is_finite(element) || !is_finite(coupling))
    report_linalg(p.faults);
  store_real(p.spectra, place_of(p.blocks, VALUES, block, rank), value);
  [[unroll]] for (uint j = 0; j < LEAF; j++) {
    const uint column = uint(E(j));
    if (j < size && VECTORS)
      store_real(p.vectors, (block * size + row) * size + column, vector[j]);
    if (j < size && (row == 0 || row == size - 1))
      store_real(p.spectra, place_of(p.blocks, row == 0 ? FIRSTS : LASTS, block, column), vector[j]);
  }
}
