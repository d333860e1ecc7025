#version 460
// The Cholesky factor of a small matrix, in place of its lower triangle: the diagonal blocks of POTRF. A workgroup
// takes a matrix, and an invocation holds a square of 4 by 4. In each step one factors its square on the
// diagonal, those below it solve by that, and those to their right subtract the products (right-looking).
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "linalg/divisor.glsl"
#include "linalg/quads.glsl"

// One invocation for each square of the triangle.
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 36;
// The most squares along a side.
layout(constant_id = 1) const uint SIDE = 8;

layout(push_constant) uniform Push {
  TargetMatrices a;
  Faults faults;
  uint rows, batch;
} p;

// The step's square on the diagonal, the reciprocals of its roots, and the columns below it.
shared Quad square[4];
shared Real inverses[4];
shared Quad columns[4 * SIDE];

// The columns of this invocation's square.
Quad x[4];

// A root lies far from both ends of the range, so needs no scaling.
Number over_root(const Number value, const Real root, const Real inverse) {
  return divided(value, Divisor(as_number(root), as_number(inverse), Real(1)));
}

// Whether the first `valid` pivots are positive. As in NumPy, NaN passes.
bool factor_square(const uint valid) {
  bool fails = false;
  EACH_PLACE(j, 0) {
    // All others wait for these, so they share one branch, which nearly no pivot takes.
    const Real pivot = real_part(x[j][j]);
    Real root = plain_sqrt(pivot), inverse = rough_rsqrt(pivot);
    [[dont_flatten]] if (!is_moderate(pivot)) {
      root = op_sqrt(pivot);
      inverse = op_rsqrt(pivot);
      fails = fails || (j < valid && !is_nan(pivot) && pivot <= 0);
    }
    EACH_PLACE(i, 0)
      x[j][i] = i < j ? Number(0) : i == j ? as_number(root) : over_root(x[j][i], root, inverse);
    square[j] = x[j];
    inverses[j] = inverse;
    EACH_PLACE(k, j + 1)
      x[k] -= times(x[j], conjugate(x[j][k]));
  }
  return !fails;
}

void solve_square() {
  EACH_PLACE(j, 0) {
    const Quad factors = square[j];
    EACH_PLACE(i, 0)
      x[j][i] = over_root(x[j][i], real_part(factors[j]), inverses[j]);
    EACH_PLACE(k, j + 1)
      x[k] -= times(x[j], conjugate(factors[k]));
  }
}

void main() {
  // The squares are numbered down the columns, so that whole subgroups fall idle.
  uint down = gl_LocalInvocationID.x, across = 0;
  [[unroll]] for (uint i = 1; i < SIDE; i++)
    if (down >= SIDE) {
      down -= SIDE - i;
      across = i;
    }
  const uint top = 4 * down, left = 4 * across, matrix = min(WORKGROUP_INDEX, p.batch - 1);

  // Lines past the last repeat it, and reach no others.
  EACH_PLACE(j, 0)
    EACH_PLACE(i, 0)
      x[j][i] = load_element(p.a, matrix, min(top + i, p.rows - 1), min(left + j, p.rows - 1));

  bool is_definite = true;
  [[dont_unroll]] for (uint k = 0; k < p.rows; k += 4) {
    if (top == k && left == k)
      is_definite = factor_square(p.rows - k);
    barrier();
    if (top > k && left == k) {
      solve_square();
      EACH_PLACE(j, 0)
        columns[j * SIDE + down] = x[j];
    }
    barrier();
    if (left > k && top < p.rows)
      EACH_PLACE(n, 0) {
        const Quad column = columns[n * SIDE + down], row = columns[n * SIDE + across];
        EACH_PLACE(j, 0)
          x[j] -= times(column, conjugate(row[j]));
      }
  }

  if (WORKGROUP_INDEX >= p.batch)
    return;
  if (!is_definite)
    report_linalg(p.faults);
  EACH_PLACE(j, 0)
    EACH_PLACE(i, 0)
      if (top + i < p.rows && left + j < p.rows)
        store_element(p.a, matrix, top + i, left + j, x[j][i]);
}
