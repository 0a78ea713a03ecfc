// The two losses that ONNX defines for inference too.
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Value likelihood_loss(Call& call, const Value& log_probabilities) {
  require_rank(log_probabilities, 2);
  const DType dtype = log_probabilities.dtype();
  const Value labels = cast(call.input(1), DType::I64);
  Sizes shape = log_probabilities.shape();
  const int64_t classes = shape[1];
  shape.erase(shape.begin() + 1);
  require_shape(labels, shape);
  if (call.has_input(2)) require_shape(call.input(2), {classes});
  const std::optional<int64_t> ignored =
      call.has("ignore_index") ? std::optional(call.integer("ignore_index")) : std::nullopt;
  const auto is_ignored = [&](const Expr& label) {
    return ignored ? binary(Op::Equal, label, ir::integer_literal(DType::I64, *ignored)) : ir::literal(DType::Bool, 0);
  };
  const auto counted = [&](const Expr& label) { return select(is_ignored(label), ir::literal(DType::I64, 0), label); };
  call.checked(each(labels, counted), {0, classes - 1}, "a label");

  const auto weighted = [&](const ir::ElementAt& element) {
    return ir::map(call.graph(), shape, dtype, [&](Indices at) {
      const Expr label = labels.at(at);
      at.insert(at.begin() + 1, lookup(label, classes));
      const Expr value = call.has_input(2) ? element(at) * call.input(2).at({at[1]}) : element(at);
      return select(is_ignored(label), ir::literal(dtype, 0), value);
    });
  };
  const auto sum = [](const Value& x) { return reduce(x, Combine::Sum, axes_between(0, x.rank()), false); };
  const Value losses = weighted([&](const Indices& at) { return -log_probabilities.at(at); });
  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none") return losses;
  const Value total = sum(losses);
  if (reduction == "sum") return total;
  return each(Op::Div, total, sum(weighted([&](const Indices&) { return ir::literal(dtype, 1); })));
}

Results negative_log_likelihood(Call& call) { return likelihood_loss(call, require_float(call.input(0))); }

Results softmax_cross_entropy(Call& call) {
  require_rank(call.input(0), 2);
  const Value log_probabilities = log_softmax(require_float(call.input(0)), 1);
  return std::vector{likelihood_loss(call, log_probabilities), log_probabilities};
}

}  // namespace

Operators loss_operators() {
  return {{"NegativeLogLikelihoodLoss", negative_log_likelihood}, {"SoftmaxCrossEntropyLoss", softmax_cross_entropy}};
}

}  // namespace camber::onnx
