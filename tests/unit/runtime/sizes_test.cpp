#include <cmath>
#include <fstream>

#include "base/os/pages.h"
#include "failure.h"
#include "runtime/queue.h"
#include "runtime/sized_plans.h"

namespace camber::sized {
namespace {

using testing::Each;
using testing::ElementsAre;
using Floats = std::vector<float>;

constexpr float kUntouched = 99;

OutputBuffer buffer_of(Floats& values) { return {values.data(), values.size() * sizeof(float)}; }
InputBuffer buffer_of(const Floats& values) { return {values.data(), values.size() * sizeof(float)}; }

// One step of filtering_plan(), with no more room for `doubled` than it needs.
struct Filtering {
  explicit Filtering(Floats given)
      : x(std::move(given)),
        shape{std::ssize(x) / 3, 3},
        doubled(x.size(), kUntouched),
        outputs{buffer_of(doubled), buffer_of(kept), buffer_of(first)} {}

  StepStatus step(Session& session, StepGuard guard = StepGuard::NanInState, std::span<const size_t> padded = {}) {
    const ShapeView view = shape;
    return session.step({{&input, 1}, {&view, 1}, outputs, padded, guard});
  }

  const Floats x;
  Shape shape;
  Floats doubled;
  Floats kept = Floats(24, kUntouched);
  Floats first = Floats(4, kUntouched);
  InputBuffer input = buffer_of(x);
  std::array<OutputBuffer, 3> outputs;
};

TEST(SizedSteps, FollowTheShapeAndWriteNothingBeyondIt) {
  Session session = load(filtering_plan(), {.threads = 3});
  for (const int64_t rows : {2, 8, 1, 7}) {
    Floats x;
    Floats doubled;
    Floats kept;
    for (int i = 0; i < 3 * rows; ++i) {
      doubled.push_back(2 * x.emplace_back(i % 2 == 0 ? i + rows : -i));
      if (i % 2 == 0) kept.push_back(doubled.back());
    }
    Filtering filtering(x);
    ASSERT_EQ(filtering.step(session), StepStatus::Committed);
    EXPECT_THAT(session.output_shape(0), ElementsAre(rows, 3));
    EXPECT_THAT(session.output_shape(1), ElementsAre(kept.size()));
    kept.resize(24, kUntouched);
    EXPECT_EQ(filtering.doubled, doubled);
    EXPECT_EQ(filtering.kept, kept);
  }
}

TEST(SizedSteps, GiveKernelsZerosInPlaceOfEmptyTensors) {
  Session session = load(filtering_plan());
  Filtering full({1, 2, 3});
  full.step(session);
  EXPECT_THAT(full.first, ElementsAre(3, 6, 9, 3));
  Filtering empty({});
  ASSERT_EQ(empty.step(session), StepStatus::Committed);
  EXPECT_THAT(empty.first, Each(0));
  EXPECT_THAT(session.output_shape(0), ElementsAre(0, 3));
  EXPECT_THAT(session.output_shape(1), ElementsAre(0));
}

TEST(SizedSteps, WithoutShapesRunAtTheBoundAndEndInZeros) {
  Session session = load(filtering_plan());
  Floats x(24, -1);
  x[23] = 4;
  Filtering filtering(x);
  ASSERT_EQ(session.step({&filtering.input, 1}, filtering.outputs), StepStatus::Committed);
  Floats kept(24);
  kept[0] = 8;
  EXPECT_EQ(filtering.kept, kept);
  EXPECT_THAT(session.output_shape(0), ElementsAre(8, 3));
}

TEST(SizedSteps, GuardOnlyTrueElements) {
  Session session = load(filtering_plan());
  Filtering infinite({1, 2, 3, 4, 5, INFINITY});
  EXPECT_EQ(infinite.step(session, StepGuard::NanInStateOrNonFiniteOutput), StepStatus::NonFinite);
  Filtering finite({1, -2, 3});
  std::ranges::fill(finite.kept, NAN);
  EXPECT_EQ(finite.step(session, StepGuard::NanInStateOrNonFiniteOutput), StepStatus::Committed);
}

TEST(SizedSteps, RefuseWhatTheModelCannotTakeBeforeAnythingRuns) {
  Session session = load(filtering_plan());
  Filtering good({1, 2, 3});
  good.step(session);
  const auto expect_refusal = [&](size_t count, const Shape& shape, const std::string& cause) {
    Filtering bad{Floats(count)};
    bad.shape = shape;
    EXPECT_THAT([&] { bad.step(session); }, is_rejected(cause));
    EXPECT_THAT(bad.first, Each(kUntouched));
    EXPECT_THAT(session.output_shape(0), ElementsAre(1, 3));
  };
  expect_refusal(27, {9, 3}, "the input 'x' must have the shape [0..8,3], not [9,3]");
  expect_refusal(3, {-1, 3}, "not [-1,3]");
  expect_refusal(6, {3, 2}, "not [3,2]");
  expect_refusal(6, {6}, "not [6]");
  expect_refusal(15, {5, 3}, "cannot take 'x' of the shape [5,3]: Squash: two sizes must differ, not 5 and 5");
  expect_refusal(9, {2, 3}, "the input 'x' is float32 [2,3], which takes 24 bytes, but its buffer has 36");
  good.outputs[1].size -= 4;
  EXPECT_THAT([&] { good.step(session); }, is_rejected("'kept' is float32 [24], which takes 96 bytes"));
}

TEST(SizedSteps, UseDeviceMemoryOfTheTrueSize) {
  Session session = load(filtering_plan());
  const std::shared_ptr<Queue> queue = session.queue();
  if (queue == nullptr) GTEST_SKIP() << "the CPU has no memory of its own";
  const auto on_device = [&](const Floats& values) {
    std::unique_ptr<Mirror> mirror = queue->make_mirror(4 * values.size());
    std::ranges::copy(std::as_bytes(std::span(values)), mirror->host().begin());
    mirror->upload(0, mirror->host().size());
    return mirror;
  };
  // The guard makes the step write its own slots, and copy from there.
  for (const StepGuard guard : {StepGuard::NanInState, StepGuard::NanInStateOrNonFiniteOutput}) {
    for (const bool pads : {false, true}) {
      Filtering filtering({1, -2, 3});
      const std::unique_ptr<Mirror> x = on_device(filtering.x);
      const std::unique_ptr<Mirror> kept = on_device(filtering.kept);
      filtering.input = {x->device(), 12, Location::Device};
      filtering.outputs[1] = {kept->device(), 96, Location::Device};
      ASSERT_EQ(filtering.step(session, guard, std::vector<size_t>(pads ? 1 : 0, 1)), StepStatus::Committed);
      kept->download(0, 96);
      ASSERT_TRUE(queue->finish({}));
      Floats expected = {2, 6};
      expected.resize(24, pads ? 0 : kUntouched);
      EXPECT_TRUE(std::ranges::equal(kept->host(), std::as_bytes(std::span(expected))));
    }
  }
}

size_t resident_mib() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) >> 20;
}

