#include "openpilot/step/driving.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/nv12.h"
#include "compiler/compile.h"
#include "compiler/ir/builder.h"
#include "openpilot/compose/openpilot.h"
#include "openpilot/step/driver_monitor.h"

namespace camber::openpilot {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::ThrowsMessage;

// A model whose heads repeat its inputs. Its features, plan and `meta` all repeat the extra input `probe`.
Model echo_model() {
  Model model;
  ir::Graph& graph = model.graph;
  std::vector<ir::Value> heads;
  const auto add_head = [&](const std::string& name, const ir::Value& value) {
    const int64_t start = model.output_slices.empty() ? 0 : model.output_slices.back().stop;
    model.output_slices.push_back({name, start, start + value.size()});
    heads.push_back(ir::cast(ir::reshape(value, {1, value.size()}), DType::F32));
  };
  for (const std::string name : {"img", "big_img"}) {
    add_head("seen_" + name, ir::slice(ir::input(graph, name, DType::U8, {1, 12, 128, 256}), 1, 0, 2, 6));
  }
  for (const auto& [name, shape] : std::map<std::string, Shape>{{"desire_pulse", {1, 2, 8}},
                                                                {"features_buffer", {1, 2, 1}},
                                                                {"traffic_convention", {1, 2}},
                                                                {"action_t", {1, 2}}}) {
    add_head("seen_" + name, ir::input(graph, name, DType::F32, shape));
  }
  const ir::Value probe = ir::input(graph, "probe", DType::F32, {1});
  add_head("hidden_state", probe);
  add_head("plan", ir::broadcast_to(probe, {990}));
  add_head("meta", ir::broadcast_to(probe, {55}));
  graph.outputs.push_back({"outputs", ir::concat(heads, 1).id});
  return model;
}

class DrivingTest : public testing::Test {
 protected:
  static Session load() {
    static const TemporaryFolder folder;
    static const Path artifact = [] {
      setenv("CAMBER_CACHE_DIR", folder.path().c_str(), 1);
      compile(compose_openpilot({echo_model()}, {}), folder.path() / "echo.camber", {});
      return folder.path() / "echo.camber";
    }();
    return Session(artifact);
  }

  // The frame is all one shade.
  static StepStatus try_step(Driving& driving, DrivingStep step, float probe = 0, uint8_t shade = 0) {
    const std::vector<uint8_t> frame(kLayout.buffer_bytes(), shade);
    const NamedInput input = {"probe", {&probe, sizeof probe}};
    step.road = frame;
    step.inputs = {&input, 1};
    return driving.step(step);
  }

  const Result& step(const DrivingStep& arguments, float probe = 0, uint8_t shade = 0) {
    EXPECT_EQ(try_step(driving, arguments, probe, shade), StepStatus::Committed);
    return driving.result();
  }

  static void expect_same(const Result& actual, const Result& expected) {
    for (const Result::Field& field : expected.fields()) {
      EXPECT_TRUE(actual.find(field.spec.name)->bytes == field.bytes) << field.spec.name;
    }
  }

