// Arrays, texture objects and the texture unit. Coordinates are unnormalised.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "block.h"

enum Format : u32 { BYTE = 1, WORD = 3, FLOAT = 0x20 };
enum Edge : u32 { CLAMP = 1, BORDER = 3 };

u64 Rows::texel_bytes() const { return channels * (format == BYTE ? 1 : 4); }

// The layouts of CUDA_ARRAY_DESCRIPTOR, CUDA_RESOURCE_DESC and CUDA_TEXTURE_DESC.
struct ArrayDescription {
  u64 width, height;
  u32 format, channels;
};
struct ResourceDescription {
  enum : u32 { ARRAY = 0, PITCHED = 3 } kind;
  u64 array_or_address;
  u32 format, channels;
  u64 width, height, pitch;
};
struct Sampling {
  Edge edges[3];
  u32 linear, flags;
};

struct TextureObject : Object {
  Rows rows;
  Sampling sampling;
  const Card* card;
};

static Rows rows_of(u64 address, u32 format, u32 channels, u64 width, u64 height, u64 pitch) {
  require(format == BYTE || format == WORD || format == FLOAT, NOT_SUPPORTED);
  require((channels == 1 || channels == 4) && width > 0 && height > 0);
  Rows rows;
  rows.address = address, rows.format = format, rows.channels = channels;
  rows.width = width, rows.height = height, rows.pitch = pitch;
  return rows;
}

API cuArrayCreate_v2(Rows** array, const ArrayDescription* d) {
  return call_on_card(__func__, [&](Card& card) {
    require(d->width <= card[MAX_ARRAY_WIDTH] && d->height <= card[MAX_ARRAY_HEIGHT]);
    Rows rows = rows_of(0, d->format, d->channels, d->width, d->height, 0);
    rows.pitch = rows.width * rows.texel_bytes();
    rows.address = allocate(card, rows.pitch * rows.height, false);
    *array = card.add(std::make_shared<Rows>(rows));
  });
}

API cuArrayDestroy(void* array) {
  return call_on_card(__func__,
                      [&](Card& card) { release(card, card.remove<Rows>(array)->address, false); });
}

static Rows pitched_rows(const Card& card, const ResourceDescription& d) {
  const Rows rows = rows_of(d.array_or_address, d.format, d.channels, d.width, d.height, d.pitch);
  const u64 row_bytes = rows.width * rows.texel_bytes();
  require(rows.address % card[TEXTURE_ALIGNMENT] == 0 && rows.pitch % card[PITCH_ALIGNMENT] == 0);
  require(rows.width <= card[MAX_TEXTURE_WIDTH] && rows.height <= card[MAX_TEXTURE_HEIGHT]);
  require(row_bytes <= rows.pitch && rows.pitch <= card[MAX_TEXTURE_PITCH]);
  require(can_reach(card, rows.address, (rows.height - 1) * rows.pitch + row_bytes));
  return rows;
}

API cuTexObjectCreate(TextureObject** handle, const ResourceDescription* resource,
                      const Sampling* sampling, const void* view) {
  return call_on_card(__func__, [&](Card& card) {
    require(!view && !sampling->flags, NOT_SUPPORTED);
    for (Edge edge : sampling->edges) require(edge == CLAMP || edge == BORDER, NOT_SUPPORTED);
    require(resource->kind == resource->ARRAY || resource->kind == resource->PITCHED,
            NOT_SUPPORTED);
    // It is never deleted, so that a kernel can be caught using it after it was destroyed.
    std::shared_ptr<TextureObject> texture(new TextureObject, [](TextureObject*) {});
    texture->rows = resource->kind == resource->ARRAY
                        ? *card.find<Rows>(reinterpret_cast<void*>(resource->array_or_address))
                        : pitched_rows(card, *resource);
    require(!sampling->linear || texture->rows.format != WORD);
    texture->sampling = *sampling;
    texture->card = &card;
    *handle = card.add(texture);
  });
}

API cuTexObjectDestroy(void* texture) {
  return call_on_card(__func__,
                      [&](Card& card) { card.remove<TextureObject>(texture)->card = nullptr; });
}

// Copies one texel, or leaves `texel` alone if it is the border's.
static void fetch(const TextureObject& texture, f32 x, f32 y, void* texel) {
  const Rows& rows = texture.rows;
  const f32 column = std::clamp(x, 0.0f, f32(rows.width - 1));
  const f32 row = std::clamp(y, 0.0f, f32(rows.height - 1));
  const Edge* edges = texture.sampling.edges;
  if ((column != x && edges[0] == BORDER) || (row != y && edges[1] == BORDER)) return;
  const u64 address = rows.address + u64(row) * rows.pitch + u64(column) * rows.texel_bytes();
  if (!can_reach(*texture.card, address, rows.texel_bytes()))
    fault(ILLEGAL_ADDRESS, "its texture's memory has been freed");
  memcpy(texel, reinterpret_cast<void*>(address), rows.texel_bytes());
}

void device::sample(Texture handle, f32 x, f32 y, void* texel, size_t bytes) {
  const TextureObject& texture = *reinterpret_cast<TextureObject*>(handle);
  if (texture.card != &block->launch->card)
    fault(ILLEGAL_ADDRESS, "its texture has been destroyed, or is another card's");
  if (texture.rows.format == BYTE || bytes != texture.rows.texel_bytes())
    fault(LAUNCH_FAILED, "the stand-in does not convert texels");
  memset(texel, 0, bytes);
  if (!texture.sampling.linear) return fetch(texture, floorf(x), floorf(y), texel);

  // The texture unit's weights are in 256ths.
  const f32 left = floorf(x - 0.5f), top = floorf(y - 0.5f);
  const f32 across = roundf((x - 0.5f - left) * 256) / 256;
  const f32 down = roundf((y - 0.5f - top) * 256) / 256;
  for (u32 corner = 0; corner < 4; corner++) {
    std::array<f32, 4> value{};
    fetch(texture, left + corner % 2, top + corner / 2, value.data());
    const f32 weight = (corner % 2 ? across : 1 - across) * (corner / 2 ? down : 1 - down);
    for (u32 c = 0; c < texture.rows.channels; c++)
      static_cast<f32*>(texel)[c] += weight * value[c];
  }
}
