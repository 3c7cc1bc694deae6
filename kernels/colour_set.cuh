// A set of colours that many threads fill at once. It cannot hold 0.
#pragma once
#include "instructions.cuh"
#include "pixel.cuh"

DEVICE u32 scramble(u32 v) {
  v = (v ^ v >> 16) * 0x7feb352d;
  v = (v ^ v >> 15) * 0x846ca68b;
  return v ^ v >> 16;
}

// It gives up at 257 colours.
DEVICE void insert(ColourSet& set, u32 colour) {
  u32 slot = scramble(colour);
  for (u32 tries = 0; tries < COLOUR_SLOTS; tries++, slot++) {
    if (load_racing(&set.colours) > 256) return;
    u32 held = load_racing(&set.slots[slot % COLOUR_SLOTS]);
    if (!held) held = atomicCAS(&set.slots[slot % COLOUR_SLOTS], 0u, colour);
    if (!held) atomicAdd(&set.colours, 1u);
    if (!held || held == colour) return;
  }
}

// The whole block calls these two. A barrier must part each from the insertions.
DEVICE void clear(ColourSet& own) {
  for (u32 i = threadIdx.x; i < COLOUR_SLOTS; i += THREADS) own.slots[i] = 0;
  if (threadIdx.x == 0) own.colours = own.pixels = 0;
}

DEVICE void merge(ColourSet& all, const ColourSet& own) {
  if (own.colours > 256) {
    if (threadIdx.x == 0) atomicMax(&all.colours, 257u);
    return;
  }
  for (u32 i = threadIdx.x; i < COLOUR_SLOTS; i += THREADS)
    if (own.slots[i]) insert(all, own.slots[i]);
}
