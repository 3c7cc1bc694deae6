// Converts frames to another colour space: a thread to a pixel, with no barrier. Levels become
// light by a table, light goes through a matrix, and a second table codes it. The twin is
// src/cpu/color.rs.
#include "pixel.cuh"

struct Light {
  f32 of[3];
};

template <class Pixel>
DEVICE Light from_curves(const ConvertParams& p, Pixel pixel) {
  Light light;
  for (u32 c = 0; c < 3; c++)
    light.of[c] = __ldg(p.table + c * (HIGHEST<Pixel> + 1) + u32(level(pixel, c)));
  return light;
}

DEVICE void put_larger_first(u32& a, u32& b) {
  u32 larger = max(a, b);
  b = min(a, b);
  a = larger;
}

// Interpolates in the simplex round the pixel: from its cell's first corner, a step along each
// axis, starting with the one along which the pixel lies furthest.
template <class Pixel>
DEVICE Light from_grid(const ConvertParams& p, Pixel pixel) {
  constexpr u32 highest = HIGHEST<Pixel>;
  // How far along the axis the pixel lies, above the stride of that axis. No grid has a stride
  // of 16 bits.
  u32 steps[5] = {};
  u32 point = 0, stride = 1;
  for (u32 axis = 0; axis < 4; axis++) {
    if (axis == p.grid_inputs) break;
    u32 place = u32(level(pixel, axis)) * (p.grid_points - 1);
    u32 cell = min(place / highest, p.grid_points - 2);
    steps[axis] = (place - cell * highest) << 16 | stride;
    point += cell * stride;
    stride *= p.grid_points;
  }
  for (u32 end = 3; end > 0; end--)
    for (u32 at = 0; at < end; at++) put_larger_first(steps[at], steps[at + 1]);

  Light roots = {};
  u32 left = highest;
  for (u32 step : steps) {
    f32 weight = f32(left - (step >> 16)) / f32(highest);
    for (u32 c = 0; c < 3; c++) roots.of[c] += weight * __ldg(p.table + 3 * point + c);
    left = step >> 16;
    point += step & 0xffff;
  }
  for (f32& root : roots.of) root *= root;
  return roots;
}

// Squeezes all that is brighter than the knee in below white, and keeps its hue.
DEVICE Light squeeze(Light light, f32 knee) {
  f32 peak = fmaxf(light.of[0], fmaxf(light.of[1], light.of[2]));
  if (peak <= knee) return light;
  f32 room = 1.0f - knee, excess = peak - knee;
  f32 scale = (knee + room * excess / (room + excess)) / peak;
  for (f32& part : light.of) part *= scale;
  return light;
}

// Interpolates in a curve that is tabulated from 0 to 1.
DEVICE f32 look_up(const f32* curve, f32 at) {
  f32 place = fminf(fmaxf(at, 0.0f), 1.0f) * f32(CURVE_STEPS);
  u32 step = min(u32(place), CURVE_STEPS - 1);
  f32 low = __ldg(curve + step), high = __ldg(curve + step + 1);
  return low + (high - low) * (place - f32(step));
}

// Scales all channels alike, by a function of their luminance.
DEVICE Light with_gain(const ConvertParams& p, Light light) {
  f32 luminance = p.gain_weights[0] * light.of[0] + p.gain_weights[1] * light.of[1] +
                  p.gain_weights[2] * light.of[2];
  f32 factor = look_up(p.gains, sqrtf(luminance));
  for (f32& part : light.of) part *= factor;
  return light;
}

template <class Pixel>
DEVICE void convert_pixels(const ConvertParams& p) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (at >= p.pixels) return;
  const Pixel pixel = pixels_of<Pixel>(p.source)[at];
  Light own = p.grid_inputs ? from_grid(p, pixel) : from_curves(p, pixel);
  if (p.gains) own = with_gain(p, own);
  Light light;
  for (u32 c = 0; c < 3; c++)
    light.of[c] = p.matrix[3 * c] * own.of[0] + p.matrix[3 * c + 1] * own.of[1] +
                  p.matrix[3 * c + 2] * own.of[2];
  light = squeeze(light, p.knee);

  // Black ink lay where alpha goes.
  Pixel out = (p.grid_inputs == 4 ? Pixel(HIGHEST<Pixel>) : level(pixel, 3)) << 3 * DEPTH<Pixel>;
  for (u32 c = 0; c < 3; c++) {
    f32 coded = look_up(p.levels + c * p.levels_stride, light.of[c]);
    out |= Pixel(u32(coded * f32(HIGHEST<Pixel>) + 0.5f)) << DEPTH<Pixel> * c;
  }
  pixels_of<Pixel>(p.frames)[at] = out;
}

KERNEL convert_color(ConvertParams p) { convert_pixels<u32>(p); }
KERNEL convert_color_16(ConvertParams p) { convert_pixels<u64>(p); }
