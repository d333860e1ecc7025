#version 460
// Brings the columns beside a factored panel up to date: its swaps on both sides, and on its right the solve by its
// triangle and the elimination below that. A workgroup holds COLUMNS whole columns in registers, ROWS rows for each
// invocation. Every row takes the panel's own arithmetic, so equal rows stay equal.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/elimination.glsl"

layout(constant_id = 0) const uint ROWS = 1;
layout(constant_id = 1) const uint WIDTH = 16;
layout(constant_id = 2) const uint COLUMNS = 2;

layout(push_constant) uniform Push {
  // From the panel's diagonal down: `left` columns, the panel's `width`, and `right` more.
  TargetMatrices a;
  // For each row, where it was before the swaps.
  Source sources;
  uint batch, rows, left, width, right;
} p;

#define EACH_ROW [[unroll]] for (uint r = 0; r < ROWS; r++)
#define EACH_COLUMN [[unroll]] for (uint c = 0; c < COLUMNS; c++)
#define EACH_STEP [[unroll]] for (uint j = 0; j < WIDTH; j++)

shared Number u[WIDTH * COLUMNS];

void main() {
  const uint self = gl_LocalInvocationID.x;
  const uint on_right = (p.right + COLUMNS - 1) / COLUMNS, groups = on_right + (p.left + COLUMNS - 1) / COLUMNS;
  const uint b = min(WORKGROUP_INDEX / groups, p.batch - 1), group = WORKGROUP_INDEX % groups;
  const uint rows = WORKGROUP_INDEX / groups < p.batch ? p.rows : 0;
  const bool is_right = group < on_right;
  const uint first = is_right ? p.left + p.width + group * COLUMNS : (group - on_right) * COLUMNS;
  const uint last = (is_right ? p.left + p.width + p.right : p.left) - 1;

  uint source[ROWS];
  EACH_ROW source[r] = p.sources.words[b * p.rows + min(r * WORKGROUP + self, p.rows - 1)];
  Number l[ROWS * WIDTH], x[ROWS * COLUMNS];
  bool changes[ROWS];
  EACH_ROW {
    const uint row = min(r * WORKGROUP + self, p.rows - 1);
    EACH_STEP l[r * WIDTH + j] = Number(0);
    if (is_right)
      EACH_STEP l[r * WIDTH + j] = load_element(p.a, b, row, p.left + min(j, p.width - 1));
  }
  EACH_ROW {
    const uint row = r * WORKGROUP + self;
    changes[r] = row < rows && (is_right || source[r] != row);
    EACH_COLUMN x[r * COLUMNS + c] = Number(0);
    if (changes[r])
      EACH_COLUMN x[r * COLUMNS + c] = load_element(p.a, b, source[r], min(first + c, last));
  }
  // A row is read before another is stored in its place.
  groupMemoryBarrier();
  barrier();

  EACH_STEP if (is_right && j < p.width) {
    if (self == j)
      EACH_COLUMN u[j * COLUMNS + c] = x[c];
    barrier();
    EACH_ROW if (r > 0 || self > j)
      EACH_COLUMN x[r * COLUMNS + c] = eliminated(x[r * COLUMNS + c], l[r * WIDTH + j], u[j * COLUMNS + c]);
  }

  EACH_ROW if (changes[r])
    EACH_COLUMN if (first + c <= last) store_element(p.a, b, r * WORKGROUP + self, first + c, x[r * COLUMNS + c]);
}
