// The operator table. Each family under ops/ keeps its rows beside its lowering functions.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/onnx/call.h"

namespace camber::onnx {

struct Operator {
  std::string_view name;
  Results (*lower)(Call&);
  std::string_view domain = {};
};

using Operators = std::vector<Operator>;

Operators activation_operators();
Operators constant_operators();
Operators convolution_operators();
Operators elementwise_operators();
Operators gather_operators();
Operators matrix_operators();
Operators normalisation_operators();
Operators pooling_operators();
Operators reduction_operators();
Operators resize_operators();
Operators shape_operators();
Operators slice_operators();

// Every family's rows, sorted by domain and name.
std::span<const Operator> all_operators();

// Null if there is no such operator.
const Operator* find_operator(std::string_view domain, std::string_view name);

}  // namespace camber::onnx
