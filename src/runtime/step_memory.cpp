#include "runtime/step_memory.h"

#include <numeric>

namespace camber {
namespace {

void check_count(std::string_view role, size_t wanted, size_t given) {
  if (given != wanted) reject("the model has {} {}s, but {} were given", wanted, role, given);
}

template <class Pointer>
void check_buffer(std::string_view role, const Buffer<Pointer>& buffer, const TensorSpec& spec, const StepSizes& sizes,
                  bool may_be_larger) {
  const size_t bytes = sizes.bytes(spec);
  if (may_be_larger ? buffer.size < bytes : buffer.size != bytes) {
    reject("the {} {} is {} {}, which takes {} bytes, but its buffer has {}", role, in_quotes(spec.name),
           name_of(spec.dtype), to_string(sizes.shape(spec)), bytes, buffer.size);
  }
  if (buffer.size == 0) return;
  if (buffer.data == nullptr) reject("the buffer of the {} {} is null", role, in_quotes(spec.name));
  if (reinterpret_cast<uintptr_t>(buffer.data) % size_of(spec.dtype) != 0) {
    reject("the buffer of the {} {} is not aligned to {} bytes", role, in_quotes(spec.name), size_of(spec.dtype));
  }
}

// Kernels use a bool's byte as a number, so a mask of 255s would give wrong results.
void check_bools(const InputBuffer& input, const TensorSpec& spec) {
  if (spec.dtype != DType::Bool || input.location != Location::Host) return;
  const auto* bytes = static_cast<const uint8_t*>(input.data);
  if (std::reduce(bytes, bytes + input.size, uint8_t{0}, std::bit_or<uint8_t>()) > 1) {
    reject("the input {} is bool, but holds a byte that is neither 0 nor 1", in_quotes(spec.name));
  }
}

[[noreturn]] void reject_overlap(const Overlap& overlap, const Interface& interface) {
  const size_t inputs = interface.inputs.size();
  const auto describe = [&](size_t number) {
    return number < inputs ? describe_buffer("input", interface.inputs[number].name)
                           : describe_buffer("output", interface.outputs[number - inputs].name);
  };
  reject("the buffer of the {} overlaps that of the {}", describe(overlap.second), describe(overlap.first));
}

}  // namespace

StepMemory::StepMemory(const Interface& interface)
    : interface_(interface),
      overlaps_(interface.inputs.size() + interface.outputs.size()),
      inputs_(read_inputs(interface).size()) {
  const std::vector<TensorSpec> written = written_outputs(interface);
  outputs_.resize(written.size());
  if (written.size() > interface.outputs.size()) {
    report_.resize(element_count(written.back().shape));
    outputs_.back() = {report_.data(), written.back().bytes()};
  }
  size_t largest_bound = 0;
  for (const auto* specs : {&interface.inputs, &interface.outputs}) {
    for (const TensorSpec& spec : *specs) {
      if (!spec.sizes.empty()) largest_bound = std::max(largest_bound, spec.bytes());
    }
  }
  if (largest_bound > 0) zeros_.emplace(largest_bound, Pages::Use::Sparse);
}

template <class Pointer>
Buffer<Pointer> StepMemory::cut_to(size_t bytes, const Buffer<Pointer>& buffer) const {
  if (bytes == 0 && zeros_) return {zeros_->data(), 0};
  return {buffer.data, bytes, buffer.location};
}

void StepMemory::take(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                      const StepSizes& sizes, const Queue* queue) {
  check_count("input", interface_.inputs.size(), inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    check_buffer("input", inputs[index], interface_.inputs[index], sizes, false);
    check_bools(inputs[index], interface_.inputs[index]);
    inputs_[index] = cut_to(inputs[index].size, inputs[index]);
  }
  if (!sizes.free_sizes().empty()) inputs_.back() = {sizes.free_sizes().data(), sizes.free_sizes().size_bytes()};

  check_count("output", interface_.outputs.size(), outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    const TensorSpec& spec = interface_.outputs[index];
    check_buffer("output", outputs[index], spec, sizes, !spec.sizes.empty());
    outputs_[index] = cut_to(sizes.bytes(spec), outputs[index]);
  }
  if (const auto overlap = overlaps_.find(inputs, outputs, queue)) reject_overlap(*overlap, interface_);
}

void StepMemory::check_indices() const {
  const std::vector<std::string>& demands = interface_.index_checks;
  const std::span indices = std::span(report_).last(demands.size());
  for (size_t check = 0; check < demands.size(); ++check) {
    if (indices[check] != kNoBadIndex) reject("{}, not {}", printable(demands[check]), indices[check]);
  }
}

}  // namespace camber
