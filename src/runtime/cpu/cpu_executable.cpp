#include "runtime/cpu/cpu_executable.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <list>
#include <map>

#include "artifact/cpu_targets.h"
#include "runtime/control_flow.h"
#include "runtime/cpu/kernel_library.h"
#include "runtime/cpu/thread_team.h"
#include "runtime/cpu/workspace.h"
#include "runtime/finite.h"

namespace camber::cpu {
namespace {

using Clock = std::chrono::steady_clock;

abi::Host this_host() {
  const Vnni vnni = supported_vnni();
#define CAMBER_FROM_LIBM(name) ::name,
  return {vnni.avx, vnni.avx512, CAMBER_HOST_FUNCTIONS(CAMBER_FROM_LIBM, CAMBER_FROM_LIBM)};
#undef CAMBER_FROM_LIBM
}

template <class Buffers>
void require_host_memory(const Buffers& buffers) {
  for (const auto& buffer : buffers) {
    if (buffer.location != Location::Host) reject("a session on the cpu takes only buffers in host memory");
  }
}

class CpuExecutable final : public Executable, private LaunchList {
 public:
  CpuExecutable(const Artifact& artifact, const Variant& variant, unsigned threads)
      : interface_(artifact.plan().interface),
        variant_(variant),
        blocks_(basic_blocks(variant)),
        workspace_(interface_, variant, threads),
        next_tasks_(threads),
        team_(threads) {
    // Every checksum comes before any of the artifact's code can run.
    verify_constants(artifact);
    load_code(artifact);
    for (const Launch& launch : variant.launches) prepare(launch, artifact);
  }

  StepStatus run(const StepRequest& request) override {
    require_host_memory(request.inputs);
    require_host_memory(request.outputs);
    for (const auto& [pointer, range] : rebound_) *pointer = address_in_step(*range, request) + range->offset;
    launch_seconds_ = request.launch_seconds;
    std::ranges::fill(launch_seconds_, 0);
    deadline_ = request.deadline;
    block_ = next_launch_ = 0;
    team_.run(*this);
    if (request.outputs.size() > interface_.outputs.size()) {
      request.sizes.take_report(
          {static_cast<const std::byte*>(request.outputs.back().data), request.outputs.back().size});
    }
    return passes_guard(request) ? StepStatus::Committed : StepStatus::NonFinite;
  }

  void zero_states() override { workspace_.zero_states(); }

 private:
  struct Call {
    abi::CpuKernel kernel;
    std::vector<void*> buffers;
  };

  // An argument that can move from one step to the next.
  struct Rebound {
    void** pointer;
    const Range* range;
  };

  // The task that would follow a thread's last one. Each has cache lines of its own.
  struct alignas(128) NextTask {
    uint64_t opening = 0;
    uint32_t task = 0;

    bool operator==(const NextTask&) const = default;
  };

  void verify_constants(const Artifact& artifact) {
    for (const Launch& launch : variant_.launches) {
      for (const Range& range : launch.ranges) {
        if (range.space != Space::Constant || constants_.contains(range.index)) continue;
        constants_.emplace(range.index, artifact.section(range.index));
      }
    }
  }

  void load_code(const Artifact& artifact) {
    for (const Code& code : variant_.code) {
      if (code.format == CodeFormat::Elf) libraries_.emplace_back(artifact.section(code.section).text());
    }
  }

  abi::CpuKernel find_kernel(const std::string& symbol, const Artifact& artifact) const {
    for (const KernelLibrary& library : libraries_) {
      if (const abi::CpuKernel kernel = library.find(symbol)) return kernel;
    }
    reject("{} is damaged: its code lacks the kernel {}", in_quotes(artifact.name()), in_quotes(symbol));
  }

  void prepare(const Launch& launch, const Artifact& artifact) {
    Call call = {find_kernel(variant_.kernels[launch.kernel].symbol, artifact),
                 std::vector<void*>(launch.ranges.size())};
    for (size_t index = 0; index < launch.ranges.size(); ++index) {
      const Range& range = launch.ranges[index];
      if (range.space == Space::Arena) {
        call.buffers[index] = workspace_.arena() + range.offset;
      } else if (range.space == Space::Constant) {
        call.buffers[index] = const_cast<std::byte*>(constants_.at(range.index).data()) + range.offset;
      } else {
        rebound_.push_back({&call.buffers[index], &range});
      }
    }
    calls_.push_back(std::move(call));
  }

