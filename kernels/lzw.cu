// GIF LZW decoding: a block to a patch, a thread to four codes.
//
// After a clear code, the width and position of code k follow from k alone, so a block unpacks a
// window of 4096 codes at once and cuts it at the first clear, end or bad code. A code is then a
// node: a literal, or j for "the string of code j plus the first byte of code j + 1". Pointer
// jumping finds each string's length and first byte, a prefix sum places it, and each thread
// writes its strings backwards by walking the nodes. Once the table is full, later windows reuse
// it. Runs too short to be worth a window each are gathered into one by a single thread.
//
// Every barrier separates writes to the shared arrays from other threads' reads of them. Nodes
// are validated as they are unpacked and stores are bounded by `pixels`, so no input can reach
// outside the buffers.
#include "pixel.cuh"
#include "prefix.cuh"

constexpr u32 WINDOW = 4096;
constexpr u32 EACH = WINDOW / LZW_THREADS;
constexpr u32 LITERAL = 0x8000;
// One thread unpacks this many codes in about the time that a block takes over a window.
constexpr u32 SHORT_RUN = 48;
// Windows between visits to the mailbox: a few milliseconds.
constexpr u32 POLL_MASK = 255;

// Why a window ended. A stop is a code's number times four, plus one of these.
enum Stop : u32 { FULL, CLEAR, END, BAD };

struct Table {
  u32 strings[WINDOW];  // ancestor node << 16 | length; in the end the ancestor is the first byte
  u32 links[WINDOW];    // the entry's last byte << 16 | the node before it
  u32 warp_sums[LZW_THREADS / 32];
  u32 stop;
  u64 resume;
  u32 gathering;
};

struct Codes {
  const u32* data;
  u64 bits;
  u32 min_size;

  DEVICE u32 clear() const { return 1u << min_size; }
  DEVICE u32 width(u32 k) const {
    return k ? min(12u, 32u - __clz(clear() + 1 + k)) : min_size + 1;
  }
  DEVICE u32 position(u32 k) const {
    u32 at = k * (min_size + 1);
    for (u32 w = min_size + 1; w < 12; w++) at += max(0, i32(k - ((1u << w) - clear() - 1)));
    return at;
  }
  // Reads the code at `bit` into `node`, given how many entries it may name.
  DEVICE Stop read(u64 bit, u32 size, u32 entries, u32& node) const {
    node = LITERAL;
    if (bit + size > bits) return END;
    u32 code = __funnelshift_r(data[bit / 32], data[bit / 32 + 1], u32(bit)) & (1u << size) - 1;
    if (code == clear()) return CLEAR;
    if (code == clear() + 1) return END;
    if (code > clear() && code - clear() - 2 >= entries) return BAD;
    node = code < clear() ? LITERAL | code & 255 : code - clear() - 2;
    return FULL;
  }
};

// One thread: unpacks whole short runs into `links`, and stops before the first long or last one.
DEVICE void gather_short_runs(const Codes& codes, u64 bit, Table& t) {
  u32 count = 0;
  bool more = true;
  for (u32 runs = 0; more && runs < WINDOW && count + SHORT_RUN <= WINDOW; runs++) {
    u64 at = bit;
    more = false;
    for (u32 k = 0, node; k < SHORT_RUN; k++) {
      Stop stop = codes.read(at, codes.width(k), k, node);
      at += codes.width(k);
      if (stop == CLEAR) count += k, bit = at, more = true;
      if (stop != FULL) break;
      t.links[count + k] = node & LITERAL ? node : node + count;
    }
  }
  t.stop = count * 4 + CLEAR;
  t.resume = bit;
  t.gathering = more;
}

DEVICE void unpack_window(const Codes& codes, u64 bit, bool frozen, u32 (&nodes)[EACH], Table& t) {
  u32 k = threadIdx.x * EACH, stop = NONE;
  bit += frozen ? 12 * k : codes.position(k);
  for (u32 i = 0; i < EACH; i++, k++) {
    u32 size = frozen ? 12 : codes.width(k);
    Stop why = codes.read(bit, size, frozen ? WINDOW : k, nodes[i]);
    if (why != FULL) stop = min(stop, k * 4 + why);
    bit += size;
  }
  u32 stopped = __ballot_sync(ALL_LANES, stop != NONE);
  if (stopped && lane_id() == __ffs(stopped) - 1) atomicMin(&t.stop, stop);
}

