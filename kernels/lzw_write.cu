// Compresses cells by LZW. src/cpu/lzw_write.rs says what the codes are, and this finds the same.
//
// A warp codes a run, with its table in shared memory. Each code depends on the last, but the
// pixels of one string need not wait for each other: a string's place in the table follows from a
// hash of its symbols, so 16 lanes look up 16 of its prefixes at once, and then check that each is
// the child of the one before. The two halves of the warp take the two readings of the cells.
#include "pixel.cuh"

// ---- Rows

// A warp to a row, and a layer of the grid to an area.
KERNEL survey_rows(SurveyParams p) {
  const auto [area, rows] = p.areas[blockIdx.z];
  const u32 y = tile_y();
  if (y >= area.height) return;
  const u16* cells = area.cells + u64(y) * area.pitch;
  auto coded = [&](u32 x) { return cells[x] & CELL_KEEP ? CELL_KEEP : cells[x] & 255; };
  u32 left = NONE, right = 0, highest = 0, edges = 0;
  for (u32 x = lane_id(); x < area.width; x += 32) {
    const u32 own = coded(x);
    edges += x < 2 || (own != coded(x - 1) && own != coded(x - 2));
    if (own != CELL_KEEP) left = min(left, x), right = x + 1, highest = max(highest, own);
  }
  for (u32 step = 16; step; step /= 2) {
    left = min(left, __shfl_xor_sync(ALL_LANES, left, step));
    right = max(right, __shfl_xor_sync(ALL_LANES, right, step));
    highest = max(highest, __shfl_xor_sync(ALL_LANES, highest, step));
    edges += __shfl_xor_sync(ALL_LANES, edges, step);
  }
  if (lane_id() == 0) rows[y] = {u16(min(left, right)), u16(right), u16(highest), u16(edges)};
}

// ---- The table

// A string's hash is its prefix's * HASH_BASE + its last symbol's. Both factors are odd, so that a
// prefix and the low byte of the hash say what that symbol is.
constexpr u32 HASH_BASE = 0x2c9277b5;
DEVICE u32 hash_of(u32 symbol) { return (symbol + 1) * 0x9e3779b1; }

// Buckets of four entries, which fill from the first and overflow into the next bucket. An entry is
// a code << 20 | its prefix << 8 | the low byte of its hash, or 0. At most half are in use.
constexpr u32 BUCKET_BITS = 11;
constexpr u32 BUCKETS = 1 << BUCKET_BITS;
static_assert(4 * BUCKETS >= 2 * LZW_CODES);

struct Table {
  uint4 buckets[BUCKETS];

  // A string's code; or 0, and the slot where it would go.
  struct Found {
    u32 code, slot;
  };

  DEVICE static u32 home(u32 hash) { return hash >> 32 - BUCKET_BITS; }
  DEVICE static u32 key(u32 prefix, u32 hash) { return prefix << 8 | hash & 255; }

  // An entry that has `bits` where `mask` says, or 0. It takes no branch.
  DEVICE static u32 entry_with(uint4 bucket, u32 bits, u32 mask) {
    auto if_has = [&](u32 entry) { return (entry ^ bits) & mask ? 0 : entry; };
    return max(max(if_has(bucket.x), if_has(bucket.y)), max(if_has(bucket.z), if_has(bucket.w)));
  }

  DEVICE static u32 free_slot(u32 index, uint4 bucket) {
    return 4 * index + min(bucket.x, 1u) + min(bucket.y, 1u) + min(bucket.z, 1u);
  }

  DEVICE void clear() {
    __syncwarp();
    for (u32 i = lane_id(); i < BUCKETS; i += 32) buckets[i] = {};
    __syncwarp();
  }

  DEVICE Found find(u32 prefix, u32 hash) const {
    for (u32 i = home(hash);; i = (i + 1) % BUCKETS) {
      const uint4 bucket = buckets[i];
      const u32 code = entry_with(bucket, key(prefix, hash), 0xfffff) >> 20;
      if (code || !bucket.w) return {code, free_slot(i, bucket)};
    }
  }

