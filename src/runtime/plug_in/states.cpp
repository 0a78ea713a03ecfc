#include "runtime/plug_in/states.h"

#include <limits>

#include "runtime/plug_in/kernels.h"

namespace camber::plug_in {
namespace {

BuiltInKernel nan_kernel() {
  return {"camber_flag_nan",
          {},
#include "nan_kernel_cl.inc"
          ,
          {
#include "nan_kernel_amd.inc"
          }};
}

}  // namespace

States::States(DriverQueue& queue, const std::vector<TensorSpec>& specs) : queue_(queue) {
  for (const TensorSpec& spec : specs) {
    State& state = states_.emplace_back(
        State{spec.bytes(), {queue.allocate({.size = spec.bytes()}), queue.allocate({.size = spec.bytes()})}});
    if (spec.dtype == DType::F32 || spec.dtype == DType::F64) state.floats = element_count(spec.shape);
    if (state.floats == 0) continue;
    if (state.floats > std::numeric_limits<uint32_t>::max()) {
      fail(ErrorKind::Device, "the state {} is too large for {}", in_quotes(spec.name), queue.device());
    }
    const std::array<uint32_t, 2> parameters = {static_cast<uint32_t>(state.floats),
                                                spec.dtype == DType::F64};  // CamberFloats
    state.parameters = queue.allocate({.size = sizeof parameters});
    queue.write(state.parameters.get(), std::as_bytes(std::span(parameters)));
    if (check_ != nullptr) continue;
    check_ = load_kernel(queue.driver(), nan_kernel());
    verdict_ = queue.make_mirror(sizeof(uint32_t));
  }
}

std::vector<Call> States::checks_of(unsigned parity) const {
  std::vector<Call> calls;
  for (const State& state : states_) {
    if (state.floats == 0) continue;
    calls.push_back({check_.get(),
                     divide_up(state.floats, kBuiltInBlock),
                     kBuiltInBlock,
                     {{state.copies[parity].get()}, {verdict_->device(), true}, {state.parameters.get()}}});
  }
  return calls;
}

void States::prepare() {
  if (are_to_be_zeroed_) {
    for (const State& state : states_) {
      for (const DriverQueue::Memory& copy : state.copies) queue_.zero(copy.get(), 0, state.size);
    }
  }
  are_to_be_zeroed_ = false;
  if (verdict_ != nullptr && !is_verdict_zero_) queue_.zero(verdict_->device(), 0, verdict_->host().size());
  is_verdict_zero_ = false;
}

void States::fetch_verdict() {
  if (verdict_ != nullptr) verdict_->download(0, verdict_->host().size());
}

bool States::has_nan() {
  is_verdict_zero_ = verdict_ == nullptr || verdict_->host()[0] == std::byte{0};
  return !is_verdict_zero_;
}

}  // namespace camber::plug_in
