#include "compiler/schedule/row_fusion.h"

#include <algorithm>
#include <set>

#include "artifact/kernel_abi.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/reductions.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Several tiles, so that fetching the keys and values again costs little.
constexpr int64_t kBandRows = 48;

Sizes rows_of(const Node& node) { return node.shape.between(0, row_axes(node)); }

bool has_rows(const Node& node) {
  return (node.is<Map>() || node.is<MatMul>() || (node.is<Reduce>() && !has_two_values(node))) && !node.shape.empty() &&
         node.dtype == DType::F32 && has_run_time_sizes(node);
}

bool keeps_to_rows(const Graph& graph, const Node& user, NodeId producer) {
  const Index start = dense_offset(rows_of(user)) * row_size(graph[producer]);
  const AxisSet leading = (AxisSet{1} << row_axes(user)) - 1;
  const auto strays = [&](const Expr& expr, bool is_weights) {
    return std::ranges::any_of(loads_of(expr), [&](const Expr& read) {
      return read->source == producer && (is_weights || (simplified(read->index - start).axes() & leading) != 0);
    });
  };
  for (size_t number = 0; number < user.operands.size(); ++number) {
    if (strays(user.operands[number].value, number > 0)) return false;
  }
  return !strays(user.result, false) && rows_of(user).count() == rows_of(graph[producer]).count();
}

}  // namespace

int row_axes(const Node& node) { return static_cast<int>(node.shape.size()) - (node.is<Reduce>() ? 0 : 1); }
Size row_size(const Node& node) { return node.shape.from(row_axes(node)).count(); }

std::optional<FusionGroup> rows_ending_at(const Graph& graph, const std::vector<ScheduledNode>& nodes,
                                          const std::vector<std::vector<NodeId>>& users, NodeId last) {
  if (!graph[last].is<MatMul>() || !has_rows(graph[last])) return std::nullopt;
  FusionGroup group{.nodes = {nodes[last]}, .band_rows = kBandRows};
  // Latest first, so that all of a node's users have had their turn before it.
  std::set<NodeId> waiting;
  int64_t offset = 0;
  for (NodeId id = last; id == last || !graph[id].is<MatMul>();) {
    std::ranges::copy(sources_of(graph, graph[id]), std::inserter(waiting, waiting.end()));
    const auto can_join = [&](NodeId source) {
      return has_rows(graph[source]) && std::ranges::all_of(users[source], [&](NodeId user) {
               return group.holds(user) && keeps_to_rows(graph, graph[user], source);
             });
    };
    while (!waiting.empty() && !can_join(*waiting.rbegin())) waiting.erase(*waiting.rbegin());
    if (waiting.empty()) return std::nullopt;
    id = waiting.extract(*waiting.rbegin()).value();
    const auto bytes = static_cast<int64_t>(byte_size(DType::F32, {kBandRows, row_size(graph[id]).bound()}));
    group.nodes.insert(group.nodes.begin(), nodes[id])->local = {offset, bytes};
    offset += round_up(bytes, int64_t{abi::kAlignment});
  }
  // Constant weights would be fetched again for each band.
  const Node& first = graph[group.nodes.front().id];
  const auto has_constant_weights = [&](const Node& matmul) {
    return graph[matmul.operands[1].value->source].is<Constant>();
  };
  if (has_constant_weights(first) || has_constant_weights(graph[last]) ||
      sizes_of(first).rows != sizes_of(graph[last]).rows)
    return std::nullopt;
  return group;
}

}  // namespace camber::codegen
