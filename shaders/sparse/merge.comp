#version 460
// SpGEMM for short rows, by expand, sort and compress in shared memory. Each entry of A scales a row of B, and
// each such partial product has a slot. A workgroup takes whole rows of A, whose slots fit a tile, and an
// invocation takes every WORKGROUP-th slot. B's rows are sorted, so a tree of stable merges sorts a row's
// products: each finds its new place by a binary search of the neighbouring run. Products of one column are
// then added in the order of A's entries. A first launch only counts each tile's results.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "sparse/numbers.glsl"

layout(constant_id = 4) const uint ITEMS = 4;
layout(constant_id = 5) const bool COUNTS = false;

// `a_indices` and `b_indices` hold a row and a column for each entry. `slots` has the first slot of each entry of
// A, and then the number of all. An entry whose row of B is empty has one slot, which holds no column.
// `bounds` has each tile's first entry of A, and `places` its first result.
layout(push_constant) uniform Push {
  Source a_indices, a_pointers, a_values, b_indices, b_pointers, b_values, slots, bounds, places;
  Target counts, indices, values;
  uint tiles, rounds;
} p;

const uint CELLS = WORKGROUP * ITEMS, MASKS = CELLS / 32, NO_COLUMN = ~0u;

// `table` has the first slot of each entry, until the products take its place.
#include "sparse/cells.glsl"
#include "sparse/marks.glsl"

shared uint columns[CELLS];

// The number of columns from `low` up to `high` that are less than `column`.
uint count_less(const uint low, uint high, const uint column) {
  uint place = low;
  while (place < high) {
    const uint middle = (place + high) / 2;
    if (columns[middle] < column)
      place = middle + 1;
    else
      high = middle;
  }
  return place - low;
}

#define SLOT (item * WORKGROUP + self)

void main() {
  const uint self = gl_LocalInvocationID.x, tile = min(WORKGROUP_INDEX, p.tiles - 1);
  const uint first_entry = p.bounds.words[tile], entries = p.bounds.words[tile + 1] - first_entry;
  const uint first_slot = p.slots.words[first_entry], used = p.slots.words[first_entry + entries] - first_slot;
  if (WORKGROUP_INDEX >= p.tiles)
    return;
  if (used == 0) {
    if (COUNTS && self == 0)
      p.counts.words[tile] = 0;
    return;
  }
  clear_marks();
  for (uint entry = self; entry <= entries; entry += WORKGROUP) {
    const uint slot = p.slots.words[first_entry + min(entry, entries)] - first_slot;
    table[entry] = slot;
    if (entry < entries)
      mark(slot);
  }
  count_marks();

  // For each slot: its row, that row's first entry and the end of them, and its own entry among those.
  uint row[ITEMS], first[ITEMS], end[ITEMS], run[ITEMS], column[ITEMS], place[ITEMS];
  Bits product[ITEMS];
  EACH_ITEM {
    place[item] = min(SLOT, used - 1);
    const uint entry = marks_through(place[item]) - 1;
    const uvec2 cell = load_nth(uvec2(p.a_indices), first_entry + entry, 8).xy;
    const uint source = p.b_pointers.words[cell.y] + place[item] - table[entry];
    const bool exists = source < p.b_pointers.words[cell.y + 1];
    const uint loaded = p.b_indices.words[2 * (exists ? source : 0) + 1];
    column[item] = exists ? loaded : NO_COLUMN;
    row[item] = cell.x;
    first[item] = p.a_pointers.words[cell.x] - first_entry;
    end[item] = p.a_pointers.words[cell.x + 1] - first_entry;
    run[item] = entry - first[item];
    if (!COUNTS)
      product[item] = times(load_nth(uvec2(p.a_values), first_entry + entry, SIZE),
                            load_nth(uvec2(p.b_values), exists ? source : 0, SIZE));
    if (SLOT < used)
      columns[SLOT] = column[item];
  }
  barrier();

  for (uint round = 0; round < p.rounds; round++) {
    EACH_ITEM {
      const uint other = first[item] + ((run[item] >> round ^ 1) << round);
      const uint low = table[min(other, end[item])], high = table[min(other + (1 << round), end[item])];
      // Of equal columns, those of the earlier run come first. The bound saturates at NO_COLUMN.
      const bool is_later = (run[item] >> round & 1) != 0;
      const uint passed = is_later && column[item] == NO_COLUMN
                              ? high - low
                              : count_less(low, high, column[item] + uint(is_later));
      place[item] += passed - (is_later ? high - low : 0);
    }
    barrier();
    EACH_ITEM if (SLOT < used) columns[place[item]] = column[item];
    barrier();
  }

  // Sorting keeps a slot within its row. From here on, `column` is the sorted one, and `end` a slot.
  bool leads[ITEMS];
  EACH_ITEM {
    column[item] = SLOT < used ? columns[SLOT] : NO_COLUMN;
    leads[item] = column[item] != NO_COLUMN &&
                  (SLOT == table[first[item]] || columns[max(SLOT, 1) - 1] != column[item]);
    end[item] = table[end[item]];
  }
  clear_marks();
  if (COUNTS) {
    uint count = 0;
    EACH_ITEM count += uint(leads[item]);
    atomicAdd(masks[0], count);
    barrier();
    if (self == 0)
      p.counts.words[tile] = masks[0];
    return;
  }
  EACH_ITEM {
    if (leads[item])
      mark(SLOT);
    if (SLOT < used)
      set_cell(place[item], product[item]);
  }
  count_marks();
  const uint first_result = p.places.words[tile];
  EACH_ITEM {
    if (leads[item]) {
      Bits sum = cell_at(SLOT);
      for (uint slot = SLOT + 1; slot < end[item] && columns[slot] == column[item]; slot++)
        sum = plus(sum, cell_at(slot));
      const uint result = first_result + marks_through(SLOT) - 1;
      store_nth(uvec2(p.indices), result, 8, Bits(row[item], column[item], 0, 0));
      store_nth(uvec2(p.values), result, SIZE, sum);
    }
  }
}
