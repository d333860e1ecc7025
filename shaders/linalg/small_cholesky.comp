#version 460
// The Cholesky factors of small matrices, left-looking, from their lower triangles. A tableau is the
// matrix, which has `rows` rows, and each member of a team computes some entries of each column.
// variants: f32 c64 float64+f64 float64+c128 f32+held c64+held float64+f64+held float64+c128+held

#extension GL_GOOGLE_include_directive : require
#include "linalg/small.glsl"

layout(push_constant) uniform Push {
  SourceMatrices a;
  TargetMatrices factor;
  Faults faults;
  Teams teams;
} p;

void main() {
  join_team(p.teams);
  const uint n = teams.rows;
  const Block whole = Block(0, 0, n, n);
  load_block(IN_MEMORY(p.a), whole);
  barrier();
  take_tableau(n);
  bool is_indefinite = false;
  EACH(k, 0, n) {
    Real square = real_part(entry(k, k));
    EACH_BEFORE(j, k) square -= squared_modulus(entry(k, j));
    is_indefinite = is_indefinite || (square <= 0 && !is_nan(square));
    const Real root = op_sqrt(square);
    EACH_OWN(i, k + 1, n) {
      Number rest = entry(i, k);
      EACH_BEFORE(j, k) rest -= times(entry(i, j), conjugate(entry(k, j)));
#ifdef COMPLEX
      entry(i, k) = Number(op_divide(rest.x, root), op_divide(rest.y, root));
#else
      entry(i, k) = op_divide(rest, root);
#endif
      entry(k, i) = Number(0);
    }
    meet();
    if (member == 0)
      entry(k, k) = as_number(root);
  }
  if (is_indefinite && leads_team())
    report_linalg(p.faults);
  yield_tableau(n, n);
  store_block(IN_MEMORY(p.factor), whole, UNSORTED, false);
}
