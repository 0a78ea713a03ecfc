#include "openpilot/step/action.h"

#include <gtest/gtest.h>

namespace camber::openpilot {
namespace {

// Speed 20 + 2t and yaw 0.1t, but with an acceleration of 0.5 and a yaw rate of 0.04 at present.
class ActionTest : public testing::Test {
 protected:
  ActionTest() {
    for (int row = 0; row < 33; ++row) {
      const float time = 10.0F * row * row / 1024;
      plan[15 * row + 3] = 20 + 2 * time;
      plan[15 * row + 11] = 0.1F * time;
    }
    plan[6] = 0.5F;
    plan[14] = 0.04F;
  }

  float curvature() const { return result.get("desired_curvature_smoothed")[0]; }
  float acceleration() const { return result.get("desired_acceleration")[0]; }
  bool should_stop() const { return result.get<uint8_t>("should_stop")[0] != 0; }

  Result result;
  std::span<float> plan = result.add("plan", {1, 33, 15});
};

TEST_F(ActionTest, FollowsThePlanAtAnyHorizon) {
  Action action({.longitudinal_smoothing = 0}, result);
  for (const double time : {0.0, 0.275, 0.5, 10.0}) {
    action.update(20, {time, time});
    EXPECT_NEAR(curvature(), (2 * 0.1 - 0.04) / 20, 1e-7);
    EXPECT_NEAR(acceleration(), 2 * 2 - 0.5, 1e-4);
  }
  action.update(0.5, {20, 20});  // past the plan's end, and slower than the 1 m/s that it divides by
  EXPECT_NEAR(curvature(), 2 * 1.0 / 20 - 0.04, 1e-7);
  EXPECT_NEAR(acceleration(), 2 * 20.0 / 20 - 0.5, 1e-6);
}

TEST_F(ActionTest, SmoothsFromZeroAfterAReset) {
  Action action({.lateral_smoothing = 0.1}, result);
  action.update(20, {1, 1});
  action.reset();
  action.update(20, {1, 1});
  EXPECT_NEAR(acceleration(), 0.153518 * 3.5, 1e-5);
  EXPECT_NEAR(curvature(), 0.393469 * 0.008, 1e-7);
  action.update(20, {1, 1});
  EXPECT_NEAR(acceleration(), 0.283469 * 3.5, 1e-5);
}

TEST_F(ActionTest, HoldsTheCurvatureAtACrawlAndStopsOnTheUnsmoothedAcceleration) {
  Action action({}, result);
  action.update(20, {1, 1});
  plan[6] = 4;
  action.update(0.3, {1, 1});
  EXPECT_FALSE(should_stop());
  action.update(0.2, {1, 1});
  EXPECT_TRUE(should_stop());
  EXPECT_GT(acceleration(), 0.1);
  EXPECT_NEAR(curvature(), 0.008, 1e-7);
}

TEST_F(ActionTest, PrefersACurvatureHeadUnlessToldOtherwise) {
  result.add("desired_curvature", {1, 1})[0] = 0.25;
  Result other = result;
  Action({}, result).update(20, {1, 1});
  Action({.curvature_from_plan = true}, other).update(20, {1, 1});
  EXPECT_EQ(curvature(), 0.25);
  EXPECT_NEAR(other.get("desired_curvature_smoothed")[0], 0.008, 1e-7);
}

TEST(ActionTimes, AddTheSmoothingAndTheAgeOfTheFrame) {
  const ActionTimes times = action_times(0.2, 0.15, {.lateral_smoothing = 0.1});
  EXPECT_DOUBLE_EQ(times.lateral, 0.375);
  EXPECT_DOUBLE_EQ(times.longitudinal, 0.525);
}

}  // namespace
}  // namespace camber::openpilot
