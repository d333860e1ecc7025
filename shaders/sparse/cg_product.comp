#version 460
// The first half of a step of conjugate gradients: tests the residual, turns the direction p, and takes q = A p
// and each workgroup's share of p . q. An invocation takes whole rows, and turns each element of p as it reads it.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "sparse/cg.glsl"

// The entries of a row that are in flight.
layout(constant_id = 1) const uint ITEMS = 8;

// The matrix is in ELLPACK form: `width` layers, each with one entry of every row.
layout(push_constant) uniform Push {
  Source columns, values, diagonal, r, squares, tolerance, limit, steps;
  Target directions, q, curvatures, rho, decision;
  uint size, width, groups;
} p;

Number turned(const uint before, const uint index, const Real beta) {
  return PRECONDITIONED(index, load_number(p.r, index)) + beta * load_number(p.directions, before + index);
}

void main() {
  if (WORKGROUP_INDEX >= p.groups)
    return;
  const uint steps = p.steps.words[0], odd = steps % 2;
  const Real rho_before = load_real(p.rho, 1 - odd), tolerance = load_real(p.tolerance, 0);
  const Complex squares = total_of(uvec2(p.squares), p.groups);
  const Real residual = op_sqrt(squares.x), rho = squares.y;
  const uint status = is_nan(residual) ? LOST : residual < tolerance || residual == 0 ? CONVERGED : RUNNING;
  const bool runs = status == RUNNING && steps < p.limit.words[0];
  const Real beta = rho_before == 0 ? Real(0) : op_divide(rho, rho_before);

  const uint before = (1 - odd) * p.size;
  Complex curvature = Complex(0);
  for (uint row = INVOCATION_INDEX; row < (runs ? p.size : 0); row += p.groups * WORKGROUP) {
    const Number own = turned(before, row, beta);
    Number sum = Number(0);
    for (uint layer = 0; layer < p.width; layer += ITEMS) {
      uint columns[ITEMS];
      Number values[ITEMS];
      EACH_ITEM {
        const uint entry = min(layer + item, p.width - 1) * p.size + row;
        columns[item] = p.columns.words[entry];
        values[item] = load_number(p.values, entry);
      }
      EACH_ITEM {
        const Number term = times(values[item], turned(before, columns[item], beta));
        sum += layer + item < p.width ? term : Number(0);
      }
    }
    store_number(p.directions, odd * p.size + row, own);
    store_number(p.q, row, sum);
    const Number term = times(conjugate(own), sum);
    curvature += Complex(real_part(term), imaginary_part(term));
  }
  post_share(uvec2(p.curvatures), curvature, true);
  if (INVOCATION_INDEX == 0) {
    store_real(p.rho, odd, rho);
    p.decision.words[0] = status;
    p.decision.words[1] = runs ? steps + 1 : 0;
  }
}
