#include "compiler/ir/index.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/expr.h"
#include "compiler/ir/polynomial.h"

namespace camber::ir {
namespace {

// A term is its unit, which is an atom or 1, times its scale.
Size scale_of(const Term& term) {
  return term.atom->kind == Atom::Kind::Scaled ? term.atom->size * term.coefficient : Size(term.coefficient);
}
Index unit_of(const Term& term) {
  return term.atom->kind == Atom::Kind::Scaled ? term.atom->inner : Index::sum(0, {{1, term.atom}});
}

Index scaled(const Index& unit, const Size& scale) {
  if (scale.is_constant()) return unit * scale;
  return Index(Atom{.kind = Atom::Kind::Scaled, .size = {1, scale.factors()}, .inner = unit}) * scale.coefficient();
}

enum class End : uint8_t { Least, Greatest };
Polynomial end_of(const Index& index, End end);

// An index is used only where its axes have positions, so this takes each of their sizes to be positive.
Polynomial greatest_of(const Atom& atom) {
  if (atom.kind != Atom::Kind::Quotient) return Polynomial(atom.size) + Polynomial(-1);
  const auto [whole, rest] = end_of(atom.inner, End::Greatest).divided_by(atom.size);
  const Size left = rest.sum();
  return whole + Polynomial(left.bound() < 0 && !atom.size.is_constant() ? Size(-1) : left / atom.size);
}

Polynomial end_of(const Index& index, End end) {
  Polynomial total(index.constant());
  for (const Term& term : index.terms()) {
    const Size scale = scale_of(term);
    const Index unit = unit_of(term);
    if (unit.is_constant()) {
      total += scale;
    } else if (scale.range().min < 0 && scale.bound() > 0) {
      const Interval range = scale.range() * unit.range();
      total += end == End::Least ? range.min : range.max;
    } else {
      const Atom& atom = *unit.terms().front().atom;
      const bool is_greatest = (end == End::Greatest) == (scale.bound() > 0);
      total = total + (is_greatest && atom.uses_sizes ? greatest_of(atom)
                                                      : Polynomial(is_greatest ? atom.range.max : atom.range.min)) *
                          scale;
    }
  }
  return total;
}

Interval range_of(const Atom& atom) {
  const Interval inner = atom.inner.range();
  const Interval size = atom.size.range();
  const int64_t last = std::max<int64_t>(size.max - 1, 0);
  switch (atom.kind) {
    case Atom::Kind::Scaled: return inner * size;
    case Atom::Kind::Clamp: return {std::max<int64_t>(std::min(inner.min, size.min - 1), 0), std::min(inner.max, last)};
    case Atom::Kind::Quotient: break;
    default: return {0, last};
  }
  const Interval range = {std::max<int64_t>(inner.min, 0) / size.max, inner.max / std::max<int64_t>(size.min, 1)};
  return atom.uses_sizes ? Interval{range.min, std::max(std::min(range.max, greatest_of(atom).range().max), range.min)}
                         : range;
}

bool is_never_negative(const Index& index) {
  return index.range().min >= 0 || (index.uses_sizes() && end_of(index, End::Least).is_never_negative());
}

// The atom, if `index` is one atom of this kind plus a constant.
const Atom* lone_atom(const Index& index, Atom::Kind kind) {
  if (index.terms().size() != 1) return nullptr;
  const Term& term = index.terms().front();
  return term.coefficient == 1 && term.atom->kind == kind ? term.atom.get() : nullptr;
}

// index == factor * high + low, where `low` holds the terms that `factor` does not divide, and is never negative.
struct Split {
  Index high;
  Index low;
};

Split split(const Index& index, const Size& factor) {
  Index high;
  std::vector<Term> whole;
  std::vector<Term> low;
  for (const Term& term : index.terms()) {
    const std::optional<Size> scale = exact_quotient(scale_of(term), factor);
    if (!scale) {
      low.push_back(term);
    } else if (factor.is_constant()) {
      whole.push_back({scale->coefficient(), term.atom});
    } else {
      high = high + scaled(unit_of(term), *scale);
    }
  }
  const Index rest = Index::sum(index.constant(), std::move(low));
  if (factor.is_constant()) {
    const int64_t least = rest.range().min;
    const Size carry = least < 0 && is_never_negative(rest) ? Size() : least / factor;
    return {Index::sum(carry, std::move(whole)), rest - carry * factor};
  }
  if (is_never_negative(rest)) return {high, rest};
  return is_never_negative(rest + factor) ? Split{high - 1, rest + factor} : Split{0, index};
}

// A factor of `divisor` below which `index` holds only a digit that never carries, or 1.
Size clean_factor(const Index& index, const Size& divisor) {
  Size best = 1;
  for (const Term& term : index.terms()) {
    const Size factor = common_factor(scale_of(term), divisor);
    if (factor.bound() > best.bound() && factor != divisor && split(index, factor).low.is_within(factor)) best = factor;
  }
  return best;
}

int64_t coefficient_in(const Index& index, const Atom& atom) {
  for (const Term& term : index.terms()) {
    if (term.atom->fingerprint == atom.fingerprint) return term.coefficient;
  }
  return 0;
}

bool contains(const Index& index, const Index& part) {
  return !part.is_constant() && std::ranges::all_of(part.terms(), [&](const Term& term) {
    return coefficient_in(index, *term.atom) == term.coefficient;
  });
}

// Joins one pair of neighbouring digits: c * (x / c) + x % c is x, and c * (x / c % d) + x % c is x % (c * d).
std::optional<Index> join_digits(const Index& index) {
  const auto remainder_in = [](const Term& term) {
    const Atom* atom =
        term.atom->kind == Atom::Kind::Scaled ? lone_atom(term.atom->inner, Atom::Kind::Remainder) : term.atom.get();
    return atom != nullptr && atom->kind == Atom::Kind::Remainder ? atom : nullptr;
  };
  for (const Term& term : index.terms()) {
    const Atom* low = remainder_in(term);
    if (low == nullptr) continue;
    const Size scale = scale_of(term) * low->size;
    const Index rest = index - Index::sum(0, {term});
    const Index quotient = low->inner / low->size;
    if (contains(rest, quotient * scale)) return rest - quotient * scale + low->inner * scale_of(term);
    for (const Term& other : rest.terms()) {
      const Atom* high = remainder_in(other);
      if (high == nullptr || scale_of(other) != scale || quotient % high->size != unit_of(other)) continue;
      return rest - Index::sum(0, {other}) + low->inner % (low->size * high->size) * scale_of(term);
    }
  }
  return std::nullopt;
}

}  // namespace

Index::Index(const Size& size) : Index(scaled(1, size)) {}

Index::Index(Atom atom) : constant_(0) {
  atom.uses_sizes = !atom.size.is_constant() || atom.inner.uses_sizes() || (atom.value && atom.value->uses_sizes);
  atom.range = range_of(atom);
  if (atom.range.min == atom.range.max) {
    constant_ = atom.range.min;
    return;
  }
  atom.axes = atom.inner.axes();
  atom.fingerprint =
      atom.inner.fingerprint().with(static_cast<int64_t>(atom.kind)).with(atom.size.coefficient()).with(atom.axis);
  if (!atom.size.is_constant()) atom.fingerprint = atom.fingerprint.with(atom.size.fingerprint());
  if (atom.kind == Atom::Kind::Axis) atom.axes = AxisSet{1} << atom.axis;
  if (atom.kind == Atom::Kind::Lookup) {
    atom.axes = atom.value->axes;
    atom.fingerprint = atom.fingerprint.with(atom.value->fingerprint);
  }
  terms_.push_back({1, std::make_shared<const Atom>(std::move(atom))});
}

Index Index::sum(int64_t constant, std::vector<Term> terms) {
  std::ranges::sort(terms, {}, [](const Term& term) { return term.atom->fingerprint; });
  Index index(constant);
  for (Term& term : terms) {
    if (!index.terms_.empty() && index.terms_.back().atom->fingerprint == term.atom->fingerprint) {
      index.terms_.back().coefficient = checked_add(index.terms_.back().coefficient, term.coefficient);
    } else {
      index.terms_.push_back(std::move(term));
    }
  }
  std::erase_if(index.terms_, [](const Term& term) { return term.coefficient == 0; });
  return index;
}

Index Index::axis(int number, const Size& extent) {
  if (number >= kMaxAxes) reject("an operation needs more than {} axes", kMaxAxes);
  return extent.bound() <= 1 ? Index() : Index(Atom{.kind = Atom::Kind::Axis, .size = extent, .axis = number});
}

Interval Index::range() const {
  Interval range{constant_, constant_};
  for (const Term& term : terms_) {
    const int64_t first = checked_multiply(term.coefficient, term.atom->range.min);
    const int64_t last = checked_multiply(term.coefficient, term.atom->range.max);
    range = {checked_add(range.min, std::min(first, last)), checked_add(range.max, std::max(first, last))};
  }
  return range;
}

Size Index::least() const { return end_of(*this, End::Least).sum(); }
Size Index::greatest() const { return end_of(*this, End::Greatest).sum(); }

bool Index::is_within(const Size& extent) const {
  if (range().within(extent.range().min)) return true;
  if (!uses_sizes() || !is_never_negative(*this)) return false;
  return (Polynomial(extent) + Polynomial(-1) + end_of(*this, End::Greatest) * -1).is_never_negative();
}

bool Index::uses_sizes() const {
  return std::ranges::any_of(terms_, [](const Term& term) { return term.atom->uses_sizes; });
}

AxisSet Index::axes() const {
  AxisSet used = 0;
  for (const Term& term : terms_) used |= term.atom->axes;
  return used;
}

std::optional<Size> Index::step(int axis) const {
  Size step;
  for (const Term& term : terms_) {
    if ((term.atom->axes >> axis & 1) == 0) continue;
    if (term.atom->is_irregular() || !term.atom->inner.is_affine()) return std::nullopt;
    step = step + scale_of(term);
  }
  return step;
}

std::optional<int64_t> Index::stride(int axis) const {
  const std::optional<Size> size = step(axis);
  return size && size->is_constant() ? std::optional(size->coefficient()) : std::nullopt;
}

bool Index::is_affine() const {
  return std::ranges::all_of(
      terms_, [](const Term& term) { return !term.atom->is_irregular() && term.atom->inner.is_affine(); });
}

Fingerprint Index::fingerprint() const {
  Fingerprint result{0, static_cast<uint64_t>(constant_)};
  for (const Term& term : terms_) result = result.with(term.coefficient).with(term.atom->fingerprint);
  return result;
}

Index operator+(const Index& a, const Index& b) {
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Index::sum(checked_add(a.constant(), b.constant()), std::move(terms));
}

Index operator-(const Index& a, const Index& b) { return a + b * -1; }

Index operator*(const Index& a, const Size& factor) {
  if (!factor.is_constant()) {
    Index product = scaled(1, factor * a.constant());
    for (const Term& term : a.terms()) product = product + scaled(unit_of(term), scale_of(term) * factor);
    return product;
  }
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  for (Term& term : terms) term.coefficient = checked_multiply(term.coefficient, factor);
  return Index::sum(checked_multiply(a.constant(), factor), std::move(terms));
}

Index operator/(const Index& a, const Size& divisor) {
  ensure(divisor.bound() > 0, "an index is divided by a positive number");
  const auto [high, low] = split(a, divisor);
  if (low.is_within(divisor)) return high;
  if (const Size factor = clean_factor(low, divisor); factor != 1) {
    return high + split(low, factor).high / (divisor / factor);
  }
  if (const Atom* quotient = lone_atom(low, Atom::Kind::Quotient)) {
    return high + (quotient->inner + quotient->size * low.constant()) / (quotient->size * divisor);
  }
  const Atom* remainder = lone_atom(low, Atom::Kind::Remainder);
  if (remainder != nullptr && low.constant() == 0 && exact_quotient(remainder->size, divisor)) {
    return high + remainder->inner / divisor % (remainder->size / divisor);
  }
  return high + Index(Atom{.kind = Atom::Kind::Quotient, .size = divisor, .inner = low});
}

Index operator%(const Index& a, const Size& divisor) {
  ensure(divisor.bound() > 0, "an index is divided by a positive number");
  Index low = split(a, divisor).low;
  if (low.is_within(divisor)) return low;
  if (const Size factor = clean_factor(low, divisor); factor != 1) {
    const Split digits = split(low, factor);
    return digits.high % (divisor / factor) * factor + digits.low;
  }
  const Atom* remainder = lone_atom(low, Atom::Kind::Remainder);
  if (remainder != nullptr && exact_quotient(remainder->size, divisor))
    return (remainder->inner + low.constant()) % divisor;
  return Index(Atom{.kind = Atom::Kind::Remainder, .size = divisor, .inner = low});
}

Index clamp(const Index& index, const Size& extent) {
  if (index.is_within(extent)) return index;
  if (index.range().max < 0) return 0;
  if (index.range().min >= extent.bound()) return larger(extent - 1, 0);
  return Index(Atom{.kind = Atom::Kind::Clamp, .size = extent, .inner = index});
}

Index simplified(Index index) {
  // Each join removes a remainder but can bare another, so the count of terms bounds the useful rounds.
  for (size_t round = 2 * index.terms().size(); round > 0; --round) {
    std::optional<Index> joined = join_digits(index);
    if (!joined) break;
    index = std::move(*joined);
  }
  return index;
}

Indices axes_of(const Sizes& shape, int first) {
  Indices axes;
  for (const Size& extent : shape) axes.push_back(Index::axis(first++, extent));
  return axes;
}

Index flatten(const Indices& position, const Sizes& shape) {
  ensure(position.size() == shape.size(), "a position has one index for each axis");
  Index offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) offset = offset * shape[axis] + position[axis];
  return simplified(offset);
}

Indices unflatten(const Index& offset, const Sizes& shape) {
  const Sizes strides = shape.strides();
  Indices position;
  bool outermost = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].bound() <= 1) {
      position.emplace_back(0);
      continue;
    }
    const Index digit = offset / strides[axis];
    position.push_back(outermost ? digit : digit % shape[axis]);
    outermost = false;
  }
  return position;
}

}  // namespace camber::ir
