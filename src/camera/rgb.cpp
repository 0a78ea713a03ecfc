#include "camera/rgb.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "camera/default_float_mode.h"
#include "camera/rgb_on_cpu.h"

namespace camber {
namespace {

constexpr uint8_t kLetterboxGray = 114;

void check_size(ImageSize size) {
  const auto [width, height] = size;
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageExtent) {
    reject("a picture's width and height are from 1 to {}, not {}x{}", kMaxImageExtent, width, height);
  }
}

int64_t scaled(int64_t extent, int64_t to, int64_t from) { return (2 * extent * to + from) / (2 * from); }

// The largest size of those proportions that `room` holds.
ImageSize fitted(ImageSize proportions, ImageSize room) {
  return {std::clamp<int64_t>(scaled(proportions.width, room.height, proportions.height), 1, room.width),
          std::clamp<int64_t>(scaled(proportions.height, room.width, proportions.width), 1, room.height)};
}

Rectangle centred(ImageSize size, const Rectangle& in) {
  return {in.left + (in.size.width - size.width) / 2, in.top + (in.size.height - size.height) / 2, size};
}

Rectangle region_of(ImageSize frame, const RgbFormat& format) {
  check_size(frame);
  check_size(format.size);
  if (!format.region) return {0, 0, frame};
  const auto [left, top, size] = *format.region;
  if (std::min(size.width, size.height) < 1) reject("a region of {}x{} pixels is empty", size.width, size.height);
  if (std::min(left, top) < 0 || size.width > frame.width - left || size.height > frame.height - top) {
    reject("the region of {}x{} pixels at ({}, {}) reaches outside the {}x{} frame; clip it, or use a matrix",
           size.width, size.height, left, top, frame.width, frame.height);
  }
  return *format.region;
}

// What is resized to what.
std::pair<Rectangle, Rectangle> source_and_shown(const Rectangle& region, const RgbFormat& format) {
  const Rectangle picture = {0, 0, format.size};
  switch (format.fit) {
    case Fit::Letterbox: return {region, centred(fitted(region.size, format.size), picture)};
    case Fit::LetterboxTopLeft: return {region, {0, 0, fitted(region.size, format.size)}};
    case Fit::Crop: return {centred(fitted(format.size, region.size), region), picture};
    case Fit::Stretch: break;
  }
  return {region, picture};
}

void set_spans(CamberSpan* spans, const Rectangle& rectangle) {
  spans[0] = {static_cast<int>(rectangle.left), static_cast<int>(rectangle.size.width)};
  spans[1] = {static_cast<int>(rectangle.top), static_cast<int>(rectangle.size.height)};
}

void set_weights(CamberPicture& plan, ColorSpace colors) {
  constexpr std::array<std::array<float, 2>, 3> kRedAndBlueInLuma = {
      {{0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}}};
  const auto [red, blue] = kRedAndBlueInLuma[static_cast<size_t>(colors.matrix)];
  const float green = 1 - red - blue;
  plan.black = colors.full_range ? 0 : 16;
  plan.luma_weight = colors.full_range ? 1 : 255.0F / 219;
  plan.blue_of_u = 2 * (1 - blue) * (colors.full_range ? 1 : 255.0F / 224);
  plan.red_of_v = 2 * (1 - red) * (colors.full_range ? 1 : 255.0F / 224);
  plan.green_of_u = -plan.blue_of_u * blue / green;
  plan.green_of_v = -plan.red_of_v * red / green;
}

void check_format(ImageSize frame, const RgbPicture& picture) {
  const RgbFormat& format = picture.format;
  region_of(frame, format);
  if (format.matrix && (format.region || format.fit != Fit::Stretch)) {
    reject("a matrix says all of what a picture shows, so it goes with no region and no fit");
  }
  for (int c = 0; c < 3; ++c) {
    if (!std::isfinite(format.mean[c]) || !std::isnormal(format.deviation[c])) {
      reject("a mean is finite and a deviation is finite and not zero, but these are {} and {}", format.mean[c],
             format.deviation[c]);
    }
    if (!picture.is_float && (format.mean[c] != 0 || format.deviation[c] != 1)) {
      reject("a uint8 picture cannot be normalised; leave out the mean and the deviation");
    }
  }
}

}  // namespace

Rectangle placement_of(ImageSize frame, const RgbFormat& format) {
  if (format.matrix) reject("a picture under a matrix has no placement; the matrix itself maps it back");
  const Rectangle region = region_of(frame, format);
  const auto [source, shown] = source_and_shown(region, format);
  const auto across = std::bind_front(scaled, shown.size.width);
  const auto down = std::bind_front(scaled, shown.size.height);
  return {shown.left - across(source.left - region.left, source.size.width),
          shown.top - down(source.top - region.top, source.size.height),
          {across(region.size.width, source.size.width), down(region.size.height, source.size.height)}};
}

size_t picture_bytes(const RgbPicture& picture) {
  check_size(picture.format.size);
  return 3 * picture.format.size.width * picture.format.size.height * (picture.is_float ? sizeof(float) : 1);
}

CamberPicture plan_picture(ImageSize frame, const RgbPicture& picture) {
  check_format(frame, picture);
  const RgbFormat& format = picture.format;
  CamberPicture plan = {.width = static_cast<int>(format.size.width),
                        .height = static_cast<int>(format.size.height),
                        .has_matrix = format.matrix.has_value(),
                        .fill = format.matrix && !format.fill ? -1 : format.fill.value_or(kLetterboxGray),
                        .is_bgr = format.order == ChannelOrder::Bgr,
                        .channels_last = format.channels_last,
                        .is_float = picture.is_float};
  const auto [source, shown] = source_and_shown(region_of(frame, format), format);
  set_spans(plan.source, source);
  set_spans(plan.shown, shown);
  if (format.matrix) std::ranges::copy(*format.matrix, plan.matrix);
  std::ranges::copy(format.mean, plan.mean);
  std::ranges::copy(format.deviation, plan.deviation);
  in_default_float_mode([&] { set_weights(plan, picture.colors); });
  return plan;
}

void check_picture(const FrameBuffers& frame, const FrameLayout& layout, const RgbPicture& picture, size_t size) {
  layout.check(frame);
  check_format(layout.size(), picture);
  if (size != picture_bytes(picture)) {
    reject("a {}x{} picture of {} has {} bytes, not {}", picture.format.size.width, picture.format.size.height,
           picture.is_float ? "float32" : "uint8", picture_bytes(picture), size);
  }
  ensure(picture.instructions <= best_instruction_set(), "this processor has the warp's instruction set");
}

void warp_rgb(const FrameBuffers& frame, const FrameLayout& layout, const RgbPicture& picture, std::span<uint8_t> out) {
  check_picture(frame, layout, picture, out.size());
  const CamberPicture plan = plan_picture(layout.size(), picture);
  in_default_float_mode([&] { write_picture(frame, layout, plan, picture.instructions, out.data()); });
}

}  // namespace camber
