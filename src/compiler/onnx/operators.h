// The operator table. Each family under ops/ keeps its rows beside its lowering functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/onnx/call.h"

namespace camber::onnx {

inline constexpr std::string_view kMicrosoft = "com.microsoft";

struct Operator {
  std::string_view name;
  Results (*lower)(Call&);
  std::string_view domain = {};
};

using Operators = std::vector<Operator>;

Operators activation_operators();
Operators attention_operators();
Operators block_quantised_operators();
Operators branch_operators();
Operators constant_operators();
Operators convolution_operators();
Operators einsum_operators();
Operators elementwise_operators();
Operators gather_operators();
Operators loop_operators();
Operators loss_operators();
Operators matrix_operators();
Operators normalisation_operators();
Operators pooling_operators();
Operators quantised_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators retired_operators();
Operators sampling_operators();
Operators scatter_operators();
Operators selection_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators slice_operators();

// Calls the row's function, or the one for the operator's early form if the call's opset has that.
Results lower_at_opset(const Operator& row, Call& call);

// The text of docs/reference/operators.md.
std::string operator_table();

// Null if there is no such operator.
const Operator* find_operator(std::string_view domain, std::string_view name);

}  // namespace camber::onnx
