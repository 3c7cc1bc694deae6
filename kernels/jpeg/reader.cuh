// One thread's reading of one piece of a scan.
//
// Every symbol takes at least one bit, so a reading ends, whatever the data and wherever it starts.
#pragma once
#include "../instructions.cuh"
#include "params.cuh"

// Between two symbols, the decoder's state is a u32: the bits of the next piece that it has already
// taken, the next coefficient's index, and its block's place in the MCU, in a byte each.
constexpr u32 INTERVAL_START = 0;

// A tally is a u64 that sums up some symbols: the blocks that they end, and above that, for each
// component, the DC differences. Tallies add and subtract as plain numbers.
constexpr u32 BLOCK_BITS = 28;
constexpr u32 DC_BITS = 12;
static_assert(BLOCK_BITS + 3 * DC_BITS == 64);

DEVICE u32 dc_shift(u32 component) { return BLOCK_BITS + DC_BITS * component; }

struct Piece {
  u32 first_byte;
  // Its own, and those from its start to the end of its interval.
  u32 bytes, bytes_left;

  DEVICE bool is_last() const { return bytes == bytes_left; }
};

DEVICE u32 interval_of(const JpegScan& scan, u32 piece) {
  u32 low = 0;
  for (u32 high = scan.interval_count; high - low > 1;) {
    u32 middle = (low + high) / 2;
    (scan.intervals[middle].first_piece <= piece ? low : high) = middle;
  }
  return low;
}

DEVICE Piece locate(const JpegScan& scan, u32 piece, u32 interval) {
  Interval own = scan.intervals[interval];
  u32 first_byte = own.first_byte + (piece - own.first_piece) * scan.piece_bytes;
  u32 bytes_left = scan.intervals[interval + 1].first_byte - first_byte;
  Piece found{first_byte, min(scan.piece_bytes, bytes_left), bytes_left};
  // A warp would otherwise stall each time that any lane came to a new sector.
  const u8* data = reinterpret_cast<const u8*>(scan.data) + first_byte;
  for (u32 ahead = 32; ahead < found.bytes + 12; ahead += 32) prefetch(data + ahead);
  return found;
}

struct alignas(16) Tables {
  HuffmanTable of[3][2];
};

// The caller's barrier must follow.
DEVICE void load_tables(const JpegScan& scan, Tables& tables) {
#pragma unroll
  for (u32 table = 0; table < 6; table++) {
    const uint4* from = reinterpret_cast<const uint4*>(scan.tables[table]);
    uint4* to = reinterpret_cast<uint4*>(&tables.of[table / 2][table % 2]);
    for (u32 i = threadIdx.x; i < sizeof(HuffmanTable) / sizeof(uint4); i += THREADS)
      to[i] = __ldg(from + i);
  }
}

struct Symbol {
  // The scan from its code on.
  u32 bits;
  u32 meaning, component;
  // The index that was next before it.
  u32 start;

  DEVICE bool is_dc() const { return start == 0; }

  // The coefficient that it sets, unless its value is zero. Like libjpeg, it stops at the last.
  DEVICE u32 index() const { return min(start + (meaning >> ADVANCE_SHIFT), 64) - 1; }

  // For DC this is a difference. One that begins with a zero is negative.
  DEVICE i32 value() const {
    u32 size = meaning % (1 << ADVANCE_SHIFT) >> SIZE_SHIFT;
    u32 rest = bits << meaning % (1 << SIZE_SHIFT) - size;
    i32 plain = __funnelshift_l(rest, 0, size);
    return plain - (~(i32(rest) >> 31) & (1 << size) - 1);
  }

  // Zero for an AC symbol. A mask keeps the compiler from branching round the value.
  DEVICE i32 dc_difference() const { return value() & i32(start - 1) >> 31; }
};

struct Reader {
  const Tables& tables;
  // The word that holds the next bit, the one after, and the one after that as memory has it.
  u32 first, second, third;
  const u32* third_word;
  // In bits from the start of the piece's first word.
  u32 at, end;
  u32 index, first_slot, mcu_blocks;
  // The components of this block and of those that follow it, round the MCU, in two bits each.
  u32 order;
  // Those that it has ended.
  u32 blocks = 0;

  DEVICE Reader(const JpegScan& scan, const Tables& tables, const Piece& piece, u32 state)
      : tables(tables),
        index(channel(state, 1)),
        first_slot(channel(state, 2)),
        mcu_blocks(scan.mcu_blocks) {
    u32 start = piece.first_byte % 4 * 8;
    at = start + channel(state, 0);
    end = start + 8 * piece.bytes;
    third_word = scan.data + piece.first_byte / 4 + at / 32 + 2;
    first = high_byte_first(__ldg(third_word - 2));
    second = high_byte_first(__ldg(third_word - 1));
    third = __ldg(third_word);
    order = scan.components;
    for (u32 slot = 0; slot < first_slot; slot++) order = turned_order();
  }

  static DEVICE u32 high_byte_first(u32 word) { return __byte_perm(word, 0, 0x0123); }

  DEVICE u32 turned_order() const { return order / 4 + order % 4 * (1 << 2 * (mcu_blocks - 1)); }

  // Whether another symbol begins in the piece.
  DEVICE bool has_more() const { return at < end; }

  // Once none does.
  DEVICE u32 state() const {
    return at - end | index << 8 | (first_slot + blocks) % mcu_blocks << 16;
  }

  // The slowest guess to fall into step sets the pace, one symbol after another. So this has no
  // branch, and one look into memory lies between a symbol and the next.
  DEVICE Symbol next() {
    u32 bits = __funnelshift_l(second, first, at);
    i32 middle = i32(bits >> 19) + MIDDLE_OFFSET;
    i32 place = max(max(i32(bits >> 22), middle), i32(bits >> 16) + LONG_OFFSET);
    Symbol symbol{bits, tables.of[order % 4][index != 0].meanings[place], order % 4, index};
    skip(symbol.meaning % (1 << SIZE_SHIFT));
    index += symbol.meaning >> ADVANCE_SHIFT;
    bool ends_block = index >= 64;
    index = ends_block ? 0 : index;
    order = ends_block ? turned_order() : order;
    blocks += ends_block;
    return symbol;
  }

  DEVICE void skip(u32 length) {
    bool leaves_word = (at ^ at + length) & 32;
    at += length;
    first = leaves_word ? second : first;
    second = leaves_word ? high_byte_first(third) : second;
    if (leaves_word) third = __ldg(++third_word);
  }
};
