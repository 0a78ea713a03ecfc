#include "compiler/backends/gpu/contraction.h"

#include "compiler/backends/gpu/grid.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

void add_product_terms(const Node& node, Contraction& contraction) {
  contraction.depth = {node.operands[0].domain.back()};
  const Index along = Index::axis(static_cast<int>(node.shape.size()), contraction.depth[0]);
  Indices left = axes_of(node.shape);
  Indices right = left;
  left.back() = along;
  right[right.size() - 2] = along;
  contraction.factors = {substitute(node.operands[0].value, left), substitute(node.operands[1].value, right)};
}

void add_convolution_terms(const Node& node, Contraction& contraction) {
  const auto& convolution = node.as<Convolution>();
  const Shape& input = node.operands[0].domain;
  const Shape& weights = node.operands[1].domain;
  contraction.depth = {weights[2], weights[3], weights[1]};
  const Indices at = axes_of(node.shape);
  const Indices tap = axes_of(contraction.depth, 4);
  const auto source = [&](int axis) {
    return at[1 + axis] * convolution.strides[axis] + tap[axis] * convolution.dilations[axis] -
           convolution.padding[axis];
  };
  const Index channel = at[3] / (weights[0] / convolution.groups) * weights[1] + tap[2];
  Expr pixel =
      substitute(node.operands[0].value, {at[0], clamp(source(0), input[1]), clamp(source(1), input[2]), channel});
  for (const int axis : {1, 0}) pixel = select(in_range(source(axis), input[1 + axis]), pixel, literal(DType::F32, 0));
  contraction.factors = {pixel, substitute(node.operands[1].value, {at[3], tap[2], tap[0], tap[1]})};
}

Contraction substituted(Contraction contraction, const Indices& axes) {
  for (Expr& factor : contraction.factors) factor = substitute(factor, axes);
  contraction.result = substitute(contraction.result, axes);
  contraction.offset = substitute(contraction.offset, axes);
  return contraction;
}

// Drops the extents of one from `shape`, and gives its old position over its new axes, numbered from `first`.
Indices squeeze(Shape& shape, int first) {
  Indices position;
  for (const int64_t extent : shape) position.push_back(extent > 1 ? Index::axis(first++, extent) : Index());
  std::erase(shape, 1);
  if (shape.empty()) shape = {1};
  return position;
}

}  // namespace

Indices Contraction::at(const Indices& position, const Indices& depth_position) const {
  Indices axes = position;
  axes.insert(axes.end(), depth_position.begin(), depth_position.end());
  if (bands > 1) {
    axes.resize(kBlockAxis);
    axes.push_back(Index::axis(kBlockAxis, bands));
  }
  return axes;
}

bool is_contraction(const Node& node) {
  return node.is<Map>() || node.is<Reduce>() || node.is<MatMul>() || node.is<Convolution>();
}

Contraction contraction_of(const Node& node) {
  Contraction contraction{.shape = node.shape, .result = node.result, .offset = dense_offset(node.shape)};
  if (node.is<MatMul>()) add_product_terms(node, contraction);
  if (node.is<Convolution>()) add_convolution_terms(node, contraction);
  if (node.is<Reduce>()) {
    const Operand& terms = node.operands[0];
    contraction.depth.assign(terms.domain.begin() + std::ssize(node.shape), terms.domain.end());
    contraction.factors = {terms.value};
    contraction.kind = node.as<Reduce>().kind;
  }
  return contraction;
}

Contraction squeezed(const Contraction& contraction) {
  Contraction smaller = contraction;
  const Indices position = squeeze(smaller.shape, 0);
  const Indices depth_position = squeeze(smaller.depth, static_cast<int>(smaller.shape.size()));
  return substituted(std::move(smaller), contraction.at(position, depth_position));
}

std::optional<Contraction> band_of(const Contraction& contraction, int64_t bands) {
  Contraction band = contraction;
  band.bands = bands;
  Shape cuts;
  for (int64_t& extent : band.shape) {
    cuts.push_back(std::min(extent, bands));
    if (std::max(extent, bands) % cuts.back() != 0) return std::nullopt;
    extent /= cuts.back();
    bands /= cuts.back();
  }
  if (bands > 1) return std::nullopt;

  const Indices origin = unflatten(Index::axis(kBlockAxis, band.bands), cuts);
  Indices position = axes_of(band.shape);
  for (size_t axis = 0; axis < position.size(); ++axis)
    position[axis] = origin[axis] * band.shape[axis] + position[axis];
  const Indices axes = contraction.at(position, axes_of(band.depth, static_cast<int>(band.shape.size())));
  return squeezed(substituted(std::move(band), axes));
}

}  // namespace camber::codegen
