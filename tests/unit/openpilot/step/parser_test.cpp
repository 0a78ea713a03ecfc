#include "openpilot/step/parser.h"

#include <gmock/gmock.h>

#include <cmath>

namespace camber::openpilot {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::FloatNear;

Result parsed(const std::string& head, const std::vector<float>& values, Pipeline pipeline = Pipeline::Driving) {
  Result result;
  const Parser parser({{head, 1, 1 + std::ssize(values)}}, pipeline, result);
  std::vector<float> raw = {-1};
  raw.insert(raw.end(), values.begin(), values.end());
  parser.parse(raw);
  return result;
}

Shape shape_of(const Result& result, const char* name) { return result.find(name)->spec.shape; }

TEST(Parser, ReadsAllMeansAndThenAllCappedDeviations) {
  const Result result = parsed("wide_from_device_euler", {1, 2, 3, 0, std::log(2.0F), 1000});
  EXPECT_THAT(result.get("wide_from_device_euler"), ElementsAre(1, 2, 3));
  EXPECT_THAT(result.get("wide_from_device_euler_stds"), ElementsAre(1, FloatEq(2), FloatEq(59874.14F)));
}

TEST(Parser, KeepsProbabilitiesAboveZero) {
  EXPECT_THAT(parsed("lead_prob", {0, 1000, -1000}).get("lead_prob"), ElementsAre(0.5, 1, FloatNear(1.67e-5, 1e-8)));
}

TEST(Parser, TakesASoftmaxOfEachRowWithoutOverflow) {
  std::vector<float> logits(32, 1000);
  logits[9] = 1000 + std::log(9.0F);
  const Result result = parsed("desire_pred", logits);
  EXPECT_EQ(shape_of(result, "desire_pred"), (Shape{1, 4, 8}));
  EXPECT_EQ(result.get("desire_pred")[0], 0.125);
  EXPECT_NEAR(result.get("desire_pred")[9], 9.0 / 16, 1e-4);
}

TEST(Parser, RanksThePlansOfAMixture) {
  std::vector<float> blocks(4955);
  const float logits[] = {0, 2, -1, 3, 1};
  for (int h = 0; h < 5; ++h) {
    blocks[991 * h] = 10.0F * h;
    blocks[991 * h + 495] = std::log(1.0F + h);
    blocks[991 * h + 990] = logits[h];
  }
  const Result result = parsed("plan", blocks);
  EXPECT_EQ(shape_of(result, "plan"), (Shape{1, 33, 15}));
  EXPECT_EQ(shape_of(result, "plan_weights"), (Shape{1, 5, 1}));
  EXPECT_EQ(result.get("plan")[0], 30);
  EXPECT_FLOAT_EQ(result.get("plan_stds")[0], 4);
  EXPECT_NEAR(result.get("plan_weights")[0], 0.6364086, 1e-6);
  const auto plans = result.get("plan_hypotheses");
  EXPECT_THAT((std::array{plans[0], plans[495], plans[990], plans[1485], plans[1980]}), ElementsAre(30, 10, 40, 0, 20));
}

TEST(Parser, ChoosesALeadForEachSelection) {
  std::vector<float> blocks(102);
  blocks[0] = 7;
  blocks[51] = 8;
  blocks[48] = blocks[51 + 49] = blocks[50] = 1;
  const Result result = parsed("lead", blocks);
  EXPECT_EQ(shape_of(result, "lead"), (Shape{1, 3, 6, 4}));
  EXPECT_EQ(shape_of(result, "lead_stds_hypotheses"), (Shape{1, 2, 6, 4}));
  const auto leads = result.get("lead");
  EXPECT_THAT((std::array{leads[0], leads[24], leads[48]}), ElementsAre(7, 8, 7));
}

TEST(Parser, KnowsEachPipelinesOwnHeadsAndPassesOthersThrough) {
  const std::vector<float> zeros(12);
  EXPECT_THAT(parsed("face_descs_rhd", zeros, Pipeline::DriverMonitor).get("face_descs_rhd_std"),
              ElementsAre(1, 1, 1, 1, 1, 1));
  EXPECT_EQ(shape_of(parsed("face_descs_rhd", zeros), "face_descs_rhd"), (Shape{1, 12}));
  EXPECT_THROW(parsed("lead", zeros), Error);
}

}  // namespace
}  // namespace camber::openpilot
