// Each element of the target reduces a box of the source's, whose sides and weights are separable: pooling,
// interpolation and their gradients. Both arrays have the shape (outer, spatial axes, inner), so either memory
// format is read as it lies. _kernels/window/gather.py chooses the constants.
//
// An invocation takes LANES neighbours of the inner axis at one position, and visits their box in row-major
// order. Several share a large box, each taking every PARTS-th position, and the target then has an axis for
// their results just before the inner one.
//
// A kernel includes this, defines the three functions declared below, and calls `gather`.
#ifndef WINDOW_GATHER_GLSL
#define WINDOW_GATHER_GLSL

#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "window/axes.glsl"
#include "window/elements.glsl"
#include "window/geometry.glsl"

// These leave the constant ids from 15 to 29 to the kernel.
layout(constant_id = 1) const uint LANES = 1;
// From one of a box's positions to the next.
FOR_AXES(const uvec3, STEP, 3, 1);
FOR_AXES(const uvec3, PARTS, 6, 1);
// Unless 0, the most positions in a box. Its loop is then unrolled, and has no branch around a load.
FOR_AXES(const uvec3, MOST, 30, 0);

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

struct Gather {
  Divisor groups, targets[3];
  uint sources[3], count;
};

// An invocation's share of the target.
struct Seat {
  uvec3 at, part;
  uint outer, group;
};

// One side of the box, with its positions STEP apart.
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
  EACH_LANE numbers[lane] = decode(convert(widen, lanes[lane]));
}

void store_numbers(const uvec2 address, const Number numbers[LANES]) {
  Bits lanes[LANES];
  EACH_LANE lanes[lane] = convert(narrow, encode(numbers[lane]));
  store_group(address, RESULT_SIZE, lanes);
}

Seat find_seat(const Gather g) {
  uint index = INVOCATION_INDEX;
  Seat seat = Seat(uvec3(0), uvec3(0), 0, peel(index, g.groups));
  EACH_AXIS {
    seat.part[axis] = index % PARTS[axis];
    index /= PARTS[axis];
  }
  EACH_AXIS seat.at[axis] = peel(index, g.targets[axis]);
  seat.outer = index;
  return seat;
}

#define ALONG(axis, k) \
  [[unroll]] for (uint k = seat.part[axis]; k < (axis >= RANK ? 1 : MOST[axis] > 0 ? MOST[axis] : count[axis]); \
                  k += PARTS[axis])

void gather(const Gather g, const Seat seat) {
  uvec3 first = uvec3(0), count = uvec3(1);
  uint cells = 1;
  EACH_AXIS {
    const Reach reach = reach_of(axis, seat.at[axis]);
    first[axis] = reach.count > 0 ? reach.first : 0;
    count[axis] = reach.count;
    cells *= g.sources[axis];
  }
  ALONG(2, z) ALONG(1, y) ALONG(0, x) {
    const bvec3 present = lessThan(uvec3(x, y, z), count);
    const uvec3 position = first + mix(uvec3(0), uvec3(x, y, z) * STEP, present);
    const uint cell = (position.z * g.sources[1] + position.y) * g.sources[0] + position.x;
    Number weight = 1;
    EACH_AXIS weight *= weight_of(axis, seat.at[axis], position[axis]);
    visit((seat.outer * cells + cell) * g.groups.size + seat.group, cell, all(present), weight);
  }
}

#endif
