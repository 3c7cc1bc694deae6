// Deflate (RFC 1951), in runs that are coded side by side. A block of threads takes a run.
//
// One kernel finds the tokens, by choosing among the matches along the links of deflate_links.cu.
// The host then fits codes to the tokens' counts, which tells it where each run's bits go, and the
// other kernel writes them there.
#include "png/run.cuh"
#include "prefix.cuh"

// A thread's share of a run, where its bytes or tokens must be taken in order.
constexpr u32 SHARE = (DEFLATE_RUN + THREADS - 1) / THREADS;

// Of a length less MIN_MATCH, and of a distance less 1.
DEVICE u32 length_bits(u32 value) { return value == 255 ? 0 : 29 - __clz(value | 4); }
DEVICE u32 distance_bits(u32 value) { return 30 - __clz(value | 2); }

struct Symbol {
  // Its extra bits are the lowest of the token.
  u32 number, extra_bits;
};

DEVICE Symbol symbol_of(u32 token) {
  if (token < LENGTH_TOKEN) return {token, 0};
  if (token >= DISTANCE_TOKEN) {
    const u32 value = token - DISTANCE_TOKEN, bits = distance_bits(value);
    return {FIRST_DISTANCE_SYMBOL + 2 * bits + (value >> bits), bits};
  }
  const u32 value = token - LENGTH_TOKEN, bits = length_bits(value);
  return {value == 255 ? 285 : 257 + 4 * bits + (value >> bits), bits};
}

struct Match {
  // With a distance of 0 there is none.
  u32 length = MIN_MATCH - 1, distance = 0;

  // In bits.
  DEVICE i32 saving(const Run& run) const {
    if (!distance) return 0;
    const i32 symbols = distance == 1 || distance == run.row_bytes ? USUAL_MATCH_BITS : MATCH_BITS;
    const i32 extra = length_bits(length - MIN_MATCH) + distance_bits(distance - 1);
    return i32(length) * LITERAL_BITS - symbols - extra;
  }
};

static_assert(CHAIN_AHEAD < MIN_MATCH, "a search reads no link past its run");

// Tries the byte before, the row above, and then two chains. Each must be longer than the best.
DEVICE Match best_match(const Run& run, const u16* links, u32 at) {
  const u32 limit = min(run.end - at, MAX_MATCH), reach = min(at, MAX_DISTANCE);
  Match best;
  auto consider = [&](u32 distance) {
    if (distance > reach || best.length >= limit) return;
    if (run.byte_at(at + best.length) != run.byte_at(at + best.length - distance)) return;
    const Match other{run.common_length(at, at - distance, limit), distance};
    if (other.length > best.length && other.saving(run) > best.saving(run)) best = other;
  };
  consider(1);
  consider(run.row_bytes);
  auto follow_chain = [&](u32 from) {
    for (u32 depth = 0, distance = 0; depth < CHAIN_DEPTH && best.length < limit; depth++) {
      const u32 link = __ldg(links + from - distance);
      distance += link;
      if (!link || distance > reach) break;
      consider(distance);
    }
  };
  follow_chain(at);
  follow_chain(at + CHAIN_AHEAD);
  return best;
}

// Here places count from the run's start.
struct Parsing {
  // The best match at each place, and none at the run's end.
  u16 distances[DEFLATE_RUN + 2];
  u8 lengths[DEFLATE_RUN + 4];
  // The first place past its own share that the tokens from each place lead to.
  u16 exits[DEFLATE_RUN];
  // The first place in each share at which a token starts, if there is one.
  u16 entries[THREADS];
  u32 counts[DEFLATE_SYMBOLS];
  u64 sums[WARPS];

  DEVICE Match match_at(u32 at) const { return {lengths[at] + MIN_MATCH, distances[at]}; }

  // How many bytes the token at a place stands for.
  DEVICE u32 step_at(const Run& run, u32 at) const {
    const Match own = match_at(at);
    if (!own.distance) return 1;
    const bool yields = match_at(at + 1).saving(run) > own.saving(run) + LAZY_BITS;
    return yields && own.length < MAX_MATCH ? 1 : own.length;
  }
};

