#include "compiler/schedule/packing.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/images.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Weights in a new order: a map that gives them, and where in it each position of the operand lies.
struct Layout {
  Node map{.primitive = Map{}};
  Indices position;

  // Cuts an axis into pieces of `length`, the last one filled up with its final element. The position within a piece
  // becomes the last axis.
  void split(size_t axis, int64_t length) {
    const Size extent = std::exchange(map.shape[axis], divide_up(map.shape[axis], length));
    map.shape.push_back(length);
    Indices whole = axes_of(map.shape);
    whole[axis] = clamp(whole[axis] * length + whole.back(), extent);
    map.result = substitute(map.result, whole);
    position.push_back(position[axis] % length);
    position[axis] = position[axis] / length;
  }

  // `order` has the present axes, slowest first.
  void permute(const std::vector<int>& order) {
    const Layout old = *this;
    Indices old_axes(order.size());
    for (int place = 0; const int axis : order) {
      map.shape[place] = old.map.shape[axis];
      position[place] = old.position[axis];
      old_axes[axis] = Index::axis(place, map.shape[place]);
      ++place;
    }
    map.result = substitute(map.result, old_axes);
  }

  // Swaps the two axes before the last `after`.
  void transpose(size_t after = 0) {
    std::vector<int> order(map.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[order.size() - after - 2], order[order.size() - after - 1]);
    permute(order);
  }
};

// A matmul's weights keep no copies along the batch axes that they do not use.
Layout plain_layout(const Node& node) {
  const Operand& weights = node.operands[1];
  Layout layout;
  layout.map.shape = weights.domain;
  for (int axis = 0; node.is<MatMul>() && axis + 2 < std::ssize(weights.domain); ++axis) {
    if (!weights.value->uses(axis)) layout.map.shape[axis] = 1;
  }
  layout.map.dtype = weights.value->dtype;
  layout.map.result = weights.value;
  layout.map.origin = node.origin;
  layout.position = axes_of(layout.map.shape);
  return layout;
}

Layout panel_layout(const Node& node, bool crosses_groups = false) {
  Layout layout = plain_layout(node);
  if (node.is<MatMul>()) {
    layout.split(layout.map.shape.size() - 1, kPanelWidth);
    layout.transpose(1);
  } else {
    layout.split(0, node.shape.back() / (crosses_groups || is_depthwise(node) ? 1 : node.as<Convolution>().groups));
    layout.split(4, kPanelWidth);
    layout.permute({0, 4, 2, 3, 1, 5});
  }
  return layout;
}

Layout columns_inside(const Node& node) {
  Layout layout = plain_layout(node);
  if (node.is<Convolution>()) layout.permute({2, 3, 1, 0});
  return layout;
}

void use(Packer& packer, Node& node, const Layout& layout) {
  node.operands[1].value = load(packer.add(layout.map), layout.map.dtype, flatten(layout.position, layout.map.shape));
}

void use_if_constant(Packer& packer, Node& node, const Layout& layout) {
  const Expr& weights = node.operands[1].value;
  if (weights->op != Op::Literal && layout.map.shape.is_constant() && loads_only_constants(packer.graph(), weights))
    use(packer, node, layout);
}

// What a load gives over `shape`, without the interpreter's detour through doubles. The interpreter finds only the part
// of each offset that is not a multiple of an axis, over the few axes that this part uses.
template <class T>
Tensor gathered(const Tensor& source, const Index& offset, const Shape& shape) {
  Shape strides;
  Shape irregular_shape;
  Index irregular = offset;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    strides.push_back(offset.stride(axis).value_or(0));
    irregular_shape.push_back(offset.stride(axis) ? 1 : shape[axis]);
    irregular = irregular - Index::axis(axis, shape[axis]) * strides.back();
  }
  const Node table{.primitive = Map{}, .dtype = DType::I64, .shape = irregular_shape, .result = position(irregular)};
  const std::vector<int64_t> starts = evaluate(table, {}).to_integers();
  Shape table_strides = strides_of(irregular_shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) table_strides[axis] *= irregular_shape[axis] > 1 ? 1 : 0;

  std::vector<T> elements(element_count(shape));
  const size_t last = shape.size() - 1;
  Shape at(last);
  for (auto next = elements.begin(); next != elements.end();) {
    const int64_t regular = std::inner_product(at.begin(), at.end(), strides.begin(), int64_t{0});
    const int64_t entry = std::inner_product(at.begin(), at.end(), table_strides.begin(), int64_t{0});
    for (int64_t i = 0; i < shape[last]; ++i)
      *next++ = source.stored_at<T>(regular + i * strides[last] + starts[entry + i * table_strides[last]]);
    for (size_t axis = last; axis-- > 0;) {
      if (++at[axis] < shape[axis]) break;
      at[axis] = 0;
    }
  }
  return Tensor::of(source.dtype(), shape, std::move(elements));
}

// What a map over constants gives.
Tensor contents_of(const Graph& graph, const Node& map) {
  if (map.result->op != Op::Load || parts_of(map.result).size() > 1) return evaluate_constant(graph, map);
  const Tensor& source = graph[map.result->source].as<Constant>().data;
  if (reads_in_order(graph, map.result, map.shape)) return {source.dtype(), map.shape, source.bytes()};
  if (source.dtype() == DType::I8) return gathered<int8_t>(source, map.result->index, map.shape);
  return source.dtype() == DType::F16 ? gathered<Half>(source, map.result->index, map.shape)
                                      : gathered<float>(source, map.result->index, map.shape);
}

}  // namespace

NodeId Packer::add(Node map) {
  Fingerprint key = map.result->fingerprint;
  for (const Size& extent : map.shape) key = key.with(extent.fingerprint());
  const auto [entry, is_new] = packed_.emplace(key, graph_.size());
  if (!is_new) return entry->second;
  if (!map.shape.is_constant() || !loads_only_constants(graph_, map.result)) return graph_.add(std::move(map));
  return graph_.add(
      {.primitive = Constant{contents_of(graph_, map)}, .dtype = map.dtype, .shape = map.shape, .origin = map.origin});
}

NodeId Packer::add(const Tensor& constant) {
  return graph_.add({.primitive = Constant{constant}, .dtype = constant.dtype(), .shape = constant.shape()});
}

void Packer::replace_weights(Node& node, const Tensor& weights) {
  node.operands[1].value = load(add(weights), weights.dtype(), 0);
}

void pack_in_panels(Packer& packer, Node& node) { use(packer, node, panel_layout(node)); }

void pack_across_groups(Packer& packer, Node& node) { use(packer, node, panel_layout(node, true)); }

Tensor panels_of(const Graph& graph, const Node& node) { return contents_of(graph, panel_layout(node).map); }

void pack_depth_inside(Packer& packer, Node& node) {
  Layout layout = plain_layout(node);
  node.is<MatMul>() ? layout.transpose() : layout.permute({0, 2, 3, 1});
  use_if_constant(packer, node, layout);
}

void pack_columns_inside(Packer& packer, Node& node) { use_if_constant(packer, node, columns_inside(node)); }

void pack_in_texels(Packer& packer, Node& node) {
  Layout layout = columns_inside(node);
  const size_t depth = layout.map.shape.size() - 2;
  if (layout.map.shape.is_constant() && layout.map.shape[depth] % kTexelLanes == 0 &&
      layout.map.shape[depth + 1] % kTexelLanes == 0) {
    layout.split(depth, kTexelLanes);
    layout.split(depth + 1, kTexelLanes);
  }
  use_if_constant(packer, node, layout);
}

}  // namespace camber::codegen
