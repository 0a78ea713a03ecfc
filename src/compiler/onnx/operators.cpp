#include "compiler/onnx/operators.h"

#include <algorithm>
#include <utility>

namespace camber::onnx {
namespace {

auto key_of(const Operator& row) { return std::pair(row.domain, row.name); }

Operators collect() {
  Operators table;
  for (const auto family : {activation_operators, constant_operators, convolution_operators, elementwise_operators,
                            gather_operators, matrix_operators, normalisation_operators, pooling_operators,
                            reduction_operators, resize_operators, shape_operators, slice_operators}) {
    std::ranges::copy(family(), std::back_inserter(table));
  }
  std::ranges::sort(table, {}, key_of);
  return table;
}

}  // namespace

std::span<const Operator> all_operators() {
  static const Operators table = collect();
  return table;
}

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const std::span<const Operator> table = all_operators();
  const auto key = std::pair(domain, name);
  const auto found = std::ranges::lower_bound(table, key, {}, key_of);
  return found != table.end() && key_of(*found) == key ? &*found : nullptr;
}

}  // namespace camber::onnx
