#include "camera/rgb.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <vector>

#include "camera/rgb_pixel.h"
#include "camera/samples.h"

namespace camber {
namespace {

using Bytes = std::vector<uint8_t>;

class RandomPictures : public testing::TestWithParam<PixelFormat> {
 protected:
  int64_t from(int64_t least, int64_t most) { return least + random_() % (most - least + 1); }
  float within(float limit) { return std::uniform_real_distribution(-limit, limit)(random_); }

  FrameLayout any_layout() {
    const Component& chroma = facts_of(GetParam()).components[1];
    const ImageSize size = {from(1, 2 << from(0, 8)) << chroma.x_shift, from(1, 9) << chroma.y_shift};
    const int64_t stride = FrameLayout(size, GetParam()).stride() + 2 * from(0, 3);
    return {size, GetParam(), {&stride, 1}};
  }

  RgbPicture any_picture() {
    RgbPicture picture = {.format = {.size = {from(1, 2 << from(0, 9)), from(1, 12)},
                                     .order = static_cast<ChannelOrder>(from(0, 1)),
                                     .channels_last = from(0, 1) == 0},
                          .colors = {static_cast<ColorMatrix>(from(0, 2)), from(0, 1) == 0},
                          .is_float = from(0, 1) == 0};
    if (from(0, 1) == 0) picture.format.fill = from(0, 255);
    if (picture.is_float && from(0, 1) == 0) picture.format.mean = {within(99), within(99), within(99)};
    if (picture.is_float && from(0, 1) == 0) picture.format.deviation = {1, within(99), 255};
    return picture;
  }

  // Each plane ends at its last pixel, so that the address sanitizer sees any read beyond it.
  void expect_definition(const FrameLayout& layout, RgbPicture picture) {
    std::array<Bytes, kMaxPlanes> planes;
    FrameBuffers frame;
    frame.count = layout.facts().plane_count;
    for (int plane = 0; plane < frame.count; ++plane) {
      planes[plane].resize(layout.plane_bytes(plane));
      std::ranges::generate(planes[plane], std::ref(random_));
      frame.buffers[plane] = planes[plane];
    }
    const CamberFrame samples = samples_of(frame, layout);
    const CamberPicture plan = plan_picture(layout.size(), picture);
    Bytes expected(picture_bytes(picture));
    for (int pixel = 0; pixel < plan.width * plan.height; ++pixel) {
      camber_write_pixel(&samples, &plan, pixel, expected.data());
    }
    for (const InstructionSet instructions : {InstructionSet::Portable, InstructionSet::Avx2, InstructionSet::Avx512}) {
      if (instructions > best_instruction_set()) continue;
      picture.instructions = instructions;
      Bytes actual(expected.size(), 0xA5);
      warp_rgb(frame, layout, picture, actual);
      ASSERT_TRUE(actual == expected) << samples.width << "x" << samples.height << " to " << plan.width << "x"
                                      << plan.height << ", instruction set " << static_cast<int>(instructions);
    }
  }

 private:
  std::mt19937 random_{1};
};

TEST_P(RandomPictures, ResizingMatchesTheDefinition) {
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    const FrameLayout layout = any_layout();
    const auto [width, height] = layout.size();
    RgbPicture picture = any_picture();
    picture.format.fit = static_cast<Fit>(from(0, 3));
    const ImageSize part = {from(1, width), from(1, height)};
    if (trial % 2 == 0) picture.format.region = {from(0, width - part.width), from(0, height - part.height), part};
    if (trial % 5 == 0) picture.format.size = trial % 2 == 0 ? part : layout.size();
    if (trial % 7 == 0) picture.format.size = {(width + 1) / 2, (height + 1) / 2};
    expect_definition(layout, picture);
  }
}

// Rows that adjoin are copied as one, and wide ones are made in several strips.
TEST_P(RandomPictures, PackedAndWideFramesAtTheirOwnSizeMatchTheDefinition) {
  for (int trial = 0; trial < 40 && !HasFailure(); ++trial) {
    const FrameLayout layout({2 * from(1, trial % 4 == 0 ? 2200 : 100), 2 * from(1, 3)}, GetParam());
    const auto [width, height] = layout.size();
    RgbPicture picture = any_picture();
    if (trial % 2 == 0) picture = {.format = {.order = picture.format.order, .channels_last = true}};
    const int64_t left = trial % 3 == 0 ? 1 : 0;
    const int64_t top = from(0, 1);
    picture.format.region = {left, top, {width - left, height - top}};
    picture.format.fit = Fit::Letterbox;
    const int64_t margin = from(0, 1) * 3;
    picture.format.size = {width - left + (trial % 5 == 0 ? margin : 0), height - top + (trial % 5 == 0 ? 0 : margin)};
    expect_definition(layout, picture);
  }
}

TEST_P(RandomPictures, AnyMatrixMatchesTheDefinition) {
  const std::array<float, 9> odd = {0, 0, 1, -1, 3e38F, 1e-42F, INFINITY, -INFINITY, NAN};
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    RgbPicture picture = any_picture();
    WarpMatrix& matrix = picture.format.matrix.emplace(WarpMatrix{
        1 + within(1), within(1), within(9), within(0.05F), 1 + within(1), within(4), within(2e-3F), within(0.01F), 1});
    if (trial % 4 == 0) std::ranges::generate(matrix, [&] { return odd[from(0, odd.size() - 1)]; });
    expect_definition(any_layout(), picture);
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomPictures,
                         testing::Values(PixelFormat::Nv12, PixelFormat::Nv21, PixelFormat::I420, PixelFormat::Yuyv,
                                         PixelFormat::Uyvy, PixelFormat::Rgb, PixelFormat::Bgr, PixelFormat::Gray),
                         [](const auto& each) { return std::string(facts_of(each.param).name); });

TEST(ResizeTaps, HoldAtTheLargestSizes) {
  constexpr int kMost = kMaxImageExtent;
  EXPECT_THAT(camber_resize_taps(kMost - 1, kMost, {0, kMost}, 0), testing::FieldsAre(kMost - 1, kMost - 1, 0));
  EXPECT_THAT(camber_resize_taps(kMost - 2, kMost, {0, kMost}, 1),
              testing::FieldsAre(kMost / 2 - 2, kMost / 2 - 1, 0.75));
  EXPECT_THAT(camber_resize_taps(0, kMost, {kMost - 1, 1}, 1), testing::FieldsAre(kMost / 2 - 1, kMost / 2 - 1, 0));
}

}  // namespace
}  // namespace camber
