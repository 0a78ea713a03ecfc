#include "runtime/cuda/cuda_executable.h"

#include <algorithm>

#include "runtime/control_flow.h"
#include "runtime/cuda/program.h"
#include "runtime/cuda/states.h"
#include "runtime/staging.h"

namespace camber::cuda {
namespace {

// Comes after every launch that has any effect. Beside them it would be a branch, and a graph that is one chain
// launches quickest.
Launch reader_of_results(std::span<const Launch> launches) {
  Launch reader;
  for (const Launch& launch : launches) {
    for (const Range& range : launch.ranges) {
      if (range.space != Space::Output && range.space != Space::NextState) continue;
      reader.ranges.push_back({range.space, range.index, range.offset, range.size});
    }
  }
  return reader;
}

double seconds_between(const Event& start, const Event& end) {
  float milliseconds = 0;
  driver().milliseconds_between(&milliseconds, start.get(), end.get());
  return milliseconds * 1e-3;
}

// All that the device may still be using when a step has been given up. It refers to nothing outside itself.
class LoadedVariant {
 public:
  LoadedVariant(std::shared_ptr<Stream> stream, const Artifact& artifact, const Variant& variant)
      : stream_(std::move(stream)),
        program_(*stream_, artifact, variant),
        arena_(stream_->allocate(variant.arena_bytes)),
        states_(*stream_, artifact.plan().interface.states),
        staging_(*stream_, artifact.plan().interface),
        first_output_(read_inputs(artifact.plan().interface).size()),
        bases_(staging_.slots().size() + kOtherBases),
        loops_(variant.loops),
        blocks_(basic_blocks(variant)),
        condition_(stream_->allocate_pinned(1)),
        parts_(blocks_.size()) {
    set_tensors(staging_.slots());
    const Edges edges = starts_early(variant) ? Edges::Programmatic : Edges::Plain;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      Part& part = parts_[block];
      const Dependencies dependencies = prepare_calls(variant, blocks_[block], part);
      part.graphs.reserve(2);
      for (unsigned parity = 0; parity < (artifact.plan().interface.states.empty() ? 1 : 2); ++parity) {
        set_parity(parity);
        part.graphs.emplace_back(*stream_, part.calls, bases_, dependencies, edges);
      }
    }
    driver().wait_for_stream(stream_->get());
  }

  StepStatus run(const StepRequest& request) {
    staging_.check(request);
    if (has_unfinished_step_) finish(request.deadline);
    has_unfinished_step_ = true;
    set_parity(request.parity);
    set_tensors(staging_.send_inputs(request));
    states_.arm_guard();
    std::ranges::fill(request.launch_seconds, 0);
    const auto run_block = [&](size_t block) {
      request.launch_seconds.empty() ? launch(parts_[block], request.parity) : time_each(parts_[block], request);
    };
    follow(blocks_, run_block, [&](size_t loop) { return holds(loops_[loop], request.deadline); });
    staging_.fetch_outputs(request);
    states_.fetch_verdict(request.parity ^ 1);
    request.enqueued();
    finish(request.deadline);
    has_unfinished_step_ = false;

    staging_.deliver_outputs(request);
    return !states_.has_nan() && staging_.outputs_pass(request) ? StepStatus::Committed : StepStatus::NonFinite;
  }

  double time_launches(unsigned parity) {
    set_tensors(staging_.slots());
    set_parity(parity);
    for (Part& part : parts_) part.graph_for(parity).bind(bases_);
    const std::span<const Event> marks = events(2);
    driver().record_event(marks[0].get(), stream_->get());
    follow(
        blocks_, [&](size_t block) { launch(parts_[block], parity); },
        [&](size_t loop) { return holds(loops_[loop], {}); });
    driver().record_event(marks[1].get(), stream_->get());
    driver().wait_for_stream(stream_->get());
    return seconds_between(marks[0], marks[1]);
  }

  void zero_states() const { states_.zero(); }

 private:
  // The launches of one basic block.
  struct Part {
    Graph& graph_for(unsigned parity) { return graphs[parity % graphs.size()]; }

    std::vector<Call> calls;
    std::vector<size_t> launch_of_call;
    std::vector<Graph> graphs;  // for each parity
    std::optional<Graph> timed_graph;
  };

  // The table of bases has each input, each output, and then these.
  enum OtherBase : uint8_t { CurrentStates, NextStates, Zero };
  static constexpr size_t kOtherBases = 3;

  size_t index_of(OtherBase base) const { return staging_.slots().size() + base; }

  void set_tensors(Places places) { std::ranges::transform(places, bases_.begin(), address_of); }

