// Folds one row of taps into a run of RUN neighbouring windows, for LANES channels. A cell is read once
// for all the windows of the run that hold it. A kernel defines RUN and LANES first, and `read_cell`.
#ifndef FILTERS_RUN_GLSL
#define FILTERS_RUN_GLSL

#include "filters/rules.glsl"

// The taps that are unrolled together.
layout(constant_id = 5) const uint BLOCK = 4;
// Some block lacks some of its taps.
layout(constant_id = 6) const bool HOLES = true;
// SciPy's orders of summation along one axis: a leading tap goes first, and then the others go singly, or
// in pairs from the ends inwards. The leading tap is the last, or with pairs the middle one.
layout(constant_id = 7) const bool LEADING = false;
layout(constant_id = 8) const bool PAIRED = false;
// There are at least RUN taps, all alike.
layout(constant_id = 9) const bool BOX = false;

// The leading tap's weight; then for each block, a mask of the taps that it has, and their weights.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Taps { uvec2 entry[]; };

EXPORT(pair) { return a; }

// The cell `offset` places from the first tap of the run's first window.
void read_cell(const uint offset, out Bits cell[LANES]);

Bits states[RUN][LANES];

#define MEET(state, cell, weight) UNROLLED(lane, LANES) state[lane] = meet(state[lane], cell[lane], weight)

void begin_run() { UNROLLED(w, RUN) UNROLLED(lane, LANES) states[w][lane] = EMPTY; }

// One test for the whole run, since `settle` costs a short window a twentieth of its time.
void end_run() {
  if (HEADROOM == 0)
    return;
  float peak = 0;
  UNROLLED(w, RUN) UNROLLED(lane, LANES) peak = max(peak, abs(decode_float32(states[w][lane])));
  [[dont_flatten]] if (!(peak <= LARGEST_SUM))
    UNROLLED(w, RUN) UNROLLED(lane, LANES) states[w][lane] = convert(settle, states[w][lane]);
}

// After van Herk (1992) and Gil and Werman (1993): each window is a suffix of the cells before those that all
// the run's windows share, then those, then a prefix of the cells after them. One more tap costs 1 / RUN a window.
void fold_box(const uint taps) {
  Bits cell[LANES], running[LANES];
  UNROLLED(lane, LANES) running[lane] = EMPTY;
  UNROLLED(back, RUN - 1) {
    read_cell(RUN - 2 - back, cell);
    MEET(running, cell, CELL_WEIGHT);
    UNROLLED(lane, LANES) states[RUN - 2 - back][lane] = running[lane];
  }
  UNROLLED(lane, LANES) running[lane] = EMPTY;
  uint next = RUN - 1;
  [[dont_unroll]] for (; next + BLOCK <= taps; next += BLOCK)
    UNROLLED(q, BLOCK) {
      read_cell(next + q, cell);
      MEET(running, cell, CELL_WEIGHT);
    }
  [[dont_unroll]] for (; next < taps; next++) {
    read_cell(next, cell);
    MEET(running, cell, CELL_WEIGHT);
  }
  UNROLLED(w, RUN) {
    if (w > 0) {
      read_cell(taps - 1 + w, cell);
      MEET(running, cell, CELL_WEIGHT);
    }
    MEET(states[w], running, SUM_WEIGHT);
  }
}

void fold_block(const uvec2 table, const uint entry, const uint first, const uint taps) {
  const uint mask = HOLES ? Taps(table).entry[entry].x : ~0u;
  if (mask == 0)
    return;
  Bits cells[RUN + BLOCK - 1][LANES], partners[RUN + BLOCK - 1][LANES];
  UNROLLED(c, RUN + BLOCK - 1) {
    read_cell(first + c, cells[c]);
    if (PAIRED)
      read_cell(taps - BLOCK - first + c, partners[c]);
  }
  UNROLLED(q, BLOCK) {
    const Bits weight = Bits(Taps(table).entry[entry + 1 + q], 0, 0);
    if ((mask >> q & 1) != 0)
      UNROLLED(w, RUN) UNROLLED(lane, LANES) {
        const Bits cell = PAIRED ? pair(cells[w + q][lane], partners[w + BLOCK - 1 - q][lane], Bits(0))
                                 : cells[w + q][lane];
        states[w][lane] = meet(states[w][lane], cell, weight);
      }
  }
}

// `entry` is the row's place in the table, 1 for the first row, and moves on to the next row's.
void fold_row(const uvec2 table, inout uint entry, const uint taps) {
  if (BOX) {
    fold_box(taps);
    return;
  }
  const uint count = PAIRED ? taps / 2 : LEADING ? taps - 1 : taps;
  if (LEADING)
    UNROLLED(w, RUN) {
      Bits cell[LANES];
      read_cell(count + w, cell);
      MEET(states[w], cell, Bits(Taps(table).entry[0], 0, 0));
    }
  [[dont_unroll]] for (uint first = 0; first < count; first += BLOCK, entry += BLOCK + 1)
    fold_block(table, entry, first, taps);
}

#endif
