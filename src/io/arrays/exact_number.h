// The value of an element of any type. A long double would not do: on Apple's processors it is only a double.
#pragma once

#include <compare>
#include <concepts>
#include <string>

#include "base/format.h"

namespace camber {

class ExactNumber {
 public:
  ExactNumber() = default;
  explicit ExactNumber(double value) : nearest_(value) {}
  template <std::integral Integer>
  explicit ExactNumber(Integer value)
      : nearest_(static_cast<double>(value)),
        rest_(sizeof value < 8 ? 0 : static_cast<double>(value - static_cast<Wide>(nearest_))) {}

  double nearest() const { return nearest_; }

  // An integer type must hold it.
  template <class To>
  To as() const {
    if constexpr (std::integral<To>) {
      return static_cast<To>(whole());
    } else {
      return static_cast<To>(nearest_);
    }
  }

  // An integer that no double holds is given in full.
  std::string text(int digits) const {
    return rest_ == 0 ? formatted("{:.{}g}", nearest_, digits) : formatted("{}", whole());
  }

  // Rounded only after the subtraction.
  friend double operator-(const ExactNumber& a, const ExactNumber& b) {
    return (a.nearest_ - b.nearest_) + (a.rest_ - b.rest_);
  }
  friend auto operator<=>(const ExactNumber&, const ExactNumber&) = default;

 private:
  using Wide = __int128_t;

  Wide whole() const { return static_cast<Wide>(nearest_) + static_cast<Wide>(rest_); }

  double nearest_ = 0;
  double rest_ = 0;  // of a 64-bit integer
};

}  // namespace camber
