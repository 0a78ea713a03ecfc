// A function of a driver that was opened at run time.
#pragma once

#include <limits>
#include <type_traits>

#include "runtime/forks.h"

namespace camber {

// In place of a driver's result, in a forked child. A call there could wait for ever on one of the parent's threads.
inline constexpr int kNotCalled = std::numeric_limits<int>::min();

template <class Returned, class... Arguments>
class DriverFunction {
 public:
  DriverFunction(const char* symbol, void* address)
      : symbol_(symbol), function_(reinterpret_cast<Returned (*)(Arguments...)>(address)) {}

  const char* symbol() const { return symbol_; }
  bool exists() const { return function_ != nullptr; }

  // UBSan would compare the names of our handle types with those of the driver's.
#ifdef __clang__
  __attribute__((no_sanitize("function")))
#endif
  Returned
  unchecked(Arguments... arguments) const noexcept {
    if (!opener_.is_inherited()) return function_(arguments...);
    if constexpr (std::is_pointer_v<Returned>) {
      return nullptr;
    } else {
      return kNotCalled;
    }
  }

 private:
  const char* symbol_;
  Returned (*function_)(Arguments...);
  ProcessMark opener_;
};

}  // namespace camber
