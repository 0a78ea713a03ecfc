#include "runtime/opencl/opencl_executable.h"

#include "artifact/plan_check.h"
#include "runtime/lingering_executable.h"
#include "runtime/opencl/fit.h"
#include "runtime/opencl/launches.h"

namespace camber::opencl {
namespace {

std::vector<Program> build_programs(const CommandQueue& queue, const Artifact& artifact, const Variant& variant,
                                    const LoadOptions& options) {
  std::vector<Program> programs;
  for (const Code& code : variant.code) {
    if (code.format != CodeFormat::OpenClC) continue;
    const SharedBytes section = artifact.section(code.section);
    programs.push_back(build_program(queue, section.text().substr(0, section.text().find('\0')), options.note));
  }
  check_launches(artifact, variant, programs.size());
  return programs;
}

class LoadedVariant final : public Executable {
 public:
  LoadedVariant(std::shared_ptr<CommandQueue> queue, const Artifact& artifact, const Variant& variant,
                const LoadOptions& options)
      : queue_(std::move(queue)),
        programs_(build_programs(*queue_, artifact, variant, options)),
        tensors_(*queue_, artifact, variant),
        states_(*queue_, artifact.plan().interface.states),
        staging_(*queue_, artifact.plan().interface),
        blocks_(basic_blocks(variant)) {
    const Interface& interface = artifact.plan().interface;
    const Launches::Memories memories = {tensors_, states_, staging_.slots(), read_inputs(interface).size()};
    for (unsigned parity = 0; parity < (interface.states.empty() ? 1 : 2); ++parity) {
      launches_.emplace_back(queue_->hardware(), variant, programs_, memories, parity);
    }
    for (const Loop& loop : variant.loops) {
      const Range& range = *last_write_of(loop.condition, std::span(variant.launches).first(loop.first));
      conditions_.push_back({tensors_[range], loop.condition - range.offset});
    }
    if (staging_.send_zeros(interface)) warm_up();
    finish({});
  }

  StepStatus run(const StepRequest& request) override {
    staging_.check(request);
    if (has_unfinished_step_) finish(request.deadline);
    has_unfinished_step_ = true;
    const Launches& launches = bound(request.parity, staging_.send_inputs(request));
    std::ranges::fill(request.launch_seconds, 0);
    const auto run_block = [&](size_t block) {
      if (request.launch_seconds.empty()) return launches.submit(*queue_, blocks_[block]);
      launches.time_each(profiler(), blocks_[block], request.launch_seconds);
    };
    follow(blocks_, run_block, [&](size_t loop) { return holds(loop, request.deadline); });
    states_.queue_check(request.parity ^ 1);
    staging_.fetch_outputs(request);
    driver().flush.unchecked(queue_->get());  // a failure shows in the wait
    request.enqueued();
    finish(request.deadline);
    has_unfinished_step_ = false;

    staging_.deliver_outputs(request);
    return !states_.has_nan() && staging_.outputs_pass(request) ? StepStatus::Committed : StepStatus::NonFinite;
  }

  std::optional<double> time_launches(unsigned parity) override {
    const Launches& launches = bound(parity, staging_.slots());
    double seconds = 0;
    follow(
        blocks_, [&](size_t block) { seconds += launches.time_all(profiler(), blocks_[block]); },
        [&](size_t loop) { return holds(loop, {}); });
    return seconds;
  }

  void zero_states() override { states_.zero(); }
  std::shared_ptr<Queue> queue() const override { return queue_; }

 private:
  struct Condition {
    cl_mem memory;
    size_t offset;
  };

  bool holds(size_t loop, const Deadline& deadline) {
    const auto [memory, offset] = conditions_[loop];
    queue_->submit(driver().download, nullptr, memory, false, offset, sizeof condition_, &condition_);
    if (!queue_->wait(deadline) || deadline.has_passed()) fail_as_late(deadline);
    return condition_ != 0;
  }

  // Drivers put off allocating, and some even compiling, until the first launch. That belongs to the load.
  // One trip of each loop does it.
  void warm_up() {
    const Launches& launches = bound(0, staging_.slots());
    std::vector<int> tests(conditions_.size());
    follow(
        blocks_, [&](size_t block) { launches.submit(*queue_, blocks_[block]); },
        [&](size_t loop) { return tests[loop]++ == 0 && holds(loop, {}); });
    states_.queue_check(1);
    states_.zero();
  }

  const Launches& bound(unsigned parity, Places places) {
    Launches& launches = launches_[parity % launches_.size()];
    launches.bind(places);
    return launches;
  }

  void finish(const Deadline& deadline) {
    if (!queue_->finish(deadline)) fail_as_late(deadline);
  }

  // Nothing orders two queues but the host. This wait must not end what the step has borrowed, as finish() would.
  CommandQueue& profiler() {
    driver().finish(queue_->get());
    if (profiler_ == nullptr) profiler_ = queue_->profiling_twin();
    return *profiler_;
  }

  std::shared_ptr<CommandQueue> queue_;
  std::vector<Program> programs_;
  Tensors tensors_;
  States states_;
  Staging staging_;
  std::vector<BasicBlock> blocks_;
  std::vector<Condition> conditions_;  // by loop
  uint8_t condition_ = 0;              // the last one read
  std::vector<Launches> launches_;     // for each parity
  std::unique_ptr<CommandQueue> profiler_;
  bool has_unfinished_step_ = false;
};

}  // namespace

std::unique_ptr<Executable> load_executable(std::shared_ptr<CommandQueue> queue, const Artifact& artifact,
                                            const Variant& variant, const LoadOptions& options) {
  return std::make_unique<LingeringExecutable>(
      std::make_shared<LoadedVariant>(std::move(queue), artifact, variant, options));
}

}  // namespace camber::opencl
