#include "compiler/passes/siblings.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/inlining.h"

namespace camber::passes {
namespace {

using namespace ir;

constexpr int64_t kFewestRows = 16;  // with fewer, the time goes into fetching the weights

// What one sibling gives for its columns of the merged layer.
struct Part {
  Expr value;
  int64_t start = 0;
  int64_t columns = 0;
};
using Parts = std::vector<Part>;

int column_axis(const Node& node) { return static_cast<int>(node.shape.size()) - 1; }

bool reads_accumulator(const Expr& expr) {
  return std::ranges::any_of(parts_of(expr), [](const Expr& part) { return part->op == Op::Accumulator; });
}

// As a table lookup does. The merger follows arguments, and cannot reach into an index.
bool indexes_by_accumulator(const Expr& expr) {
  return std::ranges::any_of(parts_of(expr), [](const Expr& part) {
    return part->op != Op::Accumulator && part->arguments.empty() && reads_accumulator(part);
  });
}

// A load from a new constant that holds the parts side by side along `axis`. Columns that no part covers are zero.
Expr side_by_side(Graph& graph, const Parts& parts, const Shape& domain, int axis) {
  const DType type = parts.front().value->dtype;
  Node map{.primitive = Map{}, .dtype = type, .shape = domain, .result = literal(type, 0)};
  for (const Part& part : parts) {
    const Index own = Index::axis(axis, domain[axis]) - part.start;
    map.result =
        select(in_range(own, part.columns), substitute_axis(part.value, axis, clamp(own, part.columns)), map.result);
  }
  Tensor data = evaluate_constant(graph, map);
  const NodeId id = graph.add({.primitive = Constant{std::move(data)}, .dtype = type, .shape = domain});
  return load(id, type, flatten(axes_of(domain), domain));
}

// One epilogue for all the siblings. Where theirs differ only in constants, it loads those by column. Where they differ
// in form, it computes each form and selects.
class EpilogueMerger {
 public:
  EpilogueMerger(Graph& graph, const Node& merged)
      : graph_(graph), axis_(column_axis(merged)), domain_(merged.shape.size(), 1) {
    domain_.back() = merged.shape.back();
  }

  Expr merged(const Parts& parts) {
    Fingerprint key;
    for (const Part& part : parts) key = key.with(part.value->fingerprint).with(part.start);
    if (const auto found = done_.find(key); found != done_.end()) return found->second;
    return done_[key] = merge(parts);
  }

 private:
  static bool same_form(const Expr& a, const Expr& b) {
    if (!reads_accumulator(a) || !reads_accumulator(b)) return reads_accumulator(a) == reads_accumulator(b);
    const auto type = [](const Expr& argument) { return argument->dtype; };
    return a->op == b->op && std::ranges::equal(a->arguments, b->arguments, {}, type, type);
  }

  Expr merge(const Parts& parts) {
    const Expr& first = parts.front().value;
    const auto is_first = [&](const Part& part) { return part.value == first; };
    if (first->axes == 0 && std::ranges::all_of(parts, is_first)) return first;

    Parts alike;
    Parts others;
    for (const Part& part : parts) (same_form(part.value, first) ? alike : others).push_back(part);
    if (!others.empty()) return either(alike, others);
    if (!reads_accumulator(first)) return side_by_side(graph_, parts, domain_, axis_);

    std::vector<Expr> arguments;
    for (size_t number = 0; number < first->arguments.size(); ++number) {
      Parts inner = parts;
      for (Part& part : inner) part.value = Expr(part.value->arguments[number]);
      arguments.push_back(merged(inner));
    }
    return with_arguments(first, std::move(arguments));
  }

  Expr either(Parts these, const Parts& those) {
    const Expr then = merged(these);
    const Expr otherwise = merged(those);
    for (Part& part : these) part.value = literal(DType::F32, 1);
    return select(0 < side_by_side(graph_, these, domain_, axis_), then, otherwise);
  }

