// What the host and the JPEG kernels must agree on. See ../params.cuh for the rules.
#pragma once
#include "../params.cuh"

// ---- jpeg_scan.cu

// The two AC symbols that have no value.
constexpr u8 END_OF_BLOCK = 0;
constexpr u8 SIXTEEN_ZEROS = 0xf0;

// A block of threads owns a group of the scan's pieces. Its first threads go over the pieces
// before.
constexpr u32 LEAD_PIECES = 32;
constexpr u32 GROUP_PIECES = THREADS - LEAD_PIECES;

// A code is looked up in one step, by the next 16 bits of the scan. Longer codes come later, and
// 256 of them cannot take much room. So a table goes by 10 of those bits, from MIDDLE_CODES on by
// 13, and from LONG_CODES on by all 16. These offsets make the three parts follow one another.
constexpr i32 MIDDLE_CODES = 0xe000;
constexpr i32 LONG_CODES = 0xfc00;
constexpr i32 MIDDLE_OFFSET = MIDDLE_CODES / 64 - MIDDLE_CODES / 8;
constexpr i32 LONG_OFFSET = LONG_CODES / 8 + MIDDLE_OFFSET - LONG_CODES;
constexpr i32 TABLE_PLACES = 0x10000 + LONG_OFFSET;

// A symbol's meaning is a u16. From its lowest bit: the length of its code and its value together;
// the length of its value; and the coefficients that it covers, which are 64 if it ends the block.
constexpr u32 SIZE_SHIFT = 5;
constexpr u32 ADVANCE_SHIFT = 9;
// The meaning of bits that begin no code. It takes one of them, and ends the block.
constexpr u16 NO_CODE = 127 << ADVANCE_SHIFT | 1;

struct HuffmanTable {
  u16 meanings[TABLE_PLACES];
};

// The data from one restart marker to the next.
struct Interval {
  u32 first_byte;
  u32 first_piece;
};

// `entry` and `exit` are states of the decoder, and `before` a tally: see jpeg/reader.cuh.
struct PieceStart {
  // Of the earlier pieces in its group.
  u64 before;
  u32 entry;
  u32 interval;
};

struct Group {
  // Of its own pieces, until `join_groups` makes it that of all earlier groups.
  u64 tally;
  u32 entry;
  u32 exit;
};

struct JpegScan {
  // With no stuffing and no markers, and with 16 readable bytes past the end.
  const u32* data;
  // For each of three components, DC and then AC.
  const HuffmanTable* tables[6];
  // One more than there are, which marks the end.
  const Interval* intervals;
  PieceStart* starts;
  Group* groups;
  // Zeroed, for the blocks that are kept. They and their coefficients lie in the order of the file.
  i16* coefficients;
  // In pinned host memory. It is set if the picture must be left to libjpeg.
  u32* refused;
  u32 interval_count;
  u32 piece_count;
  // A whole number of MCUs of one colour, so that pieces repeat where the picture is flat.
  u32 piece_bytes;
  u32 blocks;
  u32 interval_blocks;
  u32 mcu_blocks;
  // The component of each block of an MCU, in two bits.
  u32 components;
  // How many rounds `join_groups` may spend on groups that guessed wrong.
  u32 patience;
  u32 first_kept;
  u32 kept_blocks;
};

struct JpegScanParams {
  const JpegScan* scans;
  // A block for each group. `join_groups` has one for each scan instead.
  Spread groups;
};

// ---- jpeg_pixels.cu

// A thread of `colour_pixels` makes this many pixels at a time, side by side.
constexpr u32 QUAD = 4;
// The tile of one of its blocks: a warp's worth of quads in each direction.
constexpr u32 COLOUR_TILE_WIDTH = 32 * QUAD;
constexpr u32 COLOUR_TILE_HEIGHT = 32;

// One component's samples.
struct JpegPlane {
  // Where the picture's first sample would lie. Only those of `blocks` are there. Rows are 8-byte
  // aligned.
  u8* samples;
  // Those that the window reads.
  Rect blocks;
  // Its blocks in an MCU, and the place there of the first.
  u32 across;
  u32 down;
  u32 first_slot;
  // The samples on a side that a block becomes: 8, 4, 2 or 1.
  u32 side;
  // The samples that the picture has, and the bytes in a row.
  u32 width;
  u32 height;
  u32 pitch;
  // Pixels to a sample.
  u32 stretch_x;
  u32 stretch_y;
  // Whether samples are interpolated, and not repeated. The stretches are then 1 or 2.
  u32 is_smooth;
};

// A component's quantisers, in the order of the file.
struct JpegSteps {
  u16 of[64];
};

