// Plans with run-time sizes and with loops, for the device that CAMBER_TEST_TARGET names, or else the CPU.
#pragma once

#include <cstdlib>

#include "artifact/cpu_targets.h"
#include "artifact/kernel_abi.h"
#include "artifact/writer.h"
#include "runtime/session.h"

namespace camber::sized {

using Kind = SizeOperation::Kind;

enum KernelNumber : uint8_t { kTwice, kFilter, kPeek, kArm, kTick, kAssign, kAccumulate };

inline std::string device() {
  const char* target = std::getenv("CAMBER_TEST_TARGET");  // NOLINT(concurrency-mt-unsafe)
  return target == nullptr ? "cpu" : std::string(target).substr(0, std::string_view(target).find(':'));
}

inline Range written(Range range) {
  range.written = true;
  return range;
}

// The kernels ignore the buffers that this adds.
inline Launch launch_of(KernelNumber kernel, std::vector<Range> ranges) {
  ranges.resize(4, {Space::Input});
  return {.kernel = kernel, .grid = {4, 1, 1}, .ranges = std::move(ranges)};
}

inline Variant variant_of(std::vector<Launch> launches) {
  const bool is_cuda = device() == "cuda";
  const bool is_opencl = device() == "opencl";
  return {.target = is_cuda     ? "cuda:sm_90"
                    : is_opencl ? "opencl"
                                : supported_cpu_targets().back(),
          .abi_version = abi::kVersion,
          .code = {{is_cuda     ? CodeFormat::Cubin
                    : is_opencl ? CodeFormat::OpenClC
                                : CodeFormat::Elf,
                    0}},
          .kernels = {{"twice"}, {"filter"}, {"peek"}, {"arm"}, {"tick"}, {"assign"}, {"accumulate"}},
          .launches = std::move(launches)};
}

// x is [0..most_rows, 3], but never of five rows. doubled = 2 x; kept is what is not negative in that; and first is the
// start of x plus that of doubled.
inline Plan filtering_plan(int64_t most_rows = 8) {
  const auto bytes = static_cast<uint64_t>(most_rows) * 12;
  const Range sizes = {Space::Input, 1, 0, 8};
  const Range x = {Space::Input, 0, 0, bytes};
  const Range doubled = {Space::Output, 0, 0, bytes};
  const Range between = {Space::Arena, 0, 0, bytes};
  Plan plan = {.interface = {.inputs = {{"x", DType::F32, {most_rows, 3}, DType::F32, {0, 1}}},
                             .outputs = {{"doubled", DType::F32, {most_rows, 3}, DType::F32, {0, 1}},
                                         {"kept", DType::F32, {3 * most_rows}, DType::F32, {2}},
                                         {"first", DType::F32, {4}}},
                             .sizes = {{Kind::Free, 0, most_rows},
                                       {Kind::Constant, 3},
                                       {Kind::Reported, 0, 3 * most_rows},
                                       {Kind::Constant, 5},
                                       {Kind::Divide, 0, 3},
                                       {Kind::Divide, 3, 0},
                                       {Kind::Min, 4, 5}},
                             .size_checks = {{6, "Squash: two sizes must differ", {0, 3}}}},
               .variants = {variant_of({launch_of(kTwice, {sizes, x, written(doubled)}),
                                        launch_of(kTwice, {sizes, x, written(between)}),
                                        launch_of(kFilter, {sizes, between, written({Space::Output, 1, 0, bytes}),
                                                            written({Space::Output, 3, 0, 8})}),
                                        launch_of(kPeek, {sizes, x, doubled, written({Space::Output, 2, 0, 16})})})}};
  plan.variants[0].arena_bytes = bytes;
  return plan;
}

inline constexpr int64_t kLoopInputs = 1 << 15;  // enough for OpenCL to borrow

// With n = x[0], adds the first four of x to a state n * n times, in two nested loops, and n times more in a third.
inline Plan looping_plan() {
  const Range x = {Space::Input, 0, 0, 4 * kLoopInputs};
  const auto arena = [](uint64_t slot) { return written({Space::Arena, 0, 64 * slot, 16}); };
  const Range sum = arena(0);
  const auto arm = [&](uint64_t loop) { return launch_of(kArm, {x, arena(1 + 2 * loop), arena(2 + 2 * loop)}); };
  const auto tick = [&](uint64_t loop) { return launch_of(kTick, {x, arena(1 + 2 * loop), arena(2 + 2 * loop)}); };
  const Launch add = launch_of(kAccumulate, {x, sum});
  Plan plan = {.interface = {.inputs = {{"x", DType::F32, {kLoopInputs}}},
                             .outputs = {{"y", DType::F32, {4}}},
                             .states = {{"sum", DType::F32, {4}}}},
               .variants = {variant_of({launch_of(kAssign, {{Space::State, 0, 0, 16}, sum}), arm(0), arm(1), arm(2),
                                        add, tick(1), arm(1), tick(0), add, tick(2),
                                        launch_of(kAssign, {sum, written({Space::NextState, 0, 0, 16})}),
                                        launch_of(kAssign, {sum, written({Space::Output, 0, 0, 16})})})}};
  plan.variants[0].loops = {{4, 8, 2 * 64 + 1}, {4, 6, 4 * 64 + 1}, {8, 10, 6 * 64 + 1}};
  plan.variants[0].arena_bytes = 512;
  return plan;
}

inline void save(const Path& path, const Plan& plan) {
  constexpr std::string_view kOpenClDialect =
      "#define KERNEL(name) __kernel void name(__global char* a, __global char* b, __global char* c, __global char* "
      "d)\n"
      "#define TASK get_global_id(0)\n"
      "#define AS(Type, buffer) ((__global Type*)buffer)\n";
  const SectionPieces source = {SharedBytes::adopt(std::string(kOpenClDialect)), map_file(SIZED_KERNELS_SOURCE)};
  write_artifact(path, plan, {device() == "opencl" ? source : SectionPieces{map_file(SIZED_KERNELS)}});
}

inline Session load(const Plan& plan, LoadOptions options = {}) {
  const TemporaryFolder folder;
  save(folder.path() / "sized.camber", plan);
  options.device = device();
  return Session(folder.path() / "sized.camber", options);
}

}  // namespace camber::sized