  std::byte* address_in_step(const Range& range, const StepRequest& request) const {
    switch (range.space) {
      case Space::Input: return static_cast<std::byte*>(const_cast<void*>(request.inputs[range.index].data));
      case Space::Output: return static_cast<std::byte*>(request.outputs[range.index].data);
      default: return workspace_.state(range.index, range.space == Space::State ? request.parity : request.parity ^ 1);
    }
  }

  // False at the end of the step. The launch that wrote a condition has ended, on whichever thread.
  bool advance() {
    while (next_launch_ == blocks_[block_].end) {
      const std::optional<BasicBlock::Branch>& branch = blocks_[block_].branch;
      if (!branch) return false;
      block_ = workspace_.holds(variant_.loops[branch->loop]) ? branch->body : branch->exit;
      next_launch_ = blocks_[block_].first;
    }
    launch_ = next_launch_++;
    return true;
  }

  std::optional<uint32_t> open(size_t turn) noexcept override {
    if (!launch_seconds_.empty()) {
      const Clock::time_point before = std::exchange(opened_at_, Clock::now());
      if (turn > 0) launch_seconds_[launch_] += std::chrono::duration<double>(opened_at_ - before).count();
    }
    if (!advance() || deadline_.has_passed()) return std::nullopt;
    const Launch& planned = variant_.launches[launch_];
    workspace_.confine_to(planned, variant_.kernels[planned.kernel]);
    ++openings_;
    return planned.grid[0];
  }

  // UBSan would look for a type signature in front of the kernel, where there is none.
#ifdef __clang__
  __attribute__((no_sanitize("function")))
#endif
  void
  run(size_t /*turn*/, uint32_t task, unsigned thread) noexcept override {
    const Call& call = calls_[launch_];
    const bool follows = next_tasks_[thread] == NextTask{openings_, task};
    next_tasks_[thread] = {openings_, task + 1};
    const abi::KernelArguments arguments = {call.buffers.data(), &host_, follows};
    call.kernel(&arguments, task, workspace_.scratch(thread));
  }

  bool passes_guard(const StepRequest& request) const {
    for (size_t index = 0; index < interface_.states.size(); ++index) {
      const TensorSpec& spec = interface_.states[index];
      const std::span next(workspace_.state(index, request.parity ^ 1), spec.bytes());
      if (worst_value(spec.dtype, next) == FloatClass::Nan) return false;
    }
    if (request.guard == StepGuard::NanInState) return true;
    for (size_t index = 0; index < interface_.outputs.size(); ++index) {
      const TensorSpec& spec = interface_.outputs[index];
      const std::span output(static_cast<const std::byte*>(request.outputs[index].data), request.sizes.bytes(spec));
      if (worst_value(spec.dtype, output) != FloatClass::Finite) return false;
    }
    return true;
  }

  const Interface& interface_;
  const Variant& variant_;
  std::vector<BasicBlock> blocks_;
  abi::Host host_ = this_host();
  std::map<uint32_t, SharedBytes> constants_;  // by section
  std::list<KernelLibrary> libraries_;
  Workspace workspace_;
  std::vector<Call> calls_;
  std::vector<Rebound> rebound_;
  std::span<double> launch_seconds_;
  Deadline deadline_;
  size_t block_ = 0;
  uint32_t launch_ = 0;  // that is open
  uint32_t next_launch_ = 0;
  Clock::time_point opened_at_;
  uint64_t openings_ = 0;             // of launches, through all steps
  std::vector<NextTask> next_tasks_;  // by thread
  ThreadTeam team_;
};

}  // namespace

std::unique_ptr<Executable> load_executable(const Artifact& artifact, const Variant& variant, unsigned threads) {
  return std::make_unique<CpuExecutable>(artifact, variant, threads);
}

}  // namespace camber::cpu
