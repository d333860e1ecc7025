#version 460
// Forward or back substitution by a small triangle, in place: the diagonal blocks of TRSM. A workgroup takes
// COLUMNS right-hand sides, and an invocation holds STEP rows of LANES of them. In each step, those that hold the
// next rows solve them, and the others subtract that. The triangle passes through shared memory in panels.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/divisor.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 256;
// The most rows, and the columns of a panel.
layout(constant_id = 1) const uint ROWS = 128;
layout(constant_id = 2) const uint PANEL = 16;
layout(constant_id = 3) const uint LANES = 1;

layout(push_constant) uniform Push {
  SourceMatrices a;
  TargetMatrices b;
  uint rows, columns, batch;
  uint upper, unit_diagonal, conjugated;
} p;

const uint STEP = 4, ACROSS = THREADS / (ROWS / STEP), COLUMNS = ACROSS * LANES, LOADS = ROWS * PANEL / THREADS;
// The padding spreads a row over the banks.
const uint PITCH = ROWS + STEP;

shared Number panel[PANEL * PITCH];
// Steps take turns with the two halves, which saves a barrier.
shared Number solved[2 * COLUMNS * STEP];
shared Divisor pivots[ROWS];

// Back substitution is forward substitution from the other end. Lines past the last repeat it.
uint line_of(const uint i) {
  const uint line = min(i, p.rows - 1);
  return p.upper != 0 ? p.rows - 1 - line : line;
}

Number as_given(const Number z) { return p.conjugated != 0 ? conjugate(z) : z; }

// The row and the column in a panel of an invocation's i-th load. Neighbours load neighbours.
uvec2 place_of_load(const uint i) {
  const uint n = i * THREADS + gl_LocalInvocationID.x;
  return p.a.column < p.a.row ? uvec2(n / PANEL, n % PANEL) : uvec2(n % ROWS, n / ROWS);
}

Number next[LOADS];

// Rows above the panel's first column are not used, so they repeat that one.
void fetch(const uint matrix, const uint first) {
  [[unroll]] for (uint i = 0; i < LOADS; i++) {
    const uvec2 place = place_of_load(i);
    next[i] = load_element(p.a, matrix, line_of(max(place.x, first)), line_of(first + place.y));
  }
}

void main() {
  const uint t = gl_LocalInvocationID.x, top = t / ACROSS * STEP, across = t % ACROSS;
  const uint groups = (p.columns + COLUMNS - 1) / COLUMNS, matrix = min(WORKGROUP_INDEX / groups, p.batch - 1);
  const uint left = WORKGROUP_INDEX % groups * COLUMNS + across;

  Number x[STEP * LANES];
  [[unroll]] for (uint i = 0; i < STEP; i++)
    EACH_LANE
      x[i * LANES + lane] = load_element(p.b, matrix, line_of(top + i), min(left + lane * ACROSS, p.columns - 1));
  fetch(matrix, 0);
  if (p.unit_diagonal == 0)
    [[dont_unroll]] for (uint i = t; i < ROWS; i += THREADS)
      pivots[i] = divisor_of(as_given(load_element(p.a, matrix, line_of(i), line_of(i))));

  [[dont_unroll]] for (uint k = 0; k < p.rows; k += STEP) {
    if (k % PANEL == 0) {
      barrier();
      [[unroll]] for (uint i = 0; i < LOADS; i++) {
        const uvec2 place = place_of_load(i);
        panel[place.y * PITCH + place.x] = as_given(next[i]);
      }
      barrier();
      fetch(matrix, k + PANEL);
    }
    Number factors[STEP * STEP];
    if (top >= k)
      [[unroll]] for (uint n = 0; n < STEP * STEP; n++)
        factors[n] = panel[(k % PANEL / STEP * STEP + n / STEP) * PITCH + top + n % STEP];
    const uint mine = (k / STEP % 2 * COLUMNS + across) * STEP;
    if (top == k)
      [[unroll]] for (uint j = 0; j < STEP; j++)
        EACH_LANE {
          if (p.unit_diagonal == 0)
            x[j * LANES + lane] = divided(x[j * LANES + lane], pivots[top + j]);
          solved[mine + lane * ACROSS * STEP + j] = x[j * LANES + lane];
          [[unroll]] for (uint i = j + 1; i < STEP; i++)
            x[i * LANES + lane] -= times(factors[j * STEP + i], x[j * LANES + lane]);
        }
    barrier();
    if (top > k)
      EACH_LANE
        [[unroll]] for (uint n = 0; n < STEP * STEP; n++)
          x[n % STEP * LANES + lane] -= times(factors[n], solved[mine + lane * ACROSS * STEP + n / STEP]);
  }

  [[unroll]] for (uint i = 0; i < STEP; i++)
    EACH_LANE
      if (WORKGROUP_INDEX / groups < p.batch && top + i < p.rows && left + lane * ACROSS < p.columns)
        store_element(p.b, matrix, line_of(top + i), left + lane * ACROSS, x[i * LANES + lane]);
}
