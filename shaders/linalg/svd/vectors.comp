#version 460
// The singular vectors of each node in the bases of its halves' vectors, with deflation's rotations undone; see
// merge.glsl. An invocation takes an entry, and writes the column at which its value lies in descending order.
// Rows and columns past a node's count are zero already.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/svd/merge.glsl"

layout(push_constant) uniform Push {
  Source state, slots;
  Target values;
  TargetMatrices left, right;
  Level level;
} p;

uint own;
Node node;
bool is_root;
Root root;

// An element of the left vector and of the right one, before they are normalized. The factor of EPSILON keeps
// their squares in range.
Complex components(const uint at) {
  const Real fitted = get(FITTED, at), pole = get(POLE, at);
  precise Real right = fitted == 0 ? Real(0) : -EPSILON * fitted * inverse_of(root_gap(root, pole));
  precise Real left = at == node.first ? -EPSILON : pole * right;
  return is_root ? Complex(left, right) : Complex(at == own ? 1 : 0);
}

void main() {
  own = INVOCATION_INDEX;
  if (own >= p.level.total)
    return;
  node = node_with(p.level, own);
  const uint first = node.first, last = first + node.count - 1, slot = p.slots.words[own];
  const Real value = get(VALUE, own);
  is_root = get(FITTED, own) != 0;
  root = root_at(own);

  // A null vector has the value zero and the last slot, so it stays last.
  uint column = 0;
  precise Complex squares = Complex(0);
  for (uint at = first; at <= last; at++) {
    const Real other = get(VALUE, at);
    const uint other_slot = p.slots.words[at];
    column += uint(other > value || (other == value && other_slot < slot));
    const Complex part = components(at);
    squares += part * part;
  }
  const bool is_null = node.has_null && own == last;
  store_real(p.values, first + column, is_null ? Real(0) : value * get(UNIT, first));

  const Complex scale = is_root ? Complex(inverse_of(op_sqrt(squares.x)), inverse_of(op_sqrt(squares.y))) : Complex(1);
  Complex carried = scale * components(last);
  for (uint at = last; at > first; at--) {
    const Real cosine = get(COSINE, at), sine = get(SINE, at);
    const Complex before = scale * components(at - 1), result = cosine * carried - sine * before;
    carried = sine * carried + cosine * before;
    store_element(p.left, node.index, p.slots.words[at], column, result.x);
    store_element(p.right, node.index, p.slots.words[at], column, result.y);
  }
  // The first entry's rotation is of right vectors alone, and with the null vector.
  const Real cosine = get(COSINE, first), sine = get(SINE, first);
  store_element(p.left, node.index, p.slots.words[first], column, carried.x);
  store_element(p.right, node.index, p.slots.words[first], column, cosine * carried.y - (is_null ? sine : Real(0)));
  if (node.has_null && last > first)
    store_element(p.right, node.index, node.count - 1, column, sine * carried.y + (is_null ? cosine : Real(0)));
}
