// The run of a band's bytes that a block of threads takes. A layer of the grid takes a band.
#pragma once
#include "../pixel.cuh"
#include "params.cuh"

// Places count from the band's start.
struct Run {
  // Of the band: where it starts among all bytes, and its rows' length.
  u32 offset, row_bytes;
  u32 number, start, end;
  const u32* words;

  DEVICE Run(const MatchParams& p) {
    const PngBand& band = p.bands[blockIdx.y];
    offset = band.offset, row_bytes = band.row_bytes;
    number = band.first_run + blockIdx.x;
    start = blockIdx.x * DEFLATE_RUN, end = min(start + DEFLATE_RUN, band.length);
    words = reinterpret_cast<const u32*>(p.bytes + offset);
  }

  DEVICE u32 byte_at(u32 at) const { return __ldg(reinterpret_cast<const u8*>(words) + at); }

  DEVICE u32 word_at(u32 at) const {
    return __funnelshift_r(__ldg(words + at / 4), __ldg(words + at / 4 + 1), 8 * at);
  }

  // How many bytes are the same from two places on.
  DEVICE u32 common_length(u32 at, u32 other, u32 limit) const {
    for (u32 length = 0; length < limit; length += 4)
      if (const u32 differing = word_at(at + length) ^ word_at(other + length))
        return min(length + (__ffs(differing) - 1) / 8, limit);
    return limit;
  }
};