  DEVICE void add(u32 slot, u32 code, u32 prefix, u32 hash) {
    reinterpret_cast<u32*>(buckets)[slot] = code << 20 | key(prefix, hash);
  }
};

// ---- The cells

constexpr u32 HALF_WARP = 16;
// The cells that a lane stages at a time. It is odd, so that the lanes write to different banks.
constexpr u32 STAGED_SPAN = 17;
constexpr u32 STAGED_CELLS = HALF_WARP * STAGED_SPAN;

DEVICE u32 half_lane() { return lane_id() % HALF_WARP; }
// The upper half draws every cell that it may, and the lower leaves alone every one that it may.
DEVICE bool prefers_drawing() { return lane_id() >= HALF_WARP; }

// Some cells as one half of the warp reads them.
struct Staged {
  // The hash of the cells before each.
  u32 hashes[STAGED_CELLS + 1];
  // Each one's symbol, and its leeway above that.
  u16 symbols[STAGED_CELLS];
};

DEVICE u32 symbol_of(const LzwRun& run, u32 cell, bool is_lossy) {
  const u32 colour = (cell & 255) + run.first_colour;
  const bool may_draw = cell & CELL_DRAW && !is_lossy && colour >> run.min_code_size == 0;
  return !(cell & CELL_KEEP) || (may_draw && prefers_drawing()) ? colour : 0;
}

// Stages the cells from `first` on. Past the run's end its last row repeats.
DEVICE void stage(const LzwRun& run, u32 first, bool is_lossy, Staged& staged) {
  const CellArea& area = run.area;
  const u32 own = half_lane() * STAGED_SPAN;
  u32 x = (first + own) % area.width, y = (first + own) / area.width, cells[STAGED_SPAN];
#pragma unroll
  for (u32 i = 0; i < STAGED_SPAN; i++) {
    cells[i] = area.cells[min(y, area.height - 1) * area.pitch + x];
    if (++x == area.width) x = 0, y++;
  }
  __syncwarp();
  u32 hashes[STAGED_SPAN], through = 0, power = 1;
#pragma unroll
  for (u32 i = 0; i < STAGED_SPAN; i++) {
    const u32 symbol = symbol_of(run, cells[i], is_lossy);
    staged.symbols[own + i] = cells[i] >> LEEWAY_SHIFT << 8 | symbol;
    hashes[i] = through = through * HASH_BASE + hash_of(symbol);
    power *= HASH_BASE;
  }
  for (u32 step = 1; step < HALF_WARP; step *= 2, power *= power) {
    const u32 earlier = __shfl_up_sync(ALL_LANES, through, step);
    if (half_lane() >= step) through += earlier * power;
  }
  u32 before = __shfl_up_sync(ALL_LANES, through, 1);
  if (half_lane() == 0) staged.hashes[0] = before = 0;
#pragma unroll
  for (u32 i = 0; i < STAGED_SPAN; i++)
    staged.hashes[own + i + 1] = (before *= HASH_BASE) + hashes[i];
  __syncwarp();
}

// ---- Coding

// A string of the table that matches the cells before `end`.
struct Match {
  u32 code, hash, end;
};

// What a lane makes of the string that ends with its cell, if the lanes before it are right. Its
// code is 0 if it was not found, and `is_sure` says that the table then does lack it.
struct Probe {
  u32 prefix, hash;
  Table::Found found;
  bool is_sure;
};

// A match that can go no further. Its hash is that of the string with the next cell too, which the
// table lacks and would put in `slot`.
struct Longest {
  Match match;
  u32 slot, next_symbol;
};

struct Coder {
  const LzwRun& run;
  Table& table;
  Staged& staged;
  u32 tolerance;
  u32 cells = run.area.width * run.area.height;
  // The first cell that is staged.
  u32 staged_from = 0;
  // HASH_BASE to the power of the cells that this lane looks ahead.
  u32 power = 1;
  // The string in hand begins at this cell, with this symbol.
  u32 at = 0, symbol = 0;
  // The codes so far, and the table's next.
  u32 count = 0, next_code = 0;