DEVICE void build_table(const u32 (&nodes)[EACH], Table& t) {
  u32 k = threadIdx.x * EACH, strings[EACH];
  for (u32 i = 0; i < EACH; i++) strings[i] = nodes[i] << 16 | 1;
  for (;;) {
    bool open = false;
    for (u32 i = 0; i < EACH; i++) {
      t.strings[k + i] = strings[i];
      open |= !(strings[i] >> 16 & LITERAL);
    }
    if (!__syncthreads_or(open)) break;
    for (u32 i = 0; i < EACH; i++)
      if (!(strings[i] >> 16 & LITERAL))
        strings[i] = t.strings[strings[i] >> 16] + (strings[i] & 0xffff);
    __syncthreads();
  }
  for (u32 i = 0; i < EACH; i++)
    t.links[k + i] = t.strings[(k + i + 1) % WINDOW] & 0xff0000 | nodes[i];
}

// Returns the sum of `value` over this and all earlier threads.
DEVICE u32 running_sum(u32 value, u32& total, Table& t) {
  value = sum_through_lane(value);
  if (lane_id() == 31) t.warp_sums[warp_id()] = value;
  __syncthreads();
  u32 own = t.warp_sums[lane_id()], sums = sum_through_lane(own);
  total = __shfl_sync(ALL_LANES, sums, 31);
  return value + __shfl_sync(ALL_LANES, sums - own, warp_id());
}

// Writes bytes [begin, end) backwards. `stack` holds the nodes, the last one lowest.
DEVICE void write_strings(const LzwStream& s, u64 stack, u32 begin, u32 end, const Table& t) {
  if (begin >= s.pixels) return;
  u32 node = stack & 0xffff;
  u64 word = 0;
  for (u32 at = end; at-- > begin;) {
    u32 link = node << 16;
    if (node & LITERAL)
      link |= (stack >>= 16) & 0xffff;
    else
      link = t.links[node];
    node = link & 0xffff;
    word = word << 8 | link >> 16 & 255;
    if (at >= s.pixels) continue;
    if ((at & ~7u) < begin || (at | 7) >= end)
      s.indices[at] = u8(word);
    else if (at % 8 == 0)
      *reinterpret_cast<u64*>(s.indices + at) = word;
  }
}

KERNEL_OF(LZW_THREADS) lzw_decode(LzwParams p) {
  __shared__ Table t;
  const LzwStream s = p.streams[blockIdx.x];
  const Codes codes{s.data, u64(s.bytes) * 8, s.min_code_size};
  u64 bit = codes.width(0);
  u32 written = 0, why = FULL, leading;
  if (codes.read(0, codes.width(0), 0, leading) != CLEAR) bit = 0;
  bool frozen = false, gathering = false;

  for (u32 window = 1; written < s.pixels && why < END; window++) {
    bool quit = false;
    if (threadIdx.x == 0) {
      t.stop = WINDOW * 4 + FULL;
      if (gathering) gather_short_runs(codes, bit, t);
      if (!(window & POLL_MASK)) quit = static_cast<volatile Mailbox*>(p.mailbox)->stop;
    }
    if (__syncthreads_or(quit)) break;

    // Unpack.
    u32 nodes[EACH], first = threadIdx.x * EACH;
    if (gathering)
      for (u32 i = 0; i < EACH; i++) nodes[i] = t.links[first + i];
    else
      unpack_window(codes, bit, frozen, nodes, t);
    __syncthreads();
    u32 count = t.stop / 4, read = min(count + 1, WINDOW);
    why = t.stop % 4;
    bit = gathering ? t.resume : bit + (frozen ? 12 * read : codes.position(read));
    gathering = gathering ? t.gathering : why == CLEAR && count < SHORT_RUN;
    for (u32 i = 0; i < EACH; i++)
      if (first + i >= count) nodes[i] = LITERAL;

    // Measure, place and write.
    if (!frozen) build_table(nodes, t);
    u32 length = 0, total;
    u64 stack = 0;
    for (u32 i = 0; i < EACH; i++) {
      if (first + i >= count) continue;
      length += nodes[i] & LITERAL ? 1 : (t.strings[nodes[i]] & 0xffff) + 1;
      stack = stack << 16 | nodes[i];
    }
    u32 end = written + running_sum(length, total, t);
    write_strings(s, stack, end - length, end, t);
    written += total;
    frozen = why == FULL;
    __syncthreads();
  }
  if (threadIdx.x == 0)
    p.outcomes[blockIdx.x] = {min(written, s.pixels), written < s.pixels && why == BAD};
}
