// Sums of sizes with their terms apart: the form in which they are added, and in which bounds are proved.
#pragma once

#include "compiler/ir/size.h"

namespace camber::ir {

class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(const Size& term) { *this += term; }

  // The terms of a size that is a multiple of one sum, and otherwise the size itself.
  static Polynomial terms_of(const Size& size);

  Polynomial& operator+=(const Size& term);
  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  Polynomial operator*(const Size& factor) const;

  const std::vector<Size>& terms() const { return terms_; }
  int64_t constant() const;
  Size sum() const;

  // This is quotient * divisor + rest, where `rest` has the terms that `divisor` does not divide.
  struct Division;
  Division divided_by(const Size& divisor) const;

  Interval range() const;

  // Whether that can be shown.
  bool is_never_negative() const;

 private:
  Polynomial expanded() const;
  bool can_be_shown(int depth, int& tries_left) const;
  bool holds_without(const Size::Factor& symbol, int depth, int& tries_left) const;

  std::vector<Size> terms_;  // no two have the same symbols, and none is zero
};

struct Polynomial::Division {
  Polynomial quotient;
  Polynomial rest;
};

}  // namespace camber::ir
