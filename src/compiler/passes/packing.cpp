#include "compiler/passes/packing.h"

#include <algorithm>
#include <map>

#include "compiler/ir/interpreter.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

// Weights over [outer..., depth..., column].
struct Matrices {
  Operand weights;
  size_t outer_rank = 0;

  int64_t columns() const { return weights.domain.back(); }

  Shape packed_shape() const {
    Shape shape = weights.domain;
    shape.back() = kPanelWidth;
    shape.insert(shape.begin() + static_cast<int64_t>(outer_rank), divide_up(columns(), kPanelWidth));
    return shape;
  }

  Index packed_offset(Indices position) const {
    const Index column = position.back();
    position.back() = column % kPanelWidth;
    position.insert(position.begin() + static_cast<int64_t>(outer_rank), column / kPanelWidth);
    return flatten(position, packed_shape());
  }

  Node packing_map() const {
    Indices position = axes_of(packed_shape());
    position.back() = clamp(position[outer_rank] * kPanelWidth + position.back(), columns());
    position.erase(position.begin() + static_cast<int64_t>(outer_rank));
    return {.primitive = Map{}, .shape = packed_shape(), .result = substitute(weights.value, position)};
  }
};

// What packing_map() computes, for an affine load, without converting the elements.
template <class T>
Tensor copy_into_panels(const Tensor& source, const Matrices& matrices) {
  const Index& offset = matrices.weights.value->index;
  const Shape shape = matrices.packed_shape();
  const size_t lane_axis = shape.size() - 1;
  Shape strides;
  for (int axis = 0; axis < std::ssize(matrices.weights.domain); ++axis)
    strides.push_back(offset.stride(axis).value_or(0));
  const int64_t column_stride = strides.back();
  strides.insert(strides.begin() + static_cast<int64_t>(matrices.outer_rank), column_stride * kPanelWidth);

  std::vector<T> packed(element_count(shape));
  Shape position(lane_axis, 0);
  for (auto next = packed.begin(); next != packed.end();) {
    int64_t start = offset.constant();
    for (size_t axis = 0; axis < lane_axis; ++axis) start += position[axis] * strides[axis];
    const int64_t last_lane = matrices.columns() - 1 - position[matrices.outer_rank] * kPanelWidth;
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
      *next++ = source.stored_at<T>(start + std::min(lane, last_lane) * column_stride);
    }
    for (size_t axis = lane_axis; axis-- > 0;) {
      if (++position[axis] < shape[axis]) break;
      position[axis] = 0;
    }
  }
  return Tensor::of(source.dtype(), shape, std::move(packed));
}

class Packer {
 public:
  explicit Packer(Graph& graph) : graph_(graph) {}

  void pack_product(Node& node) {
    Operand& right = node.operands[1];
    Matrices matrices{right, right.domain.size() - 2};
    for (int axis = 0; axis < static_cast<int>(matrices.outer_rank); ++axis) {
      if (!right.value->uses(axis)) matrices.weights.domain[axis] = 1;
    }
    right.value = packed_load(matrices, axes_of(matrices.weights.domain), node.origin);
    right.form = WeightForm::Panels;
  }

  void pack_convolution(Node& node) {
    Operand& weights = node.operands[1];
    const int64_t groups = is_depthwise(node) ? 1 : node.as<Convolution>().groups;
    const int64_t columns = weights.domain[0] / groups;
    const Shape domain = {groups, weights.domain[2], weights.domain[3], weights.domain[1], columns};
    const Indices m = axes_of(domain);
    const Matrices matrices{{domain, substitute(weights.value, {m[0] * columns + m[4], m[3], m[1], m[2]})}, 1};
    const Indices w = axes_of(weights.domain);
    weights.value = packed_load(matrices, {w[0] / columns, w[2], w[3], w[1], w[0] % columns}, node.origin);
    weights.form = WeightForm::Panels;
  }

 private:
  Expr packed_load(const Matrices& matrices, const Indices& position, const std::string& origin) {
    Fingerprint key = matrices.weights.value->fingerprint.with(static_cast<int64_t>(matrices.outer_rank));
    for (const int64_t extent : matrices.weights.domain) key = key.with(extent);
    auto found = packed_.find(key);
    if (found == packed_.end()) {
      found = packed_.emplace(key, graph_.add(packed_node(matrices))).first;
      graph_[found->second].origin = origin;
    }
    return load(found->second, DType::F32, matrices.packed_offset(position));
  }

  Node packed_node(const Matrices& matrices) const {
    Node map = matrices.packing_map();
    if (!std::ranges::all_of(sources_of(map), [&](NodeId id) { return graph_[id].is<Constant>(); })) return map;

    const auto data_of = [&](NodeId id) -> const Tensor& { return graph_[id].as<Constant>().data; };
    const Expr& value = matrices.weights.value;
    Tensor data;
    if (value->op != Op::Load || !value->index.is_affine()) {
      data = evaluate(map, data_of);
    } else if (const Tensor& source = data_of(value->source); source.dtype() == DType::F16) {
      data = copy_into_panels<Half>(source, matrices);
    } else {
      data = copy_into_panels<float>(source, matrices);
    }
    return {.primitive = Constant{std::move(data)}, .shape = map.shape};
  }

  Graph& graph_;
  std::map<Fingerprint, NodeId> packed_;  // shared weights are packed once
};

}  // namespace

bool is_depthwise(const Node& convolution) {
  return convolution.as<Convolution>().groups > 1 && convolution.operands[1].domain[1] == 1;
}

void replace_weights(Graph& graph, Node& node, const Tensor& weights, WeightForm form) {
  const NodeId stored = graph.add({.primitive = Constant{weights}, .dtype = weights.dtype(), .shape = weights.shape()});
  node.operands[1].value = load(stored, weights.dtype(), 0);
  node.operands[1].form = form;
}

void pack_weights(Graph& graph) {
  Packer packer(graph);
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    if (graph[id].is<MatMul>()) packer.pack_product(graph[id]);
    if (graph[id].is<Convolution>()) packer.pack_convolution(graph[id]);
  }
}

}  // namespace camber::passes
