#include "runtime/staging.h"

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "runtime/finite.h"

namespace camber {
namespace {

// A larger tensor whose size varies is not worth pinning for its bound.
constexpr size_t kMostPinnedBound = size_t{16} << 20;

template <class Pointer>
bool lies_in(Location location, const Buffer<Pointer>& buffer) {
  return buffer.location == location && buffer.size > 0;
}

// Only the GPU reads the destination, so its lines need not come into the cache first. It must be aligned.
void copy_past_cache(std::span<const std::byte> source, std::byte* destination) {
#ifdef __SSE2__
  for (; source.size() >= sizeof(__m128i); source = source.subspan(sizeof(__m128i)), destination += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(destination),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(source.data())));
  }
  _mm_sfence();
#endif
  std::ranges::copy(source, destination);
}

bool guards_outputs(StepGuard guard) { return guard == StepGuard::NanInStateOrNonFiniteOutput; }

}  // namespace

Staging::Staging(Queue& queue, const Interface& interface)
    : queue_(queue),
      inputs_(make_slots(queue, interface, read_inputs(interface))),
      outputs_(make_slots(queue, interface, written_outputs(interface))),
      has_report_(outputs_.size() > interface.outputs.size()) {
  for (const Slot& slot : inputs_) slots_.push_back(slot.on_device());
  for (const Slot& slot : outputs_) slots_.push_back(slot.on_device());
  places_ = slots_;
}

std::vector<Staging::Slot> Staging::make_slots(Queue& queue, const Interface& interface,
                                               const std::vector<TensorSpec>& specs) {
  std::vector<Slot> slots;
  size_t end = 0;
  for (const TensorSpec& spec : specs) {
    Slot& slot = slots.emplace_back(Slot{spec, spec.bytes(), bounded_axis(interface, spec).has_value()});
    if (!spec.sizes.empty() && slot.size > kMostPinnedBound) {
      slot.mirror = queue.make_sparse_mirror(slot.size);
      slot.is_late = true;
      slot.dirty = slot.size;
    } else if (queue.has_addresses()) {
      slot.offset = std::exchange(end, end + round_up(std::max<size_t>(slot.size, 1), kMemoryAlignment));
    } else {
      slot.mirror = queue.make_mirror(slot.size);
    }
  }
  const std::shared_ptr<Mirror> common = end > 0 ? queue.make_mirror(end) : nullptr;
  for (Slot& slot : slots) {
    if (slot.mirror == nullptr) slot.mirror = common;
  }
  return slots;
}

template <class BytesOf>
bool Staging::copy(const std::vector<Slot>& slots, void (Mirror::*direction)(size_t, size_t), const BytesOf& bytes_of) {
  const auto runs_into_next = [&](size_t index) {
    return index + 1 < slots.size() && slots[index + 1].mirror == slots[index].mirror &&
           bytes_of(index) == slots[index].size && (bytes_of(index + 1) > 0 || slots[index + 1].size == 0);
  };
  bool has_copied = false;
  for (size_t index = 0; index < slots.size(); ++index) {
    const Slot& first = slots[index];
    if (bytes_of(index) == 0) continue;
    while (runs_into_next(index)) ++index;
    (*first.mirror.*direction)(first.offset, slots[index].offset + bytes_of(index) - first.offset);
    has_copied = true;
  }
  return has_copied;
}

// Kernels may read an empty tensor, and expect zeros there.
void Staging::prepare(Slot& slot, size_t bytes) {
  if (bytes == 0) queue_.zero(slot.mirror->device(), slot.offset, slot.dirty);
  slot.dirty = bytes == 0 ? 0 : std::max(slot.dirty, bytes);
}

bool Staging::send_zeros(const Interface& interface) {
  if (!has_free_sizes(interface)) return true;
  const auto free_sizes = accepted_sizes_near(interface, std::vector<int64_t>(free_bounds(interface).size(), 1));
  if (!free_sizes) return false;
  StepSizes sizes(interface);
  sizes.try_free_sizes(*free_sizes);
  for (Slot& slot : inputs_) {
    prepare(slot, sizes.bytes(slot.spec));
    queue_.zero(slot.mirror->device(), slot.offset, sizes.bytes(slot.spec));
  }
  for (Slot& slot : outputs_) prepare(slot, sizes.bytes(slot.spec));
  const Slot& last = inputs_.back();
  std::ranges::copy(std::as_bytes(sizes.free_sizes()), last.on_host(last.size).begin());
  last.mirror->upload(last.offset, last.size);
  return true;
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
    const bool may_borrow = !request.deadline.time() || queue_.pins_borrowed_memory();
    if (const void* borrowed = may_borrow ? queue_.borrow(input.data, input.size) : nullptr) return borrowed;
    const std::span source(static_cast<const std::byte*>(input.data), input.size);
    std::byte* const staged = slot.on_host(input.size).data();
    if (input.size <= queue_.piece_bytes()) {
      std::ranges::copy(source, staged);
      return slot.on_device();
    }
    for (size_t start = 0, size = 0; start < input.size; start += size) {
      size = std::min(input.size - start, queue_.piece_bytes());
      copy_past_cache(source.subspan(start, size), staged + start);
      slot.mirror->upload(slot.offset + start, size);
    }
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
    prepare(inputs_[index], request.inputs[index].size);
    *place++ = place_input(request.inputs[index], inputs_[index], request);
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputBuffer& output = request.outputs[index];
    prepare(outputs_[index], output.size);
    *place++ = is_written_in_place(output, request) ? output.data : outputs_[index].on_device();
  }
  copy(inputs_, &Mirror::upload, [&](size_t index) {
    const InputBuffer& input = request.inputs[index];
    const bool is_staged = input.location == Location::Host && places_[index] == slots_[index];
    return is_staged && input.size <= queue_.piece_bytes() ? input.size : 0;
  });
  return places_;
}

bool Staging::download(const StepRequest& request, bool late_ones) {
  return copy(outputs_, &Mirror::download, [&](size_t index) {
    const bool is_wanted = guards_outputs(request.guard) || request.outputs[index].location == Location::Host;
    return is_wanted && outputs_[index].is_late == late_ones ? request.sizes.bytes(outputs_[index].spec) : 0;
  });
}

void Staging::fetch_outputs(const StepRequest& request) { download(request, false); }

void Staging::deliver_outputs(const StepRequest& request) {
  if (has_report_) request.sizes.take_report(outputs_.back().on_host(outputs_.back().size));
  bool has_queued = download(request, true);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputBuffer& output = request.outputs[index];
    const size_t bytes = request.sizes.bytes(outputs_[index].spec);
    if (bytes == 0 || output.location == Location::Host || is_written_in_place(output, request)) continue;
    queue_.copy(output.data, outputs_[index].on_device(), bytes);
    has_queued = true;
  }
  if (has_queued) static_cast<void>(queue_.finish({}));
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputBuffer& output = request.outputs[index];
    if (!lies_in(Location::Host, output)) continue;
    const size_t bytes = request.sizes.bytes(outputs_[index].spec);
    std::memcpy(output.data, outputs_[index].on_host(bytes).data(), bytes);
  }
}

bool Staging::outputs_pass(const StepRequest& request) const {
  return !guards_outputs(request.guard) || std::ranges::all_of(outputs_, [&](const Slot& slot) {
    return worst_value(slot.spec.dtype, slot.on_host(request.sizes.bytes(slot.spec))) == FloatClass::Finite;
  });
}

}  // namespace camber
