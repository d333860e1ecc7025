// What pooling, interpolation and their gradients share: each element of the target folds a box of the
// source's. Both arrays have the shape (outer, spatial axes, inner), so either memory format is read as it
// lies. Axis 0 is the last spatial one. _kernels/pooling/walk.py chooses the constants.
//
// An invocation takes LANES neighbours of the inner axis at one position, and visits their box in row-major
// order. Several share a large box, each taking every PARTS-th position, and the target then has an axis for
// their results just before the inner one.
//
// A kernel includes this, defines the three functions declared below, and calls `walk`.
#ifndef POOLING_WALK_GLSL
#define POOLING_WALK_GLSL

#include "lib/indexing.glsl"
#include "math/casts.glsl"

#define FOR_AXES(name, id, value) \
  layout(constant_id = id) const uint name##0 = value; \
  layout(constant_id = id + 1) const uint name##1 = value; \
  layout(constant_id = id + 2) const uint name##2 = value; \
  const uvec3 name = uvec3(name##0, name##1, name##2)

// These leave the constant ids from 14 on to the kernel.
layout(constant_id = 0) const uint WORKGROUP = 256;
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LANES = 1;
layout(constant_id = 2) const uint RANK = 3;
// The bytes in an element of the source and of the target.
layout(constant_id = 3) const uint SIZE = 4;
layout(constant_id = 4) const uint TARGET_SIZE = 4;
// From one of a box's positions to the next.
FOR_AXES(STEP, 5, 1);
FOR_AXES(PARTS, 8, 1);
// Unless 0, the most positions in a box. Its loop is then unrolled, and has no branch around a load.
FOR_AXES(MOST, 11, 0);

#include "lib/lanes.glsl"

#ifdef FLOAT64
#define Number double
#define decode decode_float64
#define encode encode_float64
#else
#define Number float
#define decode decode_float32
#define encode encode_float32
#endif

EXPORT(widen) { return a; }
EXPORT(narrow) { return a; }
#define EACH_AXIS [[unroll]] for (uint axis = 0; axis < RANK; axis++)

struct Walk {
  Divisor groups, targets[3];
  uint sources[3], count;
};

// One side of a box. If it is not empty, it lies inside the source.
struct Reach {
  uint first, count;
};

// An invocation's share of the target.
struct Seat {
  uvec3 at, part;
  uint outer, group;
};

Reach reach_of(const uint axis, const uint at);
// The weight of a source position at a target position. A cell's weight is the product over the axes.
Number weight_of(const uint axis, const uint at, const uint position);
// `index` counts the source's groups of lanes, and `cell` its positions in row-major order. A visit that is
// not `present` may load, and must change nothing.
void visit(const uint index, const uint cell, const bool present, const Number weight);

#define load_group(pointer, index, size, lanes) \
  load_lanes(advance(uvec2(pointer), int(index), LANES * size), size, LANES, lanes)
#define store_group(pointer, size, lanes) \
  store_lanes(advance(uvec2(pointer), int(INVOCATION_INDEX), LANES * size), size, LANES, lanes)

void load_numbers(const uvec2 address, const uint index, out Number numbers[LANES]) {
  Bits lanes[LANES];
  load_group(address, index, SIZE, lanes);
  EACH_LANE numbers[lane] = decode(widen(lanes[lane], Bits(0), Bits(0)));
}

void store_numbers(const uvec2 address, const Number numbers[LANES]) {
  Bits lanes[LANES];
  EACH_LANE lanes[lane] = narrow(encode(numbers[lane]), Bits(0), Bits(0));
  store_group(address, TARGET_SIZE, lanes);
}

Seat find_seat(const Walk w) {
  uint index = INVOCATION_INDEX;
  Seat seat = Seat(uvec3(0), uvec3(0), 0, peel(index, w.groups));
  EACH_AXIS {
    seat.part[axis] = index % PARTS[axis];
    index /= PARTS[axis];
  }
  EACH_AXIS seat.at[axis] = peel(index, w.targets[axis]);
  seat.outer = index;
  return seat;
}

#define ALONG(axis, k) \
  [[unroll]] for (uint k = seat.part[axis]; k < (axis >= RANK ? 1 : MOST[axis] > 0 ? MOST[axis] : count[axis]); \
                  k += PARTS[axis])

void walk(const Walk w, const Seat seat) {
  uvec3 first = uvec3(0), count = uvec3(1);
  uint cells = 1;
  EACH_AXIS {
    const Reach reach = reach_of(axis, seat.at[axis]);
    first[axis] = reach.count > 0 ? reach.first : 0;
    count[axis] = reach.count;
    cells *= w.sources[axis];
  }
  ALONG(2, z) ALONG(1, y) ALONG(0, x) {
    const bvec3 present = lessThan(uvec3(x, y, z), count);
    const uvec3 position = first + mix(uvec3(0), uvec3(x, y, z) * STEP, present);
    const uint cell = (position.z * w.sources[1] + position.y) * w.sources[0] + position.x;
    Number weight = 1;
    EACH_AXIS weight *= weight_of(axis, seat.at[axis], position[axis]);
    visit((seat.outer * cells + cell) * w.groups.size + seat.group, cell, all(present), weight);
  }
}

#endif
