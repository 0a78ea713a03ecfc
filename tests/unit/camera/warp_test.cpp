#include "camera/warp.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <random>
#include <vector>

#include "base/error.h"
#include "base/nv12.h"

namespace camber {
namespace {

using Bytes = std::vector<uint8_t>;
using testing::Each;
using testing::ElementsAre;

constexpr uint8_t kPadding = 255;
constexpr WarpMatrix kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1};

// The buffer ends at the last pixel, so that the address sanitizer sees any read beyond it.
struct Picture {
  template <class Luma, class Chroma>
  Picture(const NV12Layout& shape, Luma luma, Chroma chroma)
      : layout(shape),
        bytes(shape.uv_offset() + (shape.size().height / 2 - 1) * shape.stride() + shape.size().width, kPadding) {
    for (int y = 0; y < layout.size().height; ++y) {
      for (int x = 0; x < layout.size().width; ++x) {
        bytes[y * layout.stride() + x] = luma(x, y);
        bytes[layout.uv_offset() + y / 2 * layout.stride() + x] = chroma(x);
      }
    }
  }

  Bytes yuv420(const Warp& warp) const {
    Bytes planes(warp.size.width * warp.size.height * 3 / 2);
    warp_yuv420(bytes, layout, warp, planes);
    return planes;
  }
  Bytes luma(const Warp& warp, std::optional<uint8_t> fill = std::nullopt) const {
    Bytes view(warp.size.width * warp.size.height);
    warp_luma(bytes, layout, warp, fill, view);
    return view;
  }

