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

// The weights' axes, slowest first.
std::vector<int> axis_order(const Node& node) {
  const bool is_grouped = node.is<Convolution>() && node.as<Convolution>().groups > 1;
  const bool depth_is_inner =
      node.operands[1].form == WeightForm::Float16 || (rows_of(node) <= kFewRows && !is_grouped);
  if (node.is<Convolution>()) return depth_is_inner ? std::vector{0, 2, 3, 1} : std::vector{2, 3, 1, 0};
  std::vector<int> order(node.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (depth_is_inner) std::iter_swap(order.end() - 1, order.end() - 2);
  return order;
}

// What an affine load gives over `shape`, without the interpreter's detour through doubles.
template <class From, class To>
Tensor gathered(const Tensor& source, const Index& offset, const Shape& shape, DType type) {
  Shape strides;
  for (int axis = 0; axis < std::ssize(shape); ++axis) strides.push_back(*offset.stride(axis));
  std::vector<To> elements(element_count(shape));
  Shape position(shape.size());
  int64_t at = offset.constant();
  for (To& element : elements) {
    element = To(source.stored_at<From>(at));
    for (size_t axis = shape.size(); axis-- > 0;) {
      at += strides[axis];
      if (++position[axis] < shape[axis]) break;
      at -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return Tensor::of(type, shape, std::move(elements));
}

Tensor contents_of(const Graph& graph, const Node& map, bool as_float16) {
  const auto data_of = [&](NodeId id) -> const Tensor& { return graph[id].as<Constant>().data; };
  const bool is_view = map.result->op == Op::Load && map.result->index.is_affine();
  const Tensor source = is_view ? data_of(map.result->source) : evaluate(map, data_of);
  const Index offset = is_view ? map.result->index : dense_offset(map.shape);
  const bool keeps_type = source.dtype() == DType::F16 || !as_float16;
  if (keeps_type && offset == dense_offset(map.shape) && source.size() == element_count(map.shape)) {
    return {source.dtype(), map.shape, source.bytes()};
  }
  if (source.dtype() == DType::F16) return gathered<Half, Half>(source, offset, map.shape, DType::F16);
  return as_float16 ? gathered<float, Half>(source, offset, map.shape, DType::F16)
                    : gathered<float, float>(source, offset, map.shape, DType::F32);
}

}  // namespace

void order_weights(Graph& graph) {
  std::map<Fingerprint, NodeId> ordered;  // shared weights are stored once
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!node.is<MatMul>() && !node.is<Convolution>()) continue;
    Operand& weights = node.operands[1];
    const auto is_constant = [&](const Expr& read) { return graph[read->source].is<Constant>(); };
    if (!std::ranges::all_of(loads_of(weights.value), is_constant)) continue;

    Node map{.primitive = Map{}};
    Indices old_position(weights.domain.size());
    Indices new_position;
    const bool as_float16 = weights.form == WeightForm::Float16;
    Fingerprint key = Fingerprint().with(static_cast<int64_t>(as_float16));
    for (const int axis : axis_order(node)) {
      const int64_t extent = weights.value->uses(axis) ? weights.domain[axis] : 1;
      old_position[axis] = Index::axis(static_cast<int>(map.shape.size()), extent);
      new_position.push_back(Index::axis(axis, extent));
      map.shape.push_back(extent);
      key = key.with(extent);
    }
    map.result = substitute(weights.value, old_position);
    const auto [entry, is_new] = ordered.emplace(key.with(map.result->fingerprint), graph.size());
    if (is_new) {
      graph.add(
          {.primitive = Constant{contents_of(graph, map, as_float16)}, .shape = map.shape, .origin = node.origin});
    }
    weights.value = load(entry->second, DType::F32, flatten(new_position, map.shape));
  }
}

}  // namespace camber::passes
