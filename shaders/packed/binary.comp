#version 460
// Evaluates an expression of packed arrays and scalars, texel by texel, with the functions that the
// dense kernel uses. The linker links each operand to a reader below.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/expression.glsl"
#include "packed/texels.glsl"

layout(constant_id = 2) const uint INPUTS = 0;
layout(constant_id = 3) const uint RESULT = 0;
layout(constant_id = 4) const uint RESULT_SIZE = 4;
// Some texels of the result have missing cells.
layout(constant_id = 5) const bool PADDED = false;

#define READER(name) void name(const uvec2 address, const uint operand, const uint size, out Bits lanes[LANES])

// Each cell of the result takes the operand's cell with only these bits of its number.
void spread(const uvec2 address, const uint operand, const uint size, const uint kept, out Bits lanes[LANES]) {
  EACH_TEXEL {
    const Texel texel = texel_at(FIRST_TEXEL + t);
    const int offset = (texel.matrix + texel.row * p.row_strides + texel.column * p.column_strides)[operand];
    if (size <= 4) {
      const uvec4 wide = load_at(advance(address, offset, size), 4 * size);
      EACH_CELL lanes[4 * t + cell] = extract_lane(wide, cell & kept, size);
    } else {
      EACH_CELL lanes[4 * t + cell] = load(address, offset + int(cell & kept), size);
    }
  }
}

READER(read_flat) { load_texels(address, size, lanes); }
READER(read_matrices) { spread(address, operand, size, 3, lanes); }
READER(read_columns) { spread(address, operand, size, 2, lanes); }
READER(read_rows) { spread(address, operand, size, 1, lanes); }
READER(read_cells) { spread(address, operand, size, 0, lanes); }
READER(read_scalar) { EACH_TEXEL EACH_CELL lanes[4 * t + cell] = Bits(address, 0, 0); }

#define EACH_OPERAND(M) M(0) M(1) M(2) M(3)
#define HOOK(k) READER(read##k) {}
EACH_OPERAND(HOOK)

#define READ(k) Bits input##k[LANES]; if (k < INPUTS) read##k(uvec2(p.inputs[k]), k, SIZE##k, input##k);
#define FEED(k) if (k < INPUTS) registers[k] = input##k[lane];

void main() {
  if (FIRST_TEXEL >= p.count)
    return;
  EACH_OPERAND(READ)
  Bits lanes[LANES];
  EACH_LANE {
    EACH_OPERAND(FEED)
    evaluate();
    lanes[lane] = registers[RESULT];
  }
  if (PADDED) {
    EACH_TEXEL {
      const Texel texel = texel_at(FIRST_TEXEL + t);
      EACH_CELL lanes[4 * t + cell] = has_cell(texel, cell) ? lanes[4 * t + cell] : Bits(0);
    }
  }
  store_texels(p.result, RESULT_SIZE, lanes);
}
