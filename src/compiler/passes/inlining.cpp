#include "compiler/passes/inlining.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {

using namespace ir;

Expr element_of(const Node& source, const Index& offset) {
  return substitute(source.result, unflatten(offset, source.shape));
}

bool is_view(const Node& node) {
  if (!node.is<Map>()) return false;
  const bool converts = node.result->op == Op::Cast && node.dtype == DType::F32;
  const Expr& value = converts ? node.result->arguments[0] : node.result;
  if (value->op == Op::Literal) return !converts;
  return value->op == Op::Load && parts_of(value).size() == 1 && index_depth(value) <= kMaxIndexDepth;
}

bool can_inline(const Node& source, const Node& user, const Sizes& domain) {
  if (user.is<Update>()) return false;
  const Size count = source.shape.count();
  return std::ranges::all_of(count.factors(), [&](const Size::Factor& symbol) {
    return symbol->range.min > 0 || exact_quotient(domain.count(), Size(1, {symbol})).has_value();
  });
}

Node with_views_inlined(const Graph& graph, Node node) {
  const auto inline_into = [&](Expr& expr, const Sizes& domain) {
    expr = replace_reads(expr, [&](const Expr& read) {
      if (read->op != Op::Load) return read;
      const Node& source = graph[read->source];
      return is_view(source) && can_inline(source, node, domain) ? element_of(source, read->index) : read;
    });
  };
  for (Operand& operand : node.operands) inline_into(operand.value, operand.domain);
  if (node.result) inline_into(node.result, node.shape);
  return node;
}

}  // namespace camber::passes
