// Integer expressions over the axes of a loop nest: where a load reads, and what a guard tests.
//
// An index is a constant plus multiples of atoms, kept in one canonical form. Every atom knows its range, so the
// divisions and clamps that views introduce cancel wherever the sizes allow.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/fingerprint.h"
#include "base/shape.h"

namespace camber::ir {

struct Atom;
struct ExprNode;

// Both ends included.
struct Interval {
  int64_t min = 0;
  int64_t max = 0;

  bool within(int64_t extent) const { return min >= 0 && max < extent; }
  bool outside(int64_t extent) const { return max < 0 || min >= extent; }
};

// Bit k stands for axis k.
using AxisSet = uint64_t;
inline constexpr int kMaxAxes = 64;

struct Term {
  int64_t coefficient = 0;
  std::shared_ptr<const Atom> atom;
};

class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}
  explicit Index(Atom atom);
  static Index sum(int64_t constant, std::vector<Term> terms);

  // The position along axis `number`, in [0, extent).
  static Index axis(int number, int64_t extent);

  int64_t constant() const { return constant_; }
  std::span<const Term> terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }

  Interval range() const;
  AxisSet axes() const;
  bool uses(int axis) const { return (axes() >> axis & 1) != 0; }

  // How much the index grows with each step along `axis`, if that is always the same.
  std::optional<int64_t> stride(int axis) const;
  // Whether it is a constant plus multiples of axes.
  bool is_affine() const;

  Fingerprint fingerprint() const;
  bool operator==(const Index& other) const { return fingerprint() == other.fingerprint(); }

 private:
  int64_t constant_;
  std::vector<Term> terms_;
};

using Indices = std::vector<Index>;

struct Atom {
  enum class Kind : uint8_t {
    Axis,       // the position along `axis`, in [0, size)
    Quotient,   // inner / size, where inner is never negative
    Remainder,  // inner % size, likewise
    Clamp,      // inner, clamped to [0, size)
    Lookup,     // the run-time int64 `value`, clamped to [0, size)
  };

  Kind kind = Kind::Axis;
  int64_t size = 0;
  int axis = 0;
  Index inner;
  std::shared_ptr<const ExprNode> value;

  // Derived from the fields above.
  Interval range;
  AxisSet axes = 0;
  Fingerprint fingerprint;
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index operator*(const Index& a, int64_t factor);

// Floor division and its remainder, by a positive number.
Index operator/(const Index& a, int64_t divisor);
Index operator%(const Index& a, int64_t divisor);

// The nearest position in [0, extent).
Index clamp(const Index& index, int64_t extent);

// Joins the quotients and remainders that together spell one number.
Index simplified(Index index);

// One index for each axis of `shape`, numbered from `first`.
Indices axes_of(const Shape& shape, int first = 0);

// Between a position in a dense array and its offset. The position or offset must lie inside the array.
Index flatten(const Indices& position, const Shape& shape);
Indices unflatten(const Index& offset, const Shape& shape);

}  // namespace camber::ir
