// Decodes the Huffman codes of baseline JPEGs' scans into coefficients, all over them at once.
//
// Each scan is cut into pieces, and a thread takes one. It cannot know in what state the decoder
// enters its piece, but a wrong guess soon falls into step with the true reading (Weissenberger and
// Schmidt, 2021). So there are three kernels:
//
// 1. `guess_groups`: each thread reads its piece from a guess, and then again from where its
//    neighbour left off, until no thread of the block has anything new to go by. The block's first
//    threads read the end of the group before, only so that its own pieces start in step.
// 2. `join_groups`: a block checks that each group did start where the last one ended, and redoes
//    any that did not. That proves every state. A prefix sum gives each group its place.
// 3. `write_coefficients`: each thread reads its piece once more, and now knows where values go.
//
// Only a flawless scan is decoded here. For any other, `refused` is set, and libjpeg takes over.
#include "jpeg/reader.cuh"
#include "prefix.cuh"
#include "spread.cuh"

struct Shared {
  Tables tables;
  // Each thread's piece, and the states in which that was last entered and left.
  Piece pieces[THREADS];
  u32 entries[THREADS], exits[THREADS];
  // The threads whose pieces a round reads, and how many of those each warp has.
  u32 owners[THREADS], owner_counts[WARPS];
  // The lanes of each warp whose pieces are no repeats.
  u32 fresh_lanes[WARPS];
  u64 sums[WARPS];
  u32 first_wrong;
};
__shared__ Shared s;

DEVICE u32 group_count(const JpegScan& scan) {
  return (scan.piece_count + GROUP_PIECES - 1) / GROUP_PIECES;
}

DEVICE u32 exit_of(const JpegScan& scan, const Piece& piece, u32 entry) {
  if (piece.is_last()) return INTERVAL_START;
  Reader reader(scan, s.tables, piece, entry);
  while (reader.has_more()) reader.next();
  return reader.state();
}

DEVICE u64 tally_of(const JpegScan& scan, const Piece& piece, u32 entry) {
  Reader reader(scan, s.tables, piece, entry);
  u64 differences = 0;
  while (reader.has_more()) {
    Symbol symbol = reader.next();
    differences += u64(symbol.dc_difference()) << dc_shift(symbol.component);
  }
  return differences + reader.blocks;
}

// Whether a piece has the bytes of the one before, as far on as its symbols may reach.
DEVICE bool repeats_last(const JpegScan& scan, const Piece& piece, u32 interval) {
  if (piece.first_byte == scan.intervals[interval].first_byte || piece.is_last()) return false;
  const u8* own = reinterpret_cast<const u8*>(scan.data) + piece.first_byte;
  const u8* last = own - piece.bytes;
  for (u32 i = 0; i < piece.bytes + 4; i++)
    if (own[i] != last[i]) return false;
  return true;
}

// Where a picture is flat its bits repeat, and a wrong guess may never fall into step. But a state
// that passes unchanged through one piece does so through all that repeat it, and can go to them
// all at once. This gives the thread that has the first repeat of this thread's run, or NONE.
DEVICE u32 find_first_repeat(bool repeats) {
  u32 lanes = __ballot_sync(ALL_LANES, repeats);
  if (lane_id() == 0) s.fresh_lanes[warp_id()] = ~lanes;
  __syncthreads();
  if (!repeats) return NONE;
  u32 warp = warp_id(), fresh = ~lanes & (1u << lane_id()) - 1;
  while (!fresh && warp > 0) fresh = s.fresh_lanes[--warp];
  u32 first = 32 * warp + 32 - __clz(fresh);
  return first < threadIdx.x ? first : NONE;
}

// The state in which this thread's piece is entered, to judge by the readings so far.
DEVICE u32 best_entry(u32 first_repeat) {
  if (first_repeat != NONE && s.entries[first_repeat] == s.exits[first_repeat])
    return s.exits[first_repeat];
  return threadIdx.x > 0 ? s.exits[threadIdx.x - 1] : INTERVAL_START;
}

// The last reading but one of this thread's piece.
struct Memo {
  u32 entry = NONE, exit = NONE;

