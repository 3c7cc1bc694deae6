// What the host and the kernels that read HEIC, AVIF, WebP and PNG must agree on. build.rs turns
// it into Rust, as it does ../params.cuh.
#pragma once
#include "../params.cuh"

// A plane of luma, and then one of Cb and one of Cr unless it is grey. They have no padding.
struct PlaneFormat {
  u32 width;
  u32 height;
  // Of a sample. With more than 8 it takes two bytes.
  u32 bits;
  ChromaAxis x;
  ChromaAxis y;
};

// ---- surface.cu

// A picture as the video decoder leaves it. In 4:2:0, Cb and Cr share one plane and take turns in
// it. A deep sample lies in the high bits of its two bytes.
struct Surface {
  const u8* samples;
  // Bytes from one row to the next, in every plane.
  u32 pitch;
  u32 width;
  u32 height;
  u32 unused;
};

struct SurfaceParams {
  Surface surface;
  u8* planes;
  PlaneFormat format;
  // The part of the planes to fill, and where on the surface its corner is.
  Rect place;
  u32 left;
  u32 top;
  u32 unused;
};

// A block of 4x4 samples of VP8 is saturated if this many of them are 0 or 255.
constexpr u32 SATURATED_SAMPLES = 8;

struct SaturationParams {
  // In 4:2:0 of 8 bits, and of whole macroblocks.
  Surface surface;
  // Set to 1 if any block is saturated.
  u32* found;
};

// ---- paint.cu

// How planes become RGBA.
struct Painting {
  // The part that is shown.
  Rect kept;
  // For red, green and blue from 0 to 1: the gains of luma, Cb and Cr, and then a constant. Chroma
  // is in 16ths of a level, where 0 is no colour.
  f32 matrix[12];
  f32 alpha_gain;
  f32 alpha_offset;
  u32 is_premultiplied;
  // The matrix is not used. The arithmetic is libwebp's, since browsers show its very pixels.
  u32 is_webp;
  u32 flips_x;
  u32 flips_y;
  u32 transposes;
};

struct PaintParams {
  const u8* colour;
  // Null if it is opaque. Only its luma is read, which may have another size than the picture.
  const u8* alpha;
  u32* frame;
  PlaneFormat colour_format;
  PlaneFormat alpha_format;
  Painting how;
  u32 unused;
};

// ---- layer.cu

// One step of an APNG or an animated WebP.
struct Layering {
  // Made transparent first.
  Rect cleared;
  // Then the picture is drawn here. Either may be empty.
  Rect drawn;
  // The picture is laid over what is there, and does not replace it.
  u32 blends;
};

struct LayerParams {
  const u32* before;
  const u32* picture;
  u32* after;
  Layering how;
  u32 width;
  u32 height;
  u32 unused;
};

// ---- unfilter.cu

// A block is one warp, with a lane for each of this many rows.
constexpr u32 UNFILTERED_ROWS = 32;

struct UnfilterParams {
  // Each is its filter, from 0 to 4, and then a byte for each channel of each pixel.
  const u8* rows;
  u32* frame;
  // These start at 0: the blocks that have begun, and for each of those the rounds that it has
  // ended.
  u32* tickets;
  u32* rounds_done;
  u32 width;
  u32 height;
  // Grey, grey and alpha, RGB, or RGBA.
  u32 channels;
  u32 unused;
};
