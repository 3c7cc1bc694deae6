// What the host and the kernels of AV1 must agree on. build.rs turns it into Rust, as it does
// ../params.cuh. Section numbers are those of the AV1 specification.
#pragma once
#include "../intra/params.cuh"

// ---- Units and blocks

// A picture is worked on in square units of this side. Four make one of the format's superblocks.
constexpr u32 AV1_UNIT = 32;
// A unit is cut into square blocks. One of size 0 is a cell, and each further size doubles the
// side.
constexpr u32 AV1_CELL = 4;
constexpr u32 AV1_SIZES = 4;
constexpr u32 AV1_UNIT_CELLS = 64;
// The coefficients of one block of each size. Tables have them in that order, and column by column.
constexpr u32 AV1_POSITIONS = 1360;

// Each unit belongs to a segment, which has its own steps.
constexpr u32 AV1_SEGMENTS = 4;

struct Av1Layout {
  // As it is coded: a multiple of 8.
  u32 width;
  u32 height;
  // Of units, in the picture and in a whole tile.
  u32 columns;
  u32 rows;
  u32 tile_columns;
  u32 tile_rows;
  // 3 for colour. Alpha is a picture of its own, with 1.
  u32 planes;
  // 1 for 4:2:0, and 0 for 4:4:4.
  u32 chroma_shift;
  u32 bits;
  u32 has_segments;
};

// The most predictions of a block that are priced side by side.
constexpr u32 AV1_TRIALS = 8;

// What is known of the block that covers a cell. In 4:2:0, four blocks of size 0 share their
// chroma.
struct Av1Cell {
  u8 size;
  u8 segment;
  u8 activity;
  // The angle along which its luma changes least.
  u8 angle;
  // The plan's trials of luma that are worth making again, from the best down. Each is the number
  // of a mode in the plan's list, plus AV1_TRIALS times a transform.
  u8 shortlist[AV1_TRIALS];
  // Of luma and of chroma.
  u8 modes[2];
  // Of luma. That of chroma follows from its mode.
  u8 transform;
  // For U and V: how many eighths of luma's detail they take in the mode AV1_FROM_LUMA.
  i8 luma_shares[2];
  // For each plane: the sign of the first level, and how many levels there are up to the last that
  // is not 0.
  i8 signs[3];
  u16 ends[3];
};

// ---- Modes and transforms

// The first modes predict along an angle, from 36 to 212 degrees.
constexpr u32 AV1_ANGLES = 56;
// They come in groups of this many. A block of size 0 has only the middle one of each.
constexpr u32 AV1_ANGLE_GROUP = 7;
// The angles before the first of these read to the right of their block, and those after the second
// read below it.
constexpr u32 AV1_VERTICAL = 17;
constexpr u32 AV1_HORIZONTAL = 45;
constexpr u32 AV1_MEAN = 56;
constexpr u32 AV1_SMOOTH = 57;
constexpr u32 AV1_FROM_LUMA = 58;
constexpr u32 AV1_MODES = 59;
// In a cell whose mode is not chosen yet.
constexpr u32 AV1_NO_MODE = 255;

// A transform is the DCT, but for a bit that gives its columns the ADST, and one that gives its
// rows the ADST. The largest size has only the DCT.
constexpr u32 AV1_DCT = 0;
constexpr u32 AV1_IDENTITY = 4;

struct Av1Mode {
  // An angle's sample lies this far along the row above for each row down, in 64ths. Where that is
  // left of the corner, it lies this far down the left column for each column across.
  i16 across;
  i16 down;
  // As the format numbers it, and how it counts as a neighbour.
  u8 symbol;
  u8 context;
  u8 chroma_transform;
  u8 unused;
  // The cosine and the sine of twice an angle.
  f32 direction[2];
  // What it costs for luma, in a block of size 0 and in a larger one.
  i32 costs[2];
};

