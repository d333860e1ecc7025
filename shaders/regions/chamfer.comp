#version 460
// The steps of chamfer distance transforms, one of which the linker puts in place of `stage`. An invocation takes one
// cell. A launch looks RADIX places along one direction, and the next RADIX times as far apart, so the launches are
// as many as the logarithm of a line, whatever the image shows.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint RADIX = 8;

// The distance of a cell that no path has reached.
const uint NONE = ~0u;

struct Leg {
  Divisor size;
  // From -2 to 2.
  int step;
};
// Innermost axis first.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Legs { Leg axis[]; };

layout(push_constant) uniform Push {
  // A site is a cell's index in C order. `earlier` has the distances before a pass.
  Source distances, sites, earlier;
  Target new_distances, new_sites;
  // One step in the direction: on each axis, in C order, and its length.
  Legs legs;
  int offset;
  uint cost;
  // The steps between the places to look at.
  uint apart;
  uint rank, count, has_sites;
} p;

// How many steps from a cell stay within the array.
uint room_from(uint cell) {
  uint room = NONE;
  for (uint i = 0; i < p.rank; i++) {
    const Divisor size = DIVISOR(p.legs.axis[i].size);
    const int step = p.legs.axis[i].step;
    const uint place = peel(cell, size);
    room = step == 0 ? room : min(room, (step < 0 ? place : size.size - 1 - place) >> (abs(step) - 1));
  }
  return room;
}

// The shortest path that starts in this direction. Of equal ones, that to the last site.
void relax(const uint cell) {
  uint least = p.distances.words[cell], site = p.has_sites != 0 ? p.sites.words[cell] : 0;
  const uint room = min(room_from(cell), least);
  [[unroll]] for (uint k = 1; k < RADIX; k++) {
    if (k <= room / p.apart) {
      const uint other = cell + k * p.apart * p.offset, rest = p.distances.words[other];
      const uint total = rest == NONE ? NONE : rest + k * p.apart * p.cost;
      if (p.has_sites != 0 && total <= least)
        site = max(total < least ? 0 : site, p.sites.words[other]);
      least = min(least, total);
    }
  }
  p.new_distances.words[cell] = least;
  if (p.has_sites != 0)
    p.new_sites.words[cell] = site;
}

// Points a cell that a pass brought nearer at its neighbour in this direction, if that is on a shortest path.
void point(const uint cell) {
  const uint distance = p.distances.words[cell];
  if (distance < p.earlier.words[cell] && room_from(cell) > 0 && p.distances.words[cell + p.offset] == distance - 1)
    p.new_sites.words[cell] = cell + p.offset;
}

// Pointer jumping.
void jump(const uint cell) {
  uint site = cell;
  [[unroll]] for (uint k = 0; k < RADIX; k++)
    site = p.sites.words[site];
  p.new_sites.words[cell] = site;
}

void stage(const uint cell) {}

void main() {
  if (INVOCATION_INDEX < p.count)
    stage(INVOCATION_INDEX);
}
