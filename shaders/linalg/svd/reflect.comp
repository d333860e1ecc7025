#version 460
// A step of Golub-Kahan bidiagonalization: the reflector of a block's first column, applied to its other columns.
// A team takes a column, and works the reflector out for itself, so that a step is one launch. The first column
// stays as it is, and its team stores what makes a reflector of it. Rows are reflected as a transposed block.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/householder.glsl"
#include "reduce/teams.glsl"

// The elements that an invocation has in flight.
layout(constant_id = 0) const uint ITEMS = 4;

layout(push_constant) uniform Push {
  // Its elements are at most near 1.
  TargetMatrices a;
  // Matrix b has element b * steps of each.
  Target beta, tau, factor;
  uint steps, rows, columns, count, team, width;
} p;

// The first column is summed 2^LIFT times as large, where few squares underflow and none overflows.
const int LIFT = REAL_SIZE == 4 ? 40 : 400;

shared Number products[WORKGROUP];
shared Real squares[WORKGROUP];

// Sums both over the team, in an order that is the same for every team.
void sum_over_team(inout Number product, inout Real square, const uint member) {
  const uint self = gl_LocalInvocationID.x, leader = self - member * p.width;
  products[self] = product;
  squares[self] = square;
  for (uint live = p.team; live > 1;) {
    const uint radix = min(live, 4);
    live /= radix;
    barrier();
    if (member < live) {
      for (uint other = 1; other < radix; other++) {
        product += products[self + other * live * p.width];
        square += squares[self + other * live * p.width];
      }
      products[self] = product;
      squares[self] = square;
    }
  }
  barrier();
  product = products[leader];
  square = squares[leader];
}

void main() {
  const Seat seat = find_seat(p.team, p.width);
  const uint line = min(seat.team, p.count - 1), b = line / p.columns, column = line - b * p.columns;
  const Number alpha = load_element(p.a, b, 0, 0), head = load_element(p.a, b, 0, column);

  // Unless the sums are `precise` too, a driver may factor the lift out of them.
  precise Number product = Number(0);
  precise Real square = 0;
  for (uint top = 1 + seat.member; top < p.rows; top += ITEMS * p.team) {
    EACH_ITEM {
      const uint row = top + item * p.team, safe = min(row, p.rows - 1);
      precise Number x = load_element(p.a, b, safe, 0) * (row < p.rows ? two_to(LIFT) : Real(0));
      product += times(conjugate(x), load_element(p.a, b, safe, column));
      square += squared_modulus(x);
    }
  }
  sum_over_team(product, square, seat.member);
  if (seat.team >= p.count)
    return;

  const Reflector h = reflector_of(alpha, square, -LIFT);
  precise Number factor = h.scale * h.unit;
  if (column == 0) {
    if (seat.member == 0) {
      store_real(p.beta, b * p.steps, h.beta);
      store_number(p.tau, b * p.steps, h.tau);
      store_number(p.factor, b * p.steps, factor);
    }
    return;
  }
  precise Number lowered = factor * two_to(-LIFT);
  const Number loss = times(conjugate(h.tau), head + times(conjugate(lowered), product));
  precise Number weight = times(loss, factor);
  if (seat.member == 0)
    store_element(p.a, b, 0, column, head - loss);
  for (uint top = 1 + seat.member; top < p.rows; top += ITEMS * p.team) {
    Number results[ITEMS];
    EACH_ITEM {
      const uint row = top + item * p.team, safe = row < p.rows ? row : top;
      results[item] = load_element(p.a, b, safe, column) - times(weight, load_element(p.a, b, safe, 0));
    }
    EACH_ITEM if (top + item * p.team < p.rows) store_element(p.a, b, top + item * p.team, column, results[item]);
  }
}
