#include "compiler/ir/rewrite.h"

#include <map>
#include <set>

namespace camber::ir {
namespace {

class Collector {
 public:
  std::vector<Expr> parts;

  void visit(const Expr& expr) {
    if (!seen_.insert(expr->fingerprint).second) return;
    visit(expr->index);
    for (const Expr& argument : expr->arguments) visit(argument);
    parts.push_back(expr);
  }

 private:
  void visit(const Index& index) {
    for (const Term& term : index.terms()) {
      if (term.atom->kind == Atom::Kind::Lookup) visit(Expr(term.atom->value));
      visit(term.atom->inner);
    }
  }

  std::set<Fingerprint> seen_;
};

// Rebuilds through the constructors, so that whatever a replacement makes possible is simplified at once.
class Rewriter {
 public:
  std::function<std::optional<Index>(const Atom&)> replace_atom = [](const Atom&) { return std::nullopt; };
  std::function<Expr(const Expr&)> replace_read = [](const Expr& read) { return read; };
  std::function<Expr(const Expr&)> replace_operation = [](const Expr& operation) { return operation; };
  ReplaceSize replace_size;
  Expr known_test;

  Expr operator()(const Expr& expr) {
    if (const auto found = exprs_.find(expr->fingerprint); found != exprs_.end()) return found->second;
    return exprs_[expr->fingerprint] = rebuild(expr);
  }

  Index operator()(const Index& index) {
    Index sum = index.constant();
    for (const Term& term : index.terms()) {
      auto found = atoms_.find(term.atom->fingerprint);
      if (found == atoms_.end()) found = atoms_.emplace(term.atom->fingerprint, rebuild(*term.atom)).first;
      sum = sum + found->second * term.coefficient;
    }
    return simplified(sum);
  }

 private:
  Size rebuild(const Size& size) const { return replace_size && !size.is_constant() ? replace_size(size) : size; }

  Index rebuild(const Atom& atom) {
    if (std::optional<Index> replacement = replace_atom(atom)) return *replacement;
    const Size size = rebuild(atom.size);
    if (size == 0) return 0;
    switch (atom.kind) {
      case Atom::Kind::Quotient: return (*this)(atom.inner) / size;
      case Atom::Kind::Remainder: return (*this)(atom.inner) % size;
      case Atom::Kind::Clamp: return clamp((*this)(atom.inner), size);
      case Atom::Kind::Lookup: return lookup((*this)(Expr(atom.value)), size);
      case Atom::Kind::Scaled: return (*this)(atom.inner) * size;
      default: return Index::axis(atom.axis, size);
    }
  }

  Expr rebuild(const Expr& expr) {
    switch (expr->op) {
      case Op::Literal: return expr;
      case Op::Position: return position((*this)(expr->index));
      case Op::InRange:
        return expr == known_test ? literal(DType::Bool, 1) : in_range((*this)(expr->index), rebuild(expr->extent));
      case Op::Load: return replace_read(load(expr->source, expr->dtype, (*this)(expr->index)));
      case Op::Accumulator: return replace_read(expr);
      default: break;
    }
    std::vector<Expr> arguments;
    arguments.reserve(expr->arguments.size());
    for (const Expr& argument : expr->arguments) arguments.push_back((*this)(argument));
    const Expr rebuilt = with_arguments(expr, std::move(arguments));
    return expr->op > Op::Select ? replace_operation(rebuilt) : rebuilt;
  }

  std::map<Fingerprint, Expr> exprs_;
  std::map<Fingerprint, Index> atoms_;
};

Rewriter substituting(const Indices& axes) {
  Rewriter rewriter;
  rewriter.replace_atom = [&axes](const Atom& atom) -> std::optional<Index> {
    if (atom.kind != Atom::Kind::Axis) return std::nullopt;
    return axes.at(atom.axis);
  };
  return rewriter;
}

Expr without_idle_clamps(const Expr& expr, const Expr& condition, const Expr& known_test) {
  ensure(condition->op == Op::InRange, "only a range test can be assumed");
  Rewriter rewriter;
  rewriter.known_test = known_test;
  rewriter.replace_atom = [&](const Atom& atom) -> std::optional<Index> {
    if (atom.kind != Atom::Kind::Clamp) return std::nullopt;
    const Index shift = atom.inner - condition->index;
    const bool is_idle =
        shift.is_constant() && shift.constant() >= 0 && is_at_most(condition->extent + shift.constant(), atom.size);
    return is_idle ? std::optional(rewriter(atom.inner)) : std::nullopt;
  };
  return rewriter(expr);
}

}  // namespace

std::vector<Expr> parts_of(const Expr& expr) {
  Collector collector;
  collector.visit(expr);
  return std::move(collector.parts);
}

std::vector<Expr> loads_of(const Expr& expr) {
  std::vector<Expr> parts = parts_of(expr);
  std::erase_if(parts, [](const Expr& part) { return part->op != Op::Load; });
  return parts;
}

Expr substitute(const Expr& expr, const Indices& axes) { return substituting(axes)(expr); }

Index substitute(const Index& index, const Indices& axes) { return substituting(axes)(index); }

Expr substitute_axis(const Expr& expr, int axis, const Index& value) {
  Rewriter rewriter;
  rewriter.replace_atom = [&](const Atom& atom) {
    return atom.kind == Atom::Kind::Axis && atom.axis == axis ? std::optional(value) : std::nullopt;
  };
  return rewriter(expr);
}

Expr replace_reads(const Expr& expr, const std::function<Expr(const Expr& read)>& replace) {
  Rewriter rewriter;
  rewriter.replace_read = replace;
  return rewriter(expr);
}

Expr replace_operations(const Expr& expr, const std::function<Expr(const Expr& operation)>& replace) {
  Rewriter rewriter;
  rewriter.replace_operation = replace;
  return rewriter(expr);
}

Expr replace_sizes(const Expr& expr, const ReplaceSize& replace) {
  Rewriter rewriter;
  rewriter.replace_size = replace;
  return expr->uses_sizes ? rewriter(expr) : expr;
}

void for_each_atom(const Index& index, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : index.terms()) {
    visit(*term.atom);
    for_each_atom(term.atom->inner, visit);
  }
}

Expr assuming(const Expr& expr, const Expr& condition) { return without_idle_clamps(expr, condition, {}); }

Expr taking_as_true(const Expr& expr, const Expr& condition) { return without_idle_clamps(expr, condition, condition); }

}  // namespace camber::ir
