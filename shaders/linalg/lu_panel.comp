#version 460
// LU with partial pivoting of a panel of at most WIDTH columns (LAPACK's getf2), which a workgroup holds in
// registers: ROWS rows for each invocation. A row is never moved, but knows its position, where it is stored at
// the end. Each step rotates the registers by one, so that the pivot's column is the first with no unrolling.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/elimination.glsl"

layout(constant_id = 0) const uint ROWS = 1;
layout(constant_id = 1) const uint WIDTH = 16;

layout(push_constant) uniform Push {
  // The panel, from its diagonal down.
  TargetMatrices a;
  // The panel's own, counted from the row `first` above its top.
  Target pivots;
  // For each row of the panel, where it was before the swaps.
  Target sources;
  uint pivots_step, first, batch, rows, width;
} p;

#define EACH_ROW [[unroll]] for (uint r = 0; r < ROWS; r++)
#define EACH_COLUMN [[unroll]] for (uint c = 0; c < WIDTH; c++)

shared Candidate best[WIDTH];
// Each pivot's row, rotated as it was at its step.
shared Number top[WIDTH * WIDTH];
// The last pivot's inverse is `scale * inverse`, of which each factor is normal. It is not usable if it is 0 or infinite.
shared Real scale;
shared Number inverse;
shared bool is_usable;

void main() {
  const uint self = gl_LocalInvocationID.x, b = min(WORKGROUP_INDEX, p.batch - 1);
  const uint rows = WORKGROUP_INDEX < p.batch ? p.rows : 0, width = min(p.width, rows);
  if (self < WIDTH)
    best[self] = NO_CANDIDATE;

  Number x[ROWS * WIDTH];
  int position[ROWS];
  EACH_ROW {
    const uint row = r * WORKGROUP + self;
    position[r] = row < rows ? int(row) : -1;
    EACH_COLUMN x[r * WIDTH + c] = load_element(p.a, b, min(row, p.rows - 1), min(c, p.width - 1));
  }
  barrier();

  [[dont_unroll]] for (int j = 0; j < width; j++) {
    Candidate mine = NO_CANDIDATE;
    EACH_ROW if (position[r] >= j) mine = better_of(mine, candidate_of(x[r * WIDTH], position[r]));
    uint elected;
    ELECT(best[j], mine, elected)

    [[dont_flatten]] if (mine.row == elected) {
      EACH_ROW if (position[r] == elected) EACH_COLUMN top[j * WIDTH + c] = x[r * WIDTH + c];
      if (ROWS > 1) {
        const Number pivot = top[j * WIDTH];
        scale = shifted(Real(1), leveling_shift(max(abs(real_part(pivot)), abs(imaginary_part(pivot)))));
        inverse = multiplier_of(as_number(1), pivot * scale);
        is_usable = !vanishes(pivot) && !vanishes(inverse);
      }
    }
    EACH_ROW position[r] = position[r] == elected ? j : position[r] == j ? int(elected) : position[r];
    barrier();

    const Number pivot = top[j * WIDTH];
    Number l[ROWS];
    if (ROWS == 1) {
      // A row that is done has zeros, which would take the division's slow path.
      l[0] = multiplier_of(position[0] > j ? x[0] : pivot, pivot);
    } else {
      EACH_ROW {
        precise Number level = x[r * WIDTH] * scale;
        l[r] = is_usable && x[r * WIDTH] == pivot ? as_number(1) : times(level, inverse);
      }
    }
    [[unroll]] for (uint c = 1; c < WIDTH; c++) {
      // The columns of L, which have come round to the end, only move along.
      const Number u = c + j < WIDTH ? top[j * WIDTH + c] : Number(0);
      EACH_ROW x[r * WIDTH + c - 1] = eliminated(x[r * WIDTH + c], l[r], u);
    }
    EACH_ROW x[r * WIDTH + WIDTH - 1] = l[r];
  }

  EACH_ROW {
    if (position[r] >= 0)
      p.sources.words[b * p.rows + position[r]] = r * WORKGROUP + self;
    if (position[r] >= int(width))
      EACH_COLUMN if (c + width >= WIDTH) store_element(p.a, b, position[r], c + width - WIDTH, x[r * WIDTH + c]);
  }
  for (uint at = self; at < WIDTH * WIDTH; at += WORKGROUP) {
    const uint i = at % WIDTH, j = at / WIDTH;
    if (i < width && j < width)
      store_element(p.a, b, i, j, top[i * WIDTH + (j + WIDTH - i) % WIDTH]);
  }
  if (self < width)
    p.pivots.words[b * p.pivots_step + self] = p.first + best[self].row;
}