  NV12Layout layout;
  Bytes bytes;
};

Picture counting_picture() {
  return {NV12Layout({8, 6}, {12, 8}), [](int x, int y) { return 8 * y + x; }, [](int x) { return x % 2 ? 200 : 100; }};
}

Picture noise(const NV12Layout& layout, std::mt19937& random) {
  const auto draw = [&](auto...) { return random() % kPadding; };
  return {layout, draw, draw};
}

// The definition, a pixel at a time, sharing no code with the warp. `shrink` is 2 for chroma.
uint8_t sample(const Picture& picture, int64_t start, int shrink, const WarpMatrix& m, float x, float y,
               std::optional<uint8_t> fill = std::nullopt) {
  const float w = (m[6] * shrink * x + m[7] * shrink * y) + m[8];
  const float u = std::nearbyint(((m[0] * x + m[1] * y) + m[2] / shrink) / w);
  const float v = std::nearbyint(((m[3] * x + m[4] * y) + m[5] / shrink) / w);
  const int64_t last_column = picture.layout.size().width / shrink - 1;
  const int64_t last_row = picture.layout.size().height / shrink - 1;
  if (fill && !(u >= 0 && u <= last_column && v >= 0 && v <= last_row)) return *fill;
  const auto clamped = [](float value, int64_t last) -> int64_t { return std::fmin(std::fmax(value, 0.0F), last); };
  return picture.bytes.at(start + clamped(v, last_row) * picture.layout.stride() + clamped(u, last_column) * shrink);
}

Bytes expected_luma(const Picture& picture, const Warp& warp, std::optional<uint8_t> fill) {
  Bytes view;
  for (int y = 0; y < warp.size.height; ++y) {
    for (int x = 0; x < warp.size.width; ++x) view.push_back(sample(picture, 0, 1, warp.matrix, x, y, fill));
  }
  return view;
}

Bytes expected_yuv420(const Picture& picture, const Warp& warp) {
  Bytes planes;
  for (int plane = 0; plane < 6; ++plane) {
    for (int y = 0; y < warp.size.height / 2; ++y) {
      for (int x = 0; x < warp.size.width / 2; ++x) {
        const int column = 2 * x + plane / 2;
        planes.push_back(plane < 4 ? sample(picture, 0, 1, warp.matrix, column, 2 * y + plane % 2)
                                   : sample(picture, picture.layout.uv_offset() + plane - 4, 2, warp.matrix, x, y));
      }
    }
  }
  return planes;
}

void expect_definition(const Picture& picture, Warp warp) {
  SCOPED_TRACE(testing::PrintToString(warp.matrix));
  const Bytes planes = expected_yuv420(picture, warp);
  const Bytes clamped = expected_luma(picture, warp, std::nullopt);
  const Bytes filled = expected_luma(picture, warp, 16);
  for (const InstructionSet set : {InstructionSet::Portable, InstructionSet::Avx2, InstructionSet::Avx512}) {
    if (set > best_instruction_set()) break;
    warp.instructions = set;
    EXPECT_EQ(picture.yuv420(warp), planes);
    EXPECT_EQ(picture.luma(warp), clamped);
    EXPECT_EQ(picture.luma(warp, 16), filled);
  }
}

TEST(Warp, GivesTinygradsKnownAnswers) {
  const Picture picture = counting_picture();
  EXPECT_EQ(picture.yuv420({kIdentity, {4, 4}}),
            (Bytes{0, 2, 16, 18, 8, 10, 24, 26, 1, 3, 17, 19, 9, 11, 25, 27, 100, 100, 100, 100, 200, 200, 200, 200}));
  EXPECT_THAT(picture.luma({{1, 0, 1000, 0, 1, 0, 0, 0, 1}, {4, 4}}, 16), Each(16));
}

TEST(Warp, RoundsTiesToEvenAndNeverShowsPadding) {
  const Picture picture = counting_picture();
  EXPECT_THAT(picture.luma({{1, 0, 0.5, 0, 1, 0, 0, 0, 1}, {9, 1}}), ElementsAre(0, 2, 2, 4, 4, 6, 6, 7, 7));
  EXPECT_THAT(picture.luma({{1, 0, -1.5, 0, 1, 0, 0, 0, 1}, {10, 1}}, 99), ElementsAre(99, 0, 0, 2, 2, 4, 4, 6, 6, 99));
  EXPECT_THAT(picture.yuv420({{1, 0, 0.5, 0, 1, 0.5, 0, 0, 1}, {16, 12}}), Each(testing::Ne(kPadding)));
}

TEST(Warp, MatchesItsDefinitionOnRandomViews) {
  std::mt19937 random(1);
  const auto even_below = [&](int limit) -> int64_t { return 2 + 2 * (random() % (limit / 2)); };
  const auto within = [&](float limit) { return std::uniform_real_distribution(-limit, limit)(random); };
  for (int trial = 0; trial < 60; ++trial) {
    const ImageSize size = {even_below(700), even_below(24)};
    const Picture picture = noise(NV12Layout(size, {size.width + trial % 9, size.height + trial % 4}), random);
    WarpMatrix m = {1 + within(1), within(0.2F),  within(20),    within(0.02F),   1 + within(1),
                    within(4),     within(2e-3F), within(0.01F), 1 + within(0.2F)};
    if (trial % 3 == 1) m[1] = m[3] = m[6] = m[7] = 0;
    if (trial % 3 == 2) m = {1, 0, std::round(m[2]), 0, 0.75, std::round(m[5]), 0, 0, 1};
    expect_definition(picture, {m, {even_below(1100), even_below(12)}});
  }
}

TEST(Warp, MatchesItsDefinitionOnCommasCameras) {
  std::mt19937 random(2);
  const Picture picture = noise(NV12Layout::comma({1344, 760}), random);
  const Intrinsics narrow = intrinsics_of(Lens::Narrow, {1344, 760}).value();
  expect_definition(picture, {warp_matrix(narrow, kNarrowView, {0.01F, 0.02F, -0.03F}), kRoadViewSize});

  const Warp cabin = {warp_matrix(intrinsics_of(Lens::Cabin, {1344, 760}).value(), kCabinView), {1440, 960}};
  const Bytes view = picture.luma(cabin, kPadding);
  EXPECT_EQ(view, expected_luma(picture, cabin, kPadding));
  EXPECT_EQ(std::ranges::find(view, kPadding) - view.begin(), 862 * 1440);
}

TEST(Warp, StaysInsideTheFrameWhateverTheMatrix) {
  std::mt19937 random(3);
  const Picture picture = noise(NV12Layout({10, 6}, {13}), random);
  const float values[] = {0, 0, 0, -0.0F, 1, -1, 3e38F, -3e38F, 1e-42F, 5e9F, INFINITY, -INFINITY, NAN};
  expect_definition(picture, {{}, {6, 4}});
  for (int trial = 0; trial < 1500; ++trial) {
    WarpMatrix matrix;
    for (float& element : matrix) element = values[random() % std::size(values)];
    if (trial % 2 == 0) matrix[1] = matrix[3] = matrix[6] = matrix[7] = trial % 4 == 0 ? 0.0F : -0.0F;
    expect_definition(picture, {matrix, {6, 4}});
  }
}

TEST(Warp, IgnoresAndRestoresTheCallersFloatMode) {
  const Picture picture = counting_picture();
  const float tiny = 1e-42F;  // a denormal
  const Warp ties = {{1, 0, 0.5, 0, 1, 0.5, 0, 0, 1}, {8, 6}};
  const Warp denormal = {{tiny, 0, 0, 0, tiny, 0, 0, 0, tiny}, {8, 6}};
  const Bytes expected[] = {picture.yuv420(ties), picture.yuv420({kIdentity, {8, 6}}), picture.yuv420({{}, {8, 6}})};

  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);  // flush denormals
#endif
  const Bytes actual[] = {picture.yuv420(ties), picture.yuv420(denormal), picture.yuv420({{}, {8, 6}})};
  const int rounding = std::fegetround();
  std::fesetenv(FE_DFL_ENV);