// What is the same for every picture.
struct Av1Tables {
  // For each size, the DCT, the ADST and the identity, with a row for each coefficient. The largest
  // has half rows, since the other halves mirror them.
  f32 bases[1520];
  // The same with rows and columns exchanged, for the CPU. The largest has even coefficients first.
  f32 transposed_bases[1520];
  // What a level of 1 costs, at each position.
  f32 level_bits[AV1_POSITIONS];
  Av1Mode modes[AV1_MODES];
  // The position of each level in the order of a file, and the inverse of that.
  u16 scans[AV1_POSITIONS];
  u16 ranks[AV1_POSITIONS];
  // Those for a block of side N start at N.
  u8 smooth_weights[64];
  u32 unused[2];
};

// ---- Prices. They were fitted together with `level_bits` and the modes' own.

// A cost is in whole parts of a bit, this many to each, so that the order of a sum does not matter.
constexpr i32 AV1_BIT = 256;
constexpr i32 AV1_IMPOSSIBLE = 0x7ffffff;

// A coefficient goes up to the next level from this share of the way there.
constexpr f32 AV1_ROUNDING_POINT = 0.52;
// For each doubling of a level.
constexpr f32 AV1_DOUBLING_BITS = 1.5;

constexpr i32 AV1_CHROMA_MEAN_COST = 3 * AV1_BIT / 2;
constexpr i32 AV1_CHROMA_SMOOTH_COST = 3 * AV1_BIT;
constexpr i32 AV1_CHROMA_OTHER_COST = 2 * AV1_BIT;
// For a share of luma that is not 0, and for each eighth of it.
constexpr i32 AV1_SHARE_COST = AV1_BIT;
constexpr i32 AV1_EIGHTH_COST = AV1_BIT / 2;

// For splitting a block into cells, and for splitting a larger one.
constexpr i32 AV1_CELL_SPLIT_COST = 11 * AV1_BIT;
constexpr i32 AV1_SPLIT_COST = 7 * AV1_BIT;

// Those of one plane of one segment (section 7.12.3).
struct Av1Steps {
  // What turns a coefficient into steps.
  f32 scales[AV1_POSITIONS];
  u16 steps[AV1_POSITIONS];
};
// A segment has them for Y, U and V, and then for luma with the identity, which has no matrix.
constexpr u32 AV1_IDENTITY_STEPS = 3;

// What a quality comes to.
struct Av1Quality {
  Av1Steps steps[16];
  // A choice costs its bits, plus its squared errors in steps times a weight. There is one for each
  // segment and activity.
  f32 weights[160];
  // For each activity.
  u8 segments[ACTIVITIES];
};

// ---- Symbols

// Every symbol but a plain bit is coded in a context, whose probabilities adapt. Each kind of
// symbol has those from one of these on.
constexpr u32 AV1_PARTITION_CONTEXTS = 0;
constexpr u32 AV1_SKIP_CONTEXT = 16;
constexpr u32 AV1_SEGMENT_CONTEXTS = 17;
constexpr u32 AV1_LUMA_MODE_CONTEXTS = 20;
constexpr u32 AV1_CHROMA_MODE_CONTEXTS = 45;
constexpr u32 AV1_ANGLE_CONTEXTS = 58;
constexpr u32 AV1_SHARE_SIGNS_CONTEXT = 66;
constexpr u32 AV1_SHARE_CONTEXTS = 67;
constexpr u32 AV1_TRANSFORM_CONTEXTS = 73;
constexpr u32 AV1_SIGN_CONTEXTS = 112;
// Then come groups for levels: for each size, one for luma and one for chroma.
constexpr u32 AV1_LEVEL_CONTEXTS = 118;
constexpr u32 AV1_GROUP_CONTEXTS = 54;
constexpr u32 AV1_CONTEXTS = 550;
// Within such a group.
constexpr u32 AV1_EMPTY_CONTEXTS = 0;
constexpr u32 AV1_END_CONTEXT = 3;
constexpr u32 AV1_END_BIT_CONTEXTS = 4;
constexpr u32 AV1_LAST_CONTEXTS = 13;
constexpr u32 AV1_BASE_CONTEXTS = 17;
constexpr u32 AV1_RANGE_CONTEXTS = 33;

