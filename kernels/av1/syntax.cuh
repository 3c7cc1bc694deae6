// Turns blocks into symbols, by sections 5.11 and 8.3.2. The twin is src/cpu/av1/syntax.rs.
//
// Each function calls put(symbol) for its symbols, in the order of a file.
#pragma once
#include "symbol.cuh"
#include "work.cuh"

constexpr u32 LUMA_MODES = 13;
constexpr u32 SPLIT = 3;
// Symbols with contexts tell a level up to this, and plain bits tell the rest.
constexpr u32 MAX_TOLD_LEVEL = 15;

// The low bits of `number`, from the highest down.
template <class Put>
DEVICE void put_bits(u32 number, u32 count, Put put) {
#pragma unroll 1
  while (count--) put(bit_symbol(number >> count & 1, CERTAIN / 2));
}

// One of 2^bits equal parts of a list.
struct Piece {
  u32 number, bits;

  DEVICE u32 first(u32 length) const { return length * number >> bits; }
  DEVICE u32 end(u32 length) const { return length * (number + 1) >> bits; }
};

// Those of one plane of a block.
struct Levels {
  const i16* values;
  u32 pitch, size;
  const u16* scan;
  u32 end;

  DEVICE u32 side() const { return AV1_CELL << size; }
  // Its column and its row.
  DEVICE Point position(u32 rank) const {
    const u32 both = __ldg(scan + rank);
    return {both >> size + 2, both & side() - 1};
  }
  DEVICE i32 at(u32 column, u32 row) const { return values[column * pitch + row]; }
  DEVICE u32 told(u32 column, u32 row) const {
    return max(column, row) < side() ? min(u32(abs(at(column, row))), MAX_TOLD_LEVEL) : 0;
  }

  // From the last to the first, each in the context of those that are already told.
  template <class Put>
  DEVICE void magnitudes(u32 group, Piece piece, Put put) const {
#pragma unroll 1
    for (u32 rank = end - piece.first(end); rank-- > end - piece.end(end);) {
      const auto [x, y] = position(rank);
      const u32 level = told(x, y);
      const u32 near[5] = {told(x + 1, y), told(x, y + 1), told(x + 1, y + 1), told(x + 2, y),
                           told(x, y + 2)};
      if (rank + 1 == end) {
        const u32 area = side() * side();
        const u32 context = (rank > 0) + (rank > area / 8) + (rank > area / 4);
        put(in_context(group + AV1_LAST_CONTEXTS + context, min(level, 3u) - 1));
      } else {
        u32 sum = 1;
#pragma unroll
        for (u32 other : near) sum += min(other, 3u);
        const u32 context = rank == 0 ? 0 : min(sum / 2, 4u) + (x + y < 2 ? 1 : x + y < 4 ? 6 : 11);
        put(in_context(group + AV1_BASE_CONTEXTS + context, min(level, 3u)));
      }
      const u32 context = min((near[0] + near[1] + near[2] + 1) / 2, 6u) + 7 * min(max(x, y), 2u);
#pragma unroll 1
      for (u32 from = 3; from <= min(level, MAX_TOLD_LEVEL - 1); from += 3)
        put(in_context(group + AV1_RANGE_CONTEXTS + context, min(level - from, 3u)));
    }
  }

  template <class Put>
  DEVICE void signs_and_rests(u32 first_context, Piece piece, Put put) const {
#pragma unroll 1
    for (u32 rank = piece.first(end); rank < piece.end(end); rank++) {
      const auto [x, y] = position(rank);
      const i32 level = at(x, y);
      if (level == 0) continue;
      put(rank == 0 ? in_context(first_context, level < 0) : bit_symbol(level < 0, CERTAIN / 2));
      const i32 rest = abs(level) - (MAX_TOLD_LEVEL - 1);
      if (rest > 0) put_bits(rest, 2 * (31 - __clz(rest)) + 1, put);
    }
  }
};

