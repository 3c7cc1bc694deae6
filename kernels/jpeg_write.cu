// Codes quantised blocks as a scan of a JPEG. One kernel counts the scan's symbols, so that the
// host can fit Huffman codes to them, and the other writes those codes.
//
// A block of threads takes a run of the scan, and a thread one block of values. Each thread counts
// its bits, a prefix sum places them, and the threads write them into shared memory. The finished
// run goes straight to the host, which joins the runs.
#include "jpeg/params.cuh"
#include "prefix.cuh"

static_assert(END_GROUP == 32, "a warp finds the blocks that end together");

// What one block puts into a scan.
struct Entry {
  const i16* values = nullptr;
  // The first of its component's symbols.
  u32 symbols = 0;
  i32 dc_difference = 0;
  // A bit for each of the scan's AC values that is not 0.
  u64 set = 0;
  // How many blocks, from this one on, its last symbol ends. 0 if it has no such symbol.
  u32 ends = 0;
};

DEVICE Entry entry_in_mcu(const JpegBlocks& from, u32 number) {
  const u32 slot = number % from.mcu_blocks;
  const bool is_one_of_four = from.mcu_blocks == 6 && slot < 4;
  // How many blocks back the last one of its component is.
  const u32 back = !is_one_of_four ? from.mcu_blocks : slot == 0 ? 3 : 1;
  const i16* values = from.blocks[number].values;
  const i32 last_dc = number >= back ? from.blocks[number - back].values[0] : 0;
  const u32 symbols = is_one_of_four || slot == 0 ? 0 : COMPONENT_SYMBOLS;
  return {values, symbols, values[0] - last_dc, from.sets[number]};
}

DEVICE Entry entry_in_component(const JpegBlocks& from, const JpegWriteScan& scan, u32 number) {
  u32 index = number * from.mcu_blocks + scan.component;
  if (from.mcu_blocks == 6) {
    const u32 x = number % scan.blocks_across, y = number / scan.blocks_across;
    const u32 luma = (y / 2 * from.mcus_across + x / 2) * 6 + y % 2 * 2 + x % 2;
    index = scan.component ? index + 3 : luma;
  }
  return {from.blocks[index].values, scan.component ? COMPONENT_SYMBOLS : 0, 0, from.sets[index]};
}

// A whole warp calls this. Past the scan's end, an entry has no values.
DEVICE Entry entry_of(const JpegBlocks& from, const JpegWriteScan& scan, u32 number) {
  Entry entry;
  if (number < scan.blocks)
    entry = scan.first ? entry_in_component(from, scan, number) : entry_in_mcu(from, number);
  entry.set &= ~u64(0) << scan.first & ~u64(0) >> 63 - scan.last;
  const bool ends_early = entry.values && scan.last && !(entry.set >> scan.last);
  entry.ends = ends_early;
  if (!scan.first) return entry;

  const u32 early = __ballot_sync(ALL_LANES, ends_early);
  // The empty blocks that the symbol of an earlier one ends.
  const u32 covered = __ballot_sync(ALL_LANES, entry.values && !entry.set) & early << 1;
  if (covered >> lane_id() & 1) entry.ends = 0;
  if (entry.ends) entry.ends = __ffs(~(covered >> lane_id() >> 1));
  return entry;
}

// Calls put(symbol, extra bits, their number) for each of an entry's symbols.
template <class Put>
DEVICE void for_each_symbol(const Entry& entry, const JpegWriteScan& scan, Put put) {
  // The symbol says how many bits the value has, and those bits follow.
  auto put_value = [&](u32 symbols, i32 value) {
    const u32 size = 32 - __clz(abs(value));
    put(symbols + size, (value - (value < 0)) & (1 << size) - 1, size);
  };
  if (entry.values && !scan.first) put_value(entry.symbols, entry.dc_difference);
  const u32 ac = entry.symbols + DC_SYMBOLS;
  u32 next = max(scan.first, 1u);
  for (u64 others = entry.set; others; others &= others - 1) {
    const u32 at = __ffsll(others) - 1;
    u32 zeros = at - next;
    for (; zeros >= 16; zeros -= 16) put(ac + SIXTEEN_ZEROS, 0, 0);
    put_value(ac + 16 * zeros, __ldg(entry.values + at));
    next = at + 1;
  }
  if (!entry.ends) return;
  const u32 size = 31 - __clz(entry.ends);
  put(ac + 16 * size, entry.ends - (1 << size), size);
}

// The blocks of the grid take the runs in turn. The barriers wait for the cleared counts, and for
// the finished ones.
KERNEL_OF(RUN_BLOCKS) count_scan(const __grid_constant__ JpegCountParams p) {
  __shared__ u32 counts[JPEG_SYMBOLS];
  for (u32 i = threadIdx.x; i < JPEG_SYMBOLS; i += RUN_BLOCKS) counts[i] = 0;
  __syncthreads();
  for (u32 first = blockIdx.x * RUN_BLOCKS; first < p.scan.blocks; first += COUNTERS * RUN_BLOCKS) {
    const Entry entry = entry_of(p.from, p.scan, first + threadIdx.x);
    for_each_symbol(entry, p.scan, [&](u32 symbol, u32, u32) { atomicAdd(&counts[symbol], 1); });
  }
  __syncthreads();
  for (u32 i = threadIdx.x; i < JPEG_SYMBOLS; i += RUN_BLOCKS)
    p.counts[blockIdx.x * JPEG_SYMBOLS + i] = counts[i];
}

// Adds bits to cleared words, whose first and last it may share with other threads.
struct BitWriter {
  u32* word;
  u32 count;
  u64 pending;

  DEVICE void put(u32 bits, u32 length) {
    pending = pending << length | bits;
    count += length;
    if (count < 32) return;
    count -= 32;
    atomicOr(word++, u32(pending >> count));
  }

  DEVICE void finish() {
    if (count) atomicOr(word, u32(pending << (32 - count)));
  }
};

// The barriers wait, in turn, for the codes; the cleared words; the written words.
KERNEL_OF(RUN_BLOCKS) code_runs(const __grid_constant__ JpegWriteParams p) {
  __shared__ u32 codes[JPEG_SYMBOLS], words[RUN_WORDS], sums[RUN_BLOCKS / 32];
  for (u32 i = threadIdx.x; i < JPEG_SYMBOLS; i += RUN_BLOCKS) codes[i] = p.codes[i];
  __syncthreads();

  const u32 number = p.first_block + blockIdx.x * RUN_BLOCKS + threadIdx.x;
  const Entry entry = entry_of(p.from, p.scan, number);
  u32 bits = 0;
  for_each_symbol(entry, p.scan,
                  [&](u32 symbol, u32, u32 size) { bits += (codes[symbol] & 255) + size; });
  const auto [start, total] = prefix_sum(bits, sums);
  const u32 used = (total + 31) / 32;
  for (u32 i = threadIdx.x; i < used; i += RUN_BLOCKS) words[i] = 0;
  __syncthreads();

  BitWriter writer{words + start / 32, start % 32, 0};
  for_each_symbol(entry, p.scan, [&](u32 symbol, u32 extra, u32 size) {
    writer.put(codes[symbol] >> 8 << size | extra, (codes[symbol] & 255) + size);
  });
  writer.finish();
  __syncthreads();

  JpegRun& run = p.runs[blockIdx.x];
  for (u32 i = threadIdx.x; i < used; i += RUN_BLOCKS) run.words[i] = words[i];
  if (threadIdx.x == 0) run.bits = total;
}
