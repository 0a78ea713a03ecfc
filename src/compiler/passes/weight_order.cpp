#include "compiler/passes/weight_order.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/ir/access.h"
#include "compiler/ir/interpreter.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/staging.h"

namespace camber::passes {
namespace {

using namespace ir;

constexpr int64_t kBlockSide = 4;

bool has_depth_inside(const Node& node) {
  const bool is_grouped = node.is<Convolution>() && node.as<Convolution>().groups > 1;
  return node.operands[1].form == WeightForm::Float16 || (rows_of(node) <= kFewRows && !is_grouped);
}

// The weights' axes, slowest first.
std::vector<int> axis_order(const Node& node) {
  if (node.is<Convolution>()) return has_depth_inside(node) ? std::vector{0, 2, 3, 1} : std::vector{2, 3, 1, 0};
  std::vector<int> order(node.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (has_depth_inside(node)) std::iter_swap(order.end() - 1, order.end() - 2);
  return order;
}

// A map that gives the weights in their new order, and where in it each old position lies.
struct Reordering {
  Node map;
  Indices position;
};

Reordering permuted(const Operand& weights, const std::vector<int>& order) {
  Reordering found{.map = {.primitive = Map{}}};
  Indices old_position(weights.domain.size());
  for (const int axis : order) {
    const int64_t extent = weights.value->uses(axis) ? weights.domain[axis] : 1;
    old_position[axis] = Index::axis(static_cast<int>(found.position.size()), extent);
    found.position.push_back(Index::axis(axis, extent));
    found.map.shape.push_back(extent);
  }
  found.map.result = substitute(weights.value, old_position);
  return found;
}

void cut_into_blocks(Reordering& reordering) {
  auto& [map, position] = reordering;
  const size_t first = map.shape.size() - 2;
  if (map.shape[first] % kBlockSide != 0 || map.shape[first + 1] % kBlockSide != 0) return;
  for (const size_t axis : {first, first + 1}) {
    map.shape[axis] /= kBlockSide;
    map.shape.push_back(kBlockSide);
    position.push_back(position[axis] % kBlockSide);
    position[axis] = position[axis] / kBlockSide;
  }
  Indices whole = axes_of(map.shape);
  for (const size_t axis : {first, first + 1}) whole[axis] = whole[axis] * kBlockSide + whole[axis + 2];
  map.result = substitute(map.result, whole);
}

// What an affine load gives over `shape`, without the interpreter's detour through doubles.
template <class T>
Tensor gathered(const Tensor& source, const Index& offset, const Shape& shape) {
  Shape strides;
  for (int axis = 0; axis < std::ssize(shape); ++axis) strides.push_back(*offset.stride(axis));
  std::vector<T> elements(element_count(shape));
  Shape position(shape.size());
  int64_t at = offset.constant();
  for (T& element : elements) {
    element = source.stored_at<T>(at);
    for (size_t axis = shape.size(); axis-- > 0;) {
      at += strides[axis];
      if (++position[axis] < shape[axis]) break;
      at -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return Tensor::of(source.dtype(), shape, std::move(elements));
}

Tensor contents_of(const Graph& graph, const Node& map) {
  const auto data_of = [&](NodeId id) -> const Tensor& { return graph[id].as<Constant>().data; };
  if (map.result->op != Op::Load || !map.result->index.is_affine()) return evaluate(map, data_of);
  const Tensor& source = data_of(map.result->source);
  if (reads_in_order(graph, map.result, map.shape)) return {source.dtype(), map.shape, source.bytes()};
  return source.dtype() == DType::F16 ? gathered<Half>(source, map.result->index, map.shape)
                                      : gathered<float>(source, map.result->index, map.shape);
}

void reorder(Graph& graph, bool in_blocks) {
  std::map<Fingerprint, NodeId> stored;  // shared weights are stored once
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!node.is<MatMul>() && !node.is<Convolution>()) continue;
    Operand& weights = node.operands[1];
    const auto is_constant = [&](const Expr& read) { return graph[read->source].is<Constant>(); };
    if (!std::ranges::all_of(loads_of(weights.value), is_constant)) continue;

    Reordering reordering = permuted(weights, axis_order(node));
    if (in_blocks && !has_depth_inside(node)) cut_into_blocks(reordering);
    const auto& [map, position] = reordering;
    Fingerprint key = map.result->fingerprint;
    for (const int64_t extent : map.shape) key = key.with(extent);
    const auto [entry, is_new] = stored.emplace(key, graph.size());
    if (is_new) graph.add({.primitive = Constant{contents_of(graph, map)}, .shape = map.shape, .origin = node.origin});
    weights.value = load(entry->second, DType::F32, flatten(position, map.shape));
  }
}

}  // namespace

void order_weights(Graph& graph) { reorder(graph, false); }

void order_weights_in_blocks(Graph& graph) { reorder(graph, true); }

}  // namespace camber::passes
