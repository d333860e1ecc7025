// A root of a secular equation. Define POLE_GAP(a, b) first if two poles do not differ by a - b, as squares do not.
#ifndef LINALG_SECULAR_ROOT_GLSL
#define LINALG_SECULAR_ROOT_GLSL

#include "linalg/numbers.glsl"

#ifndef POLE_GAP
#define POLE_GAP(a, b) (a - b)
#endif

// A root is kept as its offset from the nearer pole, so that its distance from every pole is accurate.
struct Root {
  Real origin, offset;
};

// The root less a pole.
Real root_gap(const Root root, const Real pole) {
  precise Real gap = POLE_GAP(root.origin, pole) + root.offset;
  return gap;
}

#endif
