// Brings the cells under a tile of windows into shared memory, widened and with the boundary applied.
//
// The array is contiguous, with axes (image, plane, row, column, channel). A workgroup takes a tile of
// TILE_ROWS x TILE_COLUMNS windows in one plane, with all their channels. _kernels/window/stage.py chooses
// the constants. A kernel declares the pointer type `Taps` first, for a table of its own.
#ifndef WINDOW_STAGE_GLSL
#define WINDOW_STAGE_GLSL

#include "lib/indexing.glsl"
#include "window/boundary.glsl"
#include "window/elements.glsl"

layout(constant_id = 0) const uint WORKGROUP = 128;
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint CHANNELS = 1;
layout(constant_id = 2) const uint TILE_ROWS = 1;
layout(constant_id = 3) const uint TILE_COLUMNS = 1;
// The room in shared memory, in cells, and the words in a cell.
layout(constant_id = 20) const uint CELLS = 1024;
layout(constant_id = 21) const uint WORDS = 1;
// The loads that an invocation has in flight.
layout(constant_id = 22) const uint BATCH = 1;
const uint TILE_WIDTH = TILE_COLUMNS * CHANNELS;

layout(push_constant) uniform Push {
  Source x;
  Target result;
  Taps taps;
  uvec2 fill;
  Slide planes, rows, columns;
  // The staged elements in a row, and the distance between rows in shared memory.
  Divisor width;
  uint pitch, mode, images;
} p;

shared uint staged[CELLS * WORDS];

Bits staged_cell(const uint index) { return Bits(staged[index], WORDS > 1 ? staged[CELLS + index] : 0, 0, 0); }

void stage_cell(const uint index, const Bits cell) {
  staged[index] = cell.x;
  if (WORDS > 1)
    staged[CELLS + index] = cell.y;
}

struct Tile {
  uint image, plane, row, column;
};

Tile find_tile() {
  const uint across = (p.columns.size + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const uint down = (p.rows.size + TILE_ROWS - 1) / TILE_ROWS;
  const uint band = WORKGROUP_INDEX / across, slice = band / down, image = slice / p.planes.size;
  return Tile(image, slice - image * p.planes.size, (band - slice * down) * TILE_ROWS,
              (WORKGROUP_INDEX - band * across) * TILE_COLUMNS);
}

uint staged_rows() { return TILE_ROWS + p.rows.taps - 1; }

void stage_plane(const Tile tile, const uint tap, const Bits fill, const bool interior) {
  const uint plane = extend(p.mode, p.planes.size, p.planes.origin + tile.plane + tap);
  const uint top = p.rows.origin + tile.row, left = p.columns.origin + tile.column;
  const uint first_row = (tile.image * p.planes.size + plane) * p.rows.size, line = p.columns.size * CHANNELS;
  const uint corner = (first_row + top) * line + left * CHANNELS, base = tap * staged_rows() * p.pitch;
  const uint count = staged_rows() * p.width.size;
  [[dont_unroll]] for (uint first = gl_LocalInvocationID.x; first < count; first += BATCH * WORKGROUP) {
    Bits cells[BATCH];
    uint places[BATCH];
    bool inside[BATCH];
    UNROLLED(b, BATCH) {
      const uint i = first + b * WORKGROUP, r = quotient(i, p.width);
      uint index = corner + i + r * (line - p.width.size);
      places[b] = base + i + r * (p.pitch - p.width.size);
      inside[b] = true;
      if (!interior) {
        const uint c = i - r * p.width.size, row = extend(p.mode, p.rows.size, top + r);
        const uint column = extend(p.mode, p.columns.size, left + c / CHANNELS);
        index = (first_row + row) * line + column * CHANNELS + c % CHANNELS;
        inside[b] = all(lessThan(uvec3(plane, row, column), uvec3(p.planes.size, p.rows.size, p.columns.size)));
      }
      cells[b] = Bits(0);
      if (all(bvec2(inside[b], i < count)))
        cells[b] = load_nth(uvec2(p.x), index, SIZE);
    }
    UNROLLED(b, BATCH) {
      const Bits cell = convert(widen, cells[b]);
      if (first + b * WORKGROUP < count)
        stage_cell(places[b], inside[b] ? cell : fill);
    }
  }
}

void stage(const Tile tile, const Bits fill) {
  const bool interior = !OVERHANG && spans_inside(p.rows.origin + tile.row, staged_rows(), p.rows.size) &&
                        spans_inside(p.columns.origin + tile.column, p.width.size / CHANNELS, p.columns.size) &&
                        spans_inside(p.planes.origin + tile.plane, p.planes.taps, p.planes.size);
  const uint planes = tile.image < p.images ? p.planes.taps : 0;
  [[dont_unroll]] for (uint tap = 0; tap < planes; tap++)
    if (interior)
      stage_plane(tile, tap, fill, true);
    else
      stage_plane(tile, tap, fill, false);
  barrier();
}

// Stores the result for element `c` of the tile's row `r`, if there is such a window.
void store_result(const Tile tile, const uint r, const uint c, const Bits value) {
  const uint line = p.columns.size * CHANNELS, left = tile.column * CHANNELS;
  const uint corner = ((tile.image * p.planes.size + tile.plane) * p.rows.size + tile.row) * line + left;
  const uint rows = tile.image < p.images ? min(TILE_ROWS, p.rows.size - tile.row) : 0;
  if (all(lessThan(uvec2(r, c), uvec2(rows, line - left))))
    store_nth(uvec2(p.result), corner + r * line + c, RESULT_SIZE, value);
}

#endif