// Every place gets its best match. Which of them are used depends on where the last one ended, so
// each thread works out where any way into its share would leave it, one thread follows those exits
// through the run, and each then writes its own tokens. A barrier ends each of these steps.
KERNEL find_tokens(MatchParams p) {
  __shared__ Parsing s;
  const Run run(p);
  if (run.start >= run.end) return;
  const u32 length = run.end - run.start;
  u32 sum = 0, weighted_sum = 0;
  for (u32 at = threadIdx.x; at < length; at += THREADS) {
    const Match best = best_match(run, p.links + run.offset, run.start + at);
    s.lengths[at] = best.length - MIN_MATCH, s.distances[at] = best.distance;
    sum += run.byte_at(run.start + at);
    weighted_sum += run.byte_at(run.start + at) * (length - at);
  }
  if (threadIdx.x == 0) s.lengths[length] = s.distances[length] = 0;
  for (u32 i = threadIdx.x; i < DEFLATE_SYMBOLS; i += THREADS) s.counts[i] = 0;
  s.entries[threadIdx.x] = length;
  __syncthreads();

  const u32 first = threadIdx.x * SHARE, end = min(first + SHARE, length);
  for (u32 at = end; at-- > first;) {
    const u32 next = at + s.step_at(run, at);
    s.exits[at] = next < end ? s.exits[next] : next;
  }
  __syncthreads();

  if (threadIdx.x == 0)
    for (u32 at = 0; at < length; at = s.exits[at]) s.entries[at / SHARE] = at;
  __syncthreads();

  u32 count = 0;
  for (u32 at = s.entries[threadIdx.x], step; at < end; at += step) {
    step = s.step_at(run, at);
    count += step > 1 ? 2 : 1;
  }
  const Prefix<u64> placed = prefix_sum(u64(sum) << 32 | count, s.sums);
  u16* out = p.tokens + run.offset + run.start + u32(placed.before);
  auto put = [&](u32 token) { *out++ = token, atomicAdd(&s.counts[symbol_of(token).number], 1); };
  for (u32 at = s.entries[threadIdx.x], step; at < end; at += step) {
    step = s.step_at(run, at);
    put(step > 1 ? LENGTH_TOKEN + step - MIN_MATCH : run.byte_at(run.start + at));
    if (step > 1) put(DISTANCE_TOKEN + s.distances[at] - 1);
  }
  const u64 all_weighted = prefix_sum(u64(weighted_sum), s.sums).total;

  RunSummary& summary = p.summaries[run.number];
  for (u32 i = threadIdx.x; i < DEFLATE_SYMBOLS; i += THREADS) summary.counts[i] = s.counts[i];
  if (threadIdx.x) return;
  summary.weighted_sum = all_weighted;
  summary.sum = placed.total >> 32, summary.tokens = u32(placed.total);
}

// Each thread counts the bits of its share of the tokens, and a prefix sum places them. Threads
// share their first and last words with others. The barrier publishes the codes.
KERNEL code_tokens(DeflateParams p) {
  __shared__ u32 codes[DEFLATE_SYMBOLS], sums[WARPS];
  const RunPlace place = p.places[blockIdx.x];
  for (u32 i = threadIdx.x; i < DEFLATE_SYMBOLS; i += THREADS)
    codes[i] = p.codes[place.codes].by_symbol[i];
  __syncthreads();

  const u16* tokens = p.tokens + place.offset;
  const u32 share = (place.tokens + THREADS - 1) / THREADS;
  const u32 first = threadIdx.x * share, end = min(first + share, place.tokens);
  u32 bits = 0;
  for (u32 i = first; i < end; i++) {
    const Symbol symbol = symbol_of(__ldg(tokens + i));
    bits += (codes[symbol.number] & 255) + symbol.extra_bits;
  }
  const u64 start = place.first_bit + prefix_sum(bits, sums).before;

  u32* word = p.words + start / 32;
  u32 count = start % 32;
  u64 pending = 0;
  for (u32 i = first; i < end; i++) {
    const u32 token = __ldg(tokens + i);
    const auto [number, extra_bits] = symbol_of(token);
    const u32 length = codes[number] & 255, extra = token & (1 << extra_bits) - 1;
    pending |= u64(codes[number] >> 8 | extra << length) << count;
    count += length + extra_bits;
    if (count < 32) continue;
    atomicOr(word++, u32(pending));
    pending >>= 32, count -= 32;
  }
  if (pending) atomicOr(word, u32(pending));
}