// Where half of a block is outside the picture, one bit says that it is split. Its probability is
// the sum of those of some values of its context, which does not adapt. These stand for that bit.
constexpr u32 AV1_SPLIT_AT_BOTTOM = 16;
constexpr u32 AV1_SPLIT_AT_RIGHT = 17;
// A bit for each of those values.
constexpr u32 AV1_BOTTOM_VALUES = 0x2dc;
constexpr u32 AV1_RIGHT_VALUES = 0x17a;

// A symbol that is ready for the coder is two bounds, the upper one in the high half. A bound is a
// share of the range in 512ths, and above that the number of values that come later. The upper
// share is stored XOR 512.
constexpr u32 AV1_SHARE_BITS = 10;
constexpr u32 AV1_WHOLE_SHARE = 512;
// The upper bound of a first value, which is the range itself.
constexpr u32 AV1_NO_BOUND = 0x4000 | AV1_WHOLE_SHARE;

// A context's probabilities.
struct Av1Distribution {
  // For each value, the chance in 32,768 of a later one.
  u16 later[16];
  u16 values;
  // How often it has been used, up to 32.
  u16 uses;
};

// ---- The kernels' own

struct Av1Work {
  Av1Layout layout;
  const Av1Tables* tables;
  const Av1Quality* quality;
  // Row by row, for whole units.
  Av1Cell* cells;
  // Unit after unit, and plane after plane in each. They are samples, until av1_modes.cu puts each
  // block's levels in their place, with rows and columns exchanged.
  i16* values;
};

// For each plane: what it takes of red, green, blue and alpha, in 64ths of its own levels.
struct Av1Mixes {
  f32 shares[12];
};

struct Av1SamplesParams {
  Av1Work work;
  const u32* frame;
  // Zeroed.
  u32* has_alpha;
  Av1Mixes mixes;
  u32 frame_width;
  u32 frame_height;
};

constexpr u32 AV1_PLAN_THREADS = 128;

struct Av1PlanParams {
  Av1Work work;
};

// They share a block's trials.
constexpr u32 AV1_MODE_THREADS = 128;

struct Av1ModesParams {
  Av1Work work;
  // Zeroed, and laid out as `values`. These are the samples that a decoder has before its filters.
  u16* decoded;
  // Each is twice a unit, plus 1 for its chroma. It comes after all that it is predicted from.
  const u32* tasks;
  // Zeroed.
  u32* tasks_taken;
};

// Seven for each cell of a unit.
constexpr u32 AV1_SYMBOL_THREADS = 448;

struct Av1CountParams {
  Av1Work work;
  // The symbols of each unit.
  u32* counts;
};

// A unit, and where its symbols go.
struct Av1Listing {
  u32 unit;
  u32 first_symbol;
};

// The part of `Av1AdaptParams::sorted` that one context of one tile has.
struct Av1Span {
  u32 first;
  u32 end;
};

// One for each context, in whole warps.
constexpr u32 AV1_CONTEXT_THREADS = 576;

struct Av1SymbolsParams {
  Av1Work work;
  const Av1Listing* listings;
  // As `RunParams::symbols`, once av1_adapt.cu has replaced those that have a context.
  u32* symbols;
  // Zeroed. For each run and context, its symbols.
  u32* counts;
};

struct Av1AdaptParams {
  const Message* tiles;
  // As each tile starts.
  const Av1Distribution* distributions;
  u32* symbols;
  const u32* counts;
  // For each run and context, where its symbols go in `sorted`.
  u32* places;
  Av1Span* spans;
  // The symbols' numbers, by tile and then by context.
  u32* sorted;
  u32 runs;
  u32 unused;
};