struct JpegPicture {
  // The steps come first, for their alignment.
  JpegSteps steps[3];
  // Where the picture's first block would lie. Blocks and their coefficients are in the order of an
  // interleaved scan.
  const i16* coefficients;
  // The window, upright.
  u32* frame;
  // As for the scan.
  u32* refused;
  JpegPlane planes[3];
  u32 components;
  u32 mcus_across;
  u32 mcu_blocks;
  // Whether three components are red, green and blue, and not YCbCr.
  u32 is_rgb;
  // The part that is wanted of the picture as it is stored. Its left is a multiple of QUAD.
  Rect window;
  // What brings it upright.
  u32 flips_x;
  u32 flips_y;
  u32 transposes;
  // Pixels from one row of the frame to the next.
  u32 frame_pitch;
  // The size is a multiple of 16 bytes.
  u32 unused[2];
};

struct JpegPixelsParams {
  const JpegPicture* pictures;
  Spread blocks;
};

// ---- jpeg_quantise.cu

// A value is measured in these parts of its quantiser's step before it is rounded.
constexpr u32 STEP_PARTS = 256;
// An AC value has at most 10 bits.
constexpr u32 MAX_AC_VALUE = 1023;

// How luma or chroma is quantised. Values inside a dead zone around 0 become 0. Zones and rounding
// are in STEP_PARTS, and lists are in the order of a file.
struct JpegQuantiser {
  // A frequency times this, over 2^11, is its value in STEP_PARTS.
  u32 scales[64];
  // The dead zone in a block whose activity is 0.
  i16 zones[64];
  // What it gains for each 64 of activity, which is from -64 in a flat block to about 96.
  i16 slopes[64];
  // What it gains for each bit in the number of zeros before the value.
  u32 zone_after_zeros;
  // Added to an AC value outside the dead zone, which is then rounded down.
  u32 rounding;
};

struct JpegWriteFormat {
  // For luma, and for chroma.
  JpegQuantiser quantisers[2];
  // 1 for grey, 3 for 4:4:4, and 6 for 4:2:0.
  u32 mcu_blocks;
  // The colour that shows through transparent pixels.
  u32 background;
};

// The quantised values of 8x8 samples, in the order of a file.
struct JpegBlock {
  i16 values[64];
};

// A picture's blocks, in the order of its MCUs.
struct JpegBlocks {
  JpegBlock* blocks;
  // For each block, a bit for each AC value that is not 0.
  u64* sets;
  u32 mcu_blocks;
  u32 mcus_across;
};

struct JpegQuantiseParams {
  const u32* frame;
  // May be null. It is set to 1 if a pixel is not grey.
  u32* has_colour;
  JpegBlocks out;
  JpegWriteFormat format;
  u32 width;
  u32 height;
  u32 count;
  u32 unused;
};

// ---- jpeg_write.cu

// A block of threads takes this many blocks of a scan, and a thread one of them.
constexpr u32 RUN_BLOCKS = 128;
// A block has at most 27 bits for its DC value and 26 for each other, which makes 53 words.
constexpr u32 RUN_WORDS = 53 * RUN_BLOCKS;
// In a progressive scan, one symbol can end several blocks within a group of this many.
constexpr u32 END_GROUP = 32;

// Luma's symbols are numbered first, and then chroma's. Each has those for DC, and then those for
// AC.
constexpr u32 DC_SYMBOLS = 16;
constexpr u32 COMPONENT_SYMBOLS = DC_SYMBOLS + 256;
constexpr u32 JPEG_SYMBOLS = 2 * COMPONENT_SYMBOLS;

// The values from `first` to `last` of some blocks. A scan with DC values has every block of every
// MCU. Any other has one component's blocks, row by row.
struct JpegWriteScan {
  u32 first;
  u32 last;
  u32 blocks;
  // Of a scan without DC values.
  u32 component;
  u32 blocks_across;
  u32 unused;
};

// The most blocks in a grid that counts symbols. The host adds up what each has counted.
constexpr u32 COUNTERS = 256;

struct JpegCountParams {
  JpegBlocks from;
  JpegWriteScan scan;
  // In pinned host memory: JPEG_SYMBOLS for each block of the grid.
  u32* counts;
};

// The coded blocks of a stretch of a scan. Only the words that hold some bits are written.
struct JpegRun {
  u32 bits;
  // The first bit is the highest.
  u32 words[RUN_WORDS];
};

struct JpegWriteParams {
  JpegBlocks from;
  JpegWriteScan scan;
  // In pinned host memory, one for each block of the grid.
  JpegRun* runs;
  // By symbol: the code, and below that its length, in a byte.
  u32 codes[JPEG_SYMBOLS];
  // The first of the scan's blocks that this launch takes.
  u32 first_block;
  u32 unused;
};
