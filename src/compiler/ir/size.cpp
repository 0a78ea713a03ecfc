#include "compiler/ir/size.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/polynomial.h"

namespace camber::ir {
namespace {

constexpr auto kByFingerprint = [](const Size::Factor& symbol) { return symbol->fingerprint; };

int64_t clamped_to_int64(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, -INT64_MAX, INT64_MAX));
}

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

template <class Number, class ValueOf>
Number evaluated(const Symbol& symbol, const ValueOf& value_of) {
  const Number first = value_of(symbol.arguments[0]);
  const Number second = value_of(symbol.arguments[1]);
  if (symbol.kind == Symbol::Kind::Quotient)
    return static_cast<Number>(std::floor(first / std::max<Number>(second, 1)));
  if (symbol.kind != Symbol::Kind::Sum)
    return symbol.kind == Symbol::Kind::Min ? std::min(first, second) : std::max(first, second);
  Number total = first + second;
  for (const Size& term : std::span(symbol.arguments).subspan(2)) total += value_of(term);
  return total;
}

// Terms that pull opposite ways, as in a remainder, span far less than their ranges suggest. So each value is tried.
void tighten_range(Symbol& sum) {
  constexpr int64_t kMostValuesTried = 8192;
  const auto has_sign = [&](int sign) {
    return std::ranges::any_of(sum.arguments,
                               [&](const Size& term) { return !term.is_constant() && term.coefficient() * sign > 0; });
  };
  if (sum.stored.size() != 1 || !has_sign(1) || !has_sign(-1)) return;
  const Symbol* leaf = &sum;
  while (leaf->kind != Symbol::Kind::Stored)
    leaf = std::ranges::find_if_not(leaf->arguments, &Size::is_constant)->factors()[0].get();
  if (leaf->range.max - leaf->range.min > kMostValuesTried) return;
  sum.range = {INT64_MAX, INT64_MIN};
  for (int64_t value = leaf->range.min; value <= leaf->range.max; ++value) {
    const auto total =
        evaluated<int64_t>(sum, [&](const Size& term) { return value_of(term, [&](int) { return value; }); });
    sum.range = {std::min(sum.range.min, total), std::max(sum.range.max, total)};
  }
}

Size plain_quotient(const Size& a, const Size& divisor) {
  const Interval top = a.range();
  const Interval bottom = divisor.range();
  const Interval range = {std::max<int64_t>(top.min, 0) / std::max<int64_t>(bottom.max, 1),
                          top.max / std::max<int64_t>(bottom.min, 1)};
  return Size(Symbol{.kind = Symbol::Kind::Quotient, .arguments = {a, divisor}, .range = range});
}

// No term of `a` is a multiple of the divisor.
Size quotient_by_constant(Polynomial a, int64_t divisor) {
  const int64_t constant = a.constant();
  a += -constant;
  int64_t common = divisor;
  for (const Size& term : a.terms()) common = std::gcd(common, term.coefficient());
  if (common > 1) return (a.divided_by(common).quotient.sum() + floor_divide(constant, common)) / (divisor / common);

  const Size variable = a.sum();
  if (variable.coefficient() == 1 && variable.factors().size() == 1 &&
      variable.factors()[0]->kind == Symbol::Kind::Quotient) {
    const std::vector<Size>& inner = variable.factors()[0]->arguments;
    if (inner[1].is_constant()) return (inner[0] + inner[1] * constant) / (inner[1] * divisor);
  }
  const int64_t carry = floor_divide(checked_add(constant, std::min<int64_t>(variable.range().min, 0)), divisor);
  return plain_quotient(variable + constant - Size(carry) * divisor, divisor) + carry;
}

Size extreme(Symbol::Kind kind, const Size& a, const Size& b) {
  const bool is_min = kind == Symbol::Kind::Min;
  if (is_at_most(a, b)) return is_min ? a : b;
  if (is_at_most(b, a)) return is_min ? b : a;
  const auto pick = [&](int64_t x, int64_t y) { return is_min ? std::min(x, y) : std::max(x, y); };
  std::vector<Size> arguments = {a, b};
  std::ranges::sort(arguments, {}, &Size::fingerprint);
  const Interval range = {pick(a.range().min, b.range().min), pick(a.bound(), b.bound())};
  return Size(Symbol{.kind = kind, .arguments = std::move(arguments), .range = range});
}

}  // namespace

Interval operator+(const Interval& a, const Interval& b) {
  return {clamped_to_int64(__int128{a.min} + b.min), clamped_to_int64(__int128{a.max} + b.max)};
}