struct BlockSyntax {
  const Av1Work& work;
  Rect tile;
  u32 x, y;
  const Av1Cell& cell;
  // Of its unit.
  const i16* values;

  // The cell above or to the left of a square, so many pixels along its side. It is null outside.
  DEVICE const Av1Cell* neighbour(bool is_left, Point square, u32 along) const {
    if (is_left)
      return square.x > tile.left ? &cell_at(work, square.x - 1, square.y + along) : nullptr;
    return square.y > tile.top ? &cell_at(work, square.x + along, square.y - 1) : nullptr;
  }
  DEVICE const Av1Cell* above() const { return neighbour(false, {x, y}, 0); }
  DEVICE const Av1Cell* left() const { return neighbour(true, {x, y}, 0); }

  DEVICE const Av1Mode& mode(const Av1Cell& of, u32 kind) const {
    return work.tables->modes[of.modes[kind]];
  }

  DEVICE bool has_chroma() const {
    const bool is_shared = cell.size < work.layout.chroma_shift;
    return work.layout.planes > 1 && (!is_shared || x & y & AV1_CELL);
  }

  // Those of every square that starts where the block does, from a superblock down.
  template <class Put>
  DEVICE void partitions(Put put) const {
    const u32 largest = __ffs((x | y | 2 * AV1_UNIT) / AV1_CELL) - 1;
#pragma unroll 1
    for (u32 size = largest; size > 0 && size >= cell.size; size--) {
      auto is_smaller = [&](const Av1Cell* other) { return other && other->size < size; };
      const u32 context =
          AV1_PARTITION_CONTEXTS + 4 * (size - 1) + 2 * is_smaller(left()) + is_smaller(above());
      const u32 half = AV1_CELL << size - 1;
      const bool has_right = x + half < work.layout.width,
                 has_below = y + half < work.layout.height;
      if (has_right && has_below) put(in_context(context, cell.size < size ? SPLIT : 0));
      if (has_right != has_below)
        put(in_context(context, has_right ? AV1_SPLIT_AT_BOTTOM : AV1_SPLIT_AT_RIGHT));
    }
  }

  // It is told by its distance from a guess.
  template <class Put>
  DEVICE void segment(Put put) const {
    u32 guess = above() ? above()->segment : left() ? left()->segment : 0;
    u32 agreement = 0;
    if (above() && left()) {
      const u32 corner = cell_at(work, x - 1, y - 1).segment, beside = left()->segment;
      agreement = min((corner == guess) + (corner == beside) + (guess == beside), 2);
      if (corner != guess) guess = beside;
    }
    const u32 both_ways = min(guess, AV1_SEGMENTS - 1 - guess);
    const u32 distance = abs(i32(cell.segment - guess));
    const u32 value =
        distance <= both_ways ? 2 * distance - (cell.segment > guess) : distance + both_ways;
    put(in_context(AV1_SEGMENT_CONTEXTS + agreement, value));
  }

  template <class Put>
  DEVICE void angle(u32 kind, Put put) const {
    if (cell.modes[kind] >= AV1_ANGLES || cell.size == 0) return;
    put(in_context(AV1_ANGLE_CONTEXTS + mode(cell, kind).symbol - 1,
                   cell.modes[kind] % AV1_ANGLE_GROUP));
  }

  template <class Put>
  DEVICE void luma_shares(Put put) const {
    auto sign = [&](u32 plane) {
      return (cell.luma_shares[plane] != 0) + (cell.luma_shares[plane] > 0);
    };
    put(in_context(AV1_SHARE_SIGNS_CONTEXT, 3 * sign(0) + sign(1) - 1));
    for (u32 plane = 0; plane < 2; plane++) {
      const u32 context = AV1_SHARE_CONTEXTS + 3 * (sign(plane) - 1) + sign(1 - plane);
      if (sign(plane)) put(in_context(context, abs(cell.luma_shares[plane]) - 1));
    }
  }

