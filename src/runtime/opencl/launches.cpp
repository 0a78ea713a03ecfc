#include "runtime/opencl/launches.h"

#include <algorithm>

#include "runtime/opencl/fit.h"

namespace camber::opencl {
namespace {

double seconds_between(const Event& first, const Event& last) {
  const uint64_t start = driver().event_times.ask(first.get(), kEventStart);
  const uint64_t end = driver().event_times.ask(last.get(), kEventEnd);
  return static_cast<double>(std::max(start, end) - start) * 1e-9;
}

}  // namespace

Launches::Launches(const Hardware& hardware, const Variant& variant, std::span<const Program> programs,
                   const Memories& memories, unsigned parity)
    : slots_(memories.slots) {
  for (size_t index = 0; index < variant.launches.size(); ++index) {
    const Launch& launch = variant.launches[index];
    if (!has_work(launch)) continue;
    const Kernel& kernel = variant.kernels[launch.kernel];
    Call& call = calls_.emplace_back(hardware, programs[kernel.module], kernel.symbol.c_str());
    launch_of_call_.push_back(index);
    if (variant.target != kImagesTarget && launch.block[0] > call.most_threads()) {
      throw UnfitVariant(describe_misfit(
          hardware, variant, launch,
          formatted("{} items in a work-group, but its kernel's limit is {}", launch.block[0], call.most_threads())));
    }
    call.set_grid(launch.grid[0], launch.block[0]);
    for (uint32_t argument = 0; argument < launch.ranges.size(); ++argument) {
      add_argument(argument, launch.ranges[argument], memories, parity);
    }
  }
}

void Launches::add_argument(uint32_t argument, const Range& range, const Memories& memories, unsigned parity) {
  const size_t call = calls_.size() - 1;
  switch (range.space) {
    case Space::Input: return ports_.push_back({call, argument, range.index});
    case Space::Output: return ports_.push_back({call, argument, memories.first_output + range.index});
    case Space::State: return calls_[call].set(argument, memories.states.memory_of(range.index, parity));
    case Space::NextState: return calls_[call].set(argument, memories.states.memory_of(range.index, parity ^ 1));
    default: return calls_[call].set(argument, memories.tensors[range]);
  }
}

// The caller's memory is set each time, since a new cl_mem may have the value of one that was released.
void Launches::bind(Places places) {
  for (Port& port : ports_) {
    const bool is_slot = places[port.place] == slots_[port.place];
    if (is_slot && port.is_at_slot) continue;
    calls_[port.call].set(port.argument, memory_named(places[port.place]));
    port.is_at_slot = is_slot;
  }
}

std::pair<size_t, size_t> Launches::calls_of(const BasicBlock& block) const {
  const auto call_at = [&](size_t launch) {
    return std::ranges::lower_bound(launch_of_call_, launch) - launch_of_call_.begin();
  };
  return {call_at(block.first), call_at(block.end)};
}

void Launches::submit(CommandQueue& queue, const BasicBlock& block) const {
  const auto [first, end] = calls_of(block);
  for (size_t call = first; call < end; ++call) calls_[call].launch(queue);
}

Event Launches::launch_with_event(CommandQueue& queue, size_t call) const {
  cl_event event = nullptr;
  calls_[call].launch(queue, &event);
  return Event(event);
}

double Launches::time_all(CommandQueue& queue, const BasicBlock& block) const {
  const auto [first, end] = calls_of(block);
  if (first == end) return 0;
  const Event opening = launch_with_event(queue, first);
  for (size_t call = first + 1; call + 1 < end; ++call) calls_[call].launch(queue);
  const Event closing = end - first > 1 ? launch_with_event(queue, end - 1) : Event();
  static_cast<void>(queue.finish({}));
  return seconds_between(opening, end - first > 1 ? closing : opening);
}

void Launches::time_each(CommandQueue& queue, const BasicBlock& block, std::span<double> launch_seconds) const {
  const auto [first, end] = calls_of(block);
  std::vector<Event> events;
  for (size_t call = first; call < end; ++call) events.push_back(launch_with_event(queue, call));
  static_cast<void>(queue.finish({}));
  for (size_t call = first; call < end; ++call) {
    launch_seconds[launch_of_call_[call]] += seconds_between(events[call - first], events[call - first]);
  }
}

}  // namespace camber::opencl
