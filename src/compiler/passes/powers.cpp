#include "compiler/passes/powers.h"

#include "compiler/ir/access.h"
#include "compiler/ir/attention.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

void store_powers_of(Graph& graph, NodeId id, NodeId source, const std::vector<NodeId>& users) {
  const Node pairs = graph[id];
  const Size length = pairs.operands[0].domain.from(std::ssize(pairs.shape)).count();
  const Sizes rows = {pairs.shape.count() / 2, length};
  const auto term = [&](const Indices& at) { return load(source, DType::F32, flatten(at, rows)); };
  const Value tops = reduce(graph, Reduce::Kind::Max, {rows[0]}, {length}, DType::F32,
                            [&](const Indices& row, const Indices& inner) { return term({row[0], inner[0]}); });
  const Value powers = map(graph, rows, DType::F32, [&](const Indices& at) {
    return spread_of(Reduce::Kind::Softmax, term(at), tops.at({at[0]}));
  });
  const Value sums = reduce(powers, Reduce::Kind::Sum, {1}, false);
  graph[sums.id].result = substitute_axis(pairs.result, static_cast<int>(pairs.shape.size()) - 1, 1);
  for (const Value& made : {tops, powers, sums}) graph[made.id].origin = pairs.origin;

  const auto use_powers = [&](const Expr& operation) {
    if (operation->op != Op::Exp || operation->arguments[0]->op != Op::Sub) return operation;
    const Expr& read = operation->arguments[0]->arguments[0];
    const bool is_power = read->source == source && operation->arguments[0]->arguments[1] ==
                                                        load(id, DType::F32, simplified(read->index / length * 2));
    return is_power ? load(powers.id, DType::F32, read->index) : operation;
  };
  const auto use_halves = [&](const Expr& read) {
    const Index place = read->index % 2;
    if (read->source != id || !place.is_constant()) return read;
    return load(place.constant() == 0 ? tops.id : sums.id, DType::F32, read->index / 2);
  };
  for (const NodeId user : users) {
    if (user == kCaller) continue;
    Node& node = graph[user];
    for (Operand& operand : node.operands) operand.value = replace_operations(operand.value, use_powers);
    node.result = replace_operations(node.result, use_powers);
    node = replace_loads(std::move(node), use_halves);
  }
}

}  // namespace

void store_powers(Graph& graph) {
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  for (NodeId id = 0; id < std::ssize(users); ++id) {
    const std::optional<NodeId> source = rows_under_softmax(graph, graph[id]);
    if (source && loads_of(graph[id].result).empty()) store_powers_of(graph, id, *source, users[id]);
  }
}

}  // namespace camber::passes
