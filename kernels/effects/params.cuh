// What the host and the kernels of effects must agree on. See ../params.cuh for the rules.
#pragma once
#include "../params.cuh"

// ---- recolor.cu

// The most matrices in one pass. One set of options makes six.
constexpr u32 MAX_COLOR_MATRICES = 16;

// Three rows of four: the weights of red, green and blue, and then a share of the highest level.
struct Recoloring {
  f32 rows[12];
};

struct RecolorParams {
  const u32* source;
  u32* frames;
  u64 pixels;
  Recoloring matrices[MAX_COLOR_MATRICES];
  u32 count;
  u32 unused;
};

// ---- blur.cu

// Four threads walk a whole line, so small blocks spread one picture over more multiprocessors.
constexpr u32 BLURRED_LINES = 8;
constexpr u32 BLUR_THREADS = 4 * BLURRED_LINES;

// Three box filters in a row: two of one width, and one whose width is the same or one more, and
// odd.
struct Boxes {
  u32 width;
  u32 odd_width;
  // How far they reach together, to each side.
  u32 reach;
  // One over the product of the three widths.
  f32 scale;
};

struct BlurParams {
  const u32* source;
  // The result of the pass across: premultiplied, with 16 bits a channel.
  u16* between;
  u32* frames;
  Boxes boxes;
  u32 width;
  u32 height;
  u32 count;
  u32 unused;
};

// ---- light.cu

// The light of the brightest level, in a curve.
constexpr u32 FULL_LIGHT = 65535;

struct LightParams {
  const u32* source;
  u32* frames;
  // The light of each level, one channel after another. It never falls.
  const u16* curves;
  u64 pixels;
};

// ---- sharpen.cu

// The most pixels that the filter reaches to each side.
constexpr u32 MAX_SHARPEN_REACH = 21;
constexpr u32 MAX_SHARPEN_TAPS = 2 * MAX_SHARPEN_REACH + 1;

// In CIELAB's lightness, from 0 to 100. Detail up to the threshold is noise, and stays as it is.
// The rest is multiplied by the gain, and added within the two bounds.
constexpr f32 SHARPEN_THRESHOLD = 2.0;
constexpr f32 SHARPEN_GAIN = 3.0;
constexpr f32 MAX_BRIGHTENING = 10.0;
constexpr f32 MAX_DARKENING = 20.0;

struct Sharpening {
  // Of a Gaussian, at any scale. There are `2 * reach + 1`.
  f32 weights[MAX_SHARPEN_TAPS];
  u32 reach;
  // From a curve's lights to XYZ, where white's is 1, 1, 1, and back.
  f32 to_xyz[9];
  f32 from_xyz[9];
};

struct SharpenParams {
  const u32* source;
  // The result of the pass across: for each pixel, the sums of lightness times alpha, and of alpha.
  f32* sums;
  u32* frames;
  const u16* curves;
  Sharpening how;
  u32 width;
  u32 height;
};

// ---- margins.cu

// How frames are set in larger ones.
struct Padding {
  // Where they lie.
  Rect picture;
  u32 width;
  u32 height;
  // Of their corners. It is at most half of their shorter side.
  f32 radius;
  u32 unused;
};

struct PadParams {
  const u32* source;
  u32* frames;
  Padding padding;
};

// What `--trim` takes away.
struct PlainBorder {
  // The part of the frames that is looked at.
  Rect within;
  // A pixel of the frames' depth.
  u64 color;
  // A channel may differ from that by this many levels of 255, once both are premultiplied.
  u32 tolerance;
  u32 unused;
};

struct ContentParams {
  const u32* source;
  // It starts zeroed. Left and top have their bits inverted, so that all four only grow.
  Rect* bounds;
  PlainBorder border;
  u32 width;
  u32 height;
};