  Graph& graph_;
  int axis_;
  Shape domain_;
  std::map<Fingerprint, Expr> done_;
};

bool is_narrow_layer(const Graph& graph, const Node& node, int64_t width) {
  if (!is_contraction(node) || has_run_time_sizes(node) || has_wide_sums(node)) return false;
  if (node.shape.back() >= width || element_count(node.shape) < kFewestRows * node.shape.back()) return false;
  const bool finishes_by_column = (node.result->axes & ~(AxisSet{1} << column_axis(node))) == 0;
  return node.dtype == DType::F32 && finishes_by_column && loads_only_constants(graph, node.result) &&
         !indexes_by_accumulator(node.result) && loads_only_constants(graph, node.operands[1].value);
}

// Layers of one family can be merged. A depthwise one must also begin at the channel where the one before it ends.
struct Kinship {
  Fingerprint family;
  std::optional<int64_t> channel;
};

std::optional<Kinship> matmul_kinship(const Node& node) {
  if (!node.is<MatMul>() || node.shape.size() != 2) return std::nullopt;
  const Operand& left = node.operands[0];
  return Kinship{.family = left.value->fingerprint.with(left.domain[0]).with(left.domain[1])};
}

std::optional<Kinship> depthwise_kinship(const Node& node) {
  if (!node.is<Convolution>()) return std::nullopt;
  const auto& convolution = node.as<Convolution>();
  const auto& [input, read] = node.operands[0];
  const int64_t channels = node.shape[3];
  if (convolution.groups != channels || input[3] != channels || read->op != Op::Load) return std::nullopt;
  const Index pixel = read->index - Index::axis(3, channels);
  if (pixel.uses(3)) return std::nullopt;

  Fingerprint family = (pixel - pixel.constant()).fingerprint().with(read->source).with(input[0]);
  for (const int axis : {0, 1}) {
    for (const int64_t size : Shape{input[1 + axis], node.shape[1 + axis], node.operands[1].domain[2 + axis],
                                    convolution.strides[axis], convolution.dilations[axis], convolution.padding[axis]})
      family = family.with(size);
  }
  return Kinship{family, pixel.constant()};
}

void merge(Graph& graph, const std::vector<NodeId>& siblings) {
  Node merged = graph[siblings.front()];
  Parts weights;
  Parts epilogues;
  int64_t columns = 0;
  for (const NodeId id : siblings) {
    const Node& node = graph[id];
    weights.push_back({node.operands[1].value, columns, node.shape.back()});
    epilogues.push_back({node.result, columns, node.shape.back()});
    columns += node.shape.back();
  }
  if (auto* convolution = std::get_if<Convolution>(&merged.primitive)) {
    Operand& input = merged.operands[0];
    const Index pixel = input.value->index - Index::axis(3, input.domain[3]);
    input.value = load(input.value->source, DType::F32, pixel + Index::axis(3, columns));
    input.domain[3] = convolution->groups = columns;
  }
  const int weights_axis = merged.is<MatMul>() ? 1 : 0;
  merged.shape.back() = merged.operands[1].domain[weights_axis] = columns;
  merged.operands[1].value = side_by_side(graph, weights, merged.operands[1].domain, weights_axis);
  merged.result = EpilogueMerger(graph, merged).merged(epilogues);

  const NodeId stored = graph.add(merged);
  for (size_t number = 0; number < siblings.size(); ++number) {
    Node& node = graph[siblings[number]];
    node.primitive = Map{};
    node.operands.clear();
    node.result = load(stored, DType::F32, flatten(axes_of(node.shape), merged.shape) + weights[number].start);
  }
}

std::vector<std::vector<NodeId>> find_siblings(const Graph& graph, int64_t width,
                                               std::optional<Kinship> (*kinship_of)(const Node&)) {
  std::map<Fingerprint, std::vector<std::pair<std::optional<int64_t>, NodeId>>> families;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::optional<Kinship> kinship =
        is_narrow_layer(graph, graph[id], width) ? kinship_of(graph[id]) : std::nullopt;
    if (kinship)
      families[kinship->family.with(static_cast<int64_t>(graph[id].arithmetic.sums))].emplace_back(kinship->channel,
                                                                                                   id);
  }
  std::vector<std::vector<NodeId>> groups;
  for (auto& [family, members] : families) {
    std::ranges::sort(members);
    int64_t columns = width;
    int64_t next_channel = 0;
    for (const auto& [channel, id] : members) {
      const int64_t own = graph[id].shape.back();
      if (columns + own > width || channel.value_or(next_channel) != next_channel) {
        groups.emplace_back();
        columns = 0;
      }
      groups.back().push_back(id);
      columns += own;
      next_channel = channel.value_or(0) + own;
    }
  }
  std::erase_if(groups, [](const std::vector<NodeId>& group) { return group.size() == 1; });
  return groups;
}

}  // namespace

void merge_siblings(Graph& graph, int64_t width) {
  for (const auto kinship_of : {matmul_kinship, depthwise_kinship}) {
    std::set<NodeId> views;
    for (const std::vector<NodeId>& siblings : find_siblings(graph, width, kinship_of)) {
      merge(graph, siblings);
      views.insert(siblings.begin(), siblings.end());
    }
    if (views.empty()) continue;
    for (Node& node : graph.nodes) {
      const bool is_update = node.is<Update>();
      node = replace_loads(std::move(node), [&](const Expr& read) {
        return views.contains(read->source) && !is_update ? element_of(graph[read->source], read->index) : read;
      });
    }
  }
}

}  // namespace camber::passes
