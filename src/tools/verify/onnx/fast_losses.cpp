// The model is run with each layer twice, in float32 and as `fast` has it. Only the first feeds later layers, so
// the difference between the two is the layer's own, and not one that it inherits.
#include "tools/verify/onnx/fast_losses.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/compile.h"
#include "compiler/ir/loops.h"
#include "compiler/onnx/kept_exact.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/interpreted_model.h"

namespace camber {
namespace {

// Puts two outputs for each layer ahead of the model's own, and gives the layers' names.
std::vector<std::string> add_twins(ir::Graph& graph, const ir::Arithmetic& arithmetic) {
  std::vector<std::string> layers;
  std::vector<ir::Port> probes;
  const ir::Execution execution = execution_of(graph);
  for (const ir::NodeId id : execution.order) {
    if (!is_open_to_fast(graph[id])) continue;
    ir::Node twin = graph[id];
    twin.arithmetic = arithmetic;
    graph[id].arithmetic = kKeptExactArithmetic;
    if (execution.loops[id] != ir::kNoLoop || !twin.shape.is_constant() || twin.dtype != DType::F32) continue;
    probes.push_back({formatted("layer {} in float32", layers.size()), id});
    probes.push_back({formatted("layer {} under fast", layers.size()), graph.add(twin)});
    layers.push_back(twin.origin);
  }
  graph.outputs.insert(graph.outputs.begin(), probes.begin(), probes.end());
  return layers;
}

double relative_l2(const std::vector<double>& exact, const std::vector<double>& fast) {
  double squared_error = 0;
  double squared_reference = 0;
  for (size_t index = 0; index < exact.size(); ++index) {
    const double wanted = exact[index];
    const double given = fast[index];
    if (!std::isfinite(wanted)) continue;
    if (!std::isfinite(given)) return std::numeric_limits<double>::infinity();
    squared_error += (given - wanted) * (given - wanted);
    squared_reference += wanted * wanted;
  }
  return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_reference);
}

std::vector<Tensor> compiled_step(const Model& model, const std::vector<Tensor>& inputs, const std::string& target) {
  const TemporaryFolder folder;
  compile(model, folder.path() / "twins.camber", {.targets = {target}, .precision = Precision::Fast});
  Session session(folder.path() / "twins.camber", {.device = "cpu"});
  return step_once(session, inputs).outputs;
}

}  // namespace

std::vector<LayerLoss> losses_under_fast(Model model, const std::vector<Tensor>& inputs, const std::string& device,
                                         const std::string& target) {
  // A GPU may get its float16 operands by storing them so, which a twin that also needs them whole would prevent.
  const bool is_cpu = device == "cpu";
  const std::vector<std::string> layers =
      add_twins(model.graph, is_cpu ? ir::kFloat32Arithmetic : ir::kFloat16Arithmetic);
  if (layers.empty()) return {};
  model.output_slices.clear();
  model.pipeline = Pipeline::None;
  const std::vector<Tensor> outputs =
      is_cpu ? compiled_step(model, inputs, target) : InterpretedModel(model).step(inputs);

  // One node, such as an LSTM, may have many contractions.
  std::map<std::string, double> worst;
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    double& error = worst[layers[layer]];
    error = std::max(error, relative_l2(outputs[2 * layer].to_doubles(), outputs[2 * layer + 1].to_doubles()));
  }
  std::vector<LayerLoss> losses;
  for (const auto& [node, error] : worst) {
    if (error > 0) losses.push_back({node, error});
  }
  std::ranges::sort(losses, {}, [](const LayerLoss& loss) { return std::pair(-loss.relative_l2, loss.node); });
  return losses;
}

}  // namespace camber
