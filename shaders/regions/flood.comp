#version 460
// The watershed by the image foresting transform (Lotufo and Falcao, 2000), with Dial's bucket queue: one doubly
// linked list of cells for each cost. The linker puts a step in place of `stage`. `rank` and `enlist` take an
// invocation for each cell. `flood` is one invocation, which takes `turns` cells off the queue; the next launch resumes.
//
// SciPy's labels depend on the exact history of its lists, so these go through the same states. In particular a
// cell that is alone in a list stays there when it moves to a cheaper one, which can splice the two lists.

#extension GL_GOOGLE_include_directive : require
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

// The neighbours whose loads are in flight together.
layout(constant_id = 0) const uint GROUP = 4;
layout(constant_id = 1) const uint HEIGHT_SIZE = 1;

// The cheapest lists, whose ends a launch keeps in shared memory.
layout(constant_id = 2) const uint NEAR = 256;
// Whether a cell has more neighbours than one GROUP, whose offsets would stay in registers.
layout(constant_id = 3) const bool MANY = false;

const uint NONE = ~0u;
// Costs that no path beats, and that every path does.
const int DONE = -1, UNREACHED = 1 << 16;

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Cells { ivec4 at[]; };
#define NEXT x
#define PREVIOUS y
#define COST z
#define HEIGHT w
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Buckets { uvec2 at[]; };
#define FIRST x
#define LAST y
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Offsets { int at[]; };

layout(push_constant) uniform Push {
  // `signs` has the markers', as int8.
  Source heights, signs;
  // Keys that, once sorted, are the first list. Cell i has -1 - i if its marker is positive, i if it is negative,
  // and count + i if it is not in the list.
  Target order;
  Cells cells;
  // They start as NONE.
  Buckets buckets;
  // The cell whose marker each has taken: 1 more than its index, with the marker's sign.
  Target roots;
  // The cheapest list that may hold a cell.
  Target level;
  // To a cell's neighbours, all different, and then at least one zero, up to a multiple of GROUP.
  Offsets offsets;
  uint count, levels, neighbours, turns;
} p;

// Lavapipe may run a load that no invocation reaches, so indices are clamped.
#define CELL(index) p.cells.at[min(index, p.count - 1)]
#define BUCKET(cost) p.buckets.at[min(uint(cost), p.levels - 1)]

#define EACH_NEIGHBOUR [[unroll]] for (uint k = 0; k < GROUP; k++)

uint sign_at(const uint cell) { return cell < p.count ? load_nth(uvec2(p.signs), min(cell, p.count - 1), 1).x : 0; }

// A marker among others of its sign reaches no cell, and is left out. The list's last two stay, since a splice can
// come back to them.
void rank(const uint cell) {
  const uint sign = sign_at(cell);
  bool idle = true;
  for (int near = -2; near <= 2; near++)
    idle = idle && sign_at(cell + near) == sign;
  for (uint k = 0; k < p.neighbours; k++)
    idle = idle && sign_at(cell + p.offsets.at[k]) == sign;
  p.order.words[cell] = idle || sign == 0 ? p.count + cell : sign == 1 ? ~cell : cell;
  p.roots.words[cell] = sign == 0 ? 0 : sign == 1 ? cell + 1 : ~cell;
}

// The marker at a place in the first list, or NONE.
uint marker_at(const uint place) {
  const int key = int(p.order.words[min(place, p.count - 1)]);
  return place >= p.count || key >= int(p.count) ? NONE : key < 0 ? ~key : key;
}

void enlist(const uint place) {
  const int key = int(p.order.words[place]);
  const uint marker = marker_at(place), next = marker_at(place + 1), cell = marker == NONE ? key - p.count : marker;
  const uint height = load_nth(uvec2(p.heights), cell, HEIGHT_SIZE).x;
  // Nothing is cheaper than a marker, so it never needs the cell before it.
  p.cells.at[cell] = ivec4(next, NONE, sign_at(cell) == 0 ? UNREACHED : 0, height);
  if (place == 0)
    p.buckets.at[0].FIRST = marker;
  if (marker != NONE && next == NONE)
    p.buckets.at[0].LAST = marker;
}

shared uvec2 near_ends[NEAR];

uvec2 ends_of(const uint cost) {
  if (NEAR >= 1 << 8 * HEIGHT_SIZE || cost < NEAR)
    return near_ends[cost % NEAR];
  return BUCKET(cost);
}

