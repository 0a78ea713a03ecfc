#include "compiler/ir/index.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/expr.h"

namespace camber::ir {
namespace {

using Kind = Atom::Kind;

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

Interval range_of(const Atom& atom) {
  const Interval inner = atom.inner.range();
  switch (atom.kind) {
    case Kind::Quotient: return {inner.min / atom.size, inner.max / atom.size};
    case Kind::Clamp: return {std::max<int64_t>(inner.min, 0), std::min(inner.max, atom.size - 1)};
    default: return {0, atom.size - 1};
  }
}

// The atom, if `index` is one atom of this kind plus a constant.
const Atom* lone_atom(const Index& index, Kind kind) {
  if (index.terms().size() != 1) return nullptr;
  const Term& term = index.terms().front();
  return term.coefficient == 1 && term.atom->kind == kind ? term.atom.get() : nullptr;
}

// index == factor * high + low, where `low` holds the terms that `factor` does not divide, and its least value lies
// in [0, factor).
struct Split {
  Index high;
  Index low;
};

Split split(const Index& index, int64_t factor) {
  std::vector<Term> high;
  std::vector<Term> low;
  for (const Term& term : index.terms()) {
    if (term.coefficient % factor == 0) {
      high.push_back({term.coefficient / factor, term.atom});
    } else {
      low.push_back(term);
    }
  }
  const Index rest = Index::sum(index.constant(), std::move(low));
  const int64_t carry = floor_divide(rest.range().min, factor);
  return {Index::sum(carry, std::move(high)), rest - checked_multiply(carry, factor)};
}

// A factor of `divisor` below which `index` holds only a digit that never carries, or 1.
int64_t clean_factor(const Index& index, int64_t divisor) {
  int64_t best = 1;
  for (const Term& term : index.terms()) {
    const int64_t factor = std::gcd(term.coefficient, divisor);
    if (factor > best && split(index, factor).low.range().within(factor)) best = factor;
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
  for (const Term& term : index.terms()) {
    const Atom& low = *term.atom;
    if (low.kind != Kind::Remainder) continue;
    const int64_t scale = checked_multiply(term.coefficient, low.size);
    const Index rest = index - Index::sum(0, {term});
    const Index quotient = low.inner / low.size;
    if (contains(rest, quotient * scale)) return rest - quotient * scale + low.inner * term.coefficient;
    for (const Term& other : rest.terms()) {
      if (other.coefficient != scale || other.atom->kind != Kind::Remainder) continue;
      if (quotient % other.atom->size == Index::sum(0, {{1, other.atom}})) {
        const Index both = low.inner % checked_multiply(low.size, other.atom->size);
        return rest - Index::sum(0, {other}) + both * term.coefficient;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Index::Index(Atom atom) : constant_(0) {
  atom.range = range_of(atom);
  if (atom.range.min == atom.range.max) {
    constant_ = atom.range.min;
    return;
  }
  atom.axes = atom.inner.axes();
  atom.fingerprint = atom.inner.fingerprint().with(static_cast<int64_t>(atom.kind)).with(atom.size).with(atom.axis);
  if (atom.kind == Kind::Axis) atom.axes = AxisSet{1} << atom.axis;
  if (atom.kind == Kind::Lookup) {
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

Index Index::axis(int number, int64_t extent) {
  if (number >= kMaxAxes) reject("an operation needs more than {} axes", kMaxAxes);
  return extent <= 1 ? Index() : Index(Atom{.kind = Kind::Axis, .size = extent, .axis = number});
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

AxisSet Index::axes() const {
  AxisSet used = 0;
  for (const Term& term : terms_) used |= term.atom->axes;
  return used;
}

std::optional<int64_t> Index::stride(int axis) const {
  int64_t step = 0;
  for (const Term& term : terms_) {
    if ((term.atom->axes >> axis & 1) == 0) continue;
    if (term.atom->kind != Kind::Axis) return std::nullopt;
    step += term.coefficient;
  }
  return step;
}

bool Index::is_affine() const {
  return std::ranges::all_of(terms_, [](const Term& term) { return term.atom->kind == Kind::Axis; });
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

Index operator*(const Index& a, int64_t factor) {
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  for (Term& term : terms) term.coefficient = checked_multiply(term.coefficient, factor);
  return Index::sum(checked_multiply(a.constant(), factor), std::move(terms));
}

Index operator/(const Index& a, int64_t divisor) {
  ensure(divisor > 0, "an index is divided by a positive number");
  const auto [high, low] = split(a, divisor);
  if (low.range().within(divisor)) return high;
  if (const int64_t factor = clean_factor(low, divisor); factor > 1) {
    return high + split(low, factor).high / (divisor / factor);
  }
  if (const Atom* quotient = lone_atom(low, Kind::Quotient)) {
    const Index dividend = quotient->inner + checked_multiply(low.constant(), quotient->size);
    return high + dividend / checked_multiply(quotient->size, divisor);
  }
  const Atom* remainder = lone_atom(low, Kind::Remainder);
  if (remainder != nullptr && low.constant() == 0 && remainder->size % divisor == 0) {
    return high + remainder->inner / divisor % (remainder->size / divisor);
  }
  return high + Index(Atom{.kind = Kind::Quotient, .size = divisor, .inner = low});
}

Index operator%(const Index& a, int64_t divisor) {
  ensure(divisor > 0, "an index is divided by a positive number");
  Index low = split(a, divisor).low;
  if (low.range().within(divisor)) return low;
  if (const int64_t factor = clean_factor(low, divisor); factor > 1) {
    const Split digits = split(low, factor);
    return digits.high % (divisor / factor) * factor + digits.low;
  }
  const Atom* remainder = lone_atom(low, Kind::Remainder);
  if (remainder != nullptr && remainder->size % divisor == 0) return (remainder->inner + low.constant()) % divisor;
  return Index(Atom{.kind = Kind::Remainder, .size = divisor, .inner = low});
}

Index clamp(const Index& index, int64_t extent) {
  const Interval range = index.range();
  if (range.within(extent)) return index;
  if (range.outside(extent)) return range.max < 0 ? 0 : extent - 1;
  return Index(Atom{.kind = Kind::Clamp, .size = extent, .inner = index});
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

Indices axes_of(const Shape& shape, int first) {
  Indices axes;
  for (const int64_t extent : shape) axes.push_back(Index::axis(first++, extent));
  return axes;
}

Index flatten(const Indices& position, const Shape& shape) {
  ensure(position.size() == shape.size(), "a position has one index for each axis");
  Index offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) offset = offset * shape[axis] + position[axis];
  return simplified(offset);
}

Indices unflatten(const Index& offset, const Shape& shape) {
  const Shape strides = strides_of(shape);
  Indices position;
  bool outermost = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) {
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
