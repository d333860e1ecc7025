#version 460
// Writes rows of values to the rows of a target that their keys name. Equal keys lie side by side, in
// a run, and each run has one writer. An invocation takes one column of LANES neighbouring entries.
// A sum that reaches past them is passed on as a partial one, and a further launch adds those up.
// Linked to another operation, such as a maximum, `add` combines by that.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "math/arithmetic.glsl"
#include "math/casts.glsl"
#include "math/comparison.glsl"

layout(constant_id = 0) const uint LANES = 16;
// Sizes in bytes of a value, a sum and an element of the target.
layout(constant_id = 1) const uint VALUE_SIZE = 4;
layout(constant_id = 2) const uint SUM_SIZE = 4;
layout(constant_id = 3) const uint TARGET_SIZE = 4;

#include "lib/lanes.glsl"

layout(push_constant) uniform Push {
  Bits zero; // what changes no sum
  Source keys, rows, values;
  Target target, partial_keys, partial_sums;
  // A column's offset in the values and in the target.
  Axes column_axes;
  Divisor columns;
  uint count, chunks, has_rows;
  // Entries with this key are left out.
  uint no_key;
  int row_step, key_step, key_shift;
} p;

EXPORT(widen_value) { return a; }
EXPORT(widen_target) { return a; }
EXPORT(add) { return a; }
EXPORT(narrow) { return a; }
#define CALL(function, a) function(a, Bits(0), Bits(0))

uint chunk, column;
ivec2 column_offsets;
// The lanes' keys, then the next entry's; and the key of the entry before them.
uint keys[LANES + 1], key_before;
int value_offsets[LANES];

int target_offset(const uint lane) { return (int(keys[lane]) - p.key_shift) * p.key_step + column_offsets.y; }
bool ends_run(const uint lane) { return keys[lane] != keys[lane + 1] && keys[lane] != p.no_key; }

void read_entries() {
  const uint first = chunk * LANES, valid = min(LANES, p.count - first);
  Bits words[LANES];
  load_lanes(advance(uvec2(p.keys), int(first), 4), 4, valid, words);
  EACH_LANE keys[lane] = lane < valid ? words[lane].x : p.no_key;
  keys[LANES] = first + LANES < p.count ? load(p.keys, first + LANES, 4).x : p.no_key;
  key_before = first > 0 ? load(p.keys, first - 1, 4).x : p.no_key;
  if (p.has_rows != 0)
    load_lanes(advance(uvec2(p.rows), int(first), 4), 4, valid, words);
  else
    EACH_LANE words[lane].x = first + lane;
  EACH_LANE value_offsets[lane] = int(words[lane].x) * p.row_step + column_offsets.x;
}

void keep_last() {
  read_entries();
  Bits values[LANES];
  EACH_LANE values[lane] = ends_run(lane) ? load(p.values, value_offsets[lane], VALUE_SIZE) : Bits(0);
  EACH_LANE if (ends_run(lane)) store(p.target, target_offset(lane), VALUE_SIZE, values[lane]);
}

// In place of sorted entries, `rows` has for each key 1 + the row of its last entry, or 0 if none.
// The lanes are `chunks` apart.
void keep_claimed() {
  uint rows[LANES];
  Bits values[LANES];
  EACH_LANE keys[lane] = chunk + lane * p.chunks;
  EACH_LANE rows[lane] = keys[lane] < p.count ? load(p.rows, keys[lane], 4).x : 0;
  EACH_LANE {
    const int offset = int(rows[lane] - 1) * p.row_step + column_offsets.x;
    values[lane] = rows[lane] > 0 ? load(p.values, offset, VALUE_SIZE) : Bits(0);
  }
  EACH_LANE if (rows[lane] > 0) store(p.target, target_offset(lane), VALUE_SIZE, values[lane]);
}

void pass_on(const uint entry, const uint key, const Bits sum) {
  if (column == 0)
    store(p.partial_keys, entry, 4, Bits(key, 0, 0, 0));
  if (key != p.no_key)
    store(p.partial_sums, entry * p.columns.size + column, SUM_SIZE, sum);
}

bool completes_run(const uint lane) { return ends_run(lane) && keys[lane] != key_before; }

void add_up() {
  read_entries();
  Bits sums[LANES], olds[LANES], head = p.zero;
  EACH_LANE sums[lane] = keys[lane] != p.no_key ? load(p.values, value_offsets[lane], VALUE_SIZE) : Bits(0);
  EACH_LANE olds[lane] = completes_run(lane) ? load(p.target, target_offset(lane), TARGET_SIZE) : Bits(0);
  EACH_LANE {
    sums[lane] = CALL(widen_value, sums[lane]);
    if (lane > 0 && keys[lane] == keys[lane - 1])
      sums[lane] = add(sums[lane - 1], sums[lane], Bits(0));
    if (ends_run(lane) && keys[lane] == key_before)
      head = sums[lane];
    const Bits total = add(CALL(widen_target, olds[lane]), sums[lane], Bits(0));
    if (completes_run(lane))
      store(p.target, target_offset(lane), TARGET_SIZE, CALL(narrow, total));
  }
  // A run that passes right through has its key in both entries, so that it stays one run.
  if (p.chunks > 1) {
    pass_on(2 * chunk, keys[0] == key_before ? key_before : p.no_key, head);
    pass_on(2 * chunk + 1, keys[LANES - 1] == keys[LANES] ? keys[LANES] : p.no_key, sums[LANES - 1]);
  }
}

void write() {}

void main() {
  chunk = INVOCATION_INDEX;
  if (chunk >= p.chunks * p.columns.size)
    return;
  column = peel(chunk, Divisor(p.columns.size, p.columns.multiplier, p.columns.shift));
  column_offsets = locate(p.column_axes, column).xy;
  write();
}