  // Trades places with the last reading.
  DEVICE void swap() {
    const Memo last{s.entries[threadIdx.x], s.exits[threadIdx.x]};
    s.entries[threadIdx.x] = entry;
    s.exits[threadIdx.x] = exit;
    *this = last;
  }
};

// A guess that stays wrong for long moves on by a piece in each round, and replaces true readings.
// The truth that comes after it finds those in the memos, and so catches up at once. This gives the
// entry that this thread's piece is then offered.
//
// The barriers wait for the states to be read, and for those that are put back.
DEVICE u32 catch_up(Memo& memo, u32 first_repeat, bool reads) {
  for (;;) {
    const u32 offered = best_entry(first_repeat);
    const bool is_known = reads && offered == memo.entry;
    if (!__syncthreads_or(is_known)) return offered;
    if (is_known) memo.swap();
    __syncthreads();
  }
}

// Reads each piece that is offered a new entry, and says whether there was one. After the first
// rounds there are few, so neighbouring threads take them, and the other warps rest.
//
// The barriers wait for the states to be read; for the new entries; and for their exits.
DEVICE bool read_again(const JpegScan& scan, u32 offered, Memo& memo) {
  const bool is_new = offered != s.entries[threadIdx.x];
  const auto [place, count] = prefix_sum(u32(is_new), s.owner_counts);
  if (count == 0) return false;
  if (is_new) {
    memo.swap();
    s.entries[threadIdx.x] = offered;
    s.owners[place] = threadIdx.x;
  }
  __syncthreads();
  if (threadIdx.x < count) {
    const u32 owner = s.owners[threadIdx.x];
    s.exits[owner] = exit_of(scan, Piece(s.pieces[owner]), s.entries[owner]);
  }
  __syncthreads();
  return true;
}

// Finds the states in which a group's pieces are entered, given the first or else NONE. Gives the
// rounds that it took. Each settles at least one more thread, so there are at most THREADS.
DEVICE u32 find_entries(const JpegScan& scan, u32 group, u32 known_entry) {
  // Before the first piece of all, this wraps round.
  u32 number = group * GROUP_PIECES + threadIdx.x - LEAD_PIECES;
  bool is_owned = threadIdx.x >= LEAD_PIECES;
  bool reads = number < scan.piece_count && (is_owned || known_entry == NONE);
  u32 interval = reads ? interval_of(scan, number) : 0;
  Piece piece = reads ? locate(scan, number, interval) : Piece{};
  u32 first_repeat = find_first_repeat(reads && repeats_last(scan, piece, interval));

  s.pieces[threadIdx.x] = piece;
  s.entries[threadIdx.x] = NONE;
  s.exits[threadIdx.x] = known_entry == NONE ? INTERVAL_START : known_entry;
  u32 rounds = 0;
  Memo memo;
  for (u32 offered = INTERVAL_START; read_again(scan, reads ? offered : NONE, memo); rounds++)
    offered = catch_up(memo, first_repeat, reads);

  u32 entry = s.entries[threadIdx.x];
  u64 tally = reads && is_owned ? tally_of(scan, piece, entry) : 0;
  auto [before, total] = prefix_sum(tally, s.sums);
  if (reads && is_owned) scan.starts[number] = {before, entry, interval};
  if (threadIdx.x == LEAD_PIECES) scan.groups[group] = {total, entry, s.exits[THREADS - 1]};
  return rounds;
}

KERNEL guess_groups(const __grid_constant__ JpegScanParams p) {
  const auto [picture, group] = share_of_block(p.groups);
  const JpegScan& scan = p.scans[picture];
  load_tables(scan, s.tables);
  find_entries(scan, group, NONE);
}

// The first of the THREADS groups from `first` on that did not start where the last one ended, or
// NONE. The barriers wait for the groups to be written, for a vote, and for the lowest to be found.
DEVICE u32 first_wrong_group(const JpegScan& scan, u32 first) {
  __syncthreads();
  u32 group = first + threadIdx.x;
  bool is_wrong =
      group < group_count(scan) && scan.groups[group].entry != scan.groups[group - 1].exit;
  if (threadIdx.x == 0) s.first_wrong = NONE;
  if (!__syncthreads_or(is_wrong)) return NONE;
  if (is_wrong) atomicMin(&s.first_wrong, group);
  __syncthreads();
  return s.first_wrong;
}