  template <class Put>
  DEVICE void header(Put put) const {
    partitions(put);
    put(in_context(AV1_SKIP_CONTEXT, 0));
    if (work.layout.has_segments) segment(put);
    auto context = [&](const Av1Cell* other) { return other ? mode(*other, 0).context : 0; };
    const u32 luma = mode(cell, 0).symbol;
    put(in_context(AV1_LUMA_MODE_CONTEXTS + 5 * context(above()) + context(left()), luma));
    angle(0, put);
    if (!has_chroma()) return;
    put(in_context(AV1_CHROMA_MODE_CONTEXTS + luma, mode(cell, 1).symbol));
    if (cell.modes[1] == AV1_FROM_LUMA) luma_shares(put);
    angle(1, put);
  }

  // The levels round a square in one plane.
  struct Surroundings {
    u32 busy_sides;
    i32 signs;
  };

  DEVICE Surroundings surroundings(u32 plane, Point square, u32 side, u32 shift) const {
    Surroundings found{};
#pragma unroll
    for (u32 is_left = 0; is_left < 2; is_left++) {
      bool has_levels = false;
      for (u32 along = 0; along < side << shift; along += AV1_CELL << shift) {
        const Av1Cell* other = neighbour(is_left, square, along);
        has_levels |= other && other->ends[plane];
        found.signs += other ? other->signs[plane] : 0;
      }
      found.busy_sides += has_levels;
    }
    return found;
  }

  // All that comes before a plane's levels.
  template <class Put>
  DEVICE void lead_in(u32 plane, u32 group, u32 busy_sides, Put put) const {
    const u32 end = cell.ends[plane];
    put(in_context(group + AV1_EMPTY_CONTEXTS + (plane ? busy_sides : 0), end == 0));
    if (end == 0) return;
    if (plane == 0 && cell.size < LARGEST_SIZE) {
      // As the format numbers each transform. The first is the lowest digit.
      const u32 value = 0x02431 >> 4 * cell.transform & 15;
      put(in_context(AV1_TRANSFORM_CONTEXTS + LUMA_MODES * cell.size + mode(cell, 0).symbol,
                     value));
    }
    const u32 length = 32 - __clz(end - 1);
    put(in_context(group + AV1_END_CONTEXT, length));
    if (length < 2) return;
    put(in_context(group + AV1_END_BIT_CONTEXTS + length - 2, end - 1 >> length - 2 & 1));
    put_bits(end - 1, length - 2, put);
  }

  // A piece of a plane's magnitudes, or of its signs. Its lead-in comes with the first of all.
  template <class Put>
  DEVICE void plane(u32 plane, bool is_signs, Piece piece, Put put) const {
    if (plane > 0 && !has_chroma()) return;
    const u32 shift = shift_of(work.layout, plane);
    const u32 size = max(u32(cell.size), shift) - shift, side = AV1_CELL << size;
    const Point square{x & 0 - (side << shift), y & 0 - (side << shift)};
    const u32 end = cell.ends[plane];
    const bool is_first =
        is_signs ? piece.first(end) == 0 && piece.end(end) > 0 : piece.number == 0;
    const auto [busy_sides, signs] =
        is_first ? surroundings(plane, square, side, shift) : Surroundings{};
    const u32 group = AV1_LEVEL_CONTEXTS + AV1_GROUP_CONTEXTS * (2 * size + (plane > 0));
    if (is_first && !is_signs) lead_in(plane, group, busy_sides, put);

    const u32 pitch = AV1_UNIT >> shift;
    const u32 first = (square.y % AV1_UNIT >> shift) * pitch + (square.x % AV1_UNIT >> shift);
    const Levels levels{values + plane_start(work.layout, plane) + first, pitch, size,
                        work.tables->scans + first_position(side), end};
    const u32 sign_context = AV1_SIGN_CONTEXTS + 3 * (plane > 0) + (signs != 0) + (signs > 0);
    if (is_signs)
      levels.signs_and_rests(sign_context, piece, put);
    else
      levels.magnitudes(group, piece, put);
  }
};