Interval operator*(const Interval& a, const Interval& b) {
  const auto times = [](int64_t x, int64_t y) { return clamped_to_int64(__int128{x} * y); };
  const auto [least, most] =
      std::minmax({times(a.min, b.min), times(a.min, b.max), times(a.max, b.min), times(a.max, b.max)});
  return {least, most};
}

Size::Size(int64_t coefficient, std::vector<Factor> factors) : coefficient_(coefficient), factors_(std::move(factors)) {
  if (coefficient == 0) factors_.clear();
}

Size::Size(Symbol symbol) {
  symbol.fingerprint = {1, static_cast<uint64_t>(symbol.kind)};  // those of indices start from 0
  if (symbol.kind == Symbol::Kind::Stored) {
    const auto least = static_cast<double>(symbol.range.min);
    const auto most = static_cast<double>(symbol.range.max);
    symbol.samples = {least, std::min(std::round(std::sqrt(std::max(least, 1.0) * std::max(most, 1.0))), most), most};
    symbol.fingerprint = symbol.fingerprint.with(symbol.stored.front());
  } else {
    for (const Size& argument : symbol.arguments) {
      symbol.fingerprint = symbol.fingerprint.with(argument.fingerprint());
      for (const Factor& factor : argument.factors_)
        std::ranges::copy(factor->stored, std::back_inserter(symbol.stored));
    }
    std::ranges::sort(symbol.stored);
    symbol.stored.erase(std::unique(symbol.stored.begin(), symbol.stored.end()), symbol.stored.end());
    for (size_t sample = 0; sample < symbol.samples.size(); ++sample)
      symbol.samples[sample] = evaluated<double>(symbol, [&](const Size& size) { return size.samples()[sample]; });
    if (symbol.kind == Symbol::Kind::Sum) tighten_range(symbol);
  }
  const bool varies = symbol.range.min < symbol.range.max;
  coefficient_ = varies ? 1 : symbol.range.min;
  if (varies) factors_.push_back(std::make_shared<const Symbol>(std::move(symbol)));
}

Size Size::stored(int number, const Interval& range) { return Size(Symbol{.range = range, .stored = {number}}); }

int64_t Size::refuse() const { reject("a size of {} is known only at run time, and must be a constant here", *this); }

Interval Size::range() const {
  Interval range = {coefficient_, coefficient_};
  for (const Factor& factor : factors_) range = range * factor->range;
  return range;
}

int64_t Size::typical() const {
  constexpr double kLargest = 0x1p62;
  return is_constant() ? coefficient_ : static_cast<int64_t>(std::clamp(samples()[1], 1.0, kLargest));
}

bool Size::may_be(int64_t value) const {
  const auto [least, most] = range();
  return least <= value && value <= most && (value == 0 || value % coefficient_ == 0);
}

Size::Samples Size::samples() const {
  Samples values;
  values.fill(static_cast<double>(coefficient_));
  for (const Factor& factor : factors_)
    std::ranges::transform(values, factor->samples, values.begin(), std::multiplies());
  return values;
}

Fingerprint Size::fingerprint() const {
  Fingerprint result{0, static_cast<uint64_t>(coefficient_)};
  for (const Factor& factor : factors_) result = result.with(factor->fingerprint);
  return result;
}

bool operator==(const Size& a, const Size& b) {
  return a.coefficient() == b.coefficient() &&
         std::ranges::equal(a.factors(), b.factors(), {}, kByFingerprint, kByFingerprint);
}

Size operator+(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return checked_add(a, b);
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return (Polynomial(a) + Polynomial(b)).sum();
}

Size operator-(const Size& a, const Size& b) { return a + b * -1; }

Size operator*(const Size& a, const Size& b) {
  std::vector<Size::Factor> factors;
  std::ranges::merge(a.factors(), b.factors(), std::back_inserter(factors), {}, kByFingerprint, kByFingerprint);
  return {checked_multiply(a.coefficient(), b.coefficient()), std::move(factors)};
}

Size operator/(const Size& a, const Size& divisor) {
  ensure(divisor.bound() > 0, "a size is divided by a positive number");
  if (a.is_constant() && divisor.is_constant()) return floor_divide(a, divisor);
  if (const std::optional<Size> exact = exact_quotient(a, divisor)) return *exact;
  if (const Size common = common_factor(a, divisor); common != 1 && common.range().min >= 0)
    return a / common / (divisor / common);
  const auto [whole, rest] = Polynomial::terms_of(a).divided_by(divisor);
  if (divisor.is_constant())
    return whole.sum() + (rest.sum().is_constant() ? rest.sum() / divisor : quotient_by_constant(rest, divisor));
  if (!rest.is_never_negative()) return plain_quotient(larger(a, 0), divisor);
  return whole.sum() + (is_at_most(rest.sum() + 1, divisor) ? Size() : plain_quotient(rest.sum(), divisor));
}

