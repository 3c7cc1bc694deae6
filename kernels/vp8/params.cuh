// What the host and the kernels of VP8 (RFC 6386) must agree on. build.rs turns it into Rust, as it
// does ../params.cuh.
#pragma once
#include "../intra/params.cuh"

// ---- Changes

// An animation's frames are compared in squares with this side.
constexpr u32 VP8_SQUARE = 4;
// A group has this many squares on a side.
constexpr u32 VP8_GROUP_SQUARES = 4;

// A square that grows lighter or darker as a whole shows more than noise does. The sum of its
// differences is squared, divided by this and added to its error, so such a change counts five
// times.
constexpr u32 VP8_SHIFT_DIVISOR = 12;

// How far a square may be from what was last coded there, and still count as unchanged.
struct Vp8Tolerance {
  // In any one channel of any one pixel.
  u32 difference;
  // The sum of the squared differences, and what its shift adds.
  u32 error;
  // The same, where another square of its group has changed.
  u32 following_error;
  u32 unused;
};

struct Vp8Change {
  // Of the squares that changed. `left` and `top` have their bits inverted, so zero is no change.
  Rect bounds;
  // Whether a pixel that is not opaque has changed. Blending cannot show that.
  u32 needs_replacing;
};

struct Vp8ChangesParams {
  const u32* frames;
  // Each square as it was when it last changed.
  u32* screen;
  // A byte for each square of each frame.
  u8* changed;
  // One for each frame, zeroed.
  Vp8Change* changes;
  Vp8Tolerance tolerance;
  u32 width;
  u32 height;
  u32 count;
  // Whether the screen has yet to be written. All of the first frame has then changed.
  u32 is_fresh;
};

// ---- Macroblocks

// A macroblock has 16 blocks of luma, 4 of U and 4 of V, of 4x4 samples each.
constexpr u32 VP8_LUMA_BLOCKS = 16;
constexpr u32 VP8_BLOCKS = 24;
// Where luma is predicted whole, one more block holds its DC values. RFC 6386 calls it Y2.
constexpr u32 VP8_DC_BLOCK = 24;

// The kinds of block, each of which has its own probabilities.
constexpr u32 VP8_LUMA_WITHOUT_DC = 0;
constexpr u32 VP8_LUMA_DC = 1;
constexpr u32 VP8_CHROMA = 2;
constexpr u32 VP8_LUMA = 3;

// The ways to predict a whole plane of a macroblock.
constexpr u32 VP8_MEAN = 0;
constexpr u32 VP8_VERTICAL = 1;
constexpr u32 VP8_HORIZONTAL = 2;
constexpr u32 VP8_GRADIENT = 3;
constexpr u32 VP8_WHOLE_MODES = 4;
// Luma can instead be split into its blocks, each of which has a mode.
constexpr u32 VP8_SPLIT = 4;
constexpr u32 VP8_BLOCK_MODES = 10;
// A bit for each block mode that reads above and to the right of its block. A macroblock's last
// column does without them, so it need not wait for the macroblock there. That costs 1% of a file's
// size, and takes 30% off the wavefront's time.
constexpr u32 VP8_MODES_FROM_RIGHT = 1 << 2 | 1 << 4 | 1 << 7;

constexpr u32 VP8_SEGMENTS = 4;

// Block after block, and row by row in each.
struct Vp8Samples {
  u8 blocks[384];
};

// Quantised coefficients, block after block, and in the order of a file in each.
struct Vp8Levels {
  i16 blocks[400];
};

struct Vp8Macroblock {
  // A bit for each block that no pixel shows.
  u32 hidden;
  u8 activity;
  u8 segment;
  u8 luma_mode;
  u8 chroma_mode;
  // Whether it has no tokens in the file.
  u8 is_skipped;
  // For each block, how many of the two above it and to its left have a level that is not 0.
  u8 contexts[25];
  u8 block_modes[16];
  // Ten times the mode above each block, plus the mode to its left.
  u8 mode_contexts[16];
  u8 unused[2];
};

// ---- Steps and prices

// For the DC value, and for the others.
struct Vp8Steps {
  i32 steps[2];
  // What turns our forward transform's values into steps.
  f32 reciprocals[2];
};

// The steps for each kind of block.
struct Vp8Quantiser {
  Vp8Steps kinds[4];
};

// A choice costs its bits, plus its squared errors times these weights.
struct Vp8Activity {
  u32 segment;
  f32 luma_weight;
  f32 chroma_weight;
};

// What a quality comes to.
struct Vp8Quality {
  Vp8Quantiser quantisers[VP8_SEGMENTS];
  Vp8Activity activities[ACTIVITIES];
  // The levels of the loop filter that are tried, for one segment after another.
  u8 filter_levels[24];
  // Added to a coefficient, in steps, before it is rounded to the nearest level.
  f32 bias;
  u32 unused;
};
constexpr u32 VP8_FILTER_TRIALS = 6;

// The prices at one position in a block.
struct Vp8Position {
  // For levels of 0, 1 and 2, in each of the three contexts.
  f32 token_bits[9];
  // To end the block after each of those levels. After a 0 that is infinite.
  f32 end_bits[3];
  // Of a squared error.
  f32 weight;
};
// Each doubling of a level from 2 on costs about this many bits.
constexpr f32 VP8_DOUBLING_BITS = 3.0;

