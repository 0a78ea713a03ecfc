#include "runtime/opencl/opencl_executable.h"

#include "runtime/opencl/launches.h"

namespace camber::opencl {
namespace {

void check_launches(const Artifact& artifact, const Variant& variant, size_t program_count) {
  const auto is_whole = [](const Range& range) {
    return range.offset == 0 || range.space == Space::Arena || range.space == Space::Constant;
  };
  for (const Launch& launch : variant.launches) {
    const bool is_flat = launch.grid[1] == 1 && launch.grid[2] == 1 && launch.block[1] == 1 && launch.block[2] == 1;
    if (variant.kernels[launch.kernel].module >= program_count || !is_flat || launch.block[0] == 0 ||
        !std::ranges::all_of(launch.ranges, is_whole)) {
      reject("{} is damaged: OpenCL cannot run its launch {}", in_quotes(artifact.name()), in_quotes(launch.label));
    }
  }
}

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

// All that the device may still be using when a step has been given up. It refers to nothing outside itself.
class LoadedVariant {
 public:
  LoadedVariant(std::shared_ptr<CommandQueue> queue, const Artifact& artifact, const Variant& variant,
                const LoadOptions& options)
      : queue_(std::move(queue)),
        programs_(build_programs(*queue_, artifact, variant, options)),
        tensors_(*queue_, artifact, variant),
        states_(*queue_, artifact.plan().interface.states),
        staging_(*queue_, artifact.plan().interface) {
    const Interface& interface = artifact.plan().interface;
    const Launches::Memories memories = {tensors_, states_, staging_.slots(), interface.inputs.size()};
    for (unsigned parity = 0; parity < (interface.states.empty() ? 1 : 2); ++parity) {
      launches_.emplace_back(queue_->hardware(), variant, programs_, memories, parity);
    }
    warm_up();
  }

  StepStatus run(const StepRequest& request) {
    staging_.check(request);
    if (has_unfinished_step_) finish(request.deadline);
    has_unfinished_step_ = true;
    const Launches& launches = bound(request.parity, staging_.send_inputs(request));
    if (request.launch_seconds.empty()) {
      launches.submit(*queue_);
    } else {
      launches.time_each(profiler(), request.launch_seconds);
    }
    states_.queue_check(request.parity ^ 1);
    staging_.fetch_outputs(request);
    finish(request.deadline);
    has_unfinished_step_ = false;

    staging_.deliver_outputs(request);
    return !states_.has_nan() && staging_.outputs_pass(request.guard) ? StepStatus::Committed : StepStatus::NonFinite;
  }

  double time_launches(unsigned parity) { return bound(parity, staging_.slots()).time_all(profiler()); }
  void zero_states() { states_.zero(); }

 private:
  // Drivers put off allocating, and some even compiling, until the first launch. That belongs to the load.
  void warm_up() {
    bound(0, staging_.slots()).submit(*queue_);
    states_.queue_check(1);
    states_.zero();
    finish({});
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
  std::vector<Launches> launches_;  // for each parity
  std::unique_ptr<CommandQueue> profiler_;
  bool has_unfinished_step_ = false;
};

class OpenClExecutable final : public Executable {
 public:
  OpenClExecutable(std::shared_ptr<CommandQueue> queue, std::shared_ptr<LoadedVariant> loaded)
      : queue_(std::move(queue)), loaded_(std::move(loaded)) {}
  OpenClExecutable(const OpenClExecutable&) = delete;
  OpenClExecutable& operator=(const OpenClExecutable&) = delete;
  ~OpenClExecutable() override { release_when_idle(queue_, std::move(loaded_)); }

  StepStatus run(const StepRequest& request) override { return loaded_->run(request); }
  void zero_states() override { loaded_->zero_states(); }
  std::optional<double> time_launches(unsigned parity) override { return loaded_->time_launches(parity); }
  std::shared_ptr<Queue> queue() const override { return queue_; }

 private:
  std::shared_ptr<Queue> queue_;
  std::shared_ptr<LoadedVariant> loaded_;
};

}  // namespace

std::unique_ptr<Executable> load_executable(std::shared_ptr<CommandQueue> queue, const Artifact& artifact,
                                            const Variant& variant, const LoadOptions& options) {
  auto loaded = std::make_shared<LoadedVariant>(queue, artifact, variant, options);
  return std::make_unique<OpenClExecutable>(std::move(queue), std::move(loaded));
}

}  // namespace camber::opencl