// False if the patience runs out first.
DEVICE bool redo_wrong_groups(const JpegScan& scan) {
  for (u32 first = 1, rounds = 0; first < group_count(scan);) {
    u32 wrong = first_wrong_group(scan, first);
    if (wrong == NONE) {
      first += THREADS;
      continue;
    }
    if (rounds > scan.patience) return false;
    if (rounds == 0) load_tables(scan, s.tables);
    rounds += find_entries(scan, wrong, scan.groups[wrong - 1].exit);
    first = wrong + 1;
  }
  return true;
}

KERNEL join_groups(const __grid_constant__ JpegScanParams p) {
  const JpegScan& scan = p.scans[blockIdx.x];
  if (!redo_wrong_groups(scan)) *scan.refused = true;
  __syncthreads();
  u64 earlier = 0;
  for (u32 first = 0; first < group_count(scan); first += THREADS) {
    u32 group = first + threadIdx.x;
    bool exists = group < group_count(scan);
    auto [before, total] = prefix_sum(exists ? scan.groups[group].tally : 0, s.sums);
    if (exists) scan.groups[group].tally = earlier + before;
    earlier += total;
  }
}

// The DC value of each component's last block. They lie as in a tally, each raised to be positive.
struct Predictors {
  static constexpr i32 RAISE = 1 << (DC_BITS - 1);
  u64 raised;
  // A value has left the range that a tally can hold, and that any picture needs.
  bool has_overflowed = false;

  DEVICE Predictors(u64 tally) : raised(tally) {
    for (u32 component = 0; component < 3; component++) raised += u64(RAISE) << dc_shift(component);
  }

  // Gives the new value.
  DEVICE i32 add(u32 component, i32 difference) {
    u32 sum = u32(raised >> dc_shift(component)) % (2 * RAISE) + difference;
    has_overflowed |= sum >= 2 * RAISE;
    raised += u64(difference) << dc_shift(component);
    return i32(sum) - RAISE;
  }
};

DEVICE u64 tally_before(const JpegScan& scan, u32 piece) {
  return scan.groups[piece / GROUP_PIECES].tally + scan.starts[piece].before;
}

// A thread to a piece. It writes only to blocks of its own interval, whatever its tally says.
KERNEL write_coefficients(const __grid_constant__ JpegScanParams p) {
  const auto [picture, group] = share_of_block(p.groups);
  // A copy, which no store can be suspected of changing.
  const JpegScan scan = p.scans[picture];
  u32 number = group * THREADS + threadIdx.x;
  if (group * THREADS >= scan.piece_count) return;
  load_tables(scan, s.tables);
  __syncthreads();
  if (number >= scan.piece_count) return;
  PieceStart start = scan.starts[number];
  Piece piece = locate(scan, number, start.interval);
  u64 tally =
      tally_before(scan, number) - tally_before(scan, scan.intervals[start.interval].first_piece);
  u32 first_block = start.interval * scan.interval_blocks;
  u32 end_block = min(first_block + scan.interval_blocks, scan.blocks);

  Reader reader(scan, s.tables, piece, start.entry);
  reader.blocks = first_block + u32(tally % (1 << BLOCK_BITS));
  Predictors predictors(tally);
  bool all_are_codes = true;
  while (reader.has_more() && reader.blocks < end_block) {
    const u32 block = reader.blocks - scan.first_kept;
    Symbol symbol = reader.next();
    i32 dc = predictors.add(symbol.component, symbol.dc_difference());
    const i32 value = symbol.is_dc() ? dc : symbol.value();
    if (value && block < scan.kept_blocks)
      scan.coefficients[u64(block) * 64 + symbol.index()] = value;
    all_are_codes &= symbol.meaning != NO_CODE;
  }

  // An interval's last block must end in its last byte.
  u64 spare_bits = 8 * u64(piece.bytes_left - piece.bytes) + reader.end - reader.at;
  bool may_go_on = reader.blocks < end_block && !piece.is_last();
  bool ends_well = reader.blocks == end_block ? spare_bits < 8 : may_go_on;
  if (!all_are_codes || predictors.has_overflowed || !ends_well) *scan.refused = true;
}
