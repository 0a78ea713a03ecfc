#include <functional>

#include "artifact/kernel_abi.h"
#include "artifact/plan_check.h"
#include "artifact/plan_codec.h"
#include "artifact/reader.h"
#include "artifact/step_sizes.h"
#include "artifact/writer.h"
#include "failure.h"

namespace camber {
namespace {

using testing::ElementsAre;
using Kind = SizeOperation::Kind;

// ids and mask are [1..8, 32..2048], of a width that 32 divides. y has a column for each 32, and a reported depth.
Plan sized_plan() {
  const Range flag = {Space::Arena, 0, 64, 1, true};
  const Launch launch = {
      .ranges = {
          {Space::Input, 2, 0, 16}, {Space::Output, 0, 0, 8 * 64 * 10, true}, {Space::Output, 1, 0, 8, true}, flag}};
  return {.interface = {.inputs = {{"ids", DType::U8, {8, 2048}, DType::U8, {0, 1}},
                                   {"mask", DType::U8, {8, 2048}, DType::U8, {0, 1}}},
                        .outputs = {{"y", DType::U8, {8, 64, 10}, DType::U8, {0, 3, 7}}},
                        .sizes = {{Kind::Free, 1, 8},
                                  {Kind::Free, 32, 2048},
                                  {Kind::Constant, 32},
                                  {Kind::Divide, 1, 2},
                                  {Kind::Constant, -32},
                                  {Kind::Multiply, 3, 4},
                                  {Kind::Add, 1, 5},
                                  {Kind::Reported, 0, 10}},
                        .size_checks = {{6, "Reshape: one size must divide the other", {2, 1}}}},
          .variants = {{.abi_version = abi::kVersion,
                        .kernels = {{"k"}},
                        .launches = std::vector(5, launch),
                        .loops = {{1, 4, 64}, {2, 3, 64}, {4, 5, 64}},
                        .arena_bytes = 128}}};
}

TEST(Sizes, AreStoredWhereNoOlderRuntimeRunsThem) {
  const TemporaryFolder folder;
  write_artifact(folder.path() / "a.camber", sized_plan(), {});
  Plan plan = Artifact(folder.path() / "a.camber").plan();
  EXPECT_EQ(std::exchange(plan.variants[0].abi_version, abi::kVersion), abi::kVersionWithSizes);
  EXPECT_EQ(encode_plan(plan).text(), encode_plan(sized_plan()).text());
  EXPECT_EQ(plan.variants[0].loops[1].end, 3U);
  EXPECT_THAT(plan.interface.size_checks[0].shown, ElementsAre(2, 1));
  EXPECT_EQ(shape_text(plan.interface, plan.interface.outputs[0]), "[1..8,1..64,0..10]");
  EXPECT_EQ(bounded_axis(plan.interface, plan.interface.outputs[0]), 2U);
}

TEST(Sizes, DivideDownwards) {
  EXPECT_EQ(apply(Kind::Divide, 7, 2), 3);
  EXPECT_EQ(apply(Kind::Divide, -7, 2), -4);
  EXPECT_EQ(apply(Kind::Divide, 7, 0), 7);
  EXPECT_EQ(apply(Kind::Divide, INT64_MIN, -1), INT64_MIN);
}

TEST(Sizes, FollowFromTheInputsAndTheReport) {
  const Interface interface = sized_plan().interface;
  StepSizes sizes(interface);
  sizes.choose(std::vector<Shape>{{3, 64}, {3, 64}});
  EXPECT_THAT(sizes.free_sizes(), ElementsAre(3, 64));
  EXPECT_EQ(sizes.bytes(interface.outputs[0]), 60U);
  for (const auto& [reported, taken] : {std::pair<int64_t, int64_t>{4, 4}, {-1, 0}, {11, 10}}) {
    sizes.take_report(std::as_bytes(std::span(&reported, 1)));
    EXPECT_THAT(sizes.shape(interface.outputs[0]), ElementsAre(3, 2, taken));
  }
}

TEST(Sizes, MustAgreeAndMeetEveryDemand) {
  Interface interface = sized_plan().interface;
  const auto choosing = [&](const std::vector<Shape>& shapes) {
    return [&, shapes] { StepSizes(interface).choose(shapes); };
  };
  EXPECT_THAT(choosing({{3, 64}}), is_rejected("2 inputs, but 1 shapes"));
  EXPECT_THAT(choosing({{3, 64}, {3, 96}}),
              is_rejected("axis 1 of the input 'mask', which is [3,96], must have the size of axis 1 of 'ids'"));
  EXPECT_THAT(choosing({{3, 65}, {3, 65}}), is_rejected("must divide the other, not 32 and 65"));
  interface.outputs[0].shape[1] = 63;
  EXPECT_THAT(choosing({}), is_rejected("'y' would have the shape [8,64,10]"));
}

TEST(Sizes, ThatTheModelTakesAreFoundNearby) {
  Interface interface = sized_plan().interface;
  EXPECT_THAT(accepted_sizes_near(interface, {3, 90}), testing::Optional(ElementsAre(3, 96)));
  interface.size_checks[0].violation = 2;
  EXPECT_EQ(accepted_sizes_near(interface, {3, 90}), std::nullopt);
}

TEST(Sizes, EachFaultOfAPlanIsFound) {
  const auto setting = [](size_t index, SizeOperation operation) {
    return [=](Plan& plan) { plan.interface.sizes[index] = operation; };
  };
  const auto looping = [](const std::vector<Loop>& loops) {
    return [=](Plan& plan) { plan.variants[0].loops = loops; };
  };
  const std::vector<std::pair<std::string, std::function<void(Plan&)>>> faults = {
      {"unknown operation", setting(3, {static_cast<Kind>(9)})},
      {"before it is defined", setting(3, {Kind::Add, 3, 0})},
      {"before it is defined", setting(3, {Kind::Add, 0, -1})},
      {"before it is defined", [](Plan& plan) { plan.interface.size_checks[0].shown[1] = 8; }},
      {"before it is reported", [](Plan& plan) { plan.interface.size_checks[0].violation = 7; }},
      {"has the bounds", setting(0, {Kind::Free, -1, 8})},
      {"has the bounds", setting(7, {Kind::Reported, 11, 10})},
      {"overflows", setting(4, {Kind::Constant, INT64_MIN / 32})},
      {"do not fit", setting(0, {Kind::Free, 1, 9})},
      {"do not fit", setting(7, {Kind::Reported, 0, 11})},
      {"do not fit", [](Plan& plan) { plan.interface.inputs[0].sizes[1] = 6; }},
      {"do not fit", [](Plan& plan) { plan.interface.outputs[0].sizes[1] = 8; }},
      {"do not fit", [](Plan& plan) { plan.interface.outputs[0].sizes.pop_back(); }},
      {"no input gives", setting(2, {Kind::Free, 1, 32})},
      {"no fixed shape", [](Plan& plan) { plan.interface.states = {plan.interface.inputs[0]}; }},
      {"misplaced", looping({{1, 6, 64}})},
      {"misplaced", looping({{2, 2, 64}})},
      {"misplaced", looping({{1, 3, 64}, {2, 4, 64}})},
      {"misplaced", looping({{3, 4, 64}, {1, 2, 64}})},
      {"not written both", looping({{0, 2, 64}})},
      {"not written both", looping({{1, 2, UINT64_MAX}})},
      {"not written both", [](Plan& plan) { plan.variants[0].launches[4].ranges[3].written = false; }},
  };
  for (const auto& fault : faults) {
    Plan plan = sized_plan();
    fault.second(plan);
    EXPECT_THAT([&] { check_plan(plan, {}); }, is_rejected(fault.first));
  }
}

}  // namespace
}  // namespace camber
