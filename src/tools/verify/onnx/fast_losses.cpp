// The model is compiled with each layer twice, in float32 and as `fast` has it. Only the first feeds later layers, so
// the difference between the two is the layer's own, and not one that it inherits.
#include "tools/verify/onnx/fast_losses.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/compile.h"
#include "compiler/ir/loops.h"
#include "compiler/onnx/kept_exact.h"
#include "tools/tensors.h"

namespace camber {
namespace {

// Puts two outputs for each layer ahead of the model's own, and gives the layers' names.
std::vector<std::string> add_fast_twins(ir::Graph& graph) {
  std::vector<std::string> layers;
  std::vector<ir::Port> probes;
  const ir::Execution execution = execution_of(graph);
  for (const ir::NodeId id : execution.order) {
    if (!is_open_to_fast(graph[id])) continue;
    const ir::Node twin = graph[id];
    graph[id].arithmetic = kKeptExactArithmetic;
    if (execution.loops[id] != ir::kNoLoop || !twin.shape.is_constant() || twin.dtype != DType::F32) continue;
    probes.push_back({formatted("layer {} in float32", layers.size()), id});
    probes.push_back({formatted("layer {} under fast", layers.size()), graph.add(twin)});
    layers.push_back(twin.origin);
  }
  graph.outputs.insert(graph.outputs.begin(), probes.begin(), probes.end());
  return layers;
}

double relative_l2(const Tensor& exact, const Tensor& fast) {
  double squared_error = 0;
  double squared_reference = 0;
  for (int64_t index = 0; index < exact.size(); ++index) {
    const double wanted = exact.stored_at<float>(index);
    const double given = fast.stored_at<float>(index);
    if (!std::isfinite(wanted)) continue;
    if (!std::isfinite(given)) return std::numeric_limits<double>::infinity();
    squared_error += (given - wanted) * (given - wanted);
    squared_reference += wanted * wanted;
  }
  return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_reference);
}

}  // namespace

std::vector<LayerLoss> losses_under_fast(Model model, const std::vector<Tensor>& inputs, const std::string& target,
                                         const LoadOptions& load) {
  const std::vector<std::string> layers = add_fast_twins(model.graph);
  if (layers.empty()) return {};
  model.output_slices.clear();
  model.pipeline = Pipeline::None;
  const TemporaryFolder folder;
  compile(model, folder.path() / "twins.camber", {.targets = {target}, .precision = Precision::Fast});
  Session session(folder.path() / "twins.camber", load);
  const std::vector<Tensor> outputs = step_once(session, inputs).outputs;

  // One node, such as an LSTM, may have many contractions.
  std::map<std::string, double> worst;
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    double& error = worst[layers[layer]];
    error = std::max(error, relative_l2(outputs[2 * layer], outputs[2 * layer + 1]));
  }
  std::vector<LayerLoss> losses;
  for (const auto& [node, error] : worst) {
    if (error > 0) losses.push_back({node, error});
  }
  std::ranges::sort(losses, {}, [](const LayerLoss& loss) { return std::pair(-loss.relative_l2, loss.node); });
  return losses;
}

}  // namespace camber
