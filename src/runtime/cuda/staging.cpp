#include "runtime/cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "runtime/finite.h"

namespace camber::cuda {
namespace {

constexpr size_t kVectorBytes = 16;  // kernels assume this alignment

template <class Pointer>
bool lies_in(Location location, const Buffer<Pointer>& buffer) {
  return buffer.location == location && buffer.size > 0;
}

template <class Pointer>
bool kernels_can_use(const Buffer<Pointer>& buffer) {
  return lies_in(Location::Device, buffer) && address_of(buffer.data) % kVectorBytes == 0;
}

bool guards_outputs(const StepRequest& request) { return request.guard == StepGuard::NanInStateOrNonFiniteOutput; }

// A step that is given up runs on, and by then the caller may have put the memory to another use.
bool is_written_in_place(const OutputBuffer& output, const StepRequest& request) {
  return kernels_can_use(output) && !request.deadline.time() && !guards_outputs(request);
}

}  // namespace

Staging::Slots::Slots(Stream& stream, std::vector<TensorSpec> tensors) : specs(std::move(tensors)) {
  size_t end = 0;
  for (const TensorSpec& spec : specs) {
    sizes.push_back(spec.bytes());
    offsets.push_back(std::exchange(end, end + round_up(std::max<size_t>(spec.bytes(), 1), kMemoryAlignment)));
  }
  mirror = stream.make_mirror(end);
}

template <class IsWanted>
void Staging::Slots::copy(void (Mirror::*direction)(size_t, size_t), const IsWanted& is_wanted) {
  for (size_t first = 0; first < specs.size(); ++first) {
    if (sizes[first] == 0 || !is_wanted(first)) continue;
    size_t last = first;
    while (last + 1 < specs.size() && is_wanted(last + 1)) ++last;
    (*mirror.*direction)(offsets[first], offsets[last] + sizes[last] - offsets[first]);
    first = last;
  }
}

Staging::Staging(Stream& stream, const Interface& interface)
    : stream_(stream), inputs_(stream, interface.inputs), outputs_(stream, written_outputs(interface)) {}

std::vector<Address> Staging::slots() const {
  std::vector<Address> addresses;
  for (const Slots* slots : {&inputs_, &outputs_}) {
    for (size_t index = 0; index < slots->specs.size(); ++index) addresses.push_back(slots->on_device(index));
  }
  return addresses;
}

void Staging::route(const StepRequest& request, std::span<Address> addresses) const {
  auto next = addresses.begin();
  const auto route_all = [&](std::string_view role, auto buffers, const Slots& slots, const auto& is_in_place) {
    for (size_t index = 0; index < buffers.size(); ++index) {
      const auto& buffer = buffers[index];
      if (lies_in(Location::Device, buffer))
        stream_.check_memory(buffer.data, buffer.size, role, slots.specs[index].name);
      *next++ = is_in_place(buffer) ? address_of(buffer.data) : slots.on_device(index);
    }
  };
  route_all("input", request.inputs, inputs_, kernels_can_use<const void*>);
  route_all("output", request.outputs, outputs_,
            [&](const OutputBuffer& output) { return is_written_in_place(output, request); });
}

void Staging::send_inputs(const StepRequest& request) {
  for (size_t index = 0; index < request.inputs.size(); ++index) {
    const InputBuffer& input = request.inputs[index];
    if (lies_in(Location::Host, input)) std::memcpy(inputs_.on_host(index).data(), input.data, input.size);
    if (lies_in(Location::Device, input) && !kernels_can_use(input)) {
      driver().copy(inputs_.on_device(index), address_of(input.data), input.size, stream_.get());
    }
  }
  inputs_.copy(&Mirror::upload, [&](size_t index) { return request.inputs[index].location == Location::Host; });
}

void Staging::fetch_outputs(const StepRequest& request) {
  outputs_.copy(&Mirror::download, [&](size_t index) {
    return guards_outputs(request) || request.outputs[index].location == Location::Host;
  });
}

void Staging::deliver_outputs(const StepRequest& request) {
  bool has_queued = false;
  for (size_t index = 0; index < request.outputs.size(); ++index) {
    const OutputBuffer& output = request.outputs[index];
    if (lies_in(Location::Host, output)) std::memcpy(output.data, outputs_.on_host(index).data(), output.size);
    if (lies_in(Location::Device, output) && !is_written_in_place(output, request)) {
      driver().copy(address_of(output.data), outputs_.on_device(index), output.size, stream_.get());
      has_queued = true;
    }
  }
  if (has_queued) driver().wait_for_stream(stream_.get());
}

bool Staging::outputs_are_finite() const {
  for (size_t index = 0; index < outputs_.specs.size(); ++index) {
    if (worst_value(outputs_.specs[index].dtype, outputs_.on_host(index)) != FloatClass::Finite) return false;
  }
  return true;
}

}  // namespace camber::cuda
