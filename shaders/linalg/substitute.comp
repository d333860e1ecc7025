#version 460
// Forward or back substitution by a small triangle, in place: the diagonal blocks of TRSM. A workgroup takes
// COLUMNS right-hand sides, and an invocation holds four rows of LANES of them. In each step, those that hold the
// next rows solve them, and the others subtract that. The triangle passes through shared memory in panels.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/divisor.glsl"
#include "linalg/quads.glsl"

layout(local_size_x_id = 0) in;
// A multiple of both ROWS and PANEL.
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

const uint ACROSS = THREADS / (ROWS / 4), COLUMNS = ACROSS * LANES, LOADS = ROWS * PANEL / THREADS;
// The padding spreads a row over the banks.
const uint PITCH = ROWS / 4 + 1;

shared Quad panel[PANEL * PITCH];
// Steps take turns with the two halves, which saves a barrier.
shared Quad solved[2 * COLUMNS];
shared Divisor pivots[ROWS];

// The index of a matrix's first element, and its strides.
uvec3 a_layout, b_layout;

// Lines past the last repeat it, and reach no others.
Number load_a(const uvec2 place) {
  const uvec2 at = min(place, p.rows - 1);
  return load_number(p.a.data, a_layout.x + at.x * a_layout.y + at.y * a_layout.z);
}

uint b_index(const uint row, const uint column) { return b_layout.x + row * b_layout.y + column * b_layout.z; }

Number as_given(const Number z) { return p.conjugated != 0 ? conjugate(z) : z; }

Quad solve_rows(Quad x, const Quad factors[4], const Divisor divisors[4], const bool divides) {
  EACH_PLACE(j, 0) {
    if (divides)
      x[j] = divided(x[j], divisors[j]);
    EACH_PLACE(i, j + 1)
      x[i] -= times(factors[j][i], x[j]);
  }
  return x;
}

void main() {
  const uint t = gl_LocalInvocationID.x, down = t / ACROSS, across = t % ACROSS, last = p.rows - 1;
  const uint groups = (p.columns + COLUMNS - 1) / COLUMNS, matrix = min(WORKGROUP_INDEX / groups, p.batch - 1);
  const uint left = WORKGROUP_INDEX % groups * COLUMNS + across;
  a_layout = uvec3(matrix * p.a.batch, p.a.row, p.a.column);
  b_layout = uvec3(matrix * p.b.batch, p.b.row, p.b.column);
  // Back substitution is forward substitution from the other end.
  if (p.upper != 0) {
    a_layout = uvec3(a_layout.x + last * (p.a.row + p.a.column), -a_layout.yz);
    b_layout.xy = uvec2(b_layout.x + last * p.b.row, -p.b.row);
  }
  // The row and the column in a panel of this invocation's first load, and the way to its next. Neighbours load neighbours.
  const bool by_rows = p.a.column < p.a.row;
  const uvec2 place = by_rows ? uvec2(t / PANEL, t % PANEL) : uvec2(t % ROWS, t / ROWS);
  const uvec2 way = by_rows ? uvec2(THREADS / PANEL, 0) : uvec2(0, THREADS / ROWS);

  Quad x[LANES];
  EACH_LANE
    EACH_PLACE(i, 0)
      x[lane][i] = load_number(p.b.data, b_index(min(4 * down + i, last), min(left + lane * ACROSS, p.columns - 1)));
  Number next[LOADS];
  [[unroll]] for (uint i = 0; i < LOADS; i++)
    next[i] = load_a(place + i * way);
  if (p.unit_diagonal == 0 && t < ROWS)
    pivots[t] = divisor_of(as_given(load_a(uvec2(t))));

  [[dont_unroll]] for (uint first = 0; first < p.rows; first += PANEL) {
    // The last step's reads of the panel came before its barrier.
    [[unroll]] for (uint i = 0; i < LOADS; i++) {
      const uvec2 at = place + i * way;
      panel[at.y * PITCH + at.x / 4][at.x % 4] = as_given(next[i]);
      next[i] = load_a(uvec2(max(at.x, first + PANEL), first + PANEL + at.y));
    }
    barrier();
    [[dont_unroll]] for (uint step = first / 4; step < min(first + PANEL, p.rows + 3) / 4; step++) {
      const uint mine = step % 2 * COLUMNS + across;
      Quad factors[4];
      EACH_PLACE(j, 0)
        factors[j] = panel[(4 * step - first + j) * PITCH + down];
      if (down == step) {
        const Divisor divisors[4] = {pivots[4 * step], pivots[4 * step + 1], pivots[4 * step + 2], pivots[4 * step + 3]};
        if (p.unit_diagonal != 0)
          EACH_LANE
            x[lane] = solve_rows(x[lane], factors, divisors, false);
        else
          EACH_LANE
            x[lane] = solve_rows(x[lane], factors, divisors, true);
        EACH_LANE
          solved[mine + lane * ACROSS] = x[lane];
      }
      barrier();
      if (down > step)
        EACH_LANE {
          const Quad known = solved[mine + lane * ACROSS];
          EACH_PLACE(j, 0)
            x[lane] -= times(factors[j], known[j]);
        }
    }
  }

  EACH_LANE
    EACH_PLACE(i, 0)
      if (WORKGROUP_INDEX / groups < p.batch && 4 * down + i < p.rows && left + lane * ACROSS < p.columns)
        store_number(p.b.data, b_index(4 * down + i, left + lane * ACROSS), x[lane][i]);
}
