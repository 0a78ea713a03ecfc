#include "runtime/plug_in/recording.h"

namespace camber::plug_in {

Recording::Recording(DriverQueue& queue, std::span<const Call> calls) : queue_(&queue), is_stale_(calls.size()) {
  for (const Call& call : calls) {
    std::vector<camber_argument>& arguments = arguments_.emplace_back();
    for (const auto& [address, is_written, place] : call.arguments) {
      if (place) ports_.push_back({launches_.size(), arguments.size(), *place, queue.identity_of(address)});
      arguments.push_back(queue.argument_at(address, is_written));
    }
    launches_.push_back({call.kernel, call.blocks, call.threads, arguments.data(), arguments.size()});
  }
  if (!launches_.empty()) handle_ = queue.driver().record(launches_);
}

void Recording::bind(Places places) {
  for (Port& port : ports_) {
    const DriverQueue::Identity wanted = queue_->identity_of(places[port.place]);
    if (std::exchange(port.bound, wanted) == wanted) continue;
    camber_argument& argument = arguments_[port.launch][port.argument];
    argument = queue_->argument_at(places[port.place], argument.is_written != 0);
    is_stale_[port.launch] = true;
  }
  for (const Port& port : ports_) {
    if (is_stale_[port.launch]) queue_->driver().rebind(handle_, port.launch, launches_[port.launch]);
    is_stale_[port.launch] = false;
  }
}

void Recording::submit() const {
  if (handle_ != nullptr) queue_->submit(handle_);
}

}  // namespace camber::plug_in
