#include "runtime/plug_in/executable.h"

#include "artifact/plan_check.h"
#include "runtime/control_flow.h"
#include "runtime/lingering_executable.h"
#include "runtime/opencl/fit.h"
#include "runtime/plug_in/kernels.h"
#include "runtime/plug_in/states.h"
#include "runtime/plug_in/tensors.h"

namespace camber::plug_in {
namespace {

// So that the session tries the device's next variant.
template <class Work>
auto or_unfit(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Device) throw;
    throw UnfitVariant(error.what());
  }
}

std::vector<Handle> load_kernels(const Driver& driver, const Artifact& artifact, const Variant& variant,
                                 const Note& note) {
  std::vector<SharedBytes> modules;
  for (const Code& code : variant.code) {
    if (code.format == driver.code_format()) modules.push_back(artifact.section(code.section));
  }
  opencl::check_launches(artifact, variant, modules.size());
  std::vector<Handle> kernels(variant.kernels.size());
  for (const Launch& launch : variant.launches) {
    const Kernel& kernel = variant.kernels[launch.kernel];
    if (kernels[launch.kernel] == nullptr)
      kernels[launch.kernel] = load_kernel(driver, modules[kernel.module].text(), kernel.symbol, note);
  }
  return kernels;
}

// A step is one recording, with the states' checks at its end, unless the host must test a loop's condition.
class LoadedVariant final : public Executable {
 public:
  LoadedVariant(const Driver& driver, const Artifact& artifact, const Variant& variant, const LoadOptions& options)
      : queue_(std::make_shared<DriverQueue>(driver)),
        kernels_(or_unfit([&] { return load_kernels(driver, artifact, variant, options.note); })),
        tensors_(or_unfit([&] { return Tensors(*queue_, artifact, variant); })),
        states_(*queue_, artifact.plan().interface.states),
        staging_(*queue_, artifact.plan().interface),
        first_output_(read_inputs(artifact.plan().interface).size()),
        blocks_(basic_blocks(variant)) {
    const Interface& interface = artifact.plan().interface;
    for (unsigned parity = 0; parity < (interface.states.empty() ? 1 : 2); ++parity) {
      recordings_.push_back(or_unfit([&] { return record(variant, parity); }));
    }
    for (const Loop& loop : variant.loops) {
      const Range& range = *last_write_of(loop.condition, std::span(variant.launches).first(loop.first));
      conditions_.push_back(tensors_[range] + (loop.condition - range.offset));
    }
    if (driver.code_format() == CodeFormat::OpenClC && staging_.send_zeros(interface)) warm_up();
  }

  StepStatus run(const StepRequest& request) override {
    if (!request.launch_seconds.empty()) reject("{} cannot time single launches", queue_->device());
    staging_.check(request);
    if (has_unfinished_step_) finish(request.deadline);
    has_unfinished_step_ = true;
    states_.prepare();
    submit(request.parity, staging_.send_inputs(request), [&](size_t loop) { return holds(loop, request.deadline); });
    staging_.fetch_outputs(request);
    states_.fetch_verdict();
    request.enqueued();
    finish(request.deadline);
    has_unfinished_step_ = false;

    staging_.deliver_outputs(request);
    return !states_.has_nan() && staging_.outputs_pass(request) ? StepStatus::Committed : StepStatus::NonFinite;
  }

  void zero_states() override {
    states_.zero();
    if (has_unfinished_step_) return;
    states_.prepare();  // now, so that the next step is no slower
  }

  std::shared_ptr<Queue> queue() const override { return queue_; }

 private:
  Call::Argument argument_for(const Range& range, unsigned parity) const {
    if (range.space == Space::Input || range.space == Space::Output) {
      const size_t place = range.index + (range.space == Space::Output ? first_output_ : 0);
      return {staging_.slots()[place], range.written, place};
    }
    if (range.space == Space::State) return {states_.address_of(range.index, parity), range.written};
    return {range.space == Space::NextState ? states_.address_of(range.index, parity ^ 1) : tensors_[range],
            range.written};
  }

  std::vector<Recording> record(const Variant& variant, unsigned parity) {
    std::vector<Recording> recordings;
    for (const BasicBlock& block : blocks_) {
      std::vector<Call> calls;
      for (const Launch& launch : std::span(variant.launches).subspan(block.first, block.end - block.first)) {
        if (!has_work(launch)) continue;
        Call& call = calls.emplace_back(Call{kernels_[launch.kernel].get(), launch.grid[0], launch.block[0]});
        for (const Range& range : launch.ranges) call.arguments.push_back(argument_for(range, parity));
      }
      if (!block.branch) std::ranges::move(states_.checks_of(parity ^ 1), std::back_inserter(calls));
      recordings.emplace_back(*queue_, calls);
    }
    return recordings;
  }

  template <class Holds>
  void submit(unsigned parity, Places places, const Holds& loop_holds) {
    std::vector<Recording>& recordings = recordings_[parity % recordings_.size()];
    for (Recording& recording : recordings) recording.bind(places);
    follow(blocks_, [&](size_t block) { recordings[block].submit(); }, loop_holds);
  }

  bool holds(size_t loop, const Deadline& deadline) {
    if (!queue_->wait(deadline) || deadline.has_passed()) fail_as_late(deadline);
    std::byte condition{};
    queue_->read(conditions_[loop], {&condition, 1});
    return condition != std::byte{0};
  }

  // An OpenCL driver may finish compiling only at a kernel's first launch. One trip of each loop does it.
  void warm_up() {
    std::vector<int> tests(conditions_.size());
    states_.prepare();
    submit(0, staging_.slots(), [&](size_t loop) { return tests[loop]++ == 0 && holds(loop, {}); });
    finish({});
  }

  void finish(const Deadline& deadline) {
    if (!queue_->finish(deadline)) fail_as_late(deadline);
  }

  std::shared_ptr<DriverQueue> queue_;
  std::vector<Handle> kernels_;
  Tensors tensors_;
  States states_;
  Staging staging_;
  size_t first_output_;
  std::vector<BasicBlock> blocks_;
  std::vector<const std::byte*> conditions_;        // by loop
  std::vector<std::vector<Recording>> recordings_;  // by parity and block
  bool has_unfinished_step_ = false;
};

}  // namespace

std::unique_ptr<Executable> load_executable(const Driver& driver, const Artifact& artifact, const Variant& variant,
                                            const LoadOptions& options) {
  auto loaded = std::make_shared<LoadedVariant>(driver, artifact, variant, options);
  loaded->zero_states();
  return std::make_unique<LingeringExecutable>(std::move(loaded));
}

}  // namespace camber::plug_in
