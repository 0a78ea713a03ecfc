// The length of an axis: a constant, or a run-time value with a bound.
//
// A size is a whole number times some symbols, and a sum is itself a symbol. So strides are plain products, which one
// look shows to divide each other or not, and reshapes cancel as they do for constants.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fingerprint.h"
#include "base/format.h"
#include "base/shape.h"

namespace camber::ir {

// Both ends included.
struct Interval {
  int64_t min = 0;
  int64_t max = 0;

  bool within(int64_t extent) const { return min >= 0 && max < extent; }
  bool outside(int64_t extent) const { return max < 0 || min >= extent; }
};

// These stop short of overflowing.
Interval operator+(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);

struct Symbol;

class Size {
 public:
  using Factor = std::shared_ptr<const Symbol>;

  Size() = default;
  template <std::integral Integer>
  Size(Integer constant) : coefficient_(static_cast<int64_t>(constant)) {}
  Size(int64_t coefficient, std::vector<Factor> factors);
  explicit Size(Symbol symbol);

  // The value at Graph::sizes[number].
  static Size stored(int number, const Interval& range);

  // Code that can only work with a constant uses a size as a number. A run-time one is then refused as bad input.
  operator int64_t() const { return is_constant() ? coefficient_ : refuse(); }

  bool is_constant() const { return factors_.empty(); }
  int64_t coefficient() const { return coefficient_; }
  const std::vector<Factor>& factors() const { return factors_; }

  Interval range() const;
  int64_t bound() const { return range().max; }
  int64_t typical() const;  // for choosing tiles
  bool may_be(int64_t value) const;

  // Its value with each stored size at its least, at its typical and at its greatest.
  using Samples = std::array<double, 3>;
  Samples samples() const;

  Fingerprint fingerprint() const;

 private:
  [[noreturn]] int64_t refuse() const;

  int64_t coefficient_ = 0;
  std::vector<Factor> factors_;  // in the order of their fingerprints
};

struct Symbol {
  enum class Kind : uint8_t {
    Stored,
    Sum,       // of arguments that have no factor in common
    Quotient,  // of one that is never negative, rounded down; a divisor below 1 is taken as 1
    Min,
    Max,
  };

  Kind kind = Kind::Stored;
  std::vector<Size> arguments;
  Interval range;
  std::vector<int> stored;  // the numbers of the stored sizes that it depends on, in order

  // Derived from the fields above.
  Size::Samples samples = {};
  Fingerprint fingerprint;
};

// Whether they are spelled alike. Sizes that are not may still be equal in some steps, or in all.
bool operator==(const Size& a, const Size& b);

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
// Floor division and its remainder. A run-time divisor takes no negative dividend.
Size operator/(const Size& a, const Size& divisor);
Size operator%(const Size& a, const Size& divisor);

// With these, a number beside a size becomes a size, and not the size a number.
#define CAMBER_SIZE_OPERATOR(symbol)                                                     \
  auto operator symbol(const Size& a, std::integral auto b) { return a symbol Size(b); } \
  auto operator symbol(std::integral auto a, const Size& b) { return Size(a) symbol b; }
CAMBER_SIZE_OPERATOR(+)
CAMBER_SIZE_OPERATOR(-)
CAMBER_SIZE_OPERATOR(*)
CAMBER_SIZE_OPERATOR(/)
CAMBER_SIZE_OPERATOR(%)
#undef CAMBER_SIZE_OPERATOR
bool operator==(const Size& a, std::integral auto b) {
  return a.is_constant() && a.coefficient() == static_cast<int64_t>(b);
}

using camber::divide_up;
using camber::round_up;
inline Size divide_up(const Size& count, const Size& divisor) { return (count + divisor - 1) / divisor; }
inline Size round_up(const Size& count, const Size& multiple) { return divide_up(count, multiple) * multiple; }

Size smaller(const Size& a, const Size& b);
Size larger(const Size& a, const Size& b);

// Whether that can be shown to hold in every step.
bool is_at_most(const Size& a, const Size& b);

// Both go by the spelling, and so find nothing in a sum.
Size common_factor(const Size& a, const Size& b);
std::optional<Size> exact_quotient(const Size& a, const Size& divisor);

int64_t value_of(const Size& size, const std::function<int64_t(int number)>& stored);

// Rebuilds a size from what `replace` gives for each of its symbols.
Size with_symbols(const Size& size, const std::function<Size(const Size::Factor&)>& replace);
// The same for each stored size that it depends on.
Size with_stored(const Size& size, const std::function<Size(const Symbol&)>& replace);
// What a symbol other than a stored one is, of these arguments.
Size applied(Symbol::Kind kind, std::span<const Size> arguments);

class Sizes : public std::vector<Size> {
 public:
  using vector::vector;
  Sizes(const Shape& shape) : vector(shape.begin(), shape.end()) {}

  // As for a size.
  operator Shape() const { return {begin(), end()}; }

  bool is_constant() const;
  Shape bounds() const;
  Shape typical() const;

  Size count() const;
  Sizes strides() const;

  // The axes from `first` up to `last`; a negative one counts from the end.
  Sizes between(int64_t first, int64_t last) const;
  Sizes from(int64_t first) const { return between(first, std::ssize(*this)); }
  Sizes then(const Sizes& more) const;

  friend bool operator==(const Sizes& a, const Sizes& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }
};

using camber::to_string;
std::string to_string(const std::same_as<Sizes> auto& sizes) { return "[" + joined(sizes, ",") + "]"; }

}  // namespace camber::ir

// A constant, or the bounds as in "1..8".
template <>
struct fmt::formatter<camber::ir::Size> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static format_context::iterator format(const camber::ir::Size& size, format_context& context);
};
