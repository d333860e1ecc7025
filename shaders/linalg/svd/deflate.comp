#version 460
// Sets up each node's secular equation; see merge.glsl. An invocation takes a node. It merges the halves' values
// in ascending order, and deflates each one whose weight is negligible, or becomes so by a rotation with the next.
// The joining row's entry comes first, then those that have or had a weight, then the others.
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "linalg/svd/merge.glsl"

layout(push_constant) uniform Push {
  // As values.comp takes it. A row whose diagonal element is negative counts as negated.
  Source bidiagonal;
  // The halves' values, in descending order, and their right vectors.
  Source values;
  SourceMatrices right;
  // For each entry, the column of the halves that it came from.
  Target state, slots;
  Level level;
  uint nodes;
} p;

// For a node whose largest element is in [1, 2).
const Real TOLERANCE = EPSILON, NEGLIGIBLE = SAFE_MINIMUM / EPSILON;

void put(const uint at, const uint slot, const Real pole, const Real weight, const Complex rotation) {
  p.slots.words[at] = slot;
  set(POLE, at, pole);
  set(WEIGHT, at, weight);
  set(COSINE, at, rotation.x);
  set(SINE, at, rotation.y);
}

// The cosine and the sine for which cosine * a + sine * b is `norm`.
Complex rotation_of(const Real a, const Real b, out Real norm) {
  norm = op_hypot(a, b);
  return norm > NEGLIGIBLE ? Complex(op_divide(a, norm), op_divide(b, norm)) : Complex(1, 0);
}

void main() {
  if (INVOCATION_INDEX >= p.nodes)
    return;
  const Node node = node_at(p.level, INVOCATION_INDEX);
  const uint first = node.first, middle = half_of(p.level.size) - 1, last = node.count - 1;
  if (node.count <= middle + 1) {
    for (uint i = 0; i < node.count; i++)
      put(first + i, i, load_real(p.values, first + i), Real(0), Complex(1, 0));
    if (node.count > 0)
      set(UNIT, first, Real(1));
    return;
  }

  // How many values of each half are left.
  uint lefts = middle, rights = last - middle - uint(node.has_null);
  precise Real alpha = load_real(p.bidiagonal, 2 * (first + middle)), beta = load_real(p.bidiagonal, 2 * (first + middle) + 1);
  Real largest = max(max(abs(alpha), abs(beta)), NEGLIGIBLE);
  largest = max(largest, lefts > 0 ? load_real(p.values, first) : Real(0));
  largest = max(largest, rights > 0 ? load_real(p.values, first + middle + 1) : Real(0));
  const Real unit = with_exponent_field(Real(1), exponent_field(largest));
  const Real scale = with_exponent_field(Real(1), 2 * exponent_field(Real(1)) - exponent_field(largest));
  set(UNIT, first, unit);
  beta *= alpha < 0 ? -scale : scale;
  alpha = abs(alpha) * scale;
  // Unless the sum is `precise` too, a driver may factor `scale` out of it, and the squares underflow.
  precise Real reach = alpha * alpha + beta * beta;
#define left_weight(column) (alpha * load_element(p.right, 2 * node.index, middle, column))
#define right_weight(column) (beta * load_element(p.right, 2 * node.index + 1, 0, column))

  // A rotation of the halves' null vectors leaves one of them null.
  uint back = node.count;
  Real joint;
  const Real null_weight = node.has_null ? right_weight(last - middle - 1) : Real(0);
  const Complex turn = rotation_of(left_weight(middle), null_weight, joint);
  if (node.has_null)
    put(first + --back, last, Real(0), Real(0), Complex(1, 0));

  // The entry at `kept` is the last that is sure to keep its weight.
  uint front = 1, kept = 0;
  Real previous_pole = 0, previous_weight = 0;
  while (lefts + rights > 0) {
    const uint left_slot = max(lefts, 1) - 1, right_slot = middle + rights;
    const Real left = load_real(p.values, first + left_slot), right = load_real(p.values, first + right_slot);
    const bool from_left = rights == 0 || (lefts > 0 && left < right);
    lefts -= uint(from_left);
    rights -= uint(!from_left);
    const uint slot = from_left ? left_slot : right_slot;
    precise Real pole = (from_left ? left : right) * scale, weight = from_left ? left_weight(lefts) : right_weight(rights);
    if (abs(weight) <= TOLERANCE) {
      put(first + --back, slot, pole, Real(0), Complex(1, 0));
      continue;
    }
    pole = max(pole, TOLERANCE);
    Complex rotation = Complex(1, 0);
    const Real gap = pole - previous_pole;
    const Complex weights = Complex(weight, previous_weight);
    if (front > 1 && abs(gap * weights.x * weights.y) <= TOLERANCE * dot(weights, weights)) {
      rotation = rotation_of(weight, previous_weight, weight);
      const Real move = gap * rotation.y * rotation.y;
      set(POLE, first + front - 1, previous_pole + move);
      set(WEIGHT, first + front - 1, Real(0));
      pole = max(pole - move, previous_pole);
    } else {
      kept = front - 1;
    }
    set(NEXT, first + kept, pole);
    set(NEXT, first + front, -reach);
    put(first + front++, slot, pole, weight, rotation);
    previous_pole = pole;
    previous_weight = weight;
  }
  // Alone, the joining row's weight is a singular value.
  put(first, middle, front > 1 ? Real(0) : joint, front > 1 ? max(joint, TOLERANCE) : Real(0), turn);
}
