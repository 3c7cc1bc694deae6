// Lists the symbols of AV1 with their contexts. They are counted first, so that each has its place.
//
// A thread block takes a unit. Each cell has four threads, in the order of a file: if a block starts
// there, one takes its header, and the others a plane each. A barrier waits for the unit's levels.
#include "av1/syntax.cuh"

constexpr u32 PARTS = 4;
static_assert(THREADS == PARTS * AV1_UNIT_CELLS);

struct Shared {
  alignas(16) i16 levels[3 * UNIT_AREA];
  u32 sums[WARPS];
};

DEVICE void load_levels(const Av1Work& work, u32 unit, Shared& s) {
  const uint4* eights = reinterpret_cast<const uint4*>(work.values + unit_start(work.layout, unit));
  for (u32 i = threadIdx.x; i < plane_start(work.layout, work.layout.planes) / 8; i += THREADS)
    reinterpret_cast<uint4*>(s.levels)[i] = __ldg(eights + i);
  __syncthreads();
}

template <class Put>
DEVICE void own_symbols(const Av1Work& work, u32 unit, const Shared& s, Put put) {
  const u32 number = threadIdx.x / PARTS, part = threadIdx.x % PARTS;
  const Point origin = unit_position(work.layout, unit);
  const u32 x = origin.x + cell_position(number).x, y = origin.y + cell_position(number).y;
  if (x >= work.layout.width || y >= work.layout.height) return;
  const BlockSyntax block{work, tile_of(work.layout, origin), x, y, cell_at(work, x, y), s.levels};
  if (number & cells_in(block.cell.size) - 1) return;
  if (part == 0)
    block.header(put);
  else
    block.plane(part - 1, put);
}

DEVICE Prefix<u32> count_unit(const Av1Work& work, u32 unit, Shared& s) {
  load_levels(work, unit, s);
  u32 count = 0;
  own_symbols(work, unit, s, [&](u32) { count++; });
  return prefix_sum(count, s.sums);
}

KERNEL count_symbols(const __grid_constant__ Av1CountParams p) {
  __shared__ Shared s;
  const u32 total = count_unit(p.work, blockIdx.x, s).total;
  if (threadIdx.x == 0) p.counts[blockIdx.x] = total;
}

KERNEL list_symbols(const __grid_constant__ Av1SymbolsParams p) {
  __shared__ Shared s;
  const Av1Listing listing = p.listings[blockIdx.x];
  u32 place = listing.first_symbol + count_unit(p.work, listing.unit, s).before;
  own_symbols(p.work, listing.unit, s, [&](u32 symbol) {
    if (symbol & HAS_CONTEXT)
      atomicAdd(p.counts + place / RUN_SYMBOLS * AV1_CONTEXTS + context_of(symbol), 1);
    p.symbols[place++] = symbol;
  });
}
