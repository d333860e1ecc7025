#version 460
// SpMM: a CSR matrix times a dense one. Work is shared out by entries and not by rows, so rows
// of any lengths cost the same. A team of `width` invocations takes `steps` * LANES neighbouring
// entries, each invocation for RUN columns. The team that meets a row's last entry writes that row,
// with what earlier teams of the workgroup summed for it. What is left over at the workgroup's end is
// a carry, which a later launch adds.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "sparse/sums.glsl"

layout(constant_id = 4) const uint LANES = 8;
// The values are not in the order of the rows, and `order` says where each one is.
layout(constant_id = 5) const bool REORDERED = false;

#include "lib/lanes.glsl"

// Rows that have entries are numbered. `rows` has each number's row, and `numbers` the number at every
// LANES entries. An entry's column has LAST set if it ends its row.
layout(push_constant) uniform Push {
  Source columns, numbers, rows, order, values, dense;
  Target result, carries, carry_rows;
  // `runs` is the runs in a dense row. Workgroups go through all tiles for each block of `width` runs.
  uint count, runs, width, steps, tiles, blocks;
} p;

const uint LAST = SIGN_BIT, NO_NUMBER = ~0u;

// The row being summed and its sums so far; and the sums for the first row that ended here.
uint number;
Bits sums[RUN], head[RUN];

#define store_sums(pointer, row, run, parts) store_nth(uvec2(pointer), (row) * p.runs + run, RUN * SIZE, packed(parts))

void take_entries(const uint first, const uint run, const uint first_number) {
  const uint valid = min(LANES, p.count - first);
  Bits columns[LANES], values[LANES];
  load_lanes(advance(uvec2(p.columns), int(first), 4), 4, valid, columns);
  if (REORDERED) {
    load_lanes(advance(uvec2(p.order), int(first), 4), 4, valid, values);
    EACH_LANE values[lane] = load_nth(uvec2(p.values), lane < valid ? values[lane].x : 0, OPERAND_SIZE);
  } else {
    load_lanes(advance(uvec2(p.values), int(first), OPERAND_SIZE), OPERAND_SIZE, valid, values);
  }
  // Lanes past the last entry end no row, so what they add is never written.
  uvec4 factors[LANES];
  EACH_LANE {
    columns[lane].x = lane < valid ? columns[lane].x : 0;
    factors[lane] = load_run(p.dense, (columns[lane].x & ~LAST) * p.runs + run);
  }
  EACH_LANE {
    EACH_COLUMN sums[column] = plus(sums[column], times(widened(values[lane]), element_of(factors[lane], column)));
    if (columns[lane].x >= LAST) {
      if (number == first_number)
        EACH_COLUMN head[column] = sums[column];
      else
        store_sums(p.result, p.rows.words[number], run, sums);
      number++;
      EACH_COLUMN sums[column] = Bits(0);
    }
  }
}

void main() {
  const uint self = gl_LocalInvocationID.x, block = WORKGROUP_INDEX / p.tiles, tile = WORKGROUP_INDEX % p.tiles;
  if (block >= p.blocks)
    return;
  const int width_bits = findLSB(p.width);
  const uint run = block * p.width + (self & (p.width - 1));
  const uint first = ((tile * WORKGROUP + self) >> width_bits) * p.steps * LANES;
  const bool busy = first < p.count && run < p.runs;
  const uint first_number = busy ? p.numbers.words[first / LANES] : NO_NUMBER;

  number = first_number;
  EACH_COLUMN sums[column] = head[column] = Bits(0);
  const uint end = busy ? min(first + p.steps * LANES, p.count) : 0;
  for (uint entry = first; entry < end; entry += LANES)
    take_entries(entry, run, first_number);
  // Loaded this late so that the entries' loads do not wait for `first_number`.
  const uint first_row = busy ? p.rows.words[first_number] : 0;
  scan_rows(sums, number, p.width);
  post(packed(sums));

  if (number != first_number) {
    if (self >= p.width)
      add_words(head, posted_by(self - p.width));
    store_sums(p.result, first_row, run, head);
  }
  if (busy && self >= WORKGROUP - p.width && tile + 1 < p.tiles) {
    store_sums(p.carries, tile, run, sums);
    if (run == 0)
      p.carry_rows.words[tile] = p.rows.words[number];
  }
}