  void set_parity(unsigned parity) {
    bases_[index_of(CurrentStates)] = states_.start_of_copy(parity);
    bases_[index_of(NextStates)] = states_.start_of_copy(parity ^ 1);
  }

  void finish(const Deadline& deadline) {
    if (!stream_->finish(deadline)) fail_as_late(deadline);
  }

  void launch(Part& part, unsigned parity) {
    if (part.calls.empty()) return;
    Graph& graph = part.graph_for(parity);
    graph.bind(bases_);
    graph.launch();
  }

  bool holds(const Loop& loop, const Deadline& deadline) {
    driver().download(condition_.get(), arena_.get() + loop.condition, 1, stream_->get());
    finish(deadline);
    if (deadline.has_passed()) fail_as_late(deadline);
    return *static_cast<const uint8_t*>(condition_.get()) != 0;
  }

  Argument argument_for(const Range& range) const {
    switch (range.space) {
      case Space::Input: return {range.index, range.offset};
      case Space::Output: return {first_output_ + range.index, range.offset};
      case Space::State: return {index_of(CurrentStates), states_.offset_of(range.index) + range.offset};
      case Space::NextState: return {index_of(NextStates), states_.offset_of(range.index) + range.offset};
      case Space::Constant: return {index_of(Zero), program_.address_of(range)};
      default: return {index_of(Zero), arena_.get() + range.offset};
    }
  }

  Dependencies prepare_calls(const Variant& variant, const BasicBlock& block, Part& part) {
    std::vector<Launch> launches;
    for (size_t index = block.first; index < block.end; ++index) {
      const Launch& launch = variant.launches[index];
      if (!has_work(launch)) continue;
      const unsigned shared_bytes = program_.shared_bytes_for(variant, launch);
      Call& call =
          part.calls.emplace_back(Call{{program_.function(launch.kernel), launch.grid, launch.block, shared_bytes}});
      for (const Range& range : launch.ranges) call.arguments.push_back(argument_for(range));
      part.launch_of_call.push_back(index);
      launches.push_back(launch);
    }
    if (const std::optional<Call> guard = states_.guard(index_of(NextStates), index_of(Zero)); guard && !block.branch) {
      part.calls.push_back(*guard);
      launches.push_back(reader_of_results(launches));
    }
    return find_dependencies(launches);
  }

  std::span<const Event> events(size_t count) {
    while (events_.size() < count) events_.emplace_back(stream_->context(), driver().create_event, 0U);
    return events_;
  }

  // Adds to the launches' times, since a loop runs them again.
  void time_each(Part& part, const StepRequest& request) {
    if (!part.timed_graph) part.timed_graph.emplace(*stream_, part.calls, bases_, events(part.calls.size() + 1));
    part.timed_graph->bind(bases_);
    part.timed_graph->launch();
    finish(request.deadline);
    for (size_t call = 0; call < part.launch_of_call.size(); ++call) {
      request.launch_seconds[part.launch_of_call[call]] += seconds_between(events_[call], events_[call + 1]);
    }
  }

  std::shared_ptr<Stream> stream_;
  Program program_;
  DeviceMemory arena_;
  States states_;
  Staging staging_;
  size_t first_output_;
  std::vector<Address> bases_;
  std::vector<Loop> loops_;
  std::vector<BasicBlock> blocks_;
  PinnedMemory condition_;
  std::vector<Event> events_;
  std::vector<Part> parts_;  // by block
  bool has_unfinished_step_ = false;
};

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(const Gpu& gpu, const Artifact& artifact, const Variant& variant)
      : stream_(std::make_shared<Stream>(gpu)) {
    const Current current(stream_->context());
    loaded_ = std::make_shared<LoadedVariant>(stream_, artifact, variant);
  }
  CudaExecutable(const CudaExecutable&) = delete;
  CudaExecutable& operator=(const CudaExecutable&) = delete;
  ~CudaExecutable() override { release_when_idle(stream_, std::move(loaded_)); }

  StepStatus run(const StepRequest& request) override {
    const Current current(stream_->context());
    return loaded_->run(request);
  }

  void zero_states() override {
    const Current current(stream_->context());
    loaded_->zero_states();
  }

  std::optional<double> time_launches(unsigned parity) override {
    const Current current(stream_->context());
    return loaded_->time_launches(parity);
  }

  std::shared_ptr<Queue> queue() const override { return stream_; }

 private:
  std::shared_ptr<Stream> stream_;
  std::shared_ptr<LoadedVariant> loaded_;
};

}  // namespace

std::unique_ptr<Executable> load_executable(const Gpu& gpu, const Artifact& artifact, const Variant& variant) {
  return std::make_unique<CudaExecutable>(gpu, artifact, variant);
}

}  // namespace camber::cuda