  DEVICE void start() {
    for (u32 i = 0; i <= half_lane(); i++) power *= HASH_BASE;
    stage(run, 0, tolerance, staged);
    symbol = __shfl_sync(ALL_LANES, staged.symbols[0], 0) & 255;
  }

  DEVICE bool lacks_cells(u32 first) const {
    return first + HALF_WARP > staged_from + STAGED_CELLS;
  }

  DEVICE void stage_from(u32 first) {
    if (__any_sync(ALL_LANES, lacks_cells(first)))
      stage(run, staged_from = first, tolerance, staged);
  }

  // Looks only in each string's first bucket, and by the low byte of its hash alone.
  DEVICE Probe probe(Match from) const {
    const u32* hashes = staged.hashes + (from.end - staged_from);
    const u32 hash = (from.hash - hashes[0]) * power + hashes[half_lane() + 1];
    const uint4 bucket = table.buckets[Table::home(hash)];
    const u32 entry = Table::entry_with(bucket, hash, 255);
    const u32 guessed = __shfl_up_sync(ALL_LANES, entry >> 20, 1);
    const u32 prefix = half_lane() ? guessed : from.code;
    const bool inside = from.end + half_lane() < cells;
    const u32 code = inside & (entry >> 8) % LZW_CODES == prefix ? entry >> 20 : 0;
    const u32 slot = Table::free_slot(Table::home(hash), bucket);
    return {prefix, hash, {code, slot}, !inside || !(entry | bucket.w)};
  }

  // Each half goes as far as its reading does.
  DEVICE Longest extend(Match from) {
    const u32 first_lane = lane_id() & HALF_WARP;
    Longest longest{};
    bool goes_on = true;
    do {
      stage_from(from.end);
      const Probe own = probe(from);
      const u32 stops = __ballot_sync(ALL_LANES, !own.found.code || half_lane() == HALF_WARP - 1);
      const u32 unsure = __ballot_sync(ALL_LANES, goes_on && !own.found.code && !own.is_sure);
      const u32 taken = __ffs(stops >> first_lane) - 1;
      auto of_last = [&](u32 value) { return __shfl_sync(ALL_LANES, value, first_lane + taken); };
      const Match reached = {of_last(own.prefix), of_last(own.hash), from.end + taken};
      Table::Found next = {of_last(own.found.code), of_last(own.found.slot)};
      if (unsure >> first_lane + taken & 1) next = table.find(reached.code, reached.hash);
      if (goes_on) {
        longest = {reached, next.slot, staged.symbols[reached.end - staged_from]};
        goes_on = next.code;
        from = {next.code, reached.hash, reached.end + goes_on};
      }
    } while (__any_sync(ALL_LANES, goes_on));
    return longest;
  }

  // The child of a match whose colour is nearest to the next cell's, within its leeway, or code 0.
  // Both halves have the same match, since a lossy file has one reading.
  DEVICE Match near_child(const Longest& longest) const {
    const u32 wanted = longest.next_symbol & 255, leeway = longest.next_symbol >> 8;
    if (!leeway || longest.match.end == cells) return {};
    const u32 tolerated = tolerance * leeway * leeway / (FULL_LEEWAY * FULL_LEEWAY);
    const u32 colour = run.palette[wanted - run.first_colour];
    const u32 stem = longest.match.hash - hash_of(wanted);
    u64 best = ~u64(0);
    for (u32 index = lane_id(); index < run.colours; index += 32) {
      const u32 error = squared_distance(colour, run.palette[index]);
      if (error > tolerated) continue;
      const u32 symbol = index + run.first_colour;
      if (const u32 code = table.find(longest.match.code, stem + hash_of(symbol)).code)
        best = min(best, u64(error) << 32 | code << 8 | symbol);
    }
    for (u32 step = 16; step; step /= 2) best = min(best, __shfl_xor_sync(ALL_LANES, best, step));
    if (best == ~u64(0)) return {};
    return {u32(best) >> 8, stem + hash_of(best & 255), longest.match.end + 1};
  }

  // The string in hand has only its first symbol so far.
  DEVICE Match begun() const { return {symbol, hash_of(symbol), at + 1}; }

