// NVIDIA's architectures.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace camber::codegen {

struct CudaTarget {
  static constexpr int kOldest = 75;
  static constexpr int kJetsonOrin = 87;
  static constexpr int kHopper = 90;

  int architecture = kOldest;  // ten times the compute capability

  // From "cuda:sm_90".
  static std::optional<CudaTarget> named(std::string_view name);
  std::string name() const;
};

}  // namespace camber::codegen
