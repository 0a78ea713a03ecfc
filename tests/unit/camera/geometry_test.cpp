#include "camera/geometry.h"

#include <gmock/gmock.h>

#include <cfenv>
#include <cmath>

#include "base/error.h"

namespace camber {
namespace {

using testing::FloatEq;
using testing::Pointwise;

constexpr ImageSize kLarge = {1928, 1208};
constexpr ImageSize kSmall = {1344, 760};

void expect_scaling(Lens lens, ImageSize size, const Intrinsics& view, float scale, float x, float y) {
  EXPECT_THAT(warp_matrix(intrinsics_of(lens, size).value(), view),
              Pointwise(FloatEq(), WarpMatrix{scale, 0, x, 0, scale, y, 0, 0, 1}));
}

TEST(Geometry, GivesOpenpilotsMatricesAtZeroAngles) {
  expect_scaling(Lens::Narrow, kLarge, kNarrowView, 2.9098901F, 219.06813F, 465.48923F);
  expect_scaling(Lens::Narrow, kSmall, kNarrowView, 1.2543956F, 350.87473F, 320.29077F);
  expect_scaling(Lens::Wide, kLarge, kWideView, 1.2461538F, 644.98462F, 414.83385F);
  expect_scaling(Lens::Wide, kSmall, kWideView, 0.93461538F, 432.73846F, 238.12538F);
}

// These must be exact: the second puts every fourth coordinate on a tie.
TEST(Geometry, GivesTheCabinMatricesExactly) {
  EXPECT_EQ(warp_matrix(intrinsics_of(Lens::Cabin, kLarge).value(), kCabinView),
            (WarpMatrix{1, 0, 244, 0, 1, 248, 0, 0, 1}));
  EXPECT_EQ(warp_matrix(intrinsics_of(Lens::Cabin, kSmall).value(), kCabinView),
            (WarpMatrix{0.75, 0, 132, 0, 0.75, 113, 0, 0, 1}));
}

TEST(Geometry, GivesOpenpilotsMatrixUnderRotationInAnyRoundingMode) {
  const Intrinsics camera = intrinsics_of(Lens::Narrow, kLarge).value();
  const Calibration calibration = {0.01F, 0.02F, -0.03F};
  const WarpMatrix matrix = warp_matrix(camera, kNarrowView, calibration);
  EXPECT_THAT(matrix, Pointwise(FloatEq(), WarpMatrix{2.9404035F, -0.0099737313F, 131.69278F, 0.049133379F, 2.9222308F,
                                                      398.97468F, 3.3180103e-5F, 2.1635954e-5F, 0.98982615F}));
  std::fesetround(FE_UPWARD);
  const WarpMatrix again = warp_matrix(camera, kNarrowView, calibration);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(again, matrix);
}

TEST(Geometry, LooksUpOnlyTheCamerasThatItKnows) {
  EXPECT_EQ(intrinsics_of(Lens::Narrow, {1164, 874}).value().focal, 910);
  EXPECT_EQ(intrinsics_of(Lens::Cabin, {816, 612}).value().focal, 650);
  EXPECT_FALSE(intrinsics_of(Lens::Wide, {1164, 874}));
  EXPECT_FALSE(intrinsics_of(Lens::Narrow, {960, 540}));
  EXPECT_EQ(intrinsics_of(Lens::Narrow, kLarge, 700).value().focal, 700);
}

TEST(Geometry, RefusesImpossibleFocalLengths) {
  for (const double focal : {0.0, -910.0, std::nan(""), HUGE_VAL}) {
    EXPECT_THROW(intrinsics_of(Lens::Narrow, kLarge, focal), Error) << focal;
  }
}

}  // namespace
}  // namespace camber
