#include "runtime/cuda/cuda_executable.h"

#include <algorithm>

#include "runtime/cuda/program.h"
#include "runtime/cuda/states.h"
#include "runtime/staging.h"

namespace camber::cuda {
namespace {

constexpr int kFirstProgrammaticArchitecture = 90;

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
        first_output_(artifact.plan().interface.inputs.size()),
        bases_(staging_.slots().size() + kOtherBases) {
    set_tensors(staging_.slots());
    const Dependencies dependencies = prepare_calls(variant);
    const Edges edges = architecture_of(variant) >= kFirstProgrammaticArchitecture ? Edges::Programmatic : Edges::Plain;
    graphs_.reserve(2);
    for (unsigned parity = 0; parity < (artifact.plan().interface.states.empty() ? 1 : 2); ++parity) {
      set_parity(parity);
      graphs_.emplace_back(*stream_, calls_, bases_, dependencies, edges);
    }
    driver().wait_for_stream(stream_->get());
  }

  StepStatus run(const StepRequest& request) {
    staging_.check(request);
    if (has_unfinished_step_ && !stream_->finish(request.deadline)) fail_as_late(request.deadline);
    has_unfinished_step_ = true;
    set_parity(request.parity);
    set_tensors(staging_.send_inputs(request));
    states_.arm_guard();
    Graph& graph = request.launch_seconds.empty() ? graph_for(request.parity) : timed_graph();
    graph.bind(bases_);
    graph.launch();
    staging_.fetch_outputs(request);
    states_.fetch_verdict(request.parity ^ 1);
    if (!stream_->finish(request.deadline)) fail_as_late(request.deadline);
    has_unfinished_step_ = false;

    staging_.deliver_outputs(request);
    if (!request.launch_seconds.empty()) read_times(request.launch_seconds);
    const bool passes = !states_.has_nan() && staging_.outputs_pass(request.guard);
    return passes ? StepStatus::Committed : StepStatus::NonFinite;
  }

  double time_launches(unsigned parity) {
    set_tensors(staging_.slots());
    set_parity(parity);
    Graph& graph = graph_for(parity);
    graph.bind(bases_);
    const std::span<const Event> marks = events(2);
    driver().record_event(marks[0].get(), stream_->get());
    graph.launch();
    driver().record_event(marks[1].get(), stream_->get());
    driver().wait_for_stream(stream_->get());
    return seconds_between(marks[0], marks[1]);
  }

  void zero_states() const { states_.zero(); }

 private:
  // The table of bases has each input, each output, and then these.
  enum OtherBase : uint8_t { CurrentStates, NextStates, Zero };
  static constexpr size_t kOtherBases = 3;

  size_t index_of(OtherBase base) const { return staging_.slots().size() + base; }

  void set_tensors(Places places) { std::ranges::transform(places, bases_.begin(), address_of); }

  void set_parity(unsigned parity) {
    bases_[index_of(CurrentStates)] = states_.start_of_copy(parity);
    bases_[index_of(NextStates)] = states_.start_of_copy(parity ^ 1);
  }

  Graph& graph_for(unsigned parity) { return graphs_[parity % graphs_.size()]; }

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

  Dependencies prepare_calls(const Variant& variant) {
    std::vector<Launch> launches;
    for (size_t index = 0; index < variant.launches.size(); ++index) {
      const Launch& launch = variant.launches[index];
      if (!has_work(launch)) continue;
      const auto shared_bytes = static_cast<unsigned>(variant.kernels[launch.kernel].scratch_bytes);
      Call& call =
          calls_.emplace_back(Call{{program_.function(launch.kernel), launch.grid, launch.block, shared_bytes}});
      for (const Range& range : launch.ranges) call.arguments.push_back(argument_for(range));
      launch_of_call_.push_back(index);
      launches.push_back(launch);
    }
    if (const std::optional<Call> guard = states_.guard(index_of(NextStates), index_of(Zero))) {
      calls_.push_back(*guard);
      launches.push_back(reader_of_results(launches));
    }
    return find_dependencies(launches);
  }

  std::span<const Event> events(size_t count) {
    while (events_.size() < count) events_.emplace_back(stream_->context(), driver().create_event, 0U);
    return events_;
  }

  Graph& timed_graph() {
    if (!timed_graph_) timed_graph_.emplace(*stream_, calls_, bases_, events(calls_.size() + 1));
    return *timed_graph_;
  }

  void read_times(std::span<double> launch_seconds) const {
    std::ranges::fill(launch_seconds, 0);
    for (size_t call = 0; call < launch_of_call_.size(); ++call) {
      launch_seconds[launch_of_call_[call]] = seconds_between(events_[call], events_[call + 1]);
    }
  }

  std::shared_ptr<Stream> stream_;
  Program program_;
  DeviceMemory arena_;
  States states_;
  Staging staging_;
  size_t first_output_;
  std::vector<Address> bases_;
  std::vector<Call> calls_;
  std::vector<size_t> launch_of_call_;
  std::vector<Graph> graphs_;  // for each parity
  std::vector<Event> events_;
  std::optional<Graph> timed_graph_;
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