void set_ends(const uint cost, const uvec2 ends) {
  if (NEAR >= 1 << 8 * HEIGHT_SIZE || cost < NEAR)
    near_ends[cost] = ends;
  else
    p.buckets.at[cost] = ends;
}

void leave(const uint cell, const ivec4 state) {
  const uint next = state.NEXT, previous = state.PREVIOUS;
  const uvec2 ends = ends_of(state.COST);
  set_ends(state.COST, mix(ends, uvec2(next, previous), equal(ends, uvec2(cell))));
  if (previous != NONE)
    p.cells.at[previous].NEXT = int(next);
  if (next != NONE)
    p.cells.at[next].PREVIOUS = int(previous);
}

// A negative marker's cells go to the back of a list, and the others to the front.
void join(const uint cell, const int cost, const int height, const bool at_back) {
  const uvec2 ends = ends_of(cost);
  p.cells.at[cell] = ivec4(at_back ? NONE : ends.FIRST, at_back ? ends.LAST : NONE, cost, height);
  if (at_back && ends.LAST != NONE)
    p.cells.at[ends.LAST].NEXT = int(cell);
  if (!at_back && ends.FIRST != NONE)
    p.cells.at[ends.FIRST].PREVIOUS = int(cell);
  set_ends(cost, uvec2(!at_back || ends.FIRST == NONE ? cell : ends.FIRST,
                       at_back || ends.LAST == NONE ? cell : ends.LAST));
}

// The cost of a path that goes on from one cell to another: its largest step in height.
int cost_of(const ivec4 from, const int height) { return max(from.COST, abs(height - from.HEIGHT)); }

void flood(const uint unused) {
  uint level = p.level.words[0];
  if (level >= p.levels)
    return;
  for (uint cost = 0; cost < NEAR; cost++)
    near_ends[cost] = BUCKET(cost);
  int offsets[GROUP];
  EACH_NEIGHBOUR offsets[k] = p.offsets.at[k];
  for (uint turn = 0; turn < p.turns && level < p.levels; turn++) {
    const uvec2 ends = ends_of(level);
    const uint cell = ends.FIRST;
    if (cell == NONE) {
      level++;
      continue;
    }
    const ivec4 state = CELL(cell);
    const int root = int(p.roots.words[min(cell, p.count - 1)]);
    for (uint first = 0; first < (MANY ? p.neighbours : 1); first += GROUP) {
      uint cheaper = 0;
      // Each neighbour's cost and height. Its links may change before its turn.
      ivec2 seen[GROUP];
      EACH_NEIGHBOUR {
        offsets[k] = MANY ? p.offsets.at[first + k] : offsets[k];
        const uint other = cell + offsets[k];
        seen[k] = CELL(other).zw;
        cheaper |= uint(all(bvec3(other < p.count, state.COST != DONE, cost_of(state, seen[k].y) < seen[k].x))) << k;
      }
      if (first == 0) {
        set_ends(level, uvec2(state.NEXT, ends.LAST));
        if (state.NEXT != NONE)
          p.cells.at[state.NEXT].PREVIOUS = int(NONE);
        p.cells.at[cell] = ivec4(NONE, NONE, DONE, state.HEIGHT);
      }
      for (; cheaper != 0; cheaper &= cheaper - 1) {
        int cost = 0, height = 0, offset = 0;
        EACH_NEIGHBOUR {
          const bool chosen = (cheaper & -cheaper) == 1 << k;
          cost = chosen ? seen[k].x : cost;
          height = chosen ? seen[k].y : height;
          offset = chosen ? offsets[k] : offset;
        }
        const uint other = cell + offset;
        if (cost != UNREACHED) {
          const ivec4 theirs = CELL(other);
          if ((theirs.NEXT & theirs.PREVIOUS) != NONE)
            leave(other, theirs);
        }
        join(other, cost_of(state, height), height, root < 0);
        p.roots.words[other] = root;
      }
    }
  }
  for (uint cost = 0; cost < NEAR; cost++)
    p.buckets.at[cost] = near_ends[cost];
  p.level.words[0] = level;
}

void stage(const uint index) {}

void main() {
  if (INVOCATION_INDEX < p.count)
    stage(INVOCATION_INDEX);
}
