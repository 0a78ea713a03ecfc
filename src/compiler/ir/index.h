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

#include "compiler/ir/size.h"

namespace camber::ir {

struct Atom;
struct ExprNode;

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
  Index(const Size& size);
  explicit Index(Atom atom);
  static Index sum(int64_t constant, std::vector<Term> terms);

  // The position along axis `number`, in [0, extent).
  static Index axis(int number, const Size& extent);

  int64_t constant() const { return constant_; }
  std::span<const Term> terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }

  Interval range() const;
  // Bounds that follow the run-time sizes, and whether they show it to lie in [0, extent).
  Size least() const;
  Size greatest() const;
  bool is_within(const Size& extent) const;

  bool uses_sizes() const;  // that are not constants
  AxisSet axes() const;
  bool uses(int axis) const { return (axes() >> axis & 1) != 0; }

  // How much the index grows with each step along `axis`, if that is the same at every position; and if it is also
  // a constant.
  std::optional<Size> step(int axis) const;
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
    Scaled,     // inner * size, where inner is one atom of another kind, or 1, and size has no coefficient
  };

  Kind kind = Kind::Axis;
  Size size;
  int axis = 0;
  Index inner;
  std::shared_ptr<const ExprNode> value;

  // Derived from the fields above.
  Interval range;
  AxisSet axes = 0;
  bool uses_sizes = false;
  Fingerprint fingerprint;

  // Whether it is computed by a division, a clamp or a load.
  bool is_irregular() const { return kind != Kind::Axis && kind != Kind::Scaled; }
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index operator*(const Index& a, const Size& factor);

// Floor division and its remainder, by a positive number. A run-time one takes no negative dividend.
Index operator/(const Index& a, const Size& divisor);
Index operator%(const Index& a, const Size& divisor);

// The nearest position in [0, extent), or 0 if there is none.
Index clamp(const Index& index, const Size& extent);

// Joins the quotients and remainders that together spell one number.
Index simplified(Index index);

// One index for each axis of `shape`, numbered from `first`.
Indices axes_of(const Sizes& shape, int first = 0);

// Between a position in a dense array and its offset. The position or offset must lie inside the array.
Index flatten(const Indices& position, const Sizes& shape);
Indices unflatten(const Index& offset, const Sizes& shape);

}  // namespace camber::ir
