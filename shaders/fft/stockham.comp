#version 460
// One pass of an FFT: forward DFTs of LENGTH points, by Stockham's self-sorting algorithm with mixed radices.
//
// A workgroup takes LINES lines, and gives each THREADS invocations. In each stage an invocation holds whole
// butterflies in registers. The first stage reads them from memory and the last writes them there, and between two
// stages they change hands through shared memory. Neighbouring invocations take neighbouring points of one line,
// or, ACROSS, the same point of neighbouring lines, whichever lie closer in memory.
//
// With CONVOLVES it transforms, multiplies by a spectrum and transforms again, for Bluestein's algorithm. The first
// and the last radix are then equal, so that the points stay in their registers in between.
// variants: c64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "fft/elements.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint INVOCATIONS = 1;
layout(constant_id = 1) const uint THREADS = 1;
layout(constant_id = 2) const uint LENGTH = 1;
// The most points that an invocation holds.
layout(constant_id = 3) const uint POINTS = 32;
// From one line to the next in shared memory.
layout(constant_id = 4) const uint PITCH = 1;
layout(constant_id = 5) const bool SOURCE_ACROSS = false;
layout(constant_id = 6) const bool TARGET_ACROSS = false;
layout(constant_id = 7) const bool CONVOLVES = false;
// The points after so many are zero in the source, or unwanted in the target.
layout(constant_id = 8) const uint READ = 1;
layout(constant_id = 9) const uint WRITTEN = 1;
layout(constant_id = 10) const uint LAST_RADIX = 1;

// Each stage has a radix, or 1, and a hook for its butterfly. Against bank conflicts, the points that it gets lie in
// shared memory with a gap after each block.
layout(constant_id = 11) const uint RADIX0 = 1;
void butterfly0(const uint at, const uint step) {}
#define DECLARE_STAGE(s, id)                            \
  layout(constant_id = id) const uint RADIX##s = 1;     \
  layout(constant_id = id + 1) const uint BLOCK##s = 1; \
  layout(constant_id = id + 2) const uint GAP##s = 0;   \
  void butterfly##s(const uint at, const uint step) {}
DECLARE_STAGE(1, 12) DECLARE_STAGE(2, 15) DECLARE_STAGE(3, 18) DECLARE_STAGE(4, 21) DECLARE_STAGE(5, 24)

#include "fft/butterflies.glsl"

const uint LINES = INVOCATIONS / THREADS;
const bool UNTANGLES = HALVED && TARGET == HERMITIAN_POINTS;
shared Complex staged[LINES * PITCH];

// This invocation's line within the workgroup, and its number within that line.
uint own_line, thread;

void take_place(const bool across) {
  const uint id = gl_LocalInvocationID.x;
  own_line = across ? id % LINES : id / THREADS;
  thread = across ? id / LINES : id % THREADS;
}

// Over an invocation's butterflies. Leg r of butterfly j takes point j + r * LENGTH / radix, in v[q * radix + r].
#define EACH_BUTTERFLY(radix) EACH(q, (LENGTH / (radix) + THREADS - 1) / THREADS)

bool has_butterfly(const uint q, const uint radix) {
  return (q + 1) * THREADS <= LENGTH / radix || thread + q * THREADS < LENGTH / radix;
}

// An invocation that has none repeats the last, and keeps the result to itself.
uint butterfly_of(const uint q, const uint radix) {
  return has_butterfly(q, radix) ? thread + q * THREADS : LENGTH / radix - 1;
}

// Hands the results of a stage to the next, and twiddles them. `done` is the length of the transforms that they
// are the results of.
void exchange(const uint done, const uint radix, const uint next, const uint block, const uint gap) {
  const uint span = done / radix;
  if (CONVOLVES || span > 1)
    barrier();
  EACH_BUTTERFLY(radix) {
    const uint j = thread + q * THREADS, first = j / span * done + j % span;
    const uint place = own_line * PITCH + first + first / block * gap;
    if (has_butterfly(q, radix))
      EACH(r, radix) staged[place + r * span] = v[q * radix + r];
  }
  barrier();
  take_place(TARGET_ACROSS);
  const uint apart = LENGTH / next + LENGTH / next / block * gap;
  EACH_BUTTERFLY(next) {
    const uint j = butterfly_of(q, next), place = own_line * PITCH + j + j / block * gap;
    const uvec2 twiddles = advance(uvec2(p.table), int(p.twiddles + j % done), NUMBER_SIZE);
    v[q * next] = staged[place];
    EACH(r, next - 1) v[q * next + r + 1] = times(staged[place + (r + 1) * apart], load_number(twiddles, (r + 1) * done));
  }
}

