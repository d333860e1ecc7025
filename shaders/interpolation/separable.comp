#version 460
// sample.comp for a diagonal map, from the table of tables.glsl. No stride is negative.
// variants: f32 f64+float64 f64+float64+int64

#extension GL_GOOGLE_include_directive : require
#include "interpolation/sums.glsl"
#include "interpolation/tables.glsl"

// `cval` stands for each absent tap, and not for the whole sample.
layout(constant_id = 8) const bool FILLS = false;

bool absent[RANK * TAPS];

void load_taps(const uint axis, const uint index) {
  UNROLLED(part, LOADS) {
    const uvec4 wide = load_nth(uvec2(p.extra), first_load(axis, index) + part, 16);
    UNROLLED(lane, PER_LOAD) if (part * PER_LOAD + lane < TAPS) {
      const Bits entry = extract_lane(wide, lane, ENTRY_SIZE);
      const uint tap = axis * TAPS + part * PER_LOAD + lane;
      weights[tap] = abs(decode_real(entry));
      absent[tap] = int(entry[SIGN_WORD]) < 0;
      offsets[tap] = int(entry[SIGN_WORD + 1]) + (axis == (RUN_DEPTH > 1 ? RANK - 1 : 0) ? plane_offset : 0);
    }
  }
}

Bits tabled_sample() {
  bool cut = false;
  UNROLLED(axis, RANK) cut = any(bvec2(cut, !FILLS && absent[axis * TAPS]));
  Bits cell;
  Real sum = 0;
  UNROLLED(row, INNER_ROWS) {
    Real values[TAPS], factors[RANK];
    int start = 0;
    bool row_absent = false;
    uint number = row;
    [[unroll]] for (int axis = int(RANK) - 2; axis >= 0; axis--, number /= TAPS) {
      const uint tap = axis * TAPS + number % TAPS;
      start += offsets[tap];
      factors[axis] = weights[tap];
      row_absent = any(bvec2(row_absent, absent[tap]));
    }
    UNROLLED(tap, TAPS) {
      const uint last = (RANK - 1) * TAPS + tap;
      cell = load_nth(uvec2(p.source), start + offsets[last], SIZE);
      values[tap] = mix(as_real(cell), fill(), FILLS && any(bvec2(row_absent, absent[last])));
    }
    add_row(sum, values, factors);
  }
  return mix(VERBATIM ? cell : finished(sum), outside(), bvec4(cut));
}

void main() {
  if (!find_run())
    return;
  UNROLLED(axis, RANK) if (axis != RUN_AXIS) load_taps(axis, at[axis]);
  Bits results[ITEMS];
  EACH_ITEM {
    load_taps(RUN_AXIS, at[RUN_AXIS] + item * run_step());
    results[item] = tabled_sample();
  }
  store_run(results);
}
