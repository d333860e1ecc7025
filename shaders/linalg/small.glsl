// Batches of small matrices. A workgroup takes several, and a team of its invocations works on each, in a
// tableau in shared memory that holds the matrix beside all else that the algorithm needs.
//
// Neighbouring invocations have the same place in neighbouring teams, so they take the same branches and
// meet no bank conflict. In a HELD build a team is one invocation, which works on a copy in its registers,
// and shared memory mostly serves to coalesce loads and stores.
#ifndef LINALG_SMALL_GLSL
#define LINALG_SMALL_GLSL

#include "lib/faults.glsl"
#include "lib/workgroup.glsl"
#include "linalg/exponents.glsl"

struct Teams {
  // Matrices in the batch, and in a workgroup.
  uint count, matrices;
  // From one tableau to the next, and from one of its rows to the next.
  uint slot, pitch;
  // Each kernel says what these measure.
  uint rows, columns;
};

// The numbers in all of the workgroup's tableaux.
layout(constant_id = 0) const uint CAPACITY = 1024;
// Unless PITCH is 0, these replace the sizes in `Teams`. A HELD build needs them.
layout(constant_id = 1) const uint SLOT = 1;
layout(constant_id = 2) const uint PITCH = 0;
layout(constant_id = 3) const uint ROWS = 1;
layout(constant_id = 4) const uint COLUMNS = 0;
// The entries that are all loaded before any is stored, to hide shared memory's latency. A HELD build needs 1.
layout(constant_id = 7) const uint RUN = 1;

const int EXPONENT_BIAS = REAL_SIZE == 4 ? 127 : 1023;
// The loads that an invocation has in flight.
const uint ITEMS = PITCH > 0 ? 8 : 2;

shared Number tableaux[CAPACITY];
Teams teams;
// The invocations in a team, this one's place among them, and where their tableau starts.
uint members, member, origin;
// The workgroup's first matrix, and the team's. Teams past the batch's end work on its last matrix.
uint first_matrix, own_matrix;
bool is_in_batch;

// An entry of the tableau in shared memory. `entry` is the one to work on.
#define staged(i, j) tableaux[origin + (i) * teams.pitch + (j)]

// EACH_OWN is this invocation's share of the team's indices, and EACH_BEFORE runs up to a row or a column.
// EACH_RUN steps by RUN. `meet` shows each member what the others have written; the whole workgroup must call it.
#ifdef HELD
Number held[SLOT];
#define entry(i, j) held[(i) * PITCH + (j)]
// Drivers unroll inner loops first, so no bound may depend on an outer loop.
#define EACH(i, begin, end) [[unroll]] for (uint i = 0; i < (end); i++) if (i >= (begin))
#define EACH_BEFORE(i, end) [[unroll]] for (uint i = 0; i < ROWS; i++) if (i < (end))
#define EACH_OWN EACH
#define EACH_RUN EACH
void meet() {}
#else
#define entry staged
#define EACH(i, begin, end) for (uint i = begin; i < (end); i++)
#define EACH_BEFORE(i, end) EACH(i, 0, end)
#define EACH_OWN(i, begin, end) [[dont_unroll]] for (uint i = (begin) + member; i < (end); i += members)
#define EACH_RUN(i, begin, end) for (uint i = begin; i < (end); i += RUN)
void meet() { barrier(); }
#endif

// The last run of a line repeats its last index.
#define EACH_IN_RUN(i, first, end) [[unroll]] for (uint item = 0, i = first; item < RUN; item++, i = min(i + 1, (end) - 1))

void join_team(const Teams given) {
  teams = PITCH > 0 ? Teams(given.count, CAPACITY / SLOT, SLOT, PITCH, ROWS, COLUMNS) : given;
  members = WORKGROUP / teams.matrices;
  member = members == 1 ? 0 : gl_LocalInvocationID.x / teams.matrices;
  const uint team = gl_LocalInvocationID.x % teams.matrices;
  origin = team * teams.slot;
  first_matrix = WORKGROUP_INDEX * teams.matrices;
  own_matrix = first_matrix + team;
  is_in_batch = own_matrix < teams.count;
}

// Whether this invocation is the one that stores what a matrix has one of.
bool leads_team() { return member == 0 && is_in_batch; }

// After the loads and a barrier. The work starts from the first columns of the first ROWS rows.
void take_tableau(const uint columns) {
#ifdef HELD
  EACH(i, 0, ROWS) EACH(j, 0, columns) entry(i, j) = staged(i, j);
#endif
}

// Between the work and the stores.
void yield_tableau(const uint rows, const uint columns) {
#ifdef HELD
  EACH(i, 0, rows) EACH(j, 0, columns) staged(i, j) = entry(i, j);
#endif
  barrier();
}

// Part of each tableau.
struct Block {
  uint top, left, rows, columns;
};

// The team, row and column of an entry of a block, counted through all the workgroup's tableaux.
uvec3 place_of(const uint index, const Block block) {
  const uint line = index / block.columns, team = line / block.rows;
  return uvec3(team, line - team * block.rows, index - line * block.columns);
}

uint shared_index(const uvec3 place, const Block block) {
  return place.x * teams.slot + (block.top + place.y) * teams.pitch + block.left + place.z;
}

void load_block(const uvec2 address, const uvec3 strides, const Block block) {
  const uint total = teams.matrices * block.rows * block.columns;
  for (uint first = gl_LocalInvocationID.x; first < total; first += ITEMS * WORKGROUP) {
    Number loaded[ITEMS];
    uint indices[ITEMS];
    EACH_ITEM {
      const uvec3 place = place_of(min(first + item * WORKGROUP, total - 1), block);
      const uint matrix = min(first_matrix + place.x, teams.count - 1);
      loaded[item] = load_number(address, matrix * strides.x + place.y * strides.y + place.z * strides.z);
      indices[item] = shared_index(place, block);
    }
    EACH_ITEM
      if (first + item * WORKGROUP < total)
        tableaux[indices[item]] = loaded[item];
  }
}

// A whole number of less than 31 bits, kept in a tableau as a normal number.
Number note_of(const int n) { return as_number(with_top_word(Real(0), top_word(Real(1)) + n)); }
int read_note(const Number note) { return int(top_word(real_part(note)) - top_word(Real(1))); }

// `order` is UNSORTED, or the tableau's row whose notes tell to which column each one goes.
const uint UNSORTED = ~0u;
void store_block(const uvec2 address, const uvec3 strides, const Block block, const uint order, const bool conjugated) {
  const uint present = min(teams.matrices, teams.count - min(first_matrix, teams.count));
  for (uint index = gl_LocalInvocationID.x; index < present * block.rows * block.columns; index += WORKGROUP) {
    const uvec3 place = place_of(index, block);
    const Number x = tableaux[shared_index(place, block)];
    uint column = place.z;
    if (order != UNSORTED)
      column = read_note(tableaux[place.x * teams.slot + order * teams.pitch + column]);
    const uint at = (first_matrix + place.x) * strides.x + place.y * strides.y + column * strides.z;
    store_number(address, at, conjugated ? conjugate(x) : x);
  }
}

// The first two arguments of those functions, from SourceMatrices or TargetMatrices.
#define IN_MEMORY(m) uvec2(m.data), uvec3(m.batch, m.row, m.column)

// Of the larger part. It orders magnitudes roughly, and puts NaN above them all.
uint magnitude_word(const Number z) {
  return max(top_word(real_part(z)) & ~SIGN_BIT, top_word(imaginary_part(z)) & ~SIGN_BIT);
}

// The number that has this word, and zeros after it.
Real from_word(const uint word) { return with_top_word(Real(0), word); }

#endif
