// The samplers of rejection.comp that give Counts, which have 64 bits in an int64 build. A proposal is
// an offset from the whole part of the mean, so that it can be any integer, however large the mean is.

#ifdef INT64
#define Count int64_t
#define encode_count encode_int64
#define count_parameter(i) decode_int64(parameter(i, 8))
const Count MOST = 0x7fffffffffffffffl;
#else
#define Count int
#define encode_count encode_int32
#define count_parameter(i) decode_int32(parameter(i, 4))
const Count MOST = 0x7fffffff;
#endif

// Below this mean, a search is quicker than rejection. It passes LONGEST_SEARCH with a chance below 2^-70.
const float SEARCHED_MEAN = 32;
const int LONGEST_SEARCH = 100;

// The logarithm of a Poisson count's chance, but for a term in the mean alone. This is Loader's saddle-point
// form (2000), in the count's deviation from the mean and the error of Stirling's formula.
float log_poisson(const float count, const float mean, const float deviation) {
  if (count < 1)
    return 0.5 * plain_log(2 * PI_32.x * mean, 0) - mean;
  const float t = deviation / mean, r = 1 / count;
  const vec2 logs = log_and_excess(t, count / mean);
  const float deviance = abs(t) < 0.5 ? count * logs.y + deviation * t : count * logs.x - deviation;
  const float series = r * (1.0 / 12 - r * r * (1.0 / 360 - r * r * (1.0 / 1260)));
  const float stirling = count < 2 ? 0.08106147 : count < 3 ? 0.04134070 : series;
  return -stirling - deviance - 0.5 * logs.x;
}

// Inversion of a binomial, or with a chance of 0 of a Poisson count, by sequential search. `log_none` is the
// logarithm of the chance of 0. Both sides of the comparison are scaled by about k! / 16^k, so no step divides.
Count searched(const Count n, const Real mean, const Real chance, const Real log_none) {
  const Real none = plain_exp(log_none), some = log_none > -0.25 ? -small_expm1(log_none) : 1 - none;
  const Real unit = 1.0 / 16, against = chance == 0 ? Real(1) : rough_inverse(1 - chance), fall = chance * against * unit;
  EACH_TRIAL {
    Real rest = positive_fraction(WORD(trial_block(trial)));
    if (rest >= some)
      break;
    Real term = none * mean * against, numerator = mean * against * unit, denominator = unit;
    int k = 1;
    for (; k < LONGEST_SEARCH && rest > term; k++) {
      numerator -= fall;
      denominator += unit;
      rest = (rest - term) * denominator;
      term *= numerator;
    }
    // Rounding may leave a sliver of `rest` that no count takes.
    if (k < LONGEST_SEARCH && k <= n)
      return Count(k);
  }
  return Count(0);
}

// A binomial's chance is in proportion to that of two Poisson counts, of successes and of failures.
float log_binomial(const vec2 counts, const vec2 means, const float deviation, const bool is_poisson) {
  float sum = log_poisson(counts.x, means.x, deviation);
  if (!is_poisson)
    sum += log_poisson(counts.y, means.y, -deviation);
  return sum;
}

// Hoermann's transformed rejection, BTRS (1993), for a chance up to 1/2. Its limit at 0 serves a Poisson count.
Count transformed(const Count n, const Real mean, const Real chance) {
  const Real base = floor(mean);
  const float part = float(mean - base), success = float(chance), mode = floor(part + success);
  const vec2 signs = vec2(1, -1), cells = vec2(base, n - Count(base)), means = cells + signs * part;
  const float spread = sqrt(means.x * (1 - success)), b = 1.15 + 2.53 * spread, a = 0.0248 * b + 0.01 * success - 0.0873;
  const float peak = log_binomial(cells + signs * mode, means, mode - part, chance == 0);
  Real offset = 0;
  EACH_TRIAL {
    const uvec4 block = trial_block(trial);
    const Real u = fraction(WORD(block)) - 0.5, steepness = rough_inverse(max(0.5 - abs(u), Real(1e-6)));
    const Real proposal = floor((2 * a * steepness + b) * u + (part + 0.5));
    const float v = positive_fraction(block.w);
    // The squeeze.
    bool accepted = abs(u) <= 0.43 && v <= 0.92 - 4.2 / b;
    [[dont_flatten]] if (!accepted) {
      const vec2 counts = cells + signs * float(proposal);
      const float hat = (2.83 + 5.1 / b) * spread / (a * float(steepness) * float(steepness) + b);
      const float height = log_binomial(counts, means, float(proposal) - part, chance == 0) - peak;
      accepted = min(counts.x, counts.y) >= 0 && plain_log(v * hat, 0) <= height;
    }
    if (accepted) {
      offset = proposal;
      break;
    }
  }
  return Count(base) + Count(offset);
}

