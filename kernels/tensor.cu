// Frames to and from other libraries' tensors. A thread has one pixel, and shares nothing.
#include "pixel.cuh"

// Writes frames into a clip, a layer of the grid to each. Alpha is left out.
template <class Element>
DEVICE void pack_clip(const PackClipParams& p) {
  const u32 at = blockIdx.x * THREADS + threadIdx.x, frame = blockIdx.z;
  if (at >= p.pixels) return;
  const u32 pixel = p.frames[u64(frame) * p.pixels + at];
  Element* place =
      reinterpret_cast<Element*>(p.clip) + frame * p.frame_spacing + u64(at) * p.pixel_spacing;
  for (u32 c = 0; c < 3; c++)
    place[c * p.channel_spacing] = __ldg(p.elements + 256 * c + channel(pixel, c));
}

KERNEL pack_clip_8(PackClipParams p) { pack_clip<u8>(p); }
KERNEL pack_clip_16(PackClipParams p) { pack_clip<u16>(p); }
KERNEL pack_clip_32(PackClipParams p) { pack_clip<u32>(p); }

// Makes RGBA frames of a caller's bytes, however those lie.
KERNEL gather(GatherParams p) {
  const u32 x = tile_x(), y = tile_y(), frame = blockIdx.z;
  if (x >= p.width || y >= p.height) return;
  const u8* from = p.source + frame * p.strides[0] + y * p.strides[1] + x * p.strides[2];
  const bool is_grey = p.channels < 3, has_alpha = p.channels % 2 == 0;
  u32 pixel = u32(has_alpha ? from[(p.channels - 1) * p.strides[3]] : 255) << 24;
  for (u32 c = 0; c < 3; c++) pixel |= u32(from[is_grey ? 0 : c * p.strides[3]]) << 8 * c;
  p.frames[offset_of(frame, x, y, p.width, p.height)] = pixel;
}
