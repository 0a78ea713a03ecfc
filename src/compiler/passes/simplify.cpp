#include "compiler/passes/simplify.h"

#include <algorithm>
#include <cstring>

#include "compiler/ir/access.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/inlining.h"

namespace camber::passes {
namespace {

using namespace ir;

bool all_elements_equal(const Tensor& data) {
  const size_t width = size_of(data.dtype());
  const SharedBytes& bytes = data.bytes();
  return bytes.size() > 0 && std::memcmp(bytes.data(), bytes.data() + width, bytes.size() - width) == 0;
}

Expr as_literal_if_known(const Graph& graph, const Expr& read) {
  const Node& source = graph[read->source];
  if (!source.is<Constant>()) return read;
  const Tensor& data = source.as<Constant>().data;
  if (data.size() == 0) return literal(read->dtype, 0);
  if (read->index.is_constant()) return literal_at(data, read->index.constant());
  return all_elements_equal(data) ? literal_at(data, 0) : read;
}

bool depends_on_constants_alone(const Graph& graph, const Node& node) {
  return std::ranges::all_of(sources_of(graph, node), [&](NodeId source) { return is_foldable(graph[source]); });
}

}  // namespace

void simplify(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!node.result) continue;
    node = replace_loads(with_views_inlined(graph, std::move(node)),
                         [&](const Expr& read) { return as_literal_if_known(graph, read); });
    if (is_view(node) || belongs_to_loop(node) || has_run_time_sizes(node) || !depends_on_constants_alone(graph, node))
      continue;
    Tensor data = evaluate_constant(graph, node);
    node = {.primitive = Constant{std::move(data)}, .dtype = node.dtype, .shape = node.shape, .origin = node.origin};
  }
}

}  // namespace camber::passes
