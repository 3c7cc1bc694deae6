// Prepares deflate's search for matches: one kernel hashes the bytes at every place, and the other
// links each place to the last one with the same hash. A block of threads takes a run, and its
// links may reach back into the runs before it.
#include "png/run.cuh"

// In a stretch of equal bytes, all places would share a hash and fill its chain. So there the hash
// also covers how far the stretch goes on, and what follows it.
KERNEL hash_places(MatchParams p) {
  const Run run(p);
  const u32 mask = NONE >> 32 - 8 * p.hashed_bytes;
  for (u32 at = run.start + threadIdx.x; at < run.end; at += THREADS) {
    u32 key = run.word_at(at) & mask;
    if (key == ((key & 255) * 0x01010101 & mask)) {
      const u32 stretch = 1 + run.common_length(at, at + 1, MAX_MATCH - 1);
      key = key & 255 | (run.word_at(at + stretch) & 0xffff) << 8 | stretch << 24;
    }
    p.tokens[run.offset + at] = key * HASH_FACTOR >> 32 - HASH_BITS;
  }
}

// The lanes that have the same hash as this one.
DEVICE u32 lanes_alike(u32 hash, bool is_there) {
  u32 alike = __ballot_sync(ALL_LANES, is_there);
#pragma unroll
  for (u32 bit = 0; bit < HASH_BITS; bit++) {
    const u32 set = __ballot_sync(ALL_LANES, hash >> bit & 1);
    alike &= hash >> bit & 1 ? set : ~set;
  }
  return alike;
}

// `after_last` has, for each hash, 1 more than the last place with it. It is cleared, and filled
// from the bytes before the run. Then the warps take turns with it, and a barrier ends each of
// these steps.
KERNEL link_places(MatchParams p) {
  __shared__ u32 after_last[1 << HASH_BITS];
  const Run run(p);
  if (run.start >= run.end) return;
  const u16* hashes = p.tokens + run.offset;
  for (u32 i = threadIdx.x; i < 1 << HASH_BITS; i += THREADS) after_last[i] = 0;
  __syncthreads();
#pragma unroll 8
  for (u32 at = run.start - min(run.start, MAX_DISTANCE) + threadIdx.x; at < run.start;
       at += THREADS) {
    const u32 hash = __ldg(hashes + at);
    if (at + 1 == run.start || hash != __ldg(hashes + at + 1)) atomicMax(&after_last[hash], at + 1);
  }
  __syncthreads();

  for (u32 first = run.start; first < run.end; first += THREADS) {
    const u32 at = first + threadIdx.x;
    const bool is_there = at < run.end;
    const u32 hash = is_there ? __ldg(hashes + at) : 0, alike = lanes_alike(hash, is_there);
    const u32 earlier = alike & (1u << lane_id()) - 1;
    u32 after = 0;
    for (u32 turn = 0; turn < WARPS; turn++) {
      if (turn == warp_id()) {
        after = earlier ? at - lane_id() + 32 - __clz(earlier) : after_last[hash];
        __syncwarp();
        if (alike >> lane_id() == 1) after_last[hash] = at + 1;
      }
      __syncthreads();
    }
    const u32 distance = at + 1 - after;
    if (is_there) p.links[run.offset + at] = after && distance <= MAX_DISTANCE ? distance : 0;
  }
}
