#include "runtime/session.h"

#include <atomic>
#include <cfenv>
#include <cmath>
#include <thread>

#include "artifact/cpu_targets.h"
#include "artifact/kernel_abi.h"
#include "artifact/writer.h"
#include "failure.h"
#include "runtime/device.h"

namespace camber {
namespace {

using testing::ElementsAre;
using FourFloats = std::array<float, 4>;

Range whole(Space space, uint32_t index = 0) { return {space, index, 0, sizeof(FourFloats)}; }

Launch launch_of(uint32_t kernel, Range a, Range b, Range result) {
  result.written = true;
  return {.kernel = kernel, .grid = {4, 1, 1}, .ranges = {a, b, result}};
}

enum KernelNumber : uint8_t { kAdd, kPower, kStall, kCount };

// y = kernel(x, the constant)
Plan plain_plan(KernelNumber kernel = kAdd) {
  return {.interface = {.inputs = {{"x", DType::F32, {4}}}, .outputs = {{"y", DType::F32, {4}}}},
          .variants = {
              {.target = supported_cpu_targets().back(),
               .abi_version = abi::kVersion,
               .code = {{CodeFormat::Elf, 0}},
               .kernels = {{"add"}, {"power", 8}, {"stall"}, {"count", 4}},
               .launches = {launch_of(kernel, whole(Space::Input), whole(Space::Constant, 1), whole(Space::Output))},
               .arena_bytes = 256}}};
}

// state += x; y = state + the constant
Plan summing_plan() {
  Plan plan = plain_plan();
  plan.interface.states = {{"sum", DType::F32, {4}}};
  plan.variants[0].launches = {
      launch_of(kAdd, whole(Space::State), whole(Space::Input), whole(Space::NextState)),
      launch_of(kAdd, whole(Space::NextState), whole(Space::Constant, 1), whole(Space::Output))};
  return plan;
}

// Runs nothing, and fails on its third step.
class FakeDevice final : public Device {
 public:
  std::string name() const override { return "cuda:0"; }
  std::string description() const override { return "fake"; }
  std::vector<std::string> targets() const override { return {"cuda:sm_75"}; }
  bool accepts(CodeFormat) const override { return true; }
  std::unique_ptr<Executable> load(const Artifact&, const Variant&, const LoadOptions&) const override {
    return std::make_unique<Failing>();
  }

 private:
  struct Failing final : Executable {
    StepStatus run(const StepRequest&) override {
      if (++steps == 3) fail(ErrorKind::Device, "the device fell off the bus");
      return StepStatus::Committed;
    }
    void zero_states() override {}
    int steps = 0;
  };
};

class Sessions : public testing::Test {
 protected:
  Path save(const Plan& plan, FourFloats constant = {}) {
    Path path = folder_.path() / std::to_string(saved_++);
    write_artifact(path, plan, {{map_file(TEST_KERNELS)}, {SharedBytes::adopt(constant)}});
    return path;
  }

  FourFloats step(Session& session, FourFloats x, StepGuard guard = StepGuard::NanInState) {
    FourFloats y = {};
    status = session.step(std::array{InputBuffer{&x, sizeof x}}, std::array{OutputBuffer{&y, sizeof y}}, guard);
    return y;
  }

  StepStatus status = StepStatus::Committed;

