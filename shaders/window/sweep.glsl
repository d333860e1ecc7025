// Folds every window of an NHWC array into one state. _kernels/window/sweep.py chooses the constants.
//
// An invocation takes LANES channels of a tile of TILE_ROWS x TILE_COLUMNS windows, and walks the taps
// in unrolled blocks, so that a cell is loaded once for all of the tile's windows that hold it. For that, a
// tile's windows lie one dilation apart, so it is longer than 1 only on an axis whose stride divides its
// dilation. Every window meets its taps in reverse row-major order. Invocations run over channels, then
// down a strip of STRIP tiles, which share cells through the cache, then along the row.
//
// A kernel includes this, defines the five functions declared below, and calls `sweep`.
#ifndef WINDOW_SWEEP_GLSL
#define WINDOW_SWEEP_GLSL

#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "window/geometry.glsl"

// These leave the constant ids from 11 on to the kernel.
layout(constant_id = 0) const uint WORKGROUP = 128;
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LANES = 1;
layout(constant_id = 2) const uint TILE_ROWS = 1;
layout(constant_id = 3) const uint TILE_COLUMNS = 1;
// A block is one row high or as wide as the window, which keeps the taps in order.
layout(constant_id = 4) const uint BLOCK_ROWS = 1;
layout(constant_id = 5) const uint BLOCK_COLUMNS = 1;
// The last block is not full.
layout(constant_id = 6) const bool RAGGED = false;
layout(constant_id = 7) const uint STRIP = 1;
// From one of a tile's windows to the next, in windows. That many tiles interleave.
layout(constant_id = 8) const uint ROW_SPACING = 1;
layout(constant_id = 9) const uint COLUMN_SPACING = 1;
layout(constant_id = 10) const bool ONE_BLOCK = false;

struct Sweep {
  Slide rows, columns;
  Divisor groups, tiles_in_row, strips;
  uint images;
};

// A pixel, or a tap, and a group of LANES channels.
struct Place {
  uint image, row, column, group;
};

void read_cell(const Place pixel, const bool inside, out Bits cell[LANES]);
void read_tap(const Place tap, out Bits weight[LANES]);
void begin_window(const Place window, const bool exists, out Bits state[LANES]);
Bits visit(const Bits state, const Bits cell, const Bits weight);
void end_window(const Place window, const Bits state[LANES]);

// Group `index` of an array of elements of `size` bytes. A group has at most 16 bytes.
void load_group(const uvec2 address, const uint index, const uint size, out Bits lanes[LANES]) {
  const uvec4 wide = load_nth(address, index, LANES * size);
  UNROLLED(lane, LANES) lanes[lane] = extract_lane(wide, lane, size);
}

void store_group(const uvec2 address, const uint index, const uint size, const Bits lanes[LANES]) {
  uvec4 wide = uvec4(0);
  UNROLLED(lane, LANES) wide = insert_lane(wide, lane, size, lanes[lane]);
  store_nth(address, index, LANES * size, wide);
}

uint group_index(const Place place, const uint rows, const uint columns, const uint groups) {
  return ((place.image * rows + place.row) * (columns * groups) + place.group) + place.column * groups;
}

// A group's index in the array that the windows slide over, and in one with an element for each window.
uint cell_index(const Sweep s, const Place pixel) {
  return group_index(pixel, s.rows.size, s.columns.size, s.groups.size);
}

uint window_index(const Sweep s, const Place window) {
  return group_index(window, s.rows.windows, s.columns.windows, s.groups.size);
}

Bits states[TILE_ROWS * TILE_COLUMNS][LANES], weights[BLOCK_ROWS * BLOCK_COLUMNS][LANES];

