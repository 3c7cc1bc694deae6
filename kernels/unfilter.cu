// Undoes a PNG's row filters, and makes its pixels RGBA. The twin is the `png` crate.
//
// A pixel is predicted from those on its left, above it and above on the left. So a warp takes 32
// rows, a lane to a row, and each lane runs one pixel behind the lane before. What lies above then
// comes by a shuffle. The first lane gets it from the frame instead, once the warp above has said
// that it is there. A block is one warp, and takes its rows by a ticket, so the warp above has
// always started.
#include "instructions.cuh"
#include "planes/params.cuh"

// What is to be added to the prediction, with a grey spread over red, green and blue.
DEVICE u32 load_differences(const u8* pixel, u32 channels) {
  const u32 first = __ldg(pixel), last = __ldg(pixel + channels - 1);
  if (channels < 3) return first * 0x010101 | last << 24;
  return first | __ldg(pixel + 1) << 8 | __ldg(pixel + 2) << 16 | last << 24;
}

DEVICE i32 paeth(i32 left, i32 above, i32 corner) {
  const i32 from_left = abs(above - corner), from_above = abs(left - corner);
  const i32 from_corner = abs(left + above - 2 * corner);
  return from_left <= min(from_above, from_corner) ? left
         : from_above <= from_corner               ? above
                                                   : corner;
}

// The filters are numbered as in the file.
DEVICE u32 unfiltered(u32 filter, u32 differences, u32 left, u32 above, u32 corner) {
  u32 pixel = 0;
#pragma unroll
  for (u32 c = 0; c < 4; c++) {
    const u32 a = channel(left, c), b = channel(above, c);
    const u32 mean = ((filter & 1 ? a : 0) + (filter & 2 ? b : 0)) >> (filter == 3);
    const u32 prediction = filter == 4 ? paeth(a, b, channel(corner, c)) : mean;
    pixel |= (channel(differences, c) + prediction & 255) << 8 * c;
  }
  return pixel;
}

KERNEL_OF(UNFILTERED_ROWS) unfilter(UnfilterParams p) {
  const u32 lane = lane_id();
  const u32 warp = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(p.tickets, 1) : 0, 0);
  const u32 y = UNFILTERED_ROWS * warp + lane;
  const u8* row = p.rows + u64(min(y, p.height - 1)) * (p.channels * p.width + 1);
  const u32 filter = __ldg(row), opaque = p.channels % 2 ? 0xff000000 : 0;
  u32* out = p.frame + u64(y) * p.width;
  // Each round takes 32 steps. A row is one round behind after its warp's 32 lanes.
  const u32 rounds = (p.width + 31) / 32 + 1;
  u32 left = 0, above = 0;
  for (u32 round = 0; round < rounds; round++) {
    // A column before the first wraps round, and so lies beyond the last.
    const u32 start = 32 * round - lane;
    u32 differences[32];
#pragma unroll
    for (u32 step = 0; step < 32; step++)
      differences[step] =
          load_differences(row + 1 + min(start + step, p.width - 1) * p.channels, p.channels);

    u32 from_warp_above = 0;
    if (const u32 x = 32 * round + lane; warp > 0 && x < p.width) {
      while (load_acquire(p.rounds_done + warp - 1) < round + 2) {
      }
      from_warp_above = load_racing(p.frame + u64(UNFILTERED_ROWS * warp - 1) * p.width + x);
    }
#pragma unroll
    for (u32 step = 0; step < 32; step++) {
      const u32 corner = above, x = start + step;
      const u32 of_first_lane = __shfl_sync(ALL_LANES, from_warp_above, step);
      above = __shfl_up_sync(ALL_LANES, left, 1);
      if (lane == 0) above = of_first_lane;
      left = x < p.width ? unfiltered(filter, differences[step], left, above, corner) : 0;
      if (x < p.width && y < p.height) out[x] = left | opaque;
    }
    if (lane == UNFILTERED_ROWS - 1) increment_release(p.rounds_done + warp);
  }
}
