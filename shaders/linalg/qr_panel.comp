#version 460
// Unblocked Householder QR (LAPACK's geqr2) of panels of at most COLUMNS columns. A workgroup keeps a chunk of
// a panel's rows in registers: an invocation has ITEMS rows of one column, and a team has those rows of all.
//
// Step j needs one reduction, the *survey*: the products of column j's tail with itself and with each later
// column. So a panel of one chunk takes one launch. With more, a launch resumes from the chunks' surveys, takes
// that step, and publishes its surveys for the next. A launch with no rows only merges surveys.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "linalg/householder.glsl"

layout(constant_id = 0) const uint COLUMNS = 32;
layout(constant_id = 1) const uint ITEMS = 16;
// The most surveys that a team merges.
layout(constant_id = 2) const uint LANES = 8;

layout(push_constant) uniform Push {
  TargetMatrices a;
  Target tau;
  // [batch, parts, COLUMNS + 1]: the products, with the tail over 2^exponent, and then that exponent.
  Source surveys;
  Target published;
  // [batch, 2, COLUMNS]: the top row of an even and of an odd step.
  Target top_rows;
  uint tau_batch, tau_step, rows, columns, steps;
  // It takes the steps from `first` and before `last`. With no `parts`, it starts from the panel alone.
  uint first, last, parts, chunks, count;
} p;

const uint TEAMS = WORKGROUP / COLUMNS, CHUNK = TEAMS * ITEMS, SURVEY = COLUMNS + 1;

shared Number tail[CHUNK], products[WORKGROUP], top_row[COLUMNS], new_row[COLUMNS], factors[COLUMNS];
shared Real unit;
shared int greatest;

uint exponent_index(const uint survey) { return (survey * SURVEY + COLUMNS) * (NUMBER_SIZE / 4); }

// A product, once its tail's exponent has risen by `rise`. The tail's own has two such factors.
Number rescaled(const Number product, const int rise, const bool is_square) {
  return product * two_to(is_square ? -2 * rise : -rise);
}

// The sum of a team's share of the surveys, from `start` on.
Number merge_surveys(const uint b, const uint start, const uint column, out int exponent) {
  Number parts[LANES];
  int exponents[LANES];
  exponent = LEAST_EXPONENT;
  EACH_LANE {
    const uint survey = b * p.parts + min(start + lane * TEAMS, p.parts - 1);
    parts[lane] = load_number(p.surveys, survey * SURVEY + column);
    exponents[lane] = int(load_nth(uvec2(p.surveys), exponent_index(survey), 4).x);
    exponent = max(exponent, exponents[lane]);
  }
  Number sum = Number(0);
  EACH_LANE if (start + lane * TEAMS < p.parts) sum += rescaled(parts[lane], exponent - exponents[lane], column == p.first);
  return sum;
}

void main() {
  const uint self = gl_LocalInvocationID.x, column = self % COLUMNS, team = self / COLUMNS;
  const uint group = min(WORKGROUP_INDEX, p.count - 1), b = group / p.chunks, chunk = group % p.chunks;
  const bool is_live = WORKGROUP_INDEX < p.count;
  const uint top = chunk * CHUNK + team * ITEMS;
  const uint rows = is_live && column >= p.first && column < p.columns ? p.rows : 0;

  Number held[ITEMS];
  EACH_ITEM {
    held[item] = Number(0);
    if (top + item < rows)
      held[item] = load_element(p.a, b, top + item, column);
  }
  Number merged = Number(0);
  int merged_exponent = LEAST_EXPONENT;
  if (p.parts != 0) {
    merged = merge_surveys(b, (p.rows == 0 ? chunk * TEAMS * LANES : 0) + team, column, merged_exponent);
    if (team == 0)
      top_row[column] = load_number(p.top_rows, (b * 2 + p.first % 2) * COLUMNS + column);
  }
  if (self == 0)
    greatest = LEAST_EXPONENT;

  [[dont_unroll]] for (uint j = p.first; j <= min(p.last, p.steps - 1); j++) {
    const bool resumes = p.parts != 0 && j == p.first;
    barrier();
    if (column == j) {
      int exponent = resumes ? merged_exponent : LEAST_EXPONENT;
      EACH_ITEM {
        const Number x = top + item > j ? held[item] : Number(0);
        tail[team * ITEMS + item] = x;
        exponent = max(exponent, size_exponent(x));
      }
      atomicMax(greatest, exponent);
    }
    if (!resumes && j - top < ITEMS) {
      Number x = held[0];
      EACH_ITEM x = top + item == j ? held[item] : x;
      top_row[column] = x;
      if (j == p.last && is_live)
        store_number(p.top_rows, (b * 2 + j % 2) * COLUMNS + column, x);
    }
    barrier();

    const int exponent = greatest;
    Number product = Number(0);
    if (resumes) {
      product = rescaled(merged, exponent - merged_exponent, column == j);
    } else {
      const Real level = two_to(-exponent), own_level = column == j ? level : Real(1);
      EACH_ITEM {
        precise Number x = tail[team * ITEMS + item] * level, y = held[item] * own_level;
        product += top + item > j ? times(conjugate(x), y) : Number(0);
      }
    }
    products[self] = product;
    barrier();

    if (team == 0) {
      Real squares = 0;
      product = Number(0);
      for (uint other = 0; other < TEAMS; other++) {
        product += products[other * COLUMNS + column];
        squares += real_part(products[other * COLUMNS + j]);
      }
      if (j < p.last) {
        const Reflector h = reflector_of(top_row[j], squares, exponent);
        // The column loses v times this.
        const Number along = top_row[column] + times(conjugate(h.scale), product * (two_to(exponent) * h.unit));
        const Number loss = h.tau == Number(0) ? Number(0) : times(conjugate(h.tau), along);
        new_row[column] = column == j ? as_number(h.beta) : top_row[column] - loss;
        factors[column] = column == j ? h.scale : -times(h.scale, loss);
        if (column == j) {
          unit = h.unit;
          if (chunk == 0 && is_live)
            store_number(p.tau, b * p.tau_batch + j * p.tau_step, h.tau);
        }
      } else if (is_live) {
        store_number(p.published, group * SURVEY + column, product);
        if (self == 0)
          store_nth(uvec2(p.published), exponent_index(group), 4, Bits(exponent, 0, 0, 0));
      }
      if (self == 0)
        greatest = LEAST_EXPONENT;
    }
    barrier();

    if (j < p.last && column >= j) {
      const Number factor = factors[column], new_top = new_row[column];
      EACH_ITEM {
        precise Number x = tail[team * ITEMS + item] * unit;
        const Number below = (column == j ? Number(0) : held[item]) + times(x, factor);
        held[item] = top + item > j ? below : top + item == j ? new_top : held[item];
      }
    }
  }

  if (p.last > p.first)
    EACH_ITEM if (top + item < rows) store_element(p.a, b, top + item, column, held[item]);
}