TEST(SizedSteps, TouchOnlyTheMemoryThatTheirSizeNeeds) {
#ifdef TEST_WITH_ADDRESS_SANITIZER
  GTEST_SKIP() << "the sanitizer's shadow follows the bound";
#endif
  // The CUDA emulator fills all of a device's memory, which is the host's.
  const int64_t most_rows = device() == "cpu" ? 1 << 29 : device() == "opencl" ? 1 << 24 : 1 << 21;
  const size_t on_device_mib = device() == "cuda" ? 4 * 12 * most_rows >> 20 : 0;
  Plan plan = filtering_plan(most_rows);
  if (device() == "cpu") plan.variants[0].kernels[kPeek].scratch_bytes = uint64_t{1} << 32;
  load(filtering_plan());  // starts the driver
  const size_t before = resident_mib();

  Session session = load(plan, {.threads = 2});
  const Pages room(12 * most_rows, Pages::Use::Sparse);
  Filtering filtering({1, -2, 3});
  filtering.outputs[1] = {room.data(), static_cast<size_t>(12 * most_rows)};
  ASSERT_EQ(filtering.step(session, StepGuard::NanInStateOrNonFiniteOutput), StepStatus::Committed);
  EXPECT_THAT(filtering.doubled, ElementsAre(2, -4, 6));
  EXPECT_THAT(std::span(reinterpret_cast<const float*>(room.data()), 3), ElementsAre(2, 6, 0));
  EXPECT_LT(resident_mib(), before + on_device_mib + (device() == "cpu" ? 4 : 48));
}

Floats step_loops(Session& session, const Floats& start, StepStatus expected = StepStatus::Committed,
                  std::span<double> launch_seconds = {}) {
  Floats x = start;
  x.resize(kLoopInputs);
  Floats y(4);
  const InputBuffer input = buffer_of(std::as_const(x));
  const OutputBuffer output = buffer_of(y);
  EXPECT_EQ(session.step({.inputs = {&input, 1}, .outputs = {&output, 1}, .launch_seconds = launch_seconds}), expected);
  return y;
}

TEST(SizedLoops, NestAndFollowEachOther) {
  for (const int threads : {1, 3}) {
    Session session = load(looping_plan(), {.threads = threads});
    EXPECT_THAT(step_loops(session, {0, 1, 2, 3}), Each(0));
    EXPECT_THAT(step_loops(session, {1, 1, 2, 3}), ElementsAre(2, 2, 4, 6));
    step_loops(session, {2, NAN}, StepStatus::NonFinite);
    EXPECT_THAT(step_loops(session, {4, 1, 2, 3}), ElementsAre(82, 22, 44, 66));
  }
}

TEST(SizedLoops, AreProfiledOnlyWhereTheyRun) {
  Session session = load(looping_plan());
  std::vector<double> seconds(12, -1);
  EXPECT_THAT(step_loops(session, {3, 1}, StepStatus::Committed, seconds), ElementsAre(36, 12, 0, 0));
  EXPECT_THAT(seconds, Each(testing::Ge(0)));
  EXPECT_GT(seconds[4], 0);
  EXPECT_EQ(session.time_on_device().has_value(), device() != "cpu");
  EXPECT_THAT(step_loops(session, {0}, StepStatus::Committed, seconds), ElementsAre(36, 12, 0, 0));
  EXPECT_THAT(std::span(seconds).subspan(4, 6), Each(0));
}

TEST(SizedLoops, ThatNeverEndMeetTheDeadline) {
  Session session = load(looping_plan(), {.threads = 2});
  Floats x(kLoopInputs, INFINITY);
  Floats y(4);
  const InputBuffer input = buffer_of(std::as_const(x));
  const OutputBuffer output = buffer_of(y);
  EXPECT_THAT([&] { return session.step({&input, 1}, {&output, 1}, StepGuard::NanInState, Deadline(0.02)); },
              fails_with(ErrorKind::Deadline, "step_timeout"));
  EXPECT_THAT(step_loops(session, {1, 1}), ElementsAre(2, 2, 0, 0));
}

}  // namespace
}  // namespace camber::sized
