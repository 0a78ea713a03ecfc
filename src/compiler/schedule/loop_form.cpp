#include "compiler/schedule/loop_form.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

void add_matmul_terms(const Node& node, LoopForm& form) {
  form.depth = {node.operands[0].domain.back()};
  const Index along = Index::axis(static_cast<int>(node.shape.size()), form.depth[0]);
  Indices left = axes_of(node.shape);
  Indices right = left;
  left.back() = along;
  right[right.size() - 2] = along;
  form.factors = {substitute(node.operands[0].value, left), substitute(node.operands[1].value, right)};
}

void add_convolution_terms(const Node& node, LoopForm& form) {
  const auto& convolution = node.as<Convolution>();
  const Sizes& input = node.operands[0].domain;
  const Sizes& weights = node.operands[1].domain;
  form.depth = {weights[2], weights[3], weights[1]};
  const Indices at = axes_of(node.shape);
  const Indices tap = axes_of(form.depth, 4);
  const auto source = [&](int axis) {
    return at[1 + axis] * convolution.strides[axis] + tap[axis] * convolution.dilations[axis] -
           convolution.padding[axis];
  };
  const Index channel = at[3] / (weights[0] / convolution.groups) * weights[1] + tap[2];
  Expr pixel =
      substitute(node.operands[0].value, {at[0], clamp(source(0), input[1]), clamp(source(1), input[2]), channel});
  for (const int axis : {1, 0}) pixel = select(in_range(source(axis), input[1 + axis]), pixel, literal(DType::F32, 0));
  form.factors = {pixel, substitute(node.operands[1].value, {at[3], tap[2], tap[0], tap[1]})};
}

LoopForm substituted(LoopForm form, const Indices& axes) {
  for (Expr& factor : form.factors) factor = substitute(factor, axes);
  for (Expr& result : form.results) result = substitute(result, axes);
  form.offset = substitute(form.offset, axes);
  return form;
}

// Drops the extents of one from `shape`, and gives its old position over its new axes, numbered from `first`.
Indices squeeze(Sizes& shape, int first) {
  Indices position;
  for (const Size& extent : shape) position.push_back(extent != 1 ? Index::axis(first++, extent) : Index());
  std::erase(shape, 1);
  if (shape.empty()) shape = {1};
  return position;
}

// With as many leading axes made one as `bands` needs, unless that would cost a division.
std::optional<LoopForm> with_rows_joined(const LoopForm& form, int64_t bands) {
  size_t joined = 0;
  int64_t rows = 1;
  while (rows % bands != 0 && joined < form.shape.size()) rows *= form.shape[joined++].bound();
  if (rows % bands != 0 || joined < 2) return std::nullopt;
  LoopForm flat = form;
  flat.shape = Sizes{rows}.then({form.shape.begin() + static_cast<int64_t>(joined), form.shape.end()});
  Indices position =
      unflatten(Index::axis(0, rows), {form.shape.begin(), form.shape.begin() + static_cast<int64_t>(joined)});
  for (size_t axis = 1; axis < flat.shape.size(); ++axis)
    position.push_back(Index::axis(static_cast<int>(axis), flat.shape[axis]));
  const Indices axes = form.at(position, axes_of(flat.depth, static_cast<int>(flat.shape.size())));
  flat = substituted(std::move(flat), axes);
  const auto is_affine = [](const Expr& expr) { return index_depth(expr) == 0; };
  const bool is_plain = std::ranges::all_of(flat.factors, is_affine) && std::ranges::all_of(flat.results, is_affine);
  return is_plain ? std::optional(flat) : std::nullopt;
}

}  // namespace

Indices LoopForm::at(const Indices& position, const Indices& depth_position) const {
  Indices axes = position;
  axes.insert(axes.end(), depth_position.begin(), depth_position.end());
  if (bands > 1) {
    axes.resize(kBlockAxis);
    axes.push_back(Index::axis(kBlockAxis, bands));
  }
  return axes;
}

bool has_loop_form(const Node& node) { return computes_as_map(node) || node.is<Reduce>() || is_contraction(node); }

LoopForm loop_form_of(const Node& node) {
  LoopForm form{.shape = node.shape, .results = {node.result}, .offset = dense_offset(node.shape)};
  if (node.is<Update>()) form.offset = node.operands[0].value->index;
  if (node.is<MatMul>()) add_matmul_terms(node, form);
  if (node.is<Convolution>()) add_convolution_terms(node, form);
  if (node.is<Reduce>()) {
    const Operand& terms = node.operands[0];
    form.depth.assign(terms.domain.begin() + std::ssize(node.shape), terms.domain.end());
    form.factors = {terms.value};
    form.kind = node.as<Reduce>().kind;
  }
  if (!has_two_values(node)) return form;
  form.shape.pop_back();
  const auto value_axis = static_cast<int>(form.shape.size());
  form.results.push_back(substitute_axis(node.result, value_axis, 1));
  Indices axes = form.at(axes_of(form.shape), axes_of(form.depth, value_axis));
  axes.insert(axes.begin() + value_axis, 0);
  return substituted(std::move(form), axes);
}

LoopForm squeezed(const LoopForm& form) {
  LoopForm smaller = form;
  const Indices position = squeeze(smaller.shape, 0);
  const Indices depth_position = squeeze(smaller.depth, static_cast<int>(smaller.shape.size()));
  return substituted(std::move(smaller), form.at(position, depth_position));
}

std::optional<LoopForm> band_of(const LoopForm& form, int64_t bands) {
  LoopForm band = form;
  band.bands = bands;
  Shape cuts;
  for (Size& size : band.shape) {
    const int64_t extent = size;
    cuts.push_back(std::min(extent, bands));
    if (std::max(extent, bands) % cuts.back() != 0) {
      const std::optional<LoopForm> flat = with_rows_joined(form, band.bands);
      return flat ? band_of(*flat, band.bands) : std::nullopt;
    }
    size = extent / cuts.back();
    bands /= cuts.back();
  }
  if (bands > 1) return std::nullopt;

  const Indices origin = unflatten(Index::axis(kBlockAxis, band.bands), cuts);
  Indices position = axes_of(band.shape);
  for (size_t axis = 0; axis < position.size(); ++axis)
    position[axis] = origin[axis] * band.shape[axis] + position[axis];
  const Indices axes = form.at(position, axes_of(band.depth, static_cast<int>(band.shape.size())));
  return squeezed(substituted(std::move(band), axes));
}

}  // namespace camber::codegen
