#include "compiler/passes/powers.h"

#include "compiler/ir/access.h"
#include "compiler/ir/attention.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

// Where a matmul's rows are powers times a factor of the row, the factor moves to its results. So does a choice of
// zeros for a whole row, or for weights that are NaN, which they all are if the factor is.
void weigh_results(Node& matmul, NodeId powers, NodeId sums) {
  const auto depth = static_cast<int>(matmul.shape.size()) - 1;
  const Expr left = matmul.operands[0].value;
  const bool hides_rows = left->op == Op::Select && left->arguments[1] == literal(DType::F32, 0);
  const Expr weight = hides_rows ? left->arguments[2] : left;
  if (weight->op != Op::Mul || weight->arguments[0]->source != powers || weight->arguments[1]->source != sums) return;
  const Expr factor = weight->arguments[1];
  const auto is_nan = [](const Expr& value) { return apply(Op::Not, {apply(Op::Equal, {value, value})}); };
  Expr weighed = accumulator(DType::F32) * factor;
  if (hides_rows) {
    const Expr is_hidden = left->arguments[0] == is_nan(weight) ? is_nan(factor) : left->arguments[0];
    if (is_hidden->uses(depth)) return;
    weighed = select(is_hidden, left->arguments[1], weighed);
  }
  if (factor->uses(depth)) return;
  matmul.operands[0].value = weight->arguments[0];
  matmul.result = replace_reads(matmul.result, [&](const Expr& read) { return read->op == Op::Load ? read : weighed; });
}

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
    if (node.is<MatMul>()) weigh_results(node, powers.id, sums.id);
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
