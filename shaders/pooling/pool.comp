#version 460
// Each window's average, or its maximum and the cell that holds it. window/gather.glsl maps windows to invocations.
// As in PyTorch, a tie goes to the first cell, and a NaN beats everything before it.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "pooling/windows.glsl"

layout(push_constant) uniform Push {
  Source source;
  Target target, winners;
  Gather gather;
  Margins margins[3];
  // Unless 0, what every sum is divided by.
  int divisor;
  // The value of a window with no cells.
  float empty;
} p;

Number values[LANES];
int winners[LANES];

Reach reach_of(const uint axis, const uint at) {
  return cells_of(axis, at, p.gather.sources[axis], p.gather.targets[axis].size, p.margins[axis]);
}

Number weight_of(const uint axis, const uint at, const uint position) { return 1; }

void visit(const uint index, const uint cell, const bool present, const Number weight) {
  Number cells[LANES];
  load_numbers(uvec2(p.source), index, cells);
  EACH_LANE {
    if (AVERAGE) {
      values[lane] += present ? cells[lane] : 0;
    } else {
      const bvec3 reasons = bvec3(cells[lane] > values[lane], is_nan(cells[lane]), WINNER_SIZE > 0 && winners[lane] < 0);
      const bool wins = all(bvec2(present, any(reasons)));
      values[lane] = wins ? cells[lane] : values[lane];
      winners[lane] = wins ? int(cell) : winners[lane];
    }
  }
}

void main() {
  if (INVOCATION_INDEX >= p.gather.count)
    return;
  const Seat seat = find_seat(p.gather);
  EACH_LANE {
    values[lane] = p.empty;
    winners[lane] = -1;
  }
  gather(p.gather, seat);
  if (AVERAGE) {
    Number divisor = 1;
    EACH_AXIS divisor *= divisor_of(axis, seat.at[axis], p.gather.sources[axis], p.gather.targets[axis].size, p.margins[axis]);
    divisor = p.divisor != 0 ? Number(p.divisor) : divisor;
    // Sums of zero are common after a ReLU, and would take the division's slow path.
    EACH_LANE values[lane] = values[lane] == 0 ? 0 : op_divide(values[lane], divisor);
  }
  store_numbers(uvec2(p.target), values);
  if (WINNER_SIZE > 0) {
    Bits lanes[LANES];
    EACH_LANE lanes[lane] = Bits(winners[lane], WINNER_SIZE == 8 ? winners[lane] >> 31 : 0, 0, 0);
    store_group(p.winners, max(WINNER_SIZE, 4), lanes);
  }
}
