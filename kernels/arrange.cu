// Kernels that move or combine whole pixels. Those named _16 are for 16 bits a channel.
#include "prefix.cuh"

// Lays frames over a background colour: a thread to a pixel.
template <class Pixel>
DEVICE void flatten_pixels(const FlattenParams& p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  pixels_of<Pixel>(p.frames)[at] = over(pixels_of<Pixel>(p.source)[at], Pixel(p.background));
}

KERNEL flatten(FlattenParams p) { flatten_pixels<u32>(p); }
KERNEL flatten_16(FlattenParams p) { flatten_pixels<u64>(p); }

// Lays frames over others of their shape, except in one rectangle: a thread to a pixel.
template <class Pixel>
DEVICE void underlay_pixels(const UnderlayParams& p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  u32 x = at % p.width;
  u32 y = at / p.width % p.height;
  bool stays = x >= p.left && x < p.right && y >= p.top && y < p.bottom;
  const Pixel above = pixels_of<Pixel>(p.source)[at];
  pixels_of<Pixel>(p.frames)[at] = stays ? above : over(above, pixels_of<Pixel>(p.below)[at]);
}

KERNEL underlay(UnderlayParams p) { underlay_pixels<u32>(p); }
KERNEL underlay_16(UnderlayParams p) { underlay_pixels<u64>(p); }

// Makes pixels opaque, in the colours that they have: a thread to a pixel.
template <class Pixel>
DEVICE void make_opaque(const EachPixelParams& p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  constexpr Pixel ALPHA = Pixel(HIGHEST<Pixel>) << 3 * DEPTH<Pixel>;
  pixels_of<Pixel>(p.frames)[at] = pixels_of<Pixel>(p.source)[at] | ALPHA;
}

KERNEL drop_alpha(EachPixelParams p) { make_opaque<u32>(p); }
KERNEL drop_alpha_16(EachPixelParams p) { make_opaque<u64>(p); }

// Gives sharp pixels the alpha of soft ones: a thread to a pixel.
KERNEL with_outline(OutlineParams p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  const u32 sharp = p.sharp[at], soft = p.soft[at];
  p.frames[at] = sharp >> 31 ? sharp & 0xffffff | soft & 0xff000000 : soft;
}

// Rounds 16 bits a channel to 8: a thread to a pixel.
KERNEL narrow(NarrowParams p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  u32 pixel = 0;
  for (u32 c = 0; c < 4; c++) pixel |= (u32(level(p.source[at], c)) + 128) / 257 << 8 * c;
  p.frames[at] = pixel;
}

// A block to a 32x32 tile. The barrier separates filling the tile from reading it crosswise.
template <class Pixel>
DEVICE void transpose_tile(const TransposeParams& p) {
  __shared__ Pixel tile[32][33];
  const Pixel* source = pixels_of<Pixel>(p.source);
  Pixel* frames = pixels_of<Pixel>(p.frames);
  u32 left = blockIdx.x * 32, top = blockIdx.y * 32, lane = lane_id();
  for (u32 i = warp_id(); i < 32; i += WARPS)
    if (left + lane < p.width && top + i < p.height)
      tile[i][lane] = source[offset_of(blockIdx.z, left + lane, top + i, p.width, p.height)];
  __syncthreads();
  for (u32 i = warp_id(); i < 32; i += WARPS)
    if (top + lane < p.height && left + i < p.width)
      frames[offset_of(blockIdx.z, top + lane, left + i, p.height, p.width)] = tile[lane][i];
}

KERNEL transpose(TransposeParams p) { transpose_tile<u32>(p); }
KERNEL transpose_16(TransposeParams p) { transpose_tile<u64>(p); }

// Mirrors frames: a thread to a pixel.
template <class Pixel>
DEVICE void flip_pixels(const FlipParams& p) {
  u32 x = tile_x(), y = tile_y();
  if (x >= p.width || y >= p.height) return;
  u32 from_x = p.flips_x ? p.width - 1 - x : x, from_y = p.flips_y ? p.height - 1 - y : y;
  pixels_of<Pixel>(p.frames)[offset_of(blockIdx.z, x, y, p.width, p.height)] =
      pixels_of<Pixel>(p.source)[offset_of(blockIdx.z, from_x, from_y, p.width, p.height)];
}