  // The lane that found a string writes its code, and adds the string with the next cell to the
  // table, which no other lane is reading meanwhile.
  DEVICE void emit(bool found_it, u32 code, u32 hash, u32 slot) {
    __syncwarp();
    if (found_it) run.codes[count] = code, table.add(slot, next_code, code, hash);
    __syncwarp();
  }

  DEVICE void take_any_string() {
    Longest own;
    Match from = begun();
    do {
      own = extend(from);
    } while (tolerance && (from = near_child(own)).code);
    const u32 other_end = __shfl_xor_sync(ALL_LANES, own.match.end, HALF_WARP);
    const u32 other_symbol = __shfl_xor_sync(ALL_LANES, own.next_symbol, HALF_WARP);
    const bool wins = own.match.end + !prefers_drawing() > other_end;
    emit(wins && half_lane() == 0, own.match.code, own.match.hash, own.slot);
    at = max(own.match.end, other_end);
    symbol = (wins ? own.next_symbol : other_symbol) & 255;
  }

  // The same in half of the time, if one probe settles both readings. Says whether it did.
  DEVICE bool take_short_string() {
    if (tolerance || __any_sync(ALL_LANES, lacks_cells(at + 1))) return false;
    const u32 own_symbol = staged.symbols[at + 1 + half_lane() - staged_from] & 255;
    const Probe own = probe(begun());
    const u32 stops = __ballot_sync(ALL_LANES, !own.found.code);
    const u32 sure = __ballot_sync(ALL_LANES, own.is_sure);
    // A bit for the first lane that stops in each half.
    const u32 lower = stops & -stops & 0xffff, upper = stops >> HALF_WARP & -(stops >> HALF_WARP);
    if (!(sure & lower) || !(sure >> HALF_WARP & upper)) return false;
    const u32 winner = 31 - __clz(upper > lower ? upper << HALF_WARP : lower);
    emit(lane_id() == winner, own.prefix, own.hash, own.found.slot);
    at += 1 + winner % HALF_WARP;
    symbol = __shfl_sync(ALL_LANES, own_symbol, winner);
    return true;
  }

  // Codes cells from an empty table, until that is full or the run ends.
  DEVICE void fill_table() {
    const u32 clear = 1 << run.min_code_size;
    table.clear();
    for (next_code = clear + 2; at < cells && next_code < LZW_CODES; next_code++, count++)
      if (!take_short_string()) take_any_string();
    if (lane_id() == 0) run.codes[count] = at < cells ? clear : run.last_code;
    count++;
  }
};

KERNEL_OF(32) code_lzw_runs(CodeRunsParams p) {
  __shared__ Table table;
  __shared__ Staged staged[2];
  const LzwRun run = p.runs[blockIdx.x];
  Coder coder{run, table, staged[prefers_drawing()], p.tolerance};
  coder.start();
  while (coder.at < coder.cells) coder.fill_table();
  if (lane_id() == 0) p.counts[blockIdx.x] = coder.count;
}

// ---- Packing

// The bits of a run's first `count` codes.
DEVICE u32 bits_of(u32 count, u32 min_code_size) {
  const u32 clear = 1 << min_code_size, period = LZW_CODES - 1 - clear;
  auto from_clear = [&](u32 codes) {
    u32 bits = codes * (min_code_size + 1);
    for (u32 limit = 2 * clear; limit < LZW_CODES; limit *= 2)
      bits += max(clear + 1 + codes, limit) - limit;
    return bits;
  };
  return count / period * from_clear(period) + from_clear(count % period);
}

// A block to a run, and a thread to a code.
KERNEL pack_lzw_runs(PackRunsParams p) {
  const LzwRun run = p.runs[blockIdx.x];
  for (u32 i = threadIdx.x; i < p.counts[blockIdx.x]; i += THREADS) {
    const u64 at = p.first_bits[blockIdx.x] + bits_of(i, run.min_code_size);
    const u64 bits = u64(run.codes[i]) << at % 32;
    atomicOr(p.words + at / 32, u32(bits));
    if (bits >> 32) atomicOr(p.words + at / 32 + 1, u32(bits >> 32));
  }
}
