#include "compiler/passes/bytes.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/passes/inlining.h"

namespace camber::passes {
namespace {

using namespace ir;

bool widens_bytes(const Expr& value) {
  return value->op == Op::Cast && value->dtype == DType::F32 && is_byte(value->arguments[0]->dtype);
}

// The same for every element of a node.
bool is_uniform(const Expr& value) {
  return value->axes == 0 &&
         std::ranges::none_of(parts_of(value), [](const Expr& part) { return part->op == Op::Accumulator; });
}

// The bytes that `value` shifts and scales, if that is all that it does.
Expr bytes_under(const Expr& value) {
  if (widens_bytes(value)) return value->arguments[0];
  const bool is_step = (value->op == Op::Sub || value->op == Op::Mul) && is_uniform(value->arguments[1]);
  return is_step ? bytes_under(value->arguments[0]) : Expr();
}

Expr with_bytes(const Expr& value, const Expr& bytes) {
  if (value->op == Op::Cast) return cast(bytes, DType::F32);
  return apply(value->op, {with_bytes(value->arguments[0], bytes), value->arguments[1]});
}

// What a subtraction takes away, if that is a small whole number.
std::optional<double> shift_of(const Expr& value) {
  if (value->op != Op::Sub || value->dtype != DType::F32 || value->arguments[1]->op != Op::Literal) return std::nullopt;
  const double shift = std::get<double>(value->arguments[1]->literal);
  return shift == std::trunc(shift) && std::abs(shift) <= kLargestFactor ? std::optional(shift) : std::nullopt;
}

// A signed tensor's zero point follows the shift that makes it signed.
Expr with_shifts_joined(const Expr& operation) {
  const std::optional<double> outer = shift_of(operation);
  const std::optional<double> inner = outer ? shift_of(operation->arguments[0]) : std::nullopt;
  if (!outer || !inner || !widens_bytes(operation->arguments[0]->arguments[0])) return operation;
  const Expr& whole = operation->arguments[0]->arguments[0];
  return *outer + *inner == 0 ? whole : whole - (*outer + *inner);
}

bool can_change_type(const Graph& graph, const Node& node, const std::vector<NodeId>& users) {
  return (node.is<Map>() || node.is<Reduce>() || is_contraction(node)) &&
         std::ranges::none_of(users, [&](NodeId user) { return user == kCaller || belongs_to_loop(graph[user]); });
}

}  // namespace

void store_in_bytes(Graph& graph) {
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  std::vector<Expr> old_results(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (!node.result || belongs_to_loop(node)) continue;
    const auto rewrite = [&](Expr& expr, const Sizes& domain) {
      const auto reread = [&](const Expr& read) {
        if (read->op != Op::Load || !old_results[read->source]) return read;
        const Node& source = graph[read->source];
        const bool reads_through = is_view(source) && can_inline(source, node, domain);
        return with_bytes(old_results[read->source], reads_through ? element_of(source, read->index)
                                                                   : load(read->source, source.dtype, read->index));
      };
      expr = replace_operations(replace_reads(expr, reread), with_shifts_joined);
    };
    for (Operand& operand : node.operands) rewrite(operand.value, operand.domain);
    rewrite(node.result, node.shape);

    const Expr bytes = bytes_under(node.result);
    if (!bytes || !can_change_type(graph, node, users[id])) continue;
    old_results[id] = std::exchange(node.result, bytes);
    node.dtype = bytes->dtype;
  }
}

}  // namespace camber::passes
