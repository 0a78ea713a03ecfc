// One layer at a time, compiled for this machine. Weights stay cached here, so confirm a gain with `bench --profile`.

#include <benchmark/benchmark.h>

#include <cmath>

#include "compiler/compile.h"
#include "compiler/ir/builder.h"
#include "tools/tensors.h"

namespace camber {
namespace {

struct Layer {
  int64_t height, width, inputs, outputs;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t groups = 1;
};

Model model_of(const Layer& layer) {
  const Shape shape = {layer.outputs, layer.inputs / layer.groups, layer.size, layer.size};
  std::vector<Half> weights;
  for (int64_t i = 0; i < element_count(shape); ++i) weights.emplace_back(std::sin(i) / 16);
  Model model;
  const ir::Value x = ir::input(model.graph, "x", DType::F32, {1, layer.height, layer.width, layer.inputs});
  const ir::Convolution convolution{
      .strides = {layer.stride, layer.stride}, .padding = {layer.size / 2, layer.size / 2}, .groups = layer.groups};
  const ir::Value y = ir::convolve(x, ir::constant(model.graph, Tensor::of(DType::F16, shape, weights)), convolution,
                                   {layer.height / layer.stride, layer.width / layer.stride});
  model.graph.outputs = {{"y", y.id}};
  return model;
}

void time(benchmark::State& state, const Layer& layer, Precision precision = Precision::Exact) {
  const TemporaryFolder folder;
  compile(model_of(layer), folder.path() / "layer.camber", {.precision = precision});
  Session session(folder.path() / "layer.camber");
  const StepBuffers buffers(session.interface(), random_inputs(session.interface(), 0));
  for ([[maybe_unused]] const auto round : state)
    benchmark::DoNotOptimize(session.step(buffers.inputs(), buffers.outputs()));
  const auto flops = static_cast<double>(session.variant().launches.back().flops);
  state.counters["FLOP"] = benchmark::Counter(flops, benchmark::Counter::kIsIterationInvariantRate);
}

BENCHMARK_CAPTURE(time, pointwise_shallow, Layer{32, 64, 64, 192});
BENCHMARK_CAPTURE(time, pointwise_deep, Layer{8, 16, 768, 256});
BENCHMARK_CAPTURE(time, pointwise_int16, Layer{8, 16, 768, 256}, Precision::Fast);
BENCHMARK_CAPTURE(time, matrix_vector, Layer{1, 1, 2048, 512});
BENCHMARK_CAPTURE(time, stem, Layer{224, 224, 3, 32, 3, 2});
BENCHMARK_CAPTURE(time, dense_strided, Layer{56, 56, 64, 128, 3, 2});
BENCHMARK_CAPTURE(time, dense, Layer{56, 56, 64, 64, 3});
BENCHMARK_CAPTURE(time, winograd, Layer{56, 56, 64, 64, 3}, Precision::Fast);
BENCHMARK_CAPTURE(time, grouped, Layer{28, 28, 256, 256, 3, 1, 8});
BENCHMARK_CAPTURE(time, depthwise_3x3, Layer{32, 64, 64, 64, 3, 1, 64});
BENCHMARK_CAPTURE(time, depthwise_7x7, Layer{32, 64, 64, 64, 7, 1, 64});

}  // namespace
}  // namespace camber
