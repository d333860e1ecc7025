#version 460
// Folds windows of up to three axes, from a tile in shared memory. An invocation takes one channel of RUN
// windows in a row. The results pass through shared memory too, so that the stores are side by side.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_spirv_intrinsics : require

// Odd, so that neighbouring runs start in different banks.
layout(constant_id = 4) const uint RUN = 5;
const uint LANES = 1;

#include "filters/run.glsl"
#include "window/stage.glsl"

const uint IN_ROW = TILE_WIDTH / RUN;

uint row_start;

void read_cell(const uint offset, out Bits cell[LANES]) { cell[0] = staged_cell(row_start + offset * CHANNELS); }

void main() {
  const Tile tile = find_tile();
  stage(tile, Bits(p.fill, 0, 0));

  const uint id = gl_LocalInvocationID.x, row = id / IN_ROW;
  const uint start = id % IN_ROW / CHANNELS * (RUN * CHANNELS) + id % CHANNELS;
  begin_run();
  if (row < TILE_ROWS) {
    uint entry = 1;
    [[dont_unroll]] for (uint plane = 0; plane < p.planes.taps; plane++)
      [[dont_unroll]] for (uint tap = 0; tap < p.rows.taps; tap++) {
        row_start = (plane * staged_rows() + row + tap) * p.pitch + start;
        fold_row(uvec2(p.taps), entry, p.columns.taps);
      }
    end_run();
  }
  barrier();
  if (row < TILE_ROWS)
    UNROLLED(w, RUN) stage_cell(row * TILE_WIDTH + start + w * CHANNELS, states[w][0]);
  barrier();
  UNROLLED(k, RUN) {
    const uint i = k * WORKGROUP + id;
    store_result(tile, i / TILE_WIDTH, i % TILE_WIDTH, result_of(staged_cell(i), p.columns.taps));
  }
}
