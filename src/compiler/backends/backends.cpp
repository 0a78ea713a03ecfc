#include <array>

#include "compiler/backends/backend.h"

namespace camber::codegen {

#define CAMBER_BACKEND(name) const Backend& name##_backend();
#include <backends.inc>
#undef CAMBER_BACKEND

std::span<const NamedBackend> backends() {
  static const std::array kBackends = {
#define CAMBER_BACKEND(name) NamedBackend{#name, name##_backend()},
#include <backends.inc>
#undef CAMBER_BACKEND
  };
  return kBackends;
}

}  // namespace camber::codegen