#define STAGE(s, before, done)                                  \
  if (RADIX##s > 1) {                                           \
    exchange(done, RADIX##before, RADIX##s, BLOCK##s, GAP##s);  \
    EACH_BUTTERFLY(RADIX##s) butterfly##s(q * RADIX##s, 1);     \
  }

void transform() {
  EACH_BUTTERFLY(RADIX0) butterfly0(q * RADIX0, 1);
  STAGE(1, 0, RADIX0)
  STAGE(2, 1, RADIX0 * RADIX1)
  STAGE(3, 2, RADIX0 * RADIX1 * RADIX2)
  STAGE(4, 3, RADIX0 * RADIX1 * RADIX2 * RADIX3)
  STAGE(5, 4, RADIX0 * RADIX1 * RADIX2 * RADIX3 * RADIX4)
}

// Over the points that an invocation holds, as point i in v[at], among a line's first `count` or a few more.
#define EACH_POINT(radix, count, body)                                    \
  EACH_BUTTERFLY(radix) EACH(r, ((count) * (radix) + LENGTH - 1) / LENGTH) { \
    const uint i = butterfly_of(q, radix) + r * (LENGTH / (radix)), at = q * (radix) + r; \
    body;                                                                 \
  }

// The spectrum of a real line, from that of its pairs of points: points k and period / 2 - k give each other's.
void write_untangled(const Line line, const bool is_live) {
  const uint count = CONVOLVES ? p.period / 2 : LENGTH, base = own_line * PITCH;
  barrier();
  EACH_POINT(LAST_RADIX, WRITTEN, if (has_butterfly(q, LAST_RADIX)) staged[base + i] = v[at])
  barrier();
  if (is_live && thread == 0)
    write_point(line, count, Complex(2 * (v[0].x - v[0].y), 0));
  EACH_POINT(LAST_RADIX, WRITTEN, {
    const uint k = min(i, count - 1);
    const Complex mirror = conjugate(staged[base + (k == 0 ? 0 : count - k)]);
    v[at] = joined(v[at] + mirror, mirror - v[at], k);
  })
}

void main() {
  // Lines past the last repeat it, and write nothing.
  const uint first_line = WORKGROUP_INDEX * LINES;
  take_place(SOURCE_ACROSS);
  uvec4 place = uvec4(locate(p.lines, min(first_line + own_line, p.line_count - 1)));
  const Line source = Line(p.origin + place.x, place.z);
  if (READ < LENGTH)
    EACH(at, POINTS) v[at] = Complex(0);
  EACH_POINT(RADIX0, READ, v[at] = read_point(source, i))

  [[dont_unroll]] for (uint turn = 0;; turn++) {
    transform();
    if (!CONVOLVES || turn == 1)
      break;
    EACH_POINT(RADIX0, LENGTH, v[at] = times(conjugate(v[at]), table_entry(p.spectrum + i)))
  }

  if (SOURCE_ACROSS != TARGET_ACROSS)
    place = uvec4(locate(p.lines, min(first_line + own_line, p.line_count - 1)));
  const Line target = Line(place.y, place.w);
  const bool is_live = first_line + own_line < p.line_count;
  if (TARGET_FACTORS)
    EACH_POINT(LAST_RADIX, WRITTEN, v[at] = finished(target, i, v[at]))
  if (UNTANGLES)
    write_untangled(target, is_live);
  if (is_live)
    EACH_POINT(LAST_RADIX, WRITTEN,
               if (has_butterfly(q, LAST_RADIX) && is_wanted(target, i)) write_point(target, i, v[at]))
}
