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

// The panel's top, by columns, and the rows of U beside it, of which an invocation solves for one element.
shared Number triangle[WIDTH * WIDTH], u[WIDTH * COLUMNS];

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
  for (uint at = self; is_right && at < WIDTH * WIDTH; at += WORKGROUP)
    triangle[at] = load_element(p.a, b, min(at % WIDTH, p.width - 1), p.left + min(at / WIDTH, p.width - 1));
  Number x[ROWS * COLUMNS];
  bool changes[ROWS];
  EACH_ROW {
    const uint row = r * WORKGROUP + self;
    changes[r] = row < rows && (is_right || source[r] != row);
    EACH_COLUMN x[r * COLUMNS + c] = Number(0);
    if (changes[r])
      EACH_COLUMN x[r * COLUMNS + c] = load_element(p.a, b, source[r], min(first + c, last));
  }
  if (self < WIDTH)
    EACH_COLUMN u[self * COLUMNS + c] = x[c];
  // A row is read before another is stored in its place.
  groupMemoryBarrier();
  barrier();

  const uint i = self / COLUMNS;
  [[dont_unroll]] for (uint j = 0; is_right && j + 1 < p.width; j++) {
    if (i > j && i < p.width)
      u[self] = eliminated(u[self], triangle[j * WIDTH + i], u[j * COLUMNS + self % COLUMNS]);
    barrier();
  }
  if (is_right) {
    // A narrower panel has no rows below it, or no columns on its right.
    if (p.width == WIDTH) {
      EACH_STEP EACH_ROW {
        const Number l = load_element(p.a, b, min(r * WORKGROUP + self, p.rows - 1), p.left + j);
        EACH_COLUMN x[r * COLUMNS + c] = eliminated(x[r * COLUMNS + c], l, u[j * COLUMNS + c]);
      }
    }
    if (self < p.width)
      EACH_COLUMN x[c] = u[self * COLUMNS + c];
  }

  EACH_ROW if (changes[r])
    EACH_COLUMN if (first + c <= last) store_element(p.a, b, r * WORKGROUP + self, first + c, x[r * COLUMNS + c]);
}
