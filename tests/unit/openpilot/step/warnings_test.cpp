#include "openpilot/step/warnings.h"

#include <gtest/gtest.h>

namespace camber::openpilot {
namespace {

TEST(Warnings, HardBrakeNeedsFiveStepsOfEvidence) {
  Result result;
  const std::span<float> meta = result.add("meta", {1, 55});
  Warnings warnings(result);
  const auto warns = [&](float braking3, float braking5) {
    meta[4] = braking3;
    meta[6] = braking5;
    warnings.update(1);
    return result.get<uint8_t>("hard_brake")[0] != 0;
  };
  EXPECT_FALSE(warns(0, 0.06F));
  EXPECT_FALSE(warns(0, 0.06F));
  EXPECT_FALSE(warns(0, 0.16F));
  EXPECT_FALSE(warns(0.71F, 0.16F));
  EXPECT_TRUE(warns(0.71F, 0.16F));
  EXPECT_FALSE(warns(0.69F, 0.16F));
  EXPECT_FALSE(warns(0.71F, 0.16F));
  EXPECT_TRUE(warns(0.71F, 0.16F));
  warnings.reset();
  EXPECT_FALSE(warns(1, 1));
}

// One prediction of a takeover between 2 and 4 s ahead counts only while it is the second newest.
TEST(Warnings, ConfidenceFollowsTheDiagonalInEveryLayout) {
  for (const auto& [length, width] : {std::pair(55, 6), {53, 8}, {48, 7}}) {
    for (const auto& [chance, expected] :
         {std::pair(0.05F, Confidence::Green), {0.06F, Confidence::Yellow}, {0.31F, Confidence::Red}}) {
      Result result;
      const std::span<float> meta = result.add("meta", {1, length});
      Warnings warnings(result);
      const auto confidence_at = [&](int64_t frame_id) {
        warnings.update(frame_id);
        return result.get<Confidence>("confidence")[0];
      };
      for (int horizon = 1; horizon < 5; ++horizon) meta[1 + horizon * width + 2] = chance;
      EXPECT_EQ(confidence_at(0), Confidence::Green);
      std::ranges::fill(meta, 0);
      EXPECT_EQ(confidence_at(39), Confidence::Green);
      EXPECT_EQ(confidence_at(40), expected);
      EXPECT_EQ(confidence_at(41), expected);
      EXPECT_EQ(confidence_at(80), Confidence::Green);
    }
  }
}

}  // namespace
}  // namespace camber::openpilot
