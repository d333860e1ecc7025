#version 460
// Permutes a matrix so that the eigenvalues which its zeros expose lie outside a block of it: the first half of
// balancing (LAPACK's gebal). A workgroup takes one matrix, and a turn moves one row to the bottom of the block or
// one column to its top. Counts of the nonzeros off the diagonal, within the block, make a turn O(n).
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/eig/workspace.glsl"

layout(push_constant) uniform Push {
  // [batch, n, n]
  Target a;
  // [batch, n]: where each row came from, and the counts.
  Target origins, in_rows, in_columns;
  // [batch, 2]: how many eigenvalues lie above the block, and below it.
  Target isolated;
  int n;
  uint turns, batch;
} p;

#define SWAP_INTS(pointer) { \
    const int held = int_at(pointer, line + from); \
    int_at(pointer, line + from) = int_at(pointer, line + to); \
    int_at(pointer, line + to) = held; \
  }

void swap(const int one, const int other) {
  const Number held = read_number(p.a, one);
  write_number(p.a, one, read_number(p.a, other));
  write_number(p.a, other, held);
}

void main() {
  const int n = p.n, b = int(min(WORKGROUP_INDEX, p.batch - 1)), line = b * n, matrix = line * n;
  int low = int_at(p.isolated, 2 * b), end = n - int_at(p.isolated, 2 * b + 1);
  const uint turns = WORKGROUP_INDEX < p.batch ? p.turns : 0;
  [[dont_unroll]] for (uint turn = 0; turn < turns && end - low > 1; turn++) {
    // The last bare row, or failing that the first bare column.
    int best = -1;
    EACH_INDEX(i, low, end)
      best = max(best, int_at(p.in_rows, line + i) == 0 ? n + i : int_at(p.in_columns, line + i) == 0 ? n - 1 - i : -1);
    best = elect(best);
    if (best < 0)
      break;
    const bool is_row = best >= n;
    const int from = is_row ? best - n : n - 1 - best, to = is_row ? end - 1 : low;
    end -= int(is_row);
    low += int(!is_row);

    EACH_INDEX(i, 0, n) swap(matrix + from * n + i, matrix + to * n + i);
    if (gl_LocalInvocationID.x == 0) {
      SWAP_INTS(p.origins) SWAP_INTS(p.in_rows) SWAP_INTS(p.in_columns)
      int_at(p.isolated, 2 * b) = low;
      int_at(p.isolated, 2 * b + 1) = n - end;
    }
    meet();
    EACH_INDEX(i, 0, n) swap(matrix + i * n + from, matrix + i * n + to);
    meet();
    EACH_INDEX(i, low, end) {
      int_at(p.in_rows, line + i) -= int(read_number(p.a, matrix + i * n + to) != Number(0));
      int_at(p.in_columns, line + i) -= int(read_number(p.a, matrix + to * n + i) != Number(0));
    }
    meet();
  }
}