KERNEL flip(FlipParams p) { flip_pixels<u32>(p); }
KERNEL flip_16(FlipParams p) { flip_pixels<u64>(p); }

// The place of a word's nth set bit, from 0.
DEVICE u32 nth_bit(u32 word, u32 n) {
  u32 place = 0;
  for (u32 half = 16; half; half /= 2) {
    const u32 below = __popc(word >> place & (1 << half) - 1);
    if (n >= below) n -= below, place += half;
  }
  return place;
}

// For each lane, the place of the nth set bit in `words`. Each lane counts `span` of them.
DEVICE u32 nth_remaining(const u32* words, u32 span, u32 n) {
  u32 own = 0;
  for (u32 i = 0; i < span; i++) own += __popc(words[lane_id() * span + i]);
  const u32 before = sum_through_lane(own) - own;
  u32 owner = 0;
  for (u32 half = 16; half; half /= 2)
    owner += __shfl_sync(ALL_LANES, before, owner + half) <= n ? half : 0;
  n -= __shfl_sync(ALL_LANES, before, owner);
  u32 word = owner * span;
  while (n >= __popc(words[word])) n -= __popc(words[word++]);
  return 32 * word + nth_bit(words[word], n);
}

// Turns the columns at which seams were cut into a map of the original picture, which starts
// zeroed. A warp takes a row, and keeps a bit for each pixel that remains. It takes 32 seams at a
// time: each lane puts back those before its own, and then counts along the bits.
KERNEL_OF(32) number_seams(NumberSeamsParams p) {
  __shared__ u32 remaining[(LONGEST_CARVED_SIDE + 1023) / 1024 * 32];
  const u32 span = (p.width + 1023) / 1024;
  const u16* columns = p.columns + u64(blockIdx.x) * p.seams;
  for (u32 i = lane_id(); i < 32 * span; i += 32) remaining[i] = NONE;
  u32 coming = columns[min(lane_id(), p.seams - 1)];
  for (u32 seam = lane_id(); seam - lane_id() < p.seams; seam += 32) {
    const u32 cut = coming;
    coming = columns[min(seam + 32, p.seams - 1)];
    u32 x = cut;
#pragma unroll
    for (i32 earlier = 30; earlier >= 0; earlier--)
      x += (x >= __shfl_sync(ALL_LANES, cut, earlier)) & (earlier < lane_id());
    __syncwarp();
    x = nth_remaining(remaining, span, seam < p.seams ? x : 0);
    __syncwarp();
    if (seam >= p.seams) continue;
    atomicAnd(&remaining[x / 32], ~(1 << x % 32));
    p.map[u64(blockIdx.x) * p.width + x] = seam + 1;
  }
}

// Drops or doubles the pixels of the first `seams` seams: a warp to a row.
template <class Pixel>
DEVICE void apply_to_row(const ApplySeamsParams& p) {
  u32 y = tile_y(), frame = blockIdx.z, passed = 0;
  if (y >= p.height) return;
  u32 new_width = p.insert ? p.width + p.seams : p.width - p.seams;
  const Pixel* source =
      pixels_of<Pixel>(p.source) + offset_of(p.one_source ? 0 : frame, 0, y, p.width, p.height);
  const u16* map = p.map + offset_of(p.one_map ? 0 : frame, 0, y, p.width, p.height);
  Pixel* out = pixels_of<Pixel>(p.frames) + offset_of(frame, 0, y, new_width, p.height);
  for (u32 left = 0; left < p.width; left += 32) {
    u32 x = left + lane_id();
    Pixel pixel = x < p.width ? __ldg(source + x) : 0;
    bool taken = x < p.width && __ldg(map + x) - 1u < p.seams;
    u32 takers = __ballot_sync(ALL_LANES, taken);
    u32 before = passed + __popc(takers & (1u << lane_id()) - 1);
    passed += __popc(takers);
    if (x >= p.width) continue;
    if (p.insert || !taken) out[p.insert ? x + before : x - before] = pixel;
    if (p.insert && taken) out[x + before + 1] = mean(pixel, source[min(x + 1, p.width - 1)]);
  }
}

KERNEL apply_seams(ApplySeamsParams p) { apply_to_row<u32>(p); }
KERNEL apply_seams_16(ApplySeamsParams p) { apply_to_row<u64>(p); }
