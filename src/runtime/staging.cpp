#include "runtime/staging.h"

#include <algorithm>
#include <cstring>

#include "runtime/finite.h"

namespace camber {
namespace {

template <class Pointer>
bool lies_in(Location location, const Buffer<Pointer>& buffer) {
  return buffer.location == location && buffer.size > 0;
}

bool guards_outputs(StepGuard guard) { return guard == StepGuard::NanInStateOrNonFiniteOutput; }

}  // namespace

Staging::Staging(Queue& queue, const Interface& interface)
    : queue_(queue),
      inputs_(make_slots(queue, interface.inputs)),
      outputs_(make_slots(queue, written_outputs(interface))) {
  for (const Slot& slot : inputs_) slots_.push_back(slot.on_device());
  for (const Slot& slot : outputs_) slots_.push_back(slot.on_device());
  places_ = slots_;
}

std::vector<Staging::Slot> Staging::make_slots(Queue& queue, const std::vector<TensorSpec>& specs) {
  std::vector<Slot> slots;
  for (const TensorSpec& spec : specs) slots.push_back({spec, spec.bytes()});
  if (!queue.has_addresses()) {
    for (Slot& slot : slots) slot.mirror = queue.make_mirror(slot.size);
    return slots;
  }
  size_t end = 0;
  for (Slot& slot : slots) {
    slot.offset = std::exchange(end, end + round_up(std::max<size_t>(slot.size, 1), kMemoryAlignment));
  }
  const std::shared_ptr<Mirror> common = queue.make_mirror(end);
  for (Slot& slot : slots) slot.mirror = common;
  return slots;
}

template <class IsWanted>
void Staging::copy(const std::vector<Slot>& slots, void (Mirror::*direction)(size_t, size_t),
                   const IsWanted& is_wanted) {
  for (size_t index = 0; index < slots.size(); ++index) {
    const Slot& first = slots[index];
    if (first.size == 0 || !is_wanted(index)) continue;
    while (index + 1 < slots.size() && slots[index + 1].mirror == first.mirror && is_wanted(index + 1)) ++index;
    (*first.mirror.*direction)(first.offset, slots[index].offset + slots[index].size - first.offset);
  }
}

void Staging::check(const StepRequest& request) const {
  queue_.refuse_forked_child();
  const auto check_all = [&](std::string_view role, auto buffers, const std::vector<Slot>& slots) {
    for (size_t index = 0; index < buffers.size(); ++index) {
      if (!lies_in(Location::Device, buffers[index])) continue;
      queue_.check_memory(buffers[index].data, buffers[index].size, role, slots[index].spec.name);
    }
  };
  check_all("input", request.inputs, inputs_);
  check_all("output", request.outputs, outputs_);
}

// A step that is given up runs on, and by then the caller may have freed its memory or put it to another use.
const void* Staging::place_input(const InputBuffer& input, const Slot& slot, const StepRequest& request) {
  if (lies_in(Location::Host, input)) {
    if (const void* borrowed = request.deadline.time() ? nullptr : queue_.borrow(input.data, input.size))
      return borrowed;
    std::memcpy(slot.on_host().data(), input.data, input.size);
  } else if (lies_in(Location::Device, input)) {
    if (queue_.can_use_in_place(input.data, false)) return input.data;
    queue_.copy(slot.on_device(), input.data, input.size);
  }
  return slot.on_device();
}

bool Staging::is_written_in_place(const OutputBuffer& output, const StepRequest& request) const {
  return lies_in(Location::Device, output) && !request.deadline.time() && !guards_outputs(request.guard) &&
         queue_.can_use_in_place(output.data, true);
}

Places Staging::send_inputs(const StepRequest& request) {
  auto place = places_.begin();
  for (size_t index = 0; index < inputs_.size(); ++index) {
    *place++ = place_input(request.inputs[index], inputs_[index], request);
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputBuffer& output = request.outputs[index];
    *place++ = is_written_in_place(output, request) ? output.data : outputs_[index].on_device();
  }
  copy(inputs_, &Mirror::upload, [&](size_t index) {
    return request.inputs[index].location == Location::Host && places_[index] == slots_[index];
  });
  return places_;
}

void Staging::fetch_outputs(const StepRequest& request) {
  copy(outputs_, &Mirror::download, [&](size_t index) {
    return guards_outputs(request.guard) || request.outputs[index].location == Location::Host;
  });
}

void Staging::deliver_outputs(const StepRequest& request) {
  bool has_queued = false;
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputBuffer& output = request.outputs[index];
    if (lies_in(Location::Host, output)) std::memcpy(output.data, outputs_[index].on_host().data(), output.size);
    if (lies_in(Location::Device, output) && !is_written_in_place(output, request)) {
      queue_.copy(output.data, outputs_[index].on_device(), output.size);
      has_queued = true;
    }
  }
  if (has_queued) static_cast<void>(queue_.finish({}));
}

bool Staging::outputs_pass(StepGuard guard) const {
  return !guards_outputs(guard) || std::ranges::all_of(outputs_, [](const Slot& slot) {
    return worst_value(slot.spec.dtype, slot.on_host()) == FloatClass::Finite;
  });
}

}  // namespace camber
