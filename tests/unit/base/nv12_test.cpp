#include "base/nv12.h"

#include <gtest/gtest.h>

#include <vector>

#include "base/error.h"

namespace camber {
namespace {

void check_length(const NV12Layout& layout, size_t bytes) { layout.check(std::vector<uint8_t>(bytes)); }

TEST(NV12Layout, MatchesCommasBuffers) {
  const NV12Layout large = NV12Layout::comma({1928, 1208});
  EXPECT_EQ(large.stride(), 2048);
  EXPECT_EQ(large.uv_offset(), 2490368);
  EXPECT_EQ(large.buffer_bytes(), 4804608U);
  const NV12Layout small = NV12Layout::comma({1344, 760});
  EXPECT_EQ(small.stride(), 1408);
  EXPECT_EQ(small.uv_offset(), 1081344);
  EXPECT_EQ(small.buffer_bytes(), 2428928U);
}

TEST(NV12Layout, PackedTakesOnlyItsExactLength) {
  const NV12Layout layout({8, 6});
  EXPECT_NO_THROW(check_length(layout, 72));
  EXPECT_THROW(check_length(layout, 71), Error);
  EXPECT_THROW(check_length(layout, 73), Error);
}

TEST(NV12Layout, PaddedTakesAnyLengthThatReachesTheLastPixel) {
  const NV12Layout layout({8, 6}, {.stride = 12, .uv_offset = 100});
  EXPECT_NO_THROW(check_length(layout, 132));
  EXPECT_NO_THROW(check_length(layout, 1000));
  EXPECT_THROW(check_length(layout, 131), Error);
}

TEST(NV12Layout, RefusesImpossibleFrames) {
  for (const ImageSize size : {ImageSize{7, 6}, {8, 5}, {0, 6}, {-8, 6}, {INT64_MAX - 1, 6}}) {
    EXPECT_THROW(NV12Layout{size}, Error);
    EXPECT_THROW(NV12Layout::comma(size), Error);
  }
  for (const NV12Padding& padding : {NV12Padding{.stride = 7},
                                     {.y_height = 5},
                                     {.stride = 8, .uv_offset = 47},
                                     {.stride = INT64_MAX},
                                     {.uv_offset = INT64_MAX},
                                     {.stride = 1 << 30}}) {
    EXPECT_THROW(NV12Layout({8, 6}, padding), Error);
  }
}

}  // namespace
}  // namespace camber
