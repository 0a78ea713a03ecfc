// The one exception type. Its kind says whose fault it was, and so decides exit statuses and API codes.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/format.h"

namespace camber {

enum class ErrorKind : uint8_t {
  BadInput,     // the caller's file, argument or usage
  Environment,  // toolchain, disk, network, or no variant for this machine
  Device,       // an absent or failing device
  Deadline,     // a load or a step took longer than allowed
  NonFinite,    // a step was discarded for giving NaN or infinity
  Internal,     // a fault in camber
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Error(kind, formatted(pattern, std::forward<Args>(arguments)...));
}

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> pattern, Args&&... arguments) {
  fail(ErrorKind::BadInput, pattern, std::forward<Args>(arguments)...);
}

// States an invariant of camber's own. Unlike assert, it stays in release builds and never aborts.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) fail(ErrorKind::Internal, "broken invariant: {}", invariant);
}

}  // namespace camber