SAMPLER(poisson) {
  const Real mean = real_parameter(0);
  // The second parameter is the greatest mean whose counts fit.
  if (is_nan(mean) || mean < 0 || mean > real_parameter(1))
    return refused();
  [[dont_flatten]] if (mean < SEARCHED_MEAN)
    return encode_count(searched(MOST, mean, Real(0), -mean));
  return encode_count(transformed(MOST, mean, Real(0)));
}

// It counts the rarer outcome.
SAMPLER(binomial) {
  const Count n = count_parameter(0);
  const Real given = real_parameter(1), chance = min(given, 1 - given), mean = Real(n) * chance;
  if (n < 0 || is_nan(given) || chance < 0)
    return refused();
  Count rarer;
  [[dont_flatten]] if (mean < SEARCHED_MEAN)
    rarer = searched(n, mean, chance, Real(n) * op_log1p(-chance));
  else
    rarer = transformed(n, mean, chance);
  return encode_count(given > 0.5 ? n - rarer : rarer);
}

// The chance of a 2 x 2 table with fixed margins is in proportion to that of four Poisson counts.
const vec4 CELL_SIGNS = vec4(1, -1, -1, 1);
float log_table(const vec4 counts, const vec4 means, const float deviation) {
  float sum = 0;
  [[unroll]] for (int i = 0; i < 4; i++)
    sum += log_poisson(counts[i], means[i], CELL_SIGNS[i] * deviation);
  return sum;
}

// The marked among those drawn, by Stadlober's ratio of uniforms (1989). Each is from 1 to half the total.
Count marked_among(const Count marked, const Count drawn, const Count total) {
  const Real whole = Real(total), mean = op_divide(Real(marked) * Real(drawn), whole), base = floor(mean);
  const Count least = Count(base);
  const vec4 cells = vec4(least, marked - least, drawn - least, total - marked - drawn + least);
  const float part = float(mean - base), size = float(whole);
  const vec4 means = cells + CELL_SIGNS * part;
  const float variance = means.x * means.w / (size - 1), width = 1.7156 * sqrt(variance + 0.5) + 0.899;
  // The mode is the whole part of (marked + 1) (drawn + 1) / (total + 2).
  const float mode = floor(part + (means.y + means.z + 1) / (size + 2));
  const float peak = log_table(cells + CELL_SIGNS * mode, means, mode - part);
  EACH_TRIAL {
    const uvec4 block = trial_block(trial);
    const float u = positive_fraction(block.w);
    const Real offset = floor((fraction(WORD(block)) - 0.5) * (width / u) + (part + 0.5));
    const vec4 counts = cells + CELL_SIGNS * float(offset);
    if (all(greaterThanEqual(counts, vec4(0))) && 2 * plain_log(u, 0) <= log_table(counts, means, float(offset) - part) - peak)
      return least + Count(offset);
  }
  return least;
}

SAMPLER(hypergeometric) {
  const Count good = count_parameter(0), bad = count_parameter(1), wanted = count_parameter(2), total = good + bad;
  if (min(min(good, bad), wanted) < 0 || total < wanted)
    return refused();
  const Count marked = min(good, bad), drawn = min(wanted, total - wanted);
  Count found = Count(0);
  [[dont_flatten]] if (min(marked, drawn) > 0)
    found = marked_among(marked, drawn, total);
  found = good > bad ? drawn - found : found;
  return encode_count(drawn < wanted ? good - found : found);
}

// Devroye's rejection from the whole part of a Pareto variate (1986). Both are cut off where Counts end.
SAMPLER(zipf) {
  const Real given = real_parameter(0), end = Real(MOST);
  if (is_nan(given) || given <= 1)
    return refused();
  // Past this, every value is 1.
  const Real power = min(given - 1, Real(1024)), reach = op_expm1(-power * op_log(end));
  const float tilt = float(power), peak = -op_expm1(-tilt * LN2_32.x);
  EACH_TRIAL {
    const uvec4 block = trial_block(trial);
    const Real k = floor(op_exp(-op_divide(op_log1p(fraction(WORD(block)) * reach), power)));
    const float share = -float(k) * op_expm1(-tilt * op_log1p(1 / float(k)));
    if (k < end && fraction(block.w) * share <= peak)
      return encode_count(Count(k));
  }
  return encode_count(Count(1));
}