// What is the same for every picture.
struct Vp8Tables {
  // Sixteen for each kind of block.
  Vp8Position positions[64];
  // Of a block with no levels, for each kind and context.
  f32 empty_bits[12];
  f32 luma_mode_bits[5];
  f32 chroma_mode_bits[VP8_WHOLE_MODES];
  // Ten for each mode context.
  f32 block_mode_bits[1000];
  // For each sample of each block mode, which of the block's predictors it is.
  u8 predictors[160];
};
// Where a block's predictors lie: 13 means of three samples of its border, its DC prediction,
// 13 means of two samples, and 16 samples of a gradient.
constexpr u32 VP8_MEANS_OF_THREE = 0;
constexpr u32 VP8_BORDER_MEAN = 15;
constexpr u32 VP8_MEANS_OF_TWO = 16;
constexpr u32 VP8_GRADIENTS = 32;
constexpr u32 VP8_PREDICTORS = 48;

// The format limits the bytes of all modes, so each row has a budget. These are the bits of the
// cheapest modes that a macroblock can have, of the dearest, and what more it usually takes.
constexpr f32 VP8_MIN_MODE_BITS = 3.43;
constexpr f32 VP8_MAX_MODE_BITS = 384.0;
constexpr f32 VP8_USUAL_MODE_BITS = 24.0;
// At this price for a bit of a mode, no picture is worth more than the cheapest.
constexpr f32 VP8_MAX_MODE_PRICE = 100000.0;

// ---- Pictures

// A rectangle of a frame that is coded as a picture of its own.
struct Vp8Layout {
  Rect rect;
  // Of macroblocks.
  u32 columns;
  u32 rows;
  // Whether only the opaque pixels of changed squares show.
  u32 has_holes;
  // Whether there is room for each macroblock to name its segment and say if it is skipped.
  u32 has_flags;
  // What the modes of a row may take, above their minimum.
  f32 spare_bits;
  u32 unused;
};
// The segment of every macroblock where there is no room for flags.
constexpr u32 VP8_ONLY_SEGMENT = 1;

// Every bool is coded at a branch, which has a probability. Each tree starts at one of these.
constexpr u32 VP8_TOKEN_BRANCHES = 0;
constexpr u32 VP8_SEGMENT_BRANCHES = 1056;
constexpr u32 VP8_SKIP_BRANCH = 1059;
// The format fixes the probabilities from here on.
constexpr u32 VP8_FITTED_BRANCHES = 1060;
constexpr u32 VP8_SIGN_BRANCH = 1060;
constexpr u32 VP8_EXTRA_BRANCHES = 1061;
constexpr u32 VP8_LUMA_BRANCHES = 1087;
constexpr u32 VP8_CHROMA_BRANCHES = 1091;
constexpr u32 VP8_BLOCK_MODE_BRANCHES = 1094;
constexpr u32 VP8_BRANCHES = 1994;
// It takes this many bools to name a segment.
constexpr u32 VP8_SEGMENT_BOOLS = 2;

struct Vp8Statistics {
  // The zeros and the ones at each fitted branch.
  u32 branches[2120];
  // The squared error of luma with each of `Vp8Quality::filter_levels`.
  u64 filter_errors[24];
  u32 has_alpha;
  u32 unused;
};

// ---- The kernels' own

struct Vp8Totals {
  Vp8Statistics statistics;
  // In the partition of modes, but for those that name segments, and in that of tokens.
  u64 bools[2];
};

struct Vp8Patch {
  Vp8Layout layout;
  const u32* frame;
  // That frame's part of `Vp8ChangesParams::changed`.
  const u8* changed;
  // A byte for each pixel of the rectangle.
  u8* alpha;
  // Among those of all patches.
  u32 first_macroblock;
  u32 first_row;
};

struct Vp8Row {
  u32 patch;
  u32 y;
};

// What the row below needs of a macroblock. vp8/border.cuh gives the words' bits.
struct Vp8Edge {
  u32 words[32];
};

// The bools of a macroblock or a row, counted as in `Vp8Totals`.
struct Vp8Bools {
  u32 partitions[2];
};

// The patches of one launch, with what is known of their macroblocks.
struct Vp8Work {
  const Vp8Patch* patches;
  // The first rows of all patches, then their second rows, and so on.
  const Vp8Row* rows;
  Vp8Macroblock* macroblocks;
  Vp8Samples* samples;
  // The samples as a decoder has them before its loop filter.
  Vp8Samples* decoded;
  Vp8Levels* levels;
  Vp8Edge* edges;
  Vp8Bools* macroblock_bools;
  Vp8Bools* row_bools;
  u32* rows_taken;
  // Zeroed.
  Vp8Totals* totals;
};

// Two warps choose the modes of a row.
constexpr u32 VP8_MODE_THREADS = 64;
// In the other kernels a warp takes a macroblock, and a block this many of one row.
constexpr u32 VP8_SPAN = 8;

struct Vp8Params {
  Vp8Work work;
  const Vp8Tables* tables;
  Vp8Quality quality;
  u32 frame_width;
  u32 row_count;
};

struct Vp8Coding {
  u8 probabilities[VP8_BRANCHES];
  u16 has_segments;
};

struct Vp8ListParams {
  Vp8Work work;
  // One for each patch.
  const Vp8Coding* codings;
  // Two for each patch.
  const Message* partitions;
  // As `RunParams::symbols`.
  u16* bools;
};
