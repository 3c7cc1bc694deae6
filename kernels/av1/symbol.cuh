// How a symbol is listed. params.cuh describes one that is ready for the coder.
#pragma once
#include "../prefix.cuh"
#include "params.cuh"

// One that still needs its context's probabilities has this bit, its context, and its value lowest.
constexpr u32 HAS_CONTEXT = 1u << 31;
constexpr u32 VALUE_BITS = 8;
constexpr u32 CERTAIN = 1 << 15;

DEVICE u32 in_context(u32 context, u32 value) {
  return HAS_CONTEXT | context << VALUE_BITS | value;
}
DEVICE u32 context_of(u32 symbol) { return symbol % HAS_CONTEXT >> VALUE_BITS; }
DEVICE u32 value_of(u32 symbol) { return symbol % (1 << VALUE_BITS); }

// For so many values, which have that chance together.
DEVICE u32 bound_of(u32 chance, u32 values) {
  return values << AV1_SHARE_BITS | chance / (CERTAIN / AV1_WHOLE_SHARE);
}

DEVICE u32 between(u32 upper, u32 lower) { return (upper ^ AV1_WHOLE_SHARE) << 16 | lower; }
DEVICE u32 first_value(u32 lower) { return AV1_NO_BOUND << 16 | lower; }

// `chance` is that of a 1.
DEVICE u32 bit_symbol(bool value, u32 chance) {
  return value ? between(bound_of(chance, 1), 0) : first_value(bound_of(chance, 1));
}
