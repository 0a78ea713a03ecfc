#include "runtime/opencl/states.h"

#include <algorithm>

namespace camber::opencl {
namespace {

// Without its sign, a NaN's bits are greater than infinity's. So doubles need no extension here.
constexpr std::string_view kCheckSource = R"(
__kernel void find_nan_float(__global const uint* bits, ulong count, __global uchar* found) {
  const size_t index = get_global_id(0);
  if (index < count && (bits[index] & 0x7fffffffU) > 0x7f800000U) *found = 1;
}

__kernel void find_nan_double(__global const ulong* bits, ulong count, __global uchar* found) {
  const size_t index = get_global_id(0);
  if (index < count && (bits[index] & 0x7fffffffffffffffUL) > 0x7ff0000000000000UL) *found = 1;
}
)";

bool can_hold_nan(const TensorSpec& spec) {
  return (spec.dtype == DType::F32 || spec.dtype == DType::F64) && spec.bytes() > 0;
}

}  // namespace

States::States(CommandQueue& queue, const std::vector<TensorSpec>& specs) : queue_(queue) {
  for (const TensorSpec& spec : specs) {
    states_.push_back({spec.bytes(), {queue.allocate(spec.bytes()), queue.allocate(spec.bytes())}});
  }
  zero();
  if (std::ranges::any_of(specs, can_hold_nan)) prepare_checks(specs);
}

void States::prepare_checks(const std::vector<TensorSpec>& specs) {
  verdict_ = queue_.make_mirror(1);
  const Program program = build_program(queue_, kCheckSource);
  for (size_t state = 0; state < specs.size(); ++state) {
    if (!can_hold_nan(specs[state])) continue;
    const char* symbol = specs[state].dtype == DType::F32 ? "find_nan_float" : "find_nan_double";
    const uint64_t count = element_count(specs[state].shape);
    for (const unsigned parity : {0U, 1U}) {
      Call& check = checks_[parity].emplace_back(queue_.hardware(), program, symbol);
      check.set(0, memory_of(state, parity));
      check.set(1, std::as_bytes(std::span(&count, 1)));
      check.set(2, memory_named(verdict_->device()));
      check.cover(count);
    }
  }
}

void States::zero() {
  for (const State& state : states_) {
    for (const Memory& copy : state.copies) queue_.zero(copy.get(), 0, state.size);
  }
}

void States::queue_check(unsigned parity) {
  if (verdict_ == nullptr) return;
  if (!std::exchange(is_verdict_zero_, false)) {
    verdict_->host()[0] = std::byte{0};
    verdict_->upload(0, 1);
  }
  for (const Call& check : checks_[parity]) check.launch(queue_);
  verdict_->download(0, 1);
}

bool States::has_nan() {
  is_verdict_zero_ = verdict_ == nullptr || verdict_->host()[0] == std::byte{0};
  return !is_verdict_zero_;
}

}  // namespace camber::opencl
