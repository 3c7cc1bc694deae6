// One thread's reading of one piece of a scan.
//
// Every symbol takes at least one bit, so a reading ends, whatever the data and wherever it starts.
#pragma once
#include "../instructions.cuh"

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

DEVICE u32 interval_of(const JpegScanParams& p, u32 piece) {
  u32 low = 0;
  for (u32 high = p.interval_count; high - low > 1;) {
    u32 middle = (low + high) / 2;
    (p.intervals[middle].first_piece <= piece ? low : high) = middle;
  }
  return low;
}

DEVICE Piece locate(const JpegScanParams& p, u32 piece, u32 interval) {
  Interval own = p.intervals[interval];
  u32 first_byte = own.first_byte + (piece - own.first_piece) * p.piece_bytes;
  u32 bytes_left = p.intervals[interval + 1].first_byte - first_byte;
  Piece found{first_byte, min(p.piece_bytes, bytes_left), bytes_left};
  // A warp would otherwise stall each time that any lane came to a new sector.
  const u8* data = reinterpret_cast<const u8*>(p.data) + first_byte;
  for (u32 ahead = 32; ahead < found.bytes + 12; ahead += 32) prefetch(data + ahead);
  return found;
}

struct alignas(16) Tables {
  HuffmanTable of[3][2];
};

// The caller's barrier must follow.
DEVICE void load_tables(const JpegScanParams& p, Tables& tables) {
  for (u32 i = threadIdx.x; i < sizeof tables / sizeof(uint4); i += THREADS)
    reinterpret_cast<uint4*>(&tables)[i] = reinterpret_cast<const uint4*>(p.tables)[i];
}

// `bits` begins with the code.
DEVICE u32 look_up(const HuffmanTable& table, u32 bits) {
  if (u32 meaning = table.quick[bits >> (32 - QUICK_BITS)]) return meaning;
  u32 longer = 0;
  for (u32 i = 0; i < LONG_LENGTHS; i++) longer += bits >> 16 >= table.ends[i];
  if (longer == LONG_LENGTHS) return NO_CODE;
  return table.ranked[(bits >> (31 - QUICK_BITS - longer)) + table.to_rank[longer] & 255];
}

struct Symbol {
  u32 component;
  // The coefficient that it sets, if the value is not zero. A DC value is a difference.
  u32 index;
  i32 value;
  bool is_dc, ends_block, is_code;
};

struct Reader {
  const JpegScanParams& p;
  const Tables& tables;
  // The word that holds the next bit, the one after, and the one after that as memory has it.
  const u32* words;
  u32 first, second, third;
  // In bits from the start of the piece's first word.
  u32 at, end;
  u32 index, slot;

  DEVICE Reader(const JpegScanParams& p, const Tables& tables, const Piece& piece, u32 state)
      : p(p), tables(tables), index(channel(state, 1)), slot(channel(state, 2)) {
    u32 start = piece.first_byte % 4 * 8;
    at = start + channel(state, 0);
    end = start + 8 * piece.bytes;
    words = p.data + piece.first_byte / 4;
    first = high_byte_first(__ldg(words + at / 32));
    second = high_byte_first(__ldg(words + at / 32 + 1));
    third = __ldg(words + at / 32 + 2);
  }

  static DEVICE u32 high_byte_first(u32 word) { return __byte_perm(word, 0, 0x0123); }

  // Whether another symbol begins in the piece.
  DEVICE bool has_more() const { return at < end; }

  // Once none does.
  DEVICE u32 state() const { return at - end | index << 8 | slot << 16; }

  DEVICE Symbol next() {
    u32 component = p.components >> 2 * slot & 3;
    u32 bits = __funnelshift_l(second, first, at);
    u32 meaning = look_up(tables.of[component][index != 0], bits);
    u32 length = meaning % (1 << SIZE_SHIFT);
    u32 size = meaning % (1 << ADVANCE_SHIFT) >> SIZE_SHIFT;
    u32 next_index = index + (meaning >> ADVANCE_SHIFT);
    Symbol symbol{component,  min(next_index - 1, 63), value_of(bits << (length - size), size),
                  index == 0, next_index >= 64,        meaning != NO_CODE};
    skip(length);
    index = symbol.ends_block ? 0 : next_index;
    if (symbol.ends_block) slot = slot + 1 == p.mcu_blocks ? 0 : slot + 1;
    return symbol;
  }

  // `bits` begins with the value. One that begins with a zero is negative.
  static DEVICE i32 value_of(u32 bits, u32 size) {
    i32 plain = __funnelshift_l(bits, 0, size);
    return bits >> 31 ? plain : plain + 1 - (1 << size);
  }

  DEVICE void skip(u32 length) {
    bool leaves_word = at % 32 + length >= 32;
    at += length;
    if (!leaves_word) return;
    first = second;
    second = high_byte_first(third);
    third = __ldg(words + at / 32 + 2);
  }
};
