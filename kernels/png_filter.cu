// Turns rectangles of frames into the filtered rows of a PNG.
//
// A layer of the grid takes a band, a warp a row, and a lane one unit at a time. A unit is a pixel,
// or a byte if that holds several. The warp goes along its row twice: to find the filter whose
// bytes lie closest to 0, and to write them.
#include "png/params.cuh"
#include "prefix.cuh"

constexpr u32 FILTERS = 5;

DEVICE u32 index_of(const IndexTable& table, u32 colour) {
  u32 slot = colour * HASH_FACTOR >> 32 - INDEX_BITS;
  for (u32 tries = 1; tries < INDEX_SLOTS && __ldg(table.colours + slot) != colour; tries++)
    slot = (slot + 1) % INDEX_SLOTS;
  return __ldg(table.indices + slot);
}

// Units have their bytes in the order of a file, from the lowest.
template <class Pixel>
struct Units {
  const PngFilterParams& p;
  const PngBand& band;

  DEVICE Pixel pixel_at(u32 x, u32 y) const {
    const u64 at = u64(y) * p.width + x;
    const Pixel pixel = __ldg(pixels_of<Pixel>(band.frame) + at);
    return band.before && pixel == __ldg(pixels_of<Pixel>(band.before) + at) ? 0 : pixel;
  }

  DEVICE u32 indices_at(u32 unit, u32 y) const {
    u32 byte = 0, x = band.rect.left + unit * (8 / p.bits);
    for (u32 filled = p.bits; filled <= 8 && x < band.rect.right; filled += p.bits, x++)
      byte |= index_of(*p.table, pixel_at(x, y)) << 8 - filled;
    return byte;
  }

  DEVICE Pixel at(u32 unit, u32 y) const {
    if (p.table) return indices_at(unit, y);
    Pixel pixel = pixel_at(band.rect.left + unit, y);
    if (p.channels == 2) pixel = level(pixel, 0) | level(pixel, 3) << DEPTH<Pixel>;
    constexpr Pixel LOW_BYTES = Pixel(0x00ff00ff00ff00ff);
    return DEPTH<Pixel> == 8 ? pixel : (pixel & LOW_BYTES) << 8 | pixel >> 8 & LOW_BYTES;
  }
};

// A unit, and those that its bytes are predicted from.
template <class Pixel>
struct Neighbourhood {
  Pixel own, left = 0, above = 0, corner = 0;

  DEVICE Neighbourhood(const Units<Pixel>& units, u32 unit, u32 y) : own(units.at(unit, y)) {
    if (!units.band.is_filtered) return;
    if (unit) left = units.at(unit - 1, y);
    if (y == units.band.rect.top && !units.band.has_row_above) return;
    above = units.at(unit, y - 1);
    if (unit) corner = units.at(unit - 1, y - 1);
  }

  DEVICE i8 filtered(u32 filter, u32 byte) const {
    auto of = [&](Pixel unit) { return i32(unit >> 8 * byte & 255); };
    const i32 a = of(left), b = of(above), c = of(corner);
    const i32 to_a = abs(b - c), to_b = abs(a - c), to_c = abs(a + b - 2 * c);
    const i32 paeth = to_a <= to_b && to_a <= to_c ? a : to_b <= to_c ? b : c;
    const i32 predicted = filter == 4 ? paeth : filter == 3 ? (a + b) / 2 : filter == 2 ? b : a;
    return of(own) - (filter ? predicted : 0);
  }
};

template <class Pixel>
DEVICE u32 best_filter(const Units<Pixel>& units, u32 count, u32 unit_bytes, u32 y) {
  u32 sums[FILTERS] = {};
  for (u32 unit = lane_id(); unit < count; unit += 32) {
    const Neighbourhood<Pixel> near(units, unit, y);
    for (u32 byte = 0; byte < unit_bytes; byte++) {
#pragma unroll
      for (u32 filter = 0; filter < FILTERS; filter++)
        sums[filter] += abs(near.filtered(filter, byte));
    }
  }
  u64 best = ~u64(0);
#pragma unroll
  for (u32 filter = 0; filter < FILTERS; filter++)
    best = min(best, u64(sum_of_lanes(sums[filter])) << 8 | filter);
  return best & 255;
}

template <class Pixel>
DEVICE void filter_row(const PngFilterParams& p) {
  const PngBand band = p.bands[blockIdx.y];
  const u32 row = blockIdx.x * WARPS + warp_id(), y = band.rect.top + row;
  if (y >= band.rect.bottom) return;
  const Units<Pixel> units{p, band};
  const u32 unit_bytes = (p.channels * p.bits + 7) / 8, count = (band.row_bytes - 1) / unit_bytes;
  const u32 filter = band.is_filtered ? best_filter(units, count, unit_bytes, y) : 0;
  u8* out = p.bytes + band.offset + row * band.row_bytes;
  if (lane_id() == 0) out[0] = filter;
  for (u32 unit = lane_id(); unit < count; unit += 32) {
    const Neighbourhood<Pixel> near(units, unit, y);
    for (u32 byte = 0; byte < unit_bytes; byte++)
      out[1 + unit * unit_bytes + byte] = near.filtered(filter, byte);
  }
}

KERNEL filter_rows(PngFilterParams p) { filter_row<u32>(p); }
KERNEL_OF_BLOCKS(THREADS, 4) filter_deep_rows(PngFilterParams p) { filter_row<u64>(p); }
