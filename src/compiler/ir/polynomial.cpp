#include "compiler/ir/polynomial.h"

#include <algorithm>
#include <set>

namespace camber::ir {
namespace {

// A proof that is not found costs only a clamp or a check, and the search grows exponentially.
constexpr int kDeepestProof = 4;
constexpr int kMostTries = 64;

bool have_same_symbols(const Size& a, const Size& b) {
  return std::ranges::equal(a.factors(), b.factors(), {}, &Symbol::fingerprint, &Symbol::fingerprint);
}

}  // namespace

Polynomial Polynomial::terms_of(const Size& size) {
  if (size.factors().size() != 1 || size.factors()[0]->kind != Symbol::Kind::Sum) return Polynomial(size);
  Polynomial terms;
  for (const Size& term : size.factors()[0]->arguments) terms += term * size.coefficient();
  return terms;
}

Polynomial& Polynomial::operator+=(const Size& term) {
  if (term == 0) return *this;
  const auto like = std::ranges::find_if(terms_, [&](const Size& other) { return have_same_symbols(term, other); });
  if (like == terms_.end()) {
    terms_.push_back(term);
  } else if (like->coefficient() == -term.coefficient()) {
    terms_.erase(like);
  } else {
    *like = Size(checked_add(like->coefficient(), term.coefficient()), term.factors());
  }
  return *this;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const Size& term : b.terms_) a += term;
  return a;
}

Polynomial Polynomial::operator*(const Size& factor) const {
  Polynomial product;
  if (factor == 0) return product;
  for (const Size& term : terms_) product.terms_.push_back(term * factor);
  return product;
}

int64_t Polynomial::constant() const {
  const auto found = std::ranges::find_if(terms_, &Size::is_constant);
  return found == terms_.end() ? 0 : found->coefficient();
}

Size Polynomial::sum() const {
  if (terms_.size() < 2) return terms_.empty() ? Size() : terms_.front();
  Size common = terms_.front();
  for (const Size& term : terms_) common = common_factor(common, term);
  Polynomial rest;
  for (const Size& term : terms_) rest = std::move(rest) + terms_of(exact_quotient(term, common).value());
  if (common != 1 || rest.terms_ != terms_) return common * rest.sum();

  std::ranges::sort(rest.terms_, {}, &Size::fingerprint);
  Interval known = range();
  if (known.min < 0 && is_never_negative()) known.min = 0;
  return Size(Symbol{.kind = Symbol::Kind::Sum, .arguments = std::move(rest.terms_), .range = known});
}

Polynomial::Division Polynomial::divided_by(const Size& divisor) const {
  Division division;
  for (const Size& term : terms_) {
    const std::optional<Size> quotient = exact_quotient(term, divisor);
    (quotient ? division.quotient : division.rest) += quotient.value_or(term);
  }
  return division;
}

Interval Polynomial::range() const {
  Interval total;
  for (const Size& term : terms_) total = total + term.range();
  return total;
}

Polynomial Polynomial::expanded() const {
  Polynomial all;
  for (const Size& term : terms_) {
    const auto sum = std::ranges::find(term.factors(), Symbol::Kind::Sum, &Symbol::kind);
    if (sum == term.factors().end()) {
      all += term;
      continue;
    }
    const Size factor(1, {*sum});
    all = std::move(all) + (terms_of(factor) * exact_quotient(term, factor).value()).expanded();
  }
  return all;
}

bool Polynomial::is_never_negative() const {
  int tries_left = kMostTries;
  return can_be_shown(0, tries_left);
}

bool Polynomial::can_be_shown(int depth, int& tries_left) const {
  if (range().min >= 0) return true;
  if (--tries_left < 0) return false;
  // Most claims are false, and one of the samples shows it at once.
  for (size_t sample = 0; sample < Size::Samples().size(); ++sample) {
    double total = 0;
    for (const Size& term : terms_) total += term.samples()[sample];
    if (total < 0) return false;
  }
  const Polynomial all = expanded();
  if (all.range().min >= 0) return true;
  std::set<Fingerprint> tried;
  return depth < kDeepestProof && std::ranges::any_of(
                                      all.terms_,
                                      [&](const Size& term) {
                                        return std::ranges::any_of(term.factors(), [&](const Size::Factor& symbol) {
                                          return tried.insert(symbol->fingerprint).second &&
                                                 all.holds_without(symbol, depth + 1, tries_left);
                                        });
                                      });
}

// If the sum only rises, or only falls, with the symbol, then the symbol may be replaced by a bound on it.
bool Polynomial::holds_without(const Size::Factor& symbol, int depth, int& tries_left) const {
  const Division parts = divided_by(Size(1, {symbol}));
  const Interval slope = parts.quotient.range();
  if (slope.min < 0 && slope.max > 0) return false;
  const bool rises = slope.min >= 0;
  const auto holds_at = [&](const Size& value) {
    return (parts.quotient * value + parts.rest).can_be_shown(depth, tries_left);
  };
  const std::vector<Size>& arguments = symbol->arguments;
  if (symbol->kind == Symbol::Kind::Min || symbol->kind == Symbol::Kind::Max) {
    const bool is_bounded_by_each = rises == (symbol->kind == Symbol::Kind::Max);
    if (is_bounded_by_each ? std::ranges::any_of(arguments, holds_at) : std::ranges::all_of(arguments, holds_at))
      return true;
  }
  if (symbol->kind == Symbol::Kind::Quotient && arguments[1].range().min > 0) {
    Polynomial multiplied = parts.quotient * arguments[0] + parts.rest * arguments[1];
    if (rises) multiplied = multiplied + parts.quotient + parts.quotient * (arguments[1] * -1);
    // Any whole number above minus the divisor is the divisor times one that is not negative.
    if ((multiplied + Polynomial(arguments[1]) + Polynomial(-1)).can_be_shown(depth, tries_left)) return true;
  }
  return holds_at(rises ? symbol->range.min : symbol->range.max);
}

}  // namespace camber::ir
