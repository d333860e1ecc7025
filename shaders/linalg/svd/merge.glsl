// One level of divide and conquer for the singular vectors of real bidiagonal matrices (Gu and Eisenstat, 1995).
//
// A node is a run of a matrix's columns. Unless it ends the matrix it has one row fewer, and so a null vector,
// which comes last among its right vectors; its last left vector stands in for the missing row. The row between
// two halves joins them: in the bases of their vectors the node is diagonal but for that row, the weights. Its
// SVD follows from the roots of a secular equation, whose poles are the halves' singular values.
#ifndef SVD_MERGE_GLSL
#define SVD_MERGE_GLSL

#include "lib/workgroup.glsl"
#include "linalg/inverse.glsl"

// Each of the `total` columns of all matrices has an entry of each of these in `state`. A node's entries are in
// the order that deflation gives them, and are scaled by a power of two. Matches FIELDS in bidiagonal.py.
const uint POLE = 0;
const uint WEIGHT = 1; // zero if the entry is deflated
const uint COSINE = 2, SINE = 3; // the rotation that joined the entry before to this one
const uint ORIGIN = 4, OFFSET = 5; // the root above the pole is sqrt(origin^2 + offset)
const uint FITTED = 6; // the weight for which the computed roots are exact
const uint VALUE = 7; // the root, or the pole if that is deflated
const uint NEXT = 8; // the next pole that has a weight; for the last, minus the sum of the squared weights
const uint UNIT = 9; // in a node's first entry: what the scaling divided by
#define get(field, at) load_real(p.state, (field) * p.level.total + (at))
#define set(field, at, value) store_real(p.state, (field) * p.level.total + (at), value)

// Matrices of `n` columns are halved `depth` times, rounding up, into nodes with room for `size` columns.
// Each is filled from the left, so that some at the right have fewer, or none.
struct Level {
  uint n, depth, size, total;
};

struct Node {
  uint index; // among the nodes of all matrices
  uint first, count; // its columns, among those of all matrices
  bool has_null;
};

uint half_of(const uint size) { return (size + 1) / 2; }

Node node_at(const Level level, const uint index) {
  uint start = 0, count = level.n, size = level.n;
  for (uint bit = level.depth; bit > 0; bit--) {
    size = half_of(size);
    const uint left = min(count, size);
    const bool right = (index >> bit - 1 & 1) != 0;
    start += right ? left : 0;
    count = right ? count - left : left;
  }
  return Node(index, (index >> level.depth) * level.n + start, count, start + count < level.n);
}

Node node_with(const Level level, const uint column) {
  uint index = column / level.n, place = column % level.n, size = level.n;
  for (uint bit = 0; bit < level.depth; bit++) {
    size = half_of(size);
    index = 2 * index + uint(place >= size);
    place -= place >= size ? size : 0;
  }
  return node_at(level, index);
}

// a^2 - b^2, without cancellation.
Real squares_apart(const Real a, const Real b) {
  precise Real result = (a - b) * (a + b);
  return result;
}

#define POLE_GAP squares_apart
#include "linalg/secular_root.glsl"
#define root_at(at) Root(get(ORIGIN, at), get(OFFSET, at))

#endif
