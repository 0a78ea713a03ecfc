#include "compiler/backends/cuda/target.h"

#include <charconv>

#include "base/format.h"

namespace camber::codegen {
namespace {

constexpr std::string_view kPrefix = "cuda:sm_";

}  // namespace

std::optional<CudaTarget> CudaTarget::named(std::string_view name) {
  if (!name.starts_with(kPrefix)) return std::nullopt;
  CudaTarget target;
  std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), target.architecture);
  return target.name() == name ? std::optional(target) : std::nullopt;
}

std::string CudaTarget::name() const { return formatted("{}{}", kPrefix, architecture); }

}  // namespace camber::codegen
