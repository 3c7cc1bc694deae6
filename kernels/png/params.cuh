// What the host and the kernels that write PNG must agree on. See ../params.cuh for the rules.
#pragma once
#include "../params.cuh"

// ---- png_reduce.cu

// A warp diffuses errors along a strip of rows. Its first lanes only go over the rows above the
// strip, so that errors have built up where it starts.
constexpr u32 LEAD_ROWS = 8;
constexpr u32 STRIP_ROWS = 32 - LEAD_ROWS;
// The most error in a channel that a pixel passes on.
constexpr i32 MAX_DIFFUSED = 64;
// A pixel takes on this many 16ths of its neighbours' errors where the picture is smooth. That
// falls by one for each CONTRAST_STEP of difference from its neighbours, since detail hides bands.
constexpr u32 SMOOTH_SHARE = 14;
constexpr u32 BUSY_SHARE = 6;
constexpr u32 CONTRAST_STEP = 16;

// The colours that some frames are reduced to.
struct Reduction {
  // Those that are not opaque come first. An opaque pixel takes none of them.
  u32 colours[PALETTE_COLOURS];
  u32 count;
  u32 first_opaque;
  u32 dither;
  // A pixel keeps the last frame's colour if that adds at most this much squared error.
  u32 slack;
};

struct ReduceParams {
  const u32* frames;
  // The frame that came out before these. May be null.
  const u32* last;
  u32* out;
  Reduction reduction;
  u32 width;
  u32 height;
  u32 count;
  u32 unused;
};

// ---- png_filter.cu

// A table from colours to their indices. A colour lies in the first slot that was free, from the
// top INDEX_BITS of its product with HASH_FACTOR on.
constexpr u32 INDEX_BITS = 10;
constexpr u32 INDEX_SLOTS = 1 << INDEX_BITS;
constexpr u32 HASH_FACTOR = 0x9e3779b1;

struct IndexTable {
  u32 colours[INDEX_SLOTS];
  u8 indices[INDEX_SLOTS];
};

// Some rows of a picture, which are compressed without regard to any others.
struct PngBand {
  const u32* frame;
  // May be null. Pixels that are the same there count as 0.
  const u32* before;
  Rect rect;
  // Whether the picture goes on above it.
  u32 has_row_above;
  // If not, every row has the filter "none".
  u32 is_filtered;
  // With the filter's byte.
  u32 row_bytes;
  // Where its bytes lie among those of all bands, and how many it has.
  u32 offset;
  u32 length;
  // The runs of the bands before it.
  u32 first_run;
};

struct PngFilterParams {
  const PngBand* bands;
  // Null unless the samples are indices.
  const IndexTable* table;
  u8* bytes;
  // Of the frames.
  u32 width;
  u32 channels;
  // To a sample: 1, 2, 4, 8 or 16.
  u32 bits;
  u32 unused;
};

// ---- deflate_links.cu and deflate.cu

constexpr u32 MIN_MATCH = 3;
constexpr u32 MAX_MATCH = 258;
constexpr u32 MAX_DISTANCE = 32768;
// A block of threads takes a run of this many bytes, and holds five bytes for each in shared
// memory. No match goes past a run's end.
constexpr u32 DEFLATE_RUN = 32 * MAX_MATCH;
// At least this many zeros follow each band, so that a search may read past its end.
constexpr u32 BAND_PADDING = 272;
// The table of hashes has four bytes for each, in shared memory.
constexpr u32 HASH_BITS = 13;
// A search tries this many earlier places with the same hash, and as many along the chain of the
// place CHAIN_AHEAD bytes on. That one finds the matches of two pixels, where one alone is common.
constexpr u32 CHAIN_DEPTH = 3;
constexpr u32 CHAIN_AHEAD = 2;

// What a match is taken to save for each byte, and to cost besides its extra bits. It costs less if
// it repeats the last byte or the row above, since those distances get short codes.
constexpr i32 LITERAL_BITS = 6;
constexpr i32 MATCH_BITS = 9;
constexpr i32 USUAL_MATCH_BITS = 7;
// A match gives way to one at the next byte that saves more than this many bits more.
constexpr i32 LAZY_BITS = 1;

// A token is a byte; or LENGTH_TOKEN plus a length less MIN_MATCH; or DISTANCE_TOKEN plus a
// distance less 1.
constexpr u32 LENGTH_TOKEN = 0x100;
constexpr u32 DISTANCE_TOKEN = 0x8000;
// Deflate's symbols for bytes and lengths are numbered first, and then those for distances.
constexpr u32 FIRST_DISTANCE_SYMBOL = 288;
constexpr u32 DEFLATE_SYMBOLS = FIRST_DISTANCE_SYMBOL + 32;

struct RunSummary {
  // For Adler-32: the sum of its bytes, each times the number from there to its end; the plain sum.
  u64 weighted_sum;
  u32 sum;
  u32 tokens;
  u16 counts[DEFLATE_SYMBOLS];
};

// `links` and `tokens` have an item for each byte.
struct MatchParams {
  const PngBand* bands;
  const u8* bytes;
  // How far back the last place with the same hash is, or 0.
  u16* links;
  // A run's tokens start where its bytes do. Until they are found, this holds the hashes.
  u16* tokens;
  // In pinned host memory.
  RunSummary* summaries;
  // How many bytes a hash covers: 3 or 4.
  u32 hashed_bytes;
  u32 unused;
};

// By symbol: the code with its first bit lowest, and below that its length, in a byte.
struct DeflateCodes {
  u32 by_symbol[DEFLATE_SYMBOLS];
};

struct RunPlace {
  // In the output.
  u64 first_bit;
  // Of its tokens.
  u32 offset;
  u32 tokens;
  // Which codes it takes.
  u32 codes;
  u32 unused;
};

struct DeflateParams {
  const RunPlace* places;
  const DeflateCodes* codes;
  const u16* tokens;
  // Cleared. The first bit is the lowest.
  u32* words;
};
