#version 460
// The Cholesky factor of a small matrix, in place of its lower triangle: the diagonal blocks of POTRF. A workgroup
// takes a matrix, and an invocation holds a square of STEP by STEP. In each step one factors its square on the
// diagonal, those below it solve by that, and those to their right subtract the products (right-looking).
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "linalg/divisor.glsl"

// One invocation for each square of the triangle.
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 36;
// The most rows.
layout(constant_id = 1) const uint ROWS = 32;

layout(push_constant) uniform Push {
  TargetMatrices a;
  Faults faults;
  uint rows, batch;
} p;

const uint STEP = 4;

// The step's square on the diagonal, the reciprocals of its roots, and the columns below it.
shared Number square[STEP][STEP];
shared Real inverses[STEP];
shared Number columns[STEP * ROWS];

// Lavapipe 22 miscompiles this kernel if a loop starts at the index of an outer one.
#define EACH(i, first) [[unroll]] for (uint i = 0; i < STEP; i++) if (i >= first)

Number x[STEP][STEP];

// The roots lie far from both ends of the range, so need no scaling.
void divide_column(const uint j, const uint first_row, const Real root, const Real inverse) {
  EACH(i, first_row)
    x[i][j] = divided(x[i][j], Divisor(as_number(root), as_number(inverse), Real(1)));
}

// Whether the first `valid` pivots are positive. As in NumPy, NaN passes.
bool factor_square(const uint valid) {
  bool is_definite = true;
  EACH(j, 0) {
    const Real pivot = real_part(x[j][j]), root = op_sqrt(pivot), inverse = op_rsqrt(pivot);
    is_definite = is_definite && (j >= valid || is_nan(pivot) || pivot > 0);
    x[j][j] = as_number(root);
    divide_column(j, j + 1, root, inverse);
    inverses[j] = inverse;
    EACH(i, j)
      square[i][j] = x[i][j];
    EACH(k, j + 1) {
      x[j][k] = Number(0);
      EACH(i, k)
        x[i][k] -= times(x[i][j], conjugate(x[k][j]));
    }
  }
  return is_definite;
}

void solve_square(const uint top) {
  EACH(j, 0) {
    divide_column(j, 0, real_part(square[j][j]), inverses[j]);
    EACH(i, 0)
      columns[j * ROWS + top + i] = x[i][j];
    EACH(k, j + 1)
      EACH(i, 0)
        x[i][k] -= times(x[i][j], conjugate(square[k][j]));
  }
}

void main() {
  // The squares are numbered down the columns, so that whole subgroups fall idle.
  uint down = gl_LocalInvocationID.x, across = 0;
  [[unroll]] for (uint i = 1; i < ROWS / STEP; i++)
    if (down >= ROWS / STEP) {
      down -= ROWS / STEP - i;
      across = i;
    }
  const uint top = down * STEP, left = across * STEP, matrix = min(WORKGROUP_INDEX, p.batch - 1);
  const bool is_wanted = WORKGROUP_INDEX < p.batch && top < p.rows;

  // Lines past the last repeat it, and reach no others.
  EACH(i, 0)
    EACH(j, 0)
      x[i][j] = load_element(p.a, matrix, min(top + i, p.rows - 1), min(left + j, p.rows - 1));

  bool is_definite = true;
  [[dont_unroll]] for (uint k = 0; k < p.rows; k += STEP) {
    if (top == k && left == k)
      is_definite = factor_square(p.rows - k);
    barrier();
    if (top > k && left == k)
      solve_square(top);
    barrier();
    if (left > k)
      EACH(n, 0)
        EACH(i, 0)
          EACH(j, 0)
            x[i][j] -= times(columns[n * ROWS + top + i], conjugate(columns[n * ROWS + left + j]));
  }

  if (is_wanted && !is_definite)
    report_linalg(p.faults);
  EACH(i, 0)
    EACH(j, 0)
      if (is_wanted && top + i < p.rows && left + j < p.rows)
        store_element(p.a, matrix, top + i, left + j, x[i][j]);
}
