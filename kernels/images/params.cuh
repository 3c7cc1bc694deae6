// What the host and the kernels of the filters `bilinear` and `bicubic` must agree on. See
// ../params.cuh for the rules.
#pragma once
#include "../params.cuh"

// A weight of 1 is two to this power.
constexpr u32 FIXED_BITS = 22;

// ---- fixed_resample.cu

// Pixel i of a line is the sum over t of weights[i * taps + t] * source[first[i] + t].
struct FixedPassParams {
  const u32* source;
  u32* frames;
  const u32* first;
  const i32* weights;
  u32 taps;
  // Whether the lines are rows, and not columns.
  u32 is_across;
  // The source's line that the output begins with.
  u32 first_line;
  u32 source_width;
  u32 source_height;
  u32 width;
  u32 height;
  u32 unused;
};

// ---- images.cu

// A block of either pass makes a tile that is TILE_WIDTH wide. Each thread has this many of its
// rows.
constexpr u32 PASS_ROWS = 4;

// The pixels that one place of an axis reads. Padding reads none.
struct Reading {
  u32 first;
  u32 count;
};

// `source` pixels are scaled to `scaled`, and the first of those lands at `offset` among `size`.
struct ImageAxis {
  // One for each of `size`.
  Reading* readings;
  // [tap][place]
  i32* weights;
  u32 source;
  u32 scaled;
  i32 offset;
  u32 size;
  // The source's pixel with which the pass's input begins. It may lie before the first.
  i32 origin;
  // Whether the output is mirrored.
  u32 is_reversed;
};

struct Image {
  // The part of the picture that is read. It is opaque.
  const u32* pixels;
  // What the first pass makes.
  u32* between;
  // Its first element in the tensor.
  u8* elements;
  ImageAxis x;
  ImageAxis y;
  // Pixels from one row of `pixels` to the next.
  u32 pitch;
  u32 between_width;
  u32 between_height;
  u32 is_across_first;
};

struct ImagesParams {
  const Image* images;
  // [channel][level]: the bits of an element, at the low end.
  const u32* levels;
  // Of `first_pass`. The other kernels have a grid layer for each image.
  Spread blocks;
  // Elements from one channel or pixel to the next.
  u32 channel_spacing;
  u32 pixel_spacing;
  // The colour of padding.
  u32 background;
  u32 is_cubic;
  // Whether weights are rounded as PyTorch's are.
  u32 is_coarse;
  u32 unused;
};
