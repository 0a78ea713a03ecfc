#include "compiler/passes/inlining.h"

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

Node with_views_inlined(const Graph& graph, Node node) {
  return replace_loads(std::move(node), [&](const Expr& read) {
    const Node& source = graph[read->source];
    return is_view(source) ? element_of(source, read->index) : read;
  });
}

}  // namespace camber::passes
