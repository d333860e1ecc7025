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

shared Number tail[CHUNK], products[WORKGROUP], top_row[COLUMNS], factors[COLUMNS];
shared Real unit;
// Each team's part of `tail` is over a power of two of its own. The greatest is less LEAST_EXPONENT.
shared int exponents[TEAMS];
shared uint greatest;

uint exponent_index(const uint survey) { return (survey * SURVEY + COLUMNS) * (NUMBER_SIZE / 4); }

// A product, once its tail's exponent has changed. The tail's own has two such factors.
Number rescaled(const Number product, const int from, const int to, const bool is_square) {
  return times_two_to(product, (from - to) * (is_square ? 2 : 1));
}

// The sum of a team's share of the surveys, from `start` on.
Number merge_surveys(const uint b, const uint start, const uint column, out int exponent) {
  Number parts[LANES];
  int own[LANES];
  exponent = LEAST_EXPONENT;
  EACH_LANE {
    const uint survey = b * p.parts + min(start + lane * TEAMS, p.parts - 1);
    parts[lane] = load_number(p.surveys, survey * SURVEY + column);
    own[lane] = int(load_nth(uvec2(p.surveys), exponent_index(survey), 4).x);
    exponent = max(exponent, own[lane]);
  }
  Number sum = Number(0);
  EACH_LANE if (start + lane * TEAMS < p.parts) sum += rescaled(parts[lane], own[lane], exponent, column == p.first);
  return sum;
}

// Moves a team's part of the tail to shared memory, and returns the sum of its squares.
Real post_tail(const uint team, inout Number held[ITEMS], out int exponent) {
  Number largest = Number(0);
  EACH_ITEM largest = max(largest, abs(held[item]));
  exponent = size_exponent(largest);
  Real squares = 0;
  EACH_ITEM {
    const Number x = times_two_to(held[item], -exponent);
    tail[team * ITEMS + item] = x;
    squares += squared_modulus(x);
    held[item] = Number(0);
  }
  exponents[team] = exponent;
  return squares;
}

// By one team: step j's reflector, row j of R, and the multiple of the tail that each column gains.
void settle(const uint b, const uint j, const uint column, const Number product, const Real squares, const int exponent,
            const bool stores) {
  const Reflector h = reflector_of(top_row[j], squares, exponent);
  precise Number leveled = product * (two_to(exponent) * h.unit);
  const Number along = top_row[column] + times(conjugate(h.scale), leveled);
  const Number loss = h.tau == Number(0) ? Number(0) : times(conjugate(h.tau), along);
  factors[column] = column == j ? h.scale : -times(h.scale, loss);
  if (stores && column >= j && column < p.columns)
    store_element(p.a, b, j, column, column == j ? as_number(h.beta) : top_row[column] - loss);
  if (column == j) {
    unit = h.unit;
    if (stores)
      store_number(p.tau, b * p.tau_batch + j * p.tau_step, h.tau);
  }
}

void main() {
  const uint self = gl_LocalInvocationID.x, column = self % COLUMNS, team = self / COLUMNS;
  const uint group = min(WORKGROUP_INDEX, p.count - 1), b = group / p.chunks, chunk = group % p.chunks;
  const bool is_live = WORKGROUP_INDEX < p.count;
  const uint top = chunk * CHUNK + team * ITEMS;
  const uint rows = is_live && column >= p.first && column < p.columns ? p.rows : 0;

  // Only rows that are not yet R's are held. The others are zeros, so the steps need no masks.
  Number held[ITEMS];
  EACH_ITEM {
    held[item] = Number(0);
    if (top + item < rows && (p.parts == 0 || top + item > p.first))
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
    greatest = 0;

  [[dont_unroll]] for (uint j = p.first; j <= p.last; j++) {
    if (j == p.last && j > p.first)
      EACH_ITEM if (top + item < rows && top + item > min(column, j - 1)) store_element(p.a, b, top + item, column, held[item]);
    if (j == p.steps)
      break;
    const bool resumes = p.parts != 0 && j == p.first, is_busy = top + ITEMS > j && top < p.rows;
    barrier();
    if (!resumes && j - top < ITEMS && column >= j) {
      Number x = Number(0);
      EACH_ITEM if (top + item == j) {
        x = held[item];
        held[item] = Number(0);
      }
      top_row[column] = x;
      if (j == p.last && is_live)
        store_number(p.top_rows, (b * 2 + j % 2) * COLUMNS + column, x);
    }
    Number product = Number(0);
    if (column == j) {
      int exponent = LEAST_EXPONENT;
      if (is_busy)
        product = as_number(post_tail(team, held, exponent));
      atomicMax(greatest, uint((resumes ? merged_exponent : exponent) - LEAST_EXPONENT));
    }
    barrier();

    const int exponent = int(greatest) + LEAST_EXPONENT, own_exponent = is_busy ? exponents[team] : LEAST_EXPONENT;
    if (!resumes && is_busy)
      EACH_ITEM product += times(conjugate(tail[team * ITEMS + item]), held[item]);
    products[self] = rescaled(resumes ? merged : product, resumes ? merged_exponent : own_exponent, exponent, column == j);
    barrier();

    if (team == 0) {
      Real squares = 0;
      product = Number(0);
      for (uint other = 0; other < TEAMS; other++) {
        product += products[other * COLUMNS + column];
        squares += real_part(products[other * COLUMNS + j]);
      }
      if (j < p.last) {
        settle(b, j, column, product, squares, exponent, chunk == 0 && is_live);
      } else if (is_live) {
        store_number(p.published, group * SURVEY + column, product);
        if (self == 0)
          store_nth(uvec2(p.published), exponent_index(group), 4, Bits(exponent, 0, 0, 0));
      }
      if (self == 0)
        greatest = 0;
    }
    barrier();

    if (j < p.last && column >= j && is_busy) {
      precise Number factor = factors[column] * (two_to(own_exponent) * unit);
      EACH_ITEM held[item] += times(tail[team * ITEMS + item], factor);
    }
  }
}
