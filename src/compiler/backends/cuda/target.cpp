#include "compiler/backends/cuda/target.h"

#include <charconv>

#include "base/format.h"
#include "compiler/backends/cuda/dialect.h"

namespace camber::codegen {
namespace {

constexpr std::string_view kPrefix = "cuda:sm_";

int64_t typical_multiprocessors(int architecture) {
  switch (architecture) {
    case CudaTarget::kOldest: return 40;
    case CudaTarget::kJetsonOrin:
    case 110: return 16;
    case 80: return 108;
    case 90:
    case 100:
    case 103: return 132;
    default: return 64;
  }
}

}  // namespace

std::optional<CudaTarget> CudaTarget::named(std::string_view name) {
  if (!name.starts_with(kPrefix)) return std::nullopt;
  CudaTarget target;
  std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), target.architecture);
  return target.name() == name ? std::optional(target) : std::nullopt;
}

std::string CudaTarget::name() const { return formatted("{}{}", kPrefix, architecture); }

Gpu CudaTarget::gpu() const { return {&cuda_dialect(), typical_multiprocessors(architecture)}; }

}  // namespace camber::codegen