Size operator%(const Size& a, const Size& divisor) {
  Size rest = a - a / divisor * divisor;
  if (rest.range().within(divisor.bound()) || rest.factors().size() != 1 || rest.coefficient() <= 0 ||
      divisor.may_be(0))
    return rest;
  // Its terms' ranges do not show how small it is.
  Symbol symbol = *rest.factors()[0];
  symbol.range = {0, (divisor.bound() - 1) / rest.coefficient()};
  return Size(std::move(symbol)) * rest.coefficient();
}

Size smaller(const Size& a, const Size& b) { return extreme(Symbol::Kind::Min, a, b); }
Size larger(const Size& a, const Size& b) { return extreme(Symbol::Kind::Max, a, b); }

bool is_at_most(const Size& a, const Size& b) {
  if (a.bound() <= b.range().min) return true;
  if (a.range().min > b.bound()) return false;
  return (Polynomial(b) + Polynomial(a * -1)).is_never_negative();
}

Size common_factor(const Size& a, const Size& b) {
  std::vector<Size::Factor> factors;
  std::ranges::set_intersection(a.factors(), b.factors(), std::back_inserter(factors), {}, kByFingerprint,
                                kByFingerprint);
  return {std::gcd(a.coefficient(), b.coefficient()), std::move(factors)};
}

std::optional<Size> exact_quotient(const Size& a, const Size& divisor) {
  if (a == 0) return a;
  if (a.coefficient() % divisor.coefficient() != 0) return std::nullopt;
  std::vector<Size::Factor> factors;
  std::ranges::set_difference(a.factors(), divisor.factors(), std::back_inserter(factors), {}, kByFingerprint,
                              kByFingerprint);
  if (factors.size() + divisor.factors().size() != a.factors().size()) return std::nullopt;
  return Size(a.coefficient() / divisor.coefficient(), std::move(factors));
}

int64_t value_of(const Size& size, const std::function<int64_t(int number)>& stored) {
  int64_t value = size.coefficient();
  for (const Size::Factor& factor : size.factors()) {
    value = checked_multiply(
        value, factor->kind == Symbol::Kind::Stored
                   ? stored(factor->stored.front())
                   : evaluated<int64_t>(*factor, [&](const Size& argument) { return value_of(argument, stored); }));
  }
  return value;
}

Size with_symbols(const Size& size, const std::function<Size(const Size::Factor&)>& replace) {
  Size product = size.coefficient();
  for (const Size::Factor& factor : size.factors()) product = product * replace(factor);
  return product;
}

Size with_stored(const Size& size, const std::function<Size(const Symbol&)>& replace) {
  return with_symbols(size, [&](const Size::Factor& symbol) {
    std::vector<Size> arguments = symbol->arguments;
    for (Size& argument : arguments) argument = with_stored(argument, replace);
    return symbol->kind == Symbol::Kind::Stored ? replace(*symbol) : applied(symbol->kind, arguments);
  });
}

Size applied(Symbol::Kind kind, std::span<const Size> arguments) {
  if (kind == Symbol::Kind::Sum) return std::accumulate(arguments.begin(), arguments.end(), Size());
  return kind == Symbol::Kind::Quotient ? arguments[0] / arguments[1] : extreme(kind, arguments[0], arguments[1]);
}

bool Sizes::is_constant() const { return std::ranges::all_of(*this, &Size::is_constant); }

Shape Sizes::bounds() const {
  Shape shape(size());
  std::ranges::transform(*this, shape.begin(), &Size::bound);
  return shape;
}

Shape Sizes::typical() const {
  Shape shape(size());
  std::ranges::transform(*this, shape.begin(), &Size::typical);
  return shape;
}

Size Sizes::count() const {
  element_count(bounds());  // which refuses a negative size, and too great a product
  return std::accumulate(begin(), end(), Size(1), std::multiplies());
}

Sizes Sizes::strides() const {
  Sizes strides(size(), 1);
  for (size_t axis = size(); axis-- > 1;) strides[axis - 1] = strides[axis] * (*this)[axis];
  return strides;
}

Sizes Sizes::between(int64_t first, int64_t last) const {
  return {(first < 0 ? end() : begin()) + first, (last < 0 ? end() : begin()) + last};
}

Sizes Sizes::then(const Sizes& more) const {
  Sizes all = *this;
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace camber::ir

auto fmt::formatter<camber::ir::Size>::format(const camber::ir::Size& size, format_context& context)
    -> format_context::iterator {
  const auto [least, most] = size.range();
  const std::string text = size.is_constant() ? std::to_string(most) : camber::formatted("{}..{}", least, most);
  return std::copy(text.begin(), text.end(), context.out());
}