// Row `r` of the cells under a block of taps, whose first tap is `corner` and whose size is `extent`.
void visit_row(const Sweep s, const Place tile, const uvec2 corner, const uvec2 extent, const uint r) {
  const uint CELL_COLUMNS = TILE_COLUMNS + BLOCK_COLUMNS - 1, row = position_of(s.rows, tile.row, corner.x + r);
  Bits cells[CELL_COLUMNS][LANES];
  UNROLLED(c, CELL_COLUMNS) {
    const uint column = position_of(s.columns, tile.column, corner.y + c);
    const bool inside = all(lessThan(uvec2(row, column), uvec2(s.rows.size, s.columns.size)));
    read_cell(Place(tile.image, row, column, tile.group), inside, cells[c]);
  }
  UNROLLED(p, BLOCK_ROWS) {
    const uint i = r - p;
    if (i < TILE_ROWS && p < extent.x)
      UNROLLED(back, BLOCK_COLUMNS) {
        const uint q = BLOCK_COLUMNS - 1 - back;
        if (q < extent.y)
          UNROLLED(j, TILE_COLUMNS) UNROLLED(lane, LANES) {
            const uint k = i * TILE_COLUMNS + j;
            states[k][lane] = visit(states[k][lane], cells[j + q][lane], weights[p * BLOCK_COLUMNS + q][lane]);
          }
      }
  }
}

void visit_block(const Sweep s, const Place tile, const uvec2 corner) {
  const uvec2 full = uvec2(BLOCK_ROWS, BLOCK_COLUMNS), left = uvec2(s.rows.taps, s.columns.taps) - corner;
  const uvec2 extent = !RAGGED ? full : BLOCK_ROWS > 1 ? uvec2(left.x, full.y) : uvec2(1, left.y);
  UNROLLED(p, BLOCK_ROWS) UNROLLED(q, BLOCK_COLUMNS) {
    const uvec2 tap = corner + min(uvec2(p, q), extent - 1);
    read_tap(Place(0, tap.x, tap.y, tile.group), weights[p * BLOCK_COLUMNS + q]);
  }
  // NVIDIA's compiler does not unroll a loop this large, and then keeps the arrays in memory.
#define ROW(r) if (r < TILE_ROWS + BLOCK_ROWS - 1) visit_row(s, tile, corner, extent, r);
  ROW(13) ROW(12) ROW(11) ROW(10) ROW(9) ROW(8) ROW(7) ROW(6) ROW(5) ROW(4) ROW(3) ROW(2) ROW(1) ROW(0)
}

#define EACH_WINDOW(statement) \
  UNROLLED(i, TILE_ROWS) UNROLLED(j, TILE_COLUMNS) { \
    const uint k = i * TILE_COLUMNS + j; \
    const Place window = Place(tile.image, tile.row + i * ROW_SPACING, tile.column + j * COLUMN_SPACING, tile.group); \
    const bool exists = window.row < s.rows.windows && window.column < s.columns.windows; \
    statement; \
  }

uint first_window(const uint tile, const uint count, const uint spacing) {
  return tile / spacing * (count * spacing) + tile % spacing;
}

void sweep(const Sweep s) {
  uint index = INVOCATION_INDEX;
  Place tile;
  tile.group = peel(index, s.groups);
  const uint down = index % STRIP;
  index /= STRIP;
  tile.column = first_window(peel(index, s.tiles_in_row), TILE_COLUMNS, COLUMN_SPACING);
  tile.row = first_window(peel(index, s.strips) * STRIP + down, TILE_ROWS, ROW_SPACING);
  tile.image = index;
  if (tile.image >= s.images || tile.row >= s.rows.windows)
    return;

  EACH_WINDOW(begin_window(window, exists, states[k]))
  const int bottom = int((s.rows.taps - 1) / BLOCK_ROWS * BLOCK_ROWS);
  const int right = int((s.columns.taps - 1) / BLOCK_COLUMNS * BLOCK_COLUMNS);
  for (int top = ONE_BLOCK ? 0 : bottom; top >= 0; top -= int(BLOCK_ROWS))
    for (int left = ONE_BLOCK || BLOCK_ROWS > 1 ? 0 : right; left >= 0; left -= int(BLOCK_COLUMNS))
      visit_block(s, tile, uvec2(top, left));
  EACH_WINDOW(if (exists) end_window(window, states[k]))
}

#endif