  EXPECT_THAT(actual, testing::ElementsAreArray(expected));
  EXPECT_EQ(rounding, FE_UPWARD);
}

TEST(Warp, RefusesBuffersAndSizesThatDoNotFit) {
  const Picture picture = counting_picture();
  Bytes out(24);
  EXPECT_THROW(warp_yuv420(Frame(picture.bytes).first(100), picture.layout, {kIdentity, {4, 4}}, out), Error);
  EXPECT_THROW(warp_yuv420(picture.bytes, picture.layout, {kIdentity, {4, 6}}, out), Error);
  EXPECT_THROW(warp_yuv420(picture.bytes, picture.layout, {kIdentity, {16, 1}}, out), Error);
  EXPECT_THROW(warp_luma(picture.bytes, picture.layout, {kIdentity, {-4, -6}}, 0, out), Error);
}

Warp bilinear(const WarpMatrix& matrix, ImageSize size) {
  return {.matrix = matrix, .size = size, .interpolation = Interpolation::Bilinear};
}

TEST(BilinearWarp, BlendsFourTapsAndCountsThoseOutsideAsTheFill) {
  const Picture picture = counting_picture();
  EXPECT_EQ(picture.yuv420(bilinear(kIdentity, {8, 6})), picture.yuv420({kIdentity, {8, 6}}));
  const Warp at_the_edge = bilinear({1, 0, 6.5F, 0, 1, 1.25F, 0, 0, 1}, {3, 1});
  EXPECT_THAT(picture.luma(at_the_edge), ElementsAre(17, 9, 0));
  EXPECT_THAT(picture.luma(at_the_edge, 101), ElementsAre(17, 59, 101));
}

TEST(BilinearWarp, RepeatsTheEdgeIfClamped) {
  Warp at_the_edge = bilinear({1, 0, 6.5F, 0, 1, 1.25F, 0, 0, 1}, {3, 1});
  at_the_edge.interpolation = Interpolation::BilinearClamped;
  EXPECT_THAT(counting_picture().luma(at_the_edge), ElementsAre(17, 17, 17));
}

TEST(BilinearWarp, ReadsOnlyPixelsWhateverTheMatrix) {
  std::mt19937 random(3);
  const Picture picture = noise(NV12Layout({10, 6}, {16, 8}), random);
  const std::array<float, 9> entries = {0, 1, -1, 0.37F, 9.5F, 1e30F, -1e-30F, NAN, INFINITY};
  for (int i = 0; i < 500; ++i) {
    WarpMatrix matrix;
    std::ranges::generate(matrix, [&] { return entries[random() % entries.size()]; });
    EXPECT_THAT(picture.yuv420(bilinear(matrix, {12, 8})), Each(testing::Ne(kPadding)));
  }
  EXPECT_THAT(picture.luma(bilinear({}, {2, 2})), Each(picture.bytes[0]));
}

}  // namespace
}  // namespace camber