  static inline const NV12Layout kLayout{{16, 8}};
  Driving driving{load(), kLayout, {.focal = 20}};
};

TEST_F(DrivingTest, SeesFramesAndFeaturesFromFourStepsBefore) {
  for (int t = 1; t <= 12; ++t) {
    const Result& result = step({}, t, t);
    EXPECT_THAT(result.get("seen_features_buffer"), ElementsAre(std::max(t - 8, 0), std::max(t - 4, 0)));
    EXPECT_EQ(result.get("seen_img").front(), std::max(t - 4, 0));
    EXPECT_EQ(result.get("seen_big_img").back(), t);
  }
}

TEST_F(DrivingTest, PulsesOnlyWhenTheDesireChanges) {
  const auto rows_after = [&](int64_t desire) {
    std::string rows;
    for (const float value : step({.desire = desire}).get("seen_desire_pulse")) rows += value == 1 ? '1' : '.';
    return rows.insert(8, " ");
  };
  for (int i = 0; i < 4; ++i) EXPECT_EQ(rows_after(3), "........ ...1....");
  EXPECT_EQ(rows_after(3), "...1.... ........");
  EXPECT_EQ(rows_after(1), "...1.... .1......");
  for (const int64_t wrong : {8, -1}) EXPECT_THROW(rows_after(wrong), Error);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(rows_after(0), "...1.... .1......");
  EXPECT_EQ(rows_after(3), "........ .1.1....");
  EXPECT_EQ(rows_after(0), ".1...... ...1....");
}

TEST_F(DrivingTest, PassesTheTrafficConventionAndActionTimes) {
  EXPECT_THAT(step({}).get("seen_traffic_convention"), ElementsAre(1, 0));
  EXPECT_THAT(step({.right_hand_drive = true}).get("seen_traffic_convention"), ElementsAre(0, 1));
  EXPECT_THAT(step({.lateral_delay = 0.3}).get("seen_action_t"), ElementsAre(FloatEq(0.375), FloatEq(0.525)));
  EXPECT_THAT(step({.action_times = ActionTimes{1, 2}}).get("seen_action_t"), ElementsAre(1, 2));
  driving = Driving(load(), kLayout, {.focal = 20, .settings = {{"long_smooth", "0"}}});
  EXPECT_THAT(step({}).get("seen_action_t"), ElementsAre(FloatEq(0.275), FloatEq(0.225)));
}

TEST_F(DrivingTest, TakesThePlansSpeedUnlessGivenOne) {
  EXPECT_THAT(step({}, 7).get("speed"), ElementsAre(7));
  EXPECT_THAT(step({}, -7).get("speed"), ElementsAre(0));
  EXPECT_THAT(step({.speed = 0}, 7).get("speed"), ElementsAre(0));
  EXPECT_THAT(step({.speed = -0.1}, 7).get("speed"), ElementsAre(0));
}

TEST_F(DrivingTest, CountsGapsInFrameIdsAndStillRuns) {
  const auto dropped = [&](std::optional<uint32_t> id) {
    return step({.frame_id = id}, 5).get<int64_t>("dropped_frames")[0];
  };
  EXPECT_EQ(dropped(100), 0);
  EXPECT_EQ(dropped(104), 3);
  EXPECT_EQ(dropped(std::nullopt), 0);
  EXPECT_EQ(dropped(107), 1);
  EXPECT_EQ(dropped(2), 0);
  EXPECT_THAT(driving.result().get("seen_features_buffer"), ElementsAre(0, 5));
}

TEST_F(DrivingTest, LeavesNoTraceOfAFailedStep) {
  Driving undisturbed(load(), kLayout, {.focal = 20});
  for (int t = 1; t <= 12; ++t) {
    const DrivingStep arguments = {.desire = t / 3, .speed = 10};
    EXPECT_EQ(try_step(driving, arguments, t % 2 == 0 ? NAN : INFINITY, 99), StepStatus::NonFinite);
    EXPECT_THROW(try_step(driving, {.desire = 5, .speed = NAN}), Error);
    ASSERT_EQ(try_step(undisturbed, arguments, t, t), StepStatus::Committed);
    expect_same(step(arguments, t, t), undisturbed.result());
  }
}

TEST_F(DrivingTest, StartsAfreshAfterAReset) {
  const DrivingStep arguments = {.desire = 2, .speed = 10, .frame_id = 40};
  const Result first = step(arguments, 3, 7);
  for (int t = 0; t < 9; ++t) step({.desire = 2, .speed = 10, .frame_id = t}, 4, 8);
  driving.reset();
  expect_same(step(arguments, 3, 7), first);
}

TEST_F(DrivingTest, NeedsAFocalLengthOnlyWithoutTransforms) {
  const NV12Layout padded({4, 2}, {.stride = 6});
  const std::vector<uint8_t> wide(padded.buffer_bytes(), 77);
  driving = Driving(load(), kLayout, {.wide_layout = padded});
  EXPECT_THAT([&] { step({}); }, ThrowsMessage<Error>(HasSubstr("focal length")));
  const Result& result = step({.wide = wide, .transforms = std::array<WarpMatrix, 2>{}}, 0, 11);
  EXPECT_EQ(result.get("seen_img").back(), 11);
  EXPECT_EQ(result.get("seen_big_img").back(), 77);
}

TEST_F(DrivingTest, ZeroesAnInputThatIsLeftOutAndRefusesWrongOnes) {
  step({}, 5);
  const std::vector<uint8_t> frame(kLayout.buffer_bytes());
  ASSERT_EQ(driving.step({frame}), StepStatus::Committed);
  EXPECT_THAT(driving.result().get("hidden_state"), ElementsAre(0));

  const float pair[2] = {};
  for (const char* name : {"probe", "action_t", "absent"}) {
    const NamedInput input = {name, {pair, sizeof pair}};
    EXPECT_THAT([&] { return driving.step({.road = frame, .inputs = {&input, 1}}); },
                ThrowsMessage<Error>(HasSubstr(name)));
  }
  EXPECT_THROW(static_cast<void>(driving.step({Frame(frame).subspan(1)})), Error);
}

TEST_F(DrivingTest, RefusesTheWrongPipelineAndCompiledSettings) {
  EXPECT_THAT([] { return DriverMonitor(load(), kLayout); }, ThrowsMessage<Error>(HasSubstr("this is a driving")));
  EXPECT_NO_THROW(Driving(load(), kLayout, {.settings = {{"prev_curvature", "zero"}}}));  // it has none to feed

  const TemporaryFolder folder;
  const Path zeroed = folder.path() / "zeroed.camber";
  compile(compose_openpilot({echo_model()}, {}), zeroed, {.model = {.settings = {{"prev_curvature", "zero"}}}});
  EXPECT_THROW(Driving(Session(zeroed), kLayout, {.settings = {{"prev_curvature", "feed"}}}), Error);
}

}  // namespace
}  // namespace camber::openpilot
