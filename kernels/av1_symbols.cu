// Lists the symbols of AV1 with their contexts. They are counted first, so that each has its place.
//
// A thread block takes a unit, and its threads are in the order of a file. A block's symbols have
// seven parts: its header, and each plane's magnitudes and signs. Each part has a thread for each
// of the block's cells. A barrier waits for the unit's levels.
#include "av1/syntax.cuh"

constexpr u32 PARTS = 7;
static_assert(AV1_SYMBOL_THREADS == PARTS * AV1_UNIT_CELLS);

struct Shared {
  alignas(16) i16 levels[3 * UNIT_AREA];
  u32 sums[AV1_SYMBOL_THREADS / 32];
};

DEVICE void load_levels(const Av1Work& work, u32 unit, Shared& s) {
  const uint4* eights = reinterpret_cast<const uint4*>(work.values + unit_start(work.layout, unit));
  for (u32 i = threadIdx.x; i < plane_start(work.layout, work.layout.planes) / 8;
       i += AV1_SYMBOL_THREADS)
    reinterpret_cast<uint4*>(s.levels)[i] = __ldg(eights + i);
  __syncthreads();
}

template <class Put>
DEVICE void own_symbols(const Av1Work& work, u32 unit, const Shared& s, Put put) {
  const Point origin = unit_position(work.layout, unit), own = cell_position(threadIdx.x / PARTS);
  if (origin.x + own.x >= work.layout.width || origin.y + own.y >= work.layout.height) return;
  const Av1Cell& cell = cell_at(work, origin.x + own.x, origin.y + own.y);
  const u32 first = threadIdx.x / PARTS & 0 - cells_in(cell.size);
  const u32 x = origin.x + cell_position(first).x, y = origin.y + cell_position(first).y;
  const BlockSyntax block{work, tile_of(work.layout, origin), x, y, cell, s.levels};
  const u32 number = threadIdx.x - PARTS * first, part = number >> 2 * cell.size;
  if (number == 0) block.header(put);
  if (part > 0)
    block.plane((part - 1) / 2, part % 2 == 0, {number & cells_in(cell.size) - 1, 2u * cell.size},
                put);
}

DEVICE Prefix<u32> count_unit(const Av1Work& work, u32 unit, Shared& s) {
  load_levels(work, unit, s);
  u32 count = 0;
  own_symbols(work, unit, s, [&](u32) { count++; });
  return prefix_sum(count, s.sums);
}

KERNEL_OF(AV1_SYMBOL_THREADS) count_symbols(const __grid_constant__ Av1CountParams p) {
  __shared__ Shared s;
  const u32 total = count_unit(p.work, blockIdx.x, s).total;
  if (threadIdx.x == 0) p.counts[blockIdx.x] = total;
}

KERNEL_OF(AV1_SYMBOL_THREADS) list_symbols(const __grid_constant__ Av1SymbolsParams p) {
  __shared__ Shared s;
  const Av1Listing listing = p.listings[blockIdx.x];
  u32 place = listing.first_symbol + count_unit(p.work, listing.unit, s).before;
  own_symbols(p.work, listing.unit, s, [&](u32 symbol) {
    if (symbol & HAS_CONTEXT)
      atomicAdd(p.counts + place / RUN_SYMBOLS * AV1_CONTEXTS + context_of(symbol), 1);
    p.symbols[place++] = symbol;
  });
}
