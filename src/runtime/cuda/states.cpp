#include "runtime/cuda/states.h"

#include "runtime/finite.h"

namespace camber::cuda {
namespace {

constexpr uint64_t kBytesOfAThread = 16;

BuiltInKernel guard_kernel() {
  return {"camber_find_nan",
          {
#include "guard_kernel_ptx.inc"
          }};
}

std::optional<Module> load_guard(const Stream& stream, uint64_t guarded_bytes) {
  if (guarded_bytes == 0) return std::nullopt;
  Module module = stream.load_built_in(guard_kernel(), Need::Optional);
  if (module.get() == nullptr) return std::nullopt;
  return module;
}

}  // namespace

States::Layout::Layout(const std::vector<TensorSpec>& specs) : offsets(specs.size()) {
  const auto place = [&](const auto& is_wanted) {
    for (size_t index = 0; index < specs.size(); ++index) {
      if (!is_wanted(specs[index].dtype)) continue;
      offsets[index] = std::exchange(end, end + round_up(specs[index].bytes(), kMemoryAlignment));
    }
    return end;
  };
  floats_end = place([](DType type) { return type == DType::F32; });
  doubles_end = place([](DType type) { return type == DType::F64; });
  place([](DType type) { return type != DType::F32 && type != DType::F64; });
}

States::States(const Stream& stream, const std::vector<TensorSpec>& specs)
    : stream_(stream),
      layout_(specs),
      memory_(stream.allocate_zeroed(2 * layout_.end)),
      module_(load_guard(stream, layout_.doubles_end)),
      verdict_(stream.allocate_pinned(module_ ? sizeof(unsigned) : layout_.doubles_end)) {}

void States::zero() const {
  if (layout_.end > 0) driver().fill(memory_.get(), 0, 2 * layout_.end, stream_.get());
}

std::optional<Call> States::guard(size_t copy, size_t zero) const {
  if (!module_) return std::nullopt;
  const uint64_t threads = layout_.doubles_end / kBytesOfAThread;
  return Call{
      {.function = function_in(stream_.context(), *module_, guard_kernel().symbol),
       .grid = {static_cast<unsigned>(divide_up(threads, kBuiltInBlock)), 1, 1},
       .block = {kBuiltInBlock, 1, 1}},
      {{copy, 0}, {zero, layout_.floats_end / kBytesOfAThread}, {zero, threads}, {zero, address_of(verdict_.get())}}};
}

void States::arm_guard() const {
  if (module_) *static_cast<unsigned*>(verdict_.get()) = 0;
}

void States::fetch_verdict(unsigned parity) const {
  if (module_ || layout_.doubles_end == 0) return;
  driver().download(verdict_.get(), start_of_copy(parity), layout_.doubles_end, stream_.get());
}

bool States::has_nan() const {
  if (module_) return *static_cast<const unsigned*>(verdict_.get()) != 0;
  const std::span copy(static_cast<const std::byte*>(verdict_.get()), layout_.doubles_end);
  return worst_value(DType::F32, copy.first(layout_.floats_end)) == FloatClass::Nan ||
         worst_value(DType::F64, copy.subspan(layout_.floats_end)) == FloatClass::Nan;
}

}  // namespace camber::cuda
