#include <gtest/gtest.h>

#include <atomic>

#include "compiler/compile.h"
#include "compiler/ir/builder.h"
#include "harness/tensors.h"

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

    const size_t before_steps = allocations;
    int committed = 0;
    for (int step = 0; step < 20; ++step) {
      const auto status = session.step(buffers.inputs(), buffers.outputs(), StepGuard::NanInStateOrNonFiniteOutput);
      if (status == StepStatus::Committed) ++committed;
      if (step == 10) session.reset();
    }
    EXPECT_EQ(allocations - before_steps, 0U) << threads << " threads";
    EXPECT_EQ(committed, 20);
  }
}

}  // namespace
}  // namespace camber