 private:
  TemporaryFolder folder_;
  int saved_ = 0;
};

TEST_F(Sessions, RunKernelsWithConstantsScratchAndLibm) {
  for (const int threads : {1, 3}) {
    Session session(save(plain_plan(kPower), {2, 2, 3, 0.5}), {.threads = threads});
    EXPECT_THAT(step(session, {1, 2, 3, 4}), ElementsAre(1, 4, 27, 2));
  }
}

TEST_F(Sessions, TellATaskWhenItFollowsItsNeighbour) {
  Session session(save(plain_plan(kCount)));
  for (int run = 0; run < 2; ++run) EXPECT_THAT(step(session, {}), ElementsAre(1, 2, 3, 4));
}

TEST_F(Sessions, DiscardAStepThatPutsNanIntoAState) {
  Session session(save(summing_plan()));
  step(session, {1, 1, 1, 1});
  EXPECT_THAT(step(session, {1, 1, 1, NAN}), ElementsAre(2, 2, 2, testing::IsNan()));
  EXPECT_EQ(status, StepStatus::NonFinite);
  EXPECT_THAT(step(session, {1, 1, 1, 1}), ElementsAre(2, 2, 2, 2));
  EXPECT_EQ(status, StepStatus::Committed);
  session.reset();
  EXPECT_THAT(step(session, {1, 2, 3, 4}), ElementsAre(1, 2, 3, 4));
}

TEST_F(Sessions, DiscardAnInfiniteOutputOnlyWhenAsked) {
  Session session(save(summing_plan(), {0, 0, 0, -INFINITY}));
  step(session, {1, 1, 1, 1}, StepGuard::NanInStateOrNonFiniteOutput);
  EXPECT_EQ(status, StepStatus::NonFinite);
  EXPECT_EQ(step(session, {1, 1, 1, 1})[0], 1);
  EXPECT_EQ(status, StepStatus::Committed);
}

TEST_F(Sessions, UseTheirOwnFloatModeAndRestoreTheCallers) {
  Session session(save(plain_plan(), {1e-40F, 1e-10F, 0, 0}));
  std::fesetround(FE_UPWARD);
  const FourFloats y = step(session, {1e-40F, 1, 0, 0});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(y, ElementsAre(0, 1, 0, 0));
  const volatile float denormal = 1e-40F;
  EXPECT_GT(denormal + denormal, 0);
}

TEST_F(Sessions, CheckTheCallersBuffers) {
  Session session(save(plain_plan()));
  alignas(4) std::array<std::byte, 64> room = {};
  const auto stepping = [&](InputBuffer x, std::vector<OutputBuffer> y) {
    return [&session, x, y] { static_cast<void>(session.step({&x, 1}, y)); };
  };
  const OutputBuffer y = {&room[32], 16};
  EXPECT_THAT(stepping({room.data(), 16}, {}), is_rejected("1 outputs, but 0"));
  EXPECT_THAT(stepping({room.data(), 12}, {y}), is_rejected("takes 16 bytes"));
  EXPECT_THAT(stepping({nullptr, 16}, {y}), is_rejected("null"));
  EXPECT_THAT(stepping({&room[1], 16}, {y}), is_rejected("not aligned"));
  EXPECT_THAT(stepping({&room[20], 16}, {y}), is_rejected("overlaps"));
  EXPECT_THAT(stepping({room.data(), 16, Location::Device}, {y}), is_rejected("host memory"));
  EXPECT_NO_THROW(stepping({&room[16], 16}, {y})());
}

TEST_F(Sessions, RefuseABoolThatIsNeitherZeroNorOne) {
  Plan plan = plain_plan();
  plan.interface.inputs = {{"mask", DType::Bool, {16}}};
  Session session(save(plan));
  alignas(4) std::array<uint8_t, 16> mask = {1, 0, 1};
  FourFloats y = {};
  const auto stepping = [&] {
    static_cast<void>(session.step(std::array{InputBuffer{&mask, 16}}, std::array{OutputBuffer{&y, 16}}));
  };
  EXPECT_NO_THROW(stepping());
  mask.back() = 255;
  EXPECT_THAT(stepping, is_rejected("neither 0 nor 1"));
}

TEST_F(Sessions, RefuseASecondThread) {
  Plan plan = plain_plan(kStall);
  plan.variants[0].launches[0].grid[0] = 1;
  Session session(save(plan));
  std::array<std::atomic<int32_t>, 4> flags = {};
  FourFloats y = {};
  std::thread first(
      [&] { static_cast<void>(session.step(std::array{InputBuffer{&flags, 16}}, std::array{OutputBuffer{&y, 16}})); });
  while (flags[0] != 1) std::this_thread::yield();
  EXPECT_THAT([&] { step(session, {}); }, is_rejected("another thread"));
  EXPECT_THAT([&] { session.reset(); }, is_rejected("another thread"));
  flags[0] = 0;
  first.join();
}

TEST_F(Sessions, SkipVariantsThatTheyDoNotKnow) {
  Plan plan = plain_plan();
  const Variant good = plan.variants[0];
  plan.variants.assign(3, good);
  plan.variants[0].target = "riscv64";
  plan.variants[1].abi_version = 99;
  plan.variants[1].launches[0].ranges[0].space = static_cast<Space>(40);
  plan.variants[2].code[0].format = static_cast<CodeFormat>(40);
  const Path foreign = save(plan);
  EXPECT_THAT([&] { Session{foreign}; }, fails_with(ErrorKind::Environment, "it holds riscv64"));
  EXPECT_THAT([&] { Session{foreign}; }, fails_with(ErrorKind::Environment, "cpu runs " + supported_cpu_targets()[0]));
  plan.variants.push_back(good);
  const Session session(save(plan));
  EXPECT_EQ(&session.variant(), &session.plan().variants[3]);
}

TEST_F(Sessions, SayWhyAutoTookItsDeviceAndOpenNoDriverInVain) {
  int openings = 0;
  const auto broken_driver = [&]() -> std::vector<std::shared_ptr<const Device>> {
    ++openings;
    fail(ErrorKind::Device, "the kernel module is of another version");
  };
  const std::vector<Backend> backends = {{"cuda", broken_driver}, built_in_backends().back()};
  std::vector<std::string> notes;
  const LoadOptions options = {.note = [&](const std::string& text) { notes.push_back(text); }};

  Plan plan = plain_plan();
  EXPECT_EQ(Session(save(plan), options, backends).device_reason(), "the artifact was compiled only for cpu");
  plan.variants.resize(3, plan.variants[0]);
  plan.variants[1].target = "opencl";
  plan.variants[2].target = "cuda:sm_75";
  EXPECT_EQ(Session(save(plan), {.target = plan.variants[0].target}, backends).device(), "cpu");
  EXPECT_EQ(openings, 0);
  EXPECT_TRUE(notes.empty());

  const std::string reason = Session(save(plan), options, backends).device_reason();
  EXPECT_EQ(reason,
            "cuda is not available (the kernel module is of another version); "
            "opencl is not available (this build of camber has no back end for it)");
  EXPECT_THAT(notes, ElementsAre(testing::EndsWith(" because " + reason)));
  EXPECT_THAT([&] { Session(save(plan), {"cuda"}, backends); }, fails_with(ErrorKind::Device, "another version"));
  plan.variants.erase(plan.variants.begin());
  EXPECT_THAT([&] { Session(save(plan), {}, backends); }, fails_with(ErrorKind::Device, "another version"));
}

TEST_F(Sessions, NeverFallBackFromANamedDevice) {
  Plan plan = plain_plan();
  plan.variants.push_back(plan.variants[0]);
  plan.variants[1].target = "cuda:sm_75";
  const Path both = save(plan);
  const Path cpu_only = save(plain_plan());
  std::vector<Backend> backends = built_in_backends();
  std::erase_if(backends, [](const Backend& backend) { return backend.name == "opencl"; });
  backends.front() = {"cuda",
                      [] { return std::vector<std::shared_ptr<const Device>>{std::make_shared<FakeDevice>()}; }};

  EXPECT_EQ(Session(cpu_only, {}, backends).device(), "cpu");
  EXPECT_THAT([&] { Session(cpu_only, {"cuda"}, backends); }, fails_with(ErrorKind::Environment, "cuda:sm_75"));
  EXPECT_THAT([&] { Session(both, {"cuda:1"}, backends); }, fails_with(ErrorKind::Device, "no such device"));
  EXPECT_THAT([&] { Session(both, {"opencl"}, backends); }, fails_with(ErrorKind::Device, "no back end"));
  EXPECT_THAT([&] { Session(both, {"cuda:x"}, backends); }, is_rejected("unknown device"));

  Session failing(both, {}, backends);
  Session spare(both, {"cpu"}, backends);
  EXPECT_EQ(failing.device(), "cuda:0");
  step(failing, {});
  step(failing, {});
  EXPECT_THAT([&] { step(failing, {}); }, fails_with(ErrorKind::Device, "fell off the bus"));
  EXPECT_THAT(step(spare, {1, 2, 3, 4}), ElementsAre(1, 2, 3, 4));
}

TEST_F(Sessions, LeakNoDescriptor) {
  const auto count = [](const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); };
  const Path artifact = save(plain_plan());
  const auto descriptors = count("/proc/self/fd");
  for (int load = 0; load < 20; ++load) Session(artifact, {.threads = 3});
  EXPECT_EQ(count("/proc/self/fd"), descriptors);
}

#ifdef TEST_WITH_ADDRESS_SANITIZER
TEST_F(Sessions, LetTheSanitizerSeeAKernelLeaveItsRanges) {
  Plan plan = plain_plan();
  plan.variants[0].launches[0].ranges[0] = {Space::Arena, 0, 64, 12};
  Session overreading(save(plan));
  EXPECT_DEATH(step(overreading, {}), "use-after-poison");
  plan = plain_plan(kPower);
  plan.variants[0].kernels[kPower].scratch_bytes = 0;
  Session overwriting(save(plan));
  EXPECT_DEATH(step(overwriting, {}), "use-after-poison");
}
#endif

}  // namespace
}  // namespace camber
