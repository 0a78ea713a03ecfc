// A function of a driver that was opened at run time.
#pragma once

namespace camber {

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
    return function_(arguments...);
  }

 private:
  const char* symbol_;
  Returned (*function_)(Arguments...);
};

}  // namespace camber
