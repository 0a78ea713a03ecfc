#include "tools/verify/onnx/interpreted_model.h"

#include "runtime/finite.h"
#include "tools/tensors.h"

namespace camber {

Tensor stored_as(const Tensor& value, DType dtype) {
  if (dtype != DType::F32) return value;
  const std::vector<double> precise = value.to_doubles();
  return Tensor::of(dtype, value.shape(), std::vector<float>(precise.begin(), precise.end()));
}

InterpretedModel::InterpretedModel(const Model& model, ir::Evaluator evaluator)
    : model_(model), evaluator_(std::move(evaluator)), interface_(model.interface()) {
  for (const TensorSpec& state : interface_.states) inputs_[state.name] = Tensor::zeros(state.dtype, state.shape);
}

std::vector<Tensor> InterpretedModel::step(const std::vector<Tensor>& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) inputs_[interface_.inputs[index].name] = inputs[index];
  std::vector<Tensor> arguments;
  for (const ir::Port& port : model_.graph.inputs) arguments.push_back(inputs_.at(port.name));
  const std::vector<Tensor> values = ir::interpret(model_.graph, arguments, evaluator_);

  TensorsByName results;
  for (size_t index = 0; index < values.size(); ++index) results[model_.graph.outputs[index].name] = values[index];
  commit_states(results);
  std::vector<Tensor> outputs;
  for (const TensorSpec& output : interface_.outputs) outputs.push_back(results.at(output.name));
  return outputs;
}

void InterpretedModel::commit_states(const TensorsByName& results) {
  for (const StateLink& link : model_.states) {
    const Tensor& next = results.at(link.output);
    if (worst_value(next.dtype(), next.bytes().span()) == FloatClass::Nan) return;
  }
  for (const StateLink& link : model_.states) {
    Tensor& state = inputs_.at(link.input);
    state = stored_as(results.at(link.output), state.dtype());
  }
}

}  // namespace camber
