#include <gtest/gtest.h>

#include <atomic>

#include "base/nv12.h"
#include "compiler/compile.h"
#include "compiler/ir/builder.h"
#include "openpilot/compose/openpilot.h"
#include "openpilot/step/driver_monitor.h"
#include "openpilot/step/driving.h"
#include "runtime/sized_plans.h"
#include "tools/tensors.h"

namespace {

std::atomic<size_t> allocations = 0;

}  // namespace

// Every allocation of the process, on any thread, passes through these on its way to glibc's own.
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) noexcept { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* old, size_t size) noexcept { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(size_t boundary, size_t size) noexcept { return ++allocations, __libc_memalign(boundary, size); }
}
#pragma GCC visibility pop

namespace camber {
namespace {

// Two convolutions, summed into a state.
Model stateful_model() {
  Model model;
  const ir::Value image = ir::input(model.graph, "image", DType::F32, {1, 64, 64, 32});
  const ir::Value sum = ir::input(model.graph, "sum", DType::F32, image.shape());
  const ir::Value weights =
      ir::constant(model.graph, Tensor::of(DType::F32, {32, 32, 3, 3}, std::vector(32 * 32 * 9, 0.01F)));
  const auto layer = [&](const ir::Value& x) { return ir::convolve(x, weights, {.padding = {1, 1}}, {64, 64}); };
  const ir::Value features = layer(layer(image));
  const ir::Value next = ir::elementwise({sum, features}, [](const auto& v) { return v[0] + v[1]; });
  model.graph.outputs = {{"features", features.id}, {"next_sum", next.id}};
  model.states = {{"sum", "next_sum"}};
  return model;
}

TEST(Step, AllocatesNothingEvenTheFirstTime) {
  const TemporaryFolder folder;
  const Path artifact = folder.path() / "model.camber";
  compile(stateful_model(), artifact, {});
  for (const int threads : {1, 4}) {
    const size_t before_load = allocations;
    Session session(artifact, {.threads = threads});
    ASSERT_GT(allocations, before_load);
    ASSERT_GT(session.variant().launches.front().grid[0], 1U);
    const StepBuffers buffers(session.interface(), random_inputs(session.interface(), 0));
    SizedStep guarded = buffers.step();
    guarded.guard = StepGuard::NanInStateOrNonFiniteOutput;

    const size_t before_steps = allocations;
    int committed = 0;
    for (int step = 0; step < 20; ++step) {
      if (session.step(guarded) == StepStatus::Committed) ++committed;
      if (step == 10) session.reset();
    }
    EXPECT_EQ(allocations - before_steps, 0U) << threads << " threads";
    EXPECT_EQ(committed, 20);
  }
}

TEST(Step, AllocatesNothingAtAnySizeOrInLoops) {
  Session filtering = sized::load(sized::filtering_plan(), {.threads = 2});
  Session looping = sized::load(sized::looping_plan(), {.threads = 2});
  const StepBuffers none(filtering.interface(), random_inputs(filtering.interface(), InputShapes{{0, 3}}, 0));
  const StepBuffers many(filtering.interface(), random_inputs(filtering.interface(), InputShapes{{7, 3}}, 0));
  const StepBuffers trips(looping.interface(), random_inputs(looping.interface(), 0, true));

  const size_t before_steps = allocations;
  const std::array statuses = {filtering.step(none.step()), filtering.step(many.step()), looping.step(trips.step())};
  EXPECT_EQ(allocations - before_steps, 0U);
  EXPECT_EQ(std::ranges::count(statuses, StepStatus::Committed), 3);
}

// Its heads are the first pixels of its image.
Session openpilot_session(const TensorSpec& image, const std::vector<OutputSlice>& heads) {
  Model model = {.output_slices = heads};
  const ir::Value pixels = ir::cast(ir::input(model.graph, image.name, image.dtype, image.shape), DType::F32);
  model.graph.outputs = {{"outputs", ir::slice(ir::reshape(pixels, {1, pixels.size()}), 1, 0, heads.back().stop).id}};
  const TemporaryFolder folder;
  compile(compose_openpilot({model}, {}), folder.path() / "model.camber", {});
  return Session(folder.path() / "model.camber");
}

TEST(Step, AllocatesNothingInOpenpilotsPipelines) {
  const NV12Layout layout = NV12Layout::comma({1344, 760});
  const std::vector<uint8_t> frame(layout.buffer_bytes(), 1);
  const std::vector<OutputSlice> heads = {{"meta", 0, 55}, {"desire_pred", 55, 87}, {"plan", 87, 5042}};
  openpilot::Driving driving(openpilot_session({"img", DType::U8, {1, 12, 128, 256}}, heads), layout);
  openpilot::DriverMonitor monitor(
      openpilot_session({"input_img", DType::U8, {1, 1382400}}, {{"face_descs_lhd", 0, 12}}), layout);

  const size_t before_steps = allocations;
  int committed = 0;
  for (int step = 0; step < 3; ++step) {
    if (driving.step({frame, frame, {.yaw = 0.01F * step}, step, false, 20}) == StepStatus::Committed) ++committed;
    if (monitor.step(frame) == StepStatus::Committed) ++committed;
  }
  EXPECT_EQ(allocations - before_steps, 0U);
  EXPECT_EQ(committed, 6);
}

}  // namespace
}  // namespace camber
