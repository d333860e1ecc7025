#version 460
// Searches a signal outwards from its peaks; the linker puts a step in place of `stage`. `summarize` makes one level of
// a pyramid that has the least and the greatest sample of each block of 8, 64, ... samples, an invocation for each
// block. The other steps take one for each side of each peak, left sides first, and skip whole blocks, so that
// a search is as long as the logarithm of the signal.

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

// Of a sample, which is a float32 or a float64.
layout(constant_id = 0) const uint SIZE = 4;

const uint FAN_BITS = 3, FAN = 1 << FAN_BITS;

// A float, as an integer of the same order with its high word in y.
#define Key uvec2
const Key BOTTOM = Key(0), TOP = Key(~0u);
// The least key and the greatest. A NaN spans them all, so it ends every search.
#define Span uvec4
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Pyramid { Span at[]; };

layout(push_constant) uniform Push {
  Source samples, peaks;
  // For `crossings`: each peak's level, and for each side the place where its search ends.
  Source heights, bases;
  Pyramid pyramid;
  Target result;
  Faults faults;
  uint size, count, level, reach;
} p;

bool is_below(const Key a, const Key b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }

Span span_of(const Bits bits) {
  const Key words = SIZE == 4 ? Key(0, bits.x) : bits.xy, magnitude = words & Key(~0u, 0x7fffffff);
  if (is_below(Key(0, SIZE == 4 ? 0x7f800000 : 0x7ff00000), magnitude))
    return Span(BOTTOM, TOP);
  return (words == magnitude || magnitude == Key(0) ? magnitude | Key(0, 1u << 31) : ~words).xyxy;
}

// Where a level from 1 on starts in the pyramid.
uint start_of(const uint level) { return (p.size - (p.size >> FAN_BITS * (level - 1))) / (FAN - 1); }

// Lavapipe may run a load that no invocation reaches, so indices are clamped.
Span span_at(const uint level, const uint block) {
  if (level == 0)
    return span_of(load_nth(uvec2(p.samples), min(block, p.size - 1), SIZE));
  return p.pyramid.at[min(start_of(level) + block, p.size / (FAN - 1))];
}

void summarize(const uint block) {
  Span whole = Span(TOP, BOTTOM);
  [[unroll]] for (uint k = 0; k < FAN; k++) {
    const Span part = span_at(p.level - 1, FAN * block + k);
    whole = Span(is_below(part.xy, whole.xy) ? part.xy : whole.xy, is_below(whole.zw, part.zw) ? part.zw : whole.zw);
  }
  p.pyramid.at[start_of(p.level) + block] = whole;
}

bool leftwards;
uint nth, peak;
// The least sample that a walk has passed.
Key lowest = TOP;

// Finds an invocation's peak, and tells whether the signal has it.
bool take_side(const uint side) {
  leftwards = side < p.count / 2;
  nth = leftwards ? side : side - p.count / 2;
  peak = p.peaks.words[nth];
  return peak < p.size;
}

uint beyond(const uint steps) { return leftwards ? peak - steps : peak + steps; }

uint steps_to_end() { return leftwards ? peak : p.size - 1 - peak; }

// How many samples in a row lie above `floor` and not above `ceiling`, from `skip` past the peak on; at most `room`.
uint walk(const uint skip, const uint room, const Key floor, const Key ceiling) {
  uint passed = 0, highest_level = ~0u;
  while (passed < room) {
    const uint edge = beyond(skip + passed) + uint(leftwards);
    const uint level = min(min(uint(findLSB(edge)), uint(findMSB(room - passed))) / FAN_BITS, highest_level);
    const Span span = span_at(level, (edge >> FAN_BITS * level) - uint(leftwards));
    if (is_below(floor, span.xy) && !is_below(ceiling, span.zw)) {
      lowest = is_below(span.xy, lowest) ? span.xy : lowest;
      passed += 1 << FAN_BITS * level;
    } else if (level == 0) {
      break;
    } else {
      highest_level = level - 1;
    }
  }
  return passed;
}

// The nearest of the lowest samples before a higher one than the peak, within `reach`.
void bases(const uint side) {
  p.result.words[side] = 0;
  if (!take_side(side)) {
    report_invalid(p.faults);
    return;
  }
  const uint room = walk(0, min(steps_to_end(), p.reach) + 1, BOTTOM, span_at(0, peak).xy);
  p.result.words[side] = beyond(walk(0, room, lowest, TOP));
}

// The nearest sample that is not above the peak's level, or else its base.
void crossings(const uint side) {
  const uint base = p.bases.words[side];
  p.result.words[side] = 0;
  if (!take_side(side) || base >= p.size || (leftwards ? base > peak : base < peak)) {
    report_invalid(p.faults);
    return;
  }
  const Key height = span_of(load_nth(uvec2(p.heights), nth, SIZE)).zw;
  p.result.words[side] = beyond(walk(0, leftwards ? peak - base : base - peak, height, TOP));
}

// The nearest higher sample, where the later of equal ones is the higher; or one place past the signal's end.
void rivals(const uint side) {
  take_side(side);
  const Key own = span_at(0, peak).xy, just_below = own - Key(1, own.x == 0);
  p.result.words[side] = beyond(1 + walk(1, steps_to_end(), BOTTOM, leftwards ? own : just_below));
}

void stage(const uint index) {}

void main() {
  if (INVOCATION_INDEX < p.count)
    stage(INVOCATION_INDEX);
}
