#version 460
// The second half of a step of conjugate gradients: moves x and r, and takes each workgroup's shares of r . r and
// of r . M r. An invocation takes ITEMS elements at a time.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "sparse/cg.glsl"

layout(constant_id = 1) const uint ITEMS = 4;

// `decision` is the status, and then the number of this step from 1 on, or 0 if there is none to take.
layout(push_constant) uniform Push {
  Source diagonal, directions, q, curvatures, rho, decision;
  Target x, r, squares, steps;
  uint size, groups;
} p;

void main() {
  if (WORKGROUP_INDEX >= p.groups)
    return;
  const uint step = p.decision.words[1], odd = (step - 1) % 2, stride = p.groups * WORKGROUP;
  const Real rho = load_real(p.rho, odd);
  const Complex curvature = total_of(uvec2(p.curvatures), p.groups);
#ifdef COMPLEX
  const Number alpha = op_divide(as_number(rho), curvature);
#else
  const Number alpha = op_divide(rho, curvature.x);
#endif

  Complex squares = Complex(0);
  for (uint first = INVOCATION_INDEX; first < (step != 0 ? p.size : 0); first += ITEMS * stride) {
    Number x[ITEMS], r[ITEMS];
    EACH_ITEM {
      const uint index = first + item * stride < p.size ? first + item * stride : first;
      x[item] = load_number(p.x, index) + times(alpha, load_number(p.directions, odd * p.size + index));
      r[item] = load_number(p.r, index) - times(alpha, load_number(p.q, index));
    }
    EACH_ITEM {
      const uint index = first + item * stride;
      if (index < p.size) {
        store_number(p.x, index, x[item]);
        store_number(p.r, index, r[item]);
        squares += Complex(squared_modulus(r[item]), dot(r[item], PRECONDITIONED(index, r[item])));
      }
    }
  }
  post_share(uvec2(p.squares), squares, step != 0);
  if (INVOCATION_INDEX == 0 && step != 0)
    p.steps.words[0] = step;
}
