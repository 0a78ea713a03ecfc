#include "compiler/passes/resizes.h"

#include <map>
#include <set>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

constexpr double kElementCost = 10;   // in multiply-adds, to load, weigh and add it
constexpr double kWorthwhile = 0.75;  // of the old cost

// A run of a matmul's channels.
struct Span {
  int64_t first = 0;
  int64_t count = 0;
};

// The matmul with only these channels, and no epilogue.
Node restricted(Node matmul, const Span& span) {
  const Index k = Index::axis(1, span.count) + span.first;
  matmul.operands[0] = {{matmul.shape[0], span.count}, substitute_axis(matmul.operands[0].value, 1, k)};
  matmul.operands[1] = {{span.count, matmul.shape[1]},
                        substitute_axis(matmul.operands[1].value, 0, Index::axis(0, span.count) + span.first)};
  matmul.result = accumulator(DType::F32);
  return matmul;
}

// The places where a concatenation changes from one piece to the next, and both ends.
std::set<int64_t> seams_of(const Operand& left) {
  std::set<int64_t> seams = {0, left.domain[1]};
  for (const Expr& part : parts_of(left.value)) {
    const Index start = Index::axis(1, left.domain[1]) - part->index;
    if (part->op != Op::InRange || !start.is_constant() || !part->extent.is_constant()) continue;
    for (const int64_t seam : {start.constant(), start.constant() + part->extent.coefficient()}) {
      if (seam > 0 && seam < left.domain[1]) seams.insert(seam);
    }
  }
  return seams;
}

// Moves a matmul up through the sums of pixels that give its left operand. What it adds and nothing uses is tidied
// away.
class Hoister {
 public:
  Hoister(Graph& graph, const std::vector<std::vector<NodeId>>& users, Node matmul)
      : graph_(graph), users_(users), matmul_(std::move(matmul)), depth_(matmul_.operands[0].domain[1]) {
    matmul_.dtype = DType::F32;  // whatever the epilogue made of the sums
  }

  // The matmul's sums over its own axes, if they come cheaper so.
  Expr run() {
    const double old_cost = cost_of(matmul_.shape[0], depth_ * columns());
    const Expr sums = product_of(matmul_.operands[0].value, matmul_.shape[0], 1);
    return sums && added_cost_ < kWorthwhile * old_cost ? sums : Expr();
  }

 private:
  int64_t columns() const { return matmul_.shape[1]; }
  static double cost_of(const Size& rows, int64_t each) { return rows.samples()[1] * static_cast<double>(each); }

  // `value` has the channels along `axis`, where the result has the columns. Nothing unless it is a weighted sum of
  // rows.
  Expr product_of(const Expr& value, const Size& rows, int axis) {
    if (value->op == Op::Load) {
      const Index start = value->index - Index::axis(axis, depth_);
      const Index row = start / depth_;
      const std::optional<Size> source_rows = exact_quotient(graph_[value->source].shape.count(), depth_);
      if (start.uses(axis) || row * depth_ != start || !source_rows) return {};
      added_cost_ += kElementCost * cost_of(rows, columns());
      return load(product_of(value->source, *source_rows), DType::F32, row * columns() + Index::axis(axis, columns()));
    }
    if (value->op != Op::Add && value->op != Op::Mul) return {};
    std::vector<Expr> arguments = value->arguments;
    const auto varying = std::ranges::count_if(arguments, [&](const Expr& each) { return each->uses(axis); });
    if (varying != (value->op == Op::Add ? 2 : 1)) return {};
    for (Expr& argument : arguments) {
      if (argument->uses(axis)) argument = product_of(argument, rows, axis);
      if (!argument) return {};
    }
    return with_arguments(value, std::move(arguments));
  }

  // A node that holds the product of each of the source's rows.
  NodeId product_of(NodeId source, const Size& rows) {
    if (const auto known = products_.find(source); known != products_.end()) return known->second;
    Node product = graph_[source];
    Expr mixture;
    const bool is_private = source < std::ssize(users_) && users_[source].size() == 1;
    if (product.is<Map>() && is_private && !product.shape.empty() && product.shape.back() == depth_)
      mixture = product_of(product.result, rows, static_cast<int>(product.shape.size()) - 1);
    if (mixture) {
      product.shape.back() = columns();
      product.result = mixture;
    } else {
      product = matmul_;
      product.shape[0] = rows;
      product.operands[0] = {{rows, depth_}, load(source, DType::F32, dense_offset({rows, depth_}))};
      added_cost_ += cost_of(rows, depth_ * columns());
    }
    return products_[source] = graph_.add(std::move(product));
  }

  Graph& graph_;
  const std::vector<std::vector<NodeId>>& users_;
  Node matmul_;
  int64_t depth_;
  std::map<NodeId, NodeId> products_;
  double added_cost_ = 0;
};

void hoist_ends(Graph& graph, const std::vector<std::vector<NodeId>>& users, Node& matmul) {
  std::set<int64_t> seams = seams_of(matmul.operands[0]);
  Expr hoisted;
  const auto try_hoisting = [&](int64_t first, int64_t end) {
    const Expr sums = Hoister(graph, users, restricted(matmul, {first, end - first})).run();
    if (sums) hoisted = hoisted ? hoisted + sums : sums;
    return static_cast<bool>(sums);
  };
  while (seams.size() > 1 && try_hoisting(*seams.begin(), *std::next(seams.begin()))) seams.erase(seams.begin());
  while (seams.size() > 2 && try_hoisting(*std::next(seams.rbegin()), *seams.rbegin())) seams.erase(*seams.rbegin());
  if (!hoisted) return;

  const Expr epilogue = matmul.result;
  if (seams.size() > 1) {
    matmul = restricted(matmul, {*seams.begin(), *seams.rbegin() - *seams.begin()});
    hoisted = accumulator(DType::F32) + hoisted;
  } else {
    matmul = {.primitive = Map{}, .dtype = matmul.dtype, .shape = matmul.shape, .origin = matmul.origin};
  }
  matmul.result = replace_reads(epilogue, [&](const Expr& read) { return read->op == Op::Load ? read : hoisted; });
}

}  // namespace

void multiply_before_resizing(Graph& graph) {
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  for (NodeId id = 0; id < std::ssize(users); ++id) {
    Node& node = graph[id];
    if (node.is<MatMul>() && node.shape.size() == 2 && node.arithmetic == kFloat32Arithmetic &&
        node.operands[1].domain.is_constant() && loads_only_constants(graph, node.operands[1].value))
      hoist_ends(graph, users, node);
  }
}

}  // namespace camber::passes
