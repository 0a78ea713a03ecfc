// Each of this machine's micro-kernels on each layer that it can compute. Weights stay cached here, so confirm a gain
// with `bench --profile`.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ir/builder.h"
#include "compiler/targets.h"
#include "tools/tensors.h"

namespace camber {
namespace {

struct Layer {
  const char* name;
  int64_t height, width, inputs, outputs;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t groups = 1;
};

constexpr auto kLayers = std::to_array<Layer>({
    {"pointwise_shallow", 32, 64, 64, 192},
    {"pointwise_deep", 8, 16, 768, 256},
    {"matrix_vector", 1, 1, 2048, 512},
    {"one_channel", 64, 64, 256, 1},
    {"stem", 224, 224, 3, 32, 3, 2},
    {"dense_strided", 56, 56, 64, 128, 3, 2},
    {"dense", 56, 56, 64, 64, 3},
    {"grouped", 28, 28, 256, 256, 3, 1, 8},
    {"depthwise_3x3", 32, 64, 64, 64, 3, 1, 64},
    {"depthwise_7x7", 32, 64, 64, 64, 7, 1, 64},
});

codegen::Operations operation_of(const Layer& layer) {
  if (layer.groups > 1)
    return layer.groups == layer.inputs ? codegen::kDepthwiseConvolution : codegen::kGroupedConvolution;
  return layer.size == 1 ? codegen::kMatMul : codegen::kDenseConvolution;
}

Model model_of(const Layer& layer, const codegen::MicroKernel& row) {
  const Shape shape = {layer.outputs, layer.inputs / layer.groups, layer.size, layer.size};
  std::vector<Half> weights;
  const bool is_quantised = row.precision == Precision::Exact && row.arithmetic != ir::kFloat32Arithmetic;
  for (int64_t i = 0; i < element_count(shape); ++i)
    weights.emplace_back(is_quantised ? std::round(std::sin(i) * 10) : std::sin(i) / 16);
  Model model;
  const ir::Value x = cast(
      ir::input(model.graph, "x", is_quantised ? DType::U8 : DType::F32, {1, layer.height, layer.width, layer.inputs}),
      DType::F32);
  const ir::Convolution convolution{
      .strides = {layer.stride, layer.stride}, .padding = {layer.size / 2, layer.size / 2}, .groups = layer.groups};
  const ir::Value y = ir::convolve(x, ir::constant(model.graph, Tensor::of(DType::F16, shape, weights)), convolution,
                                   {layer.height / layer.stride, layer.width / layer.stride});
  if (is_quantised) model.graph[y.id].arithmetic = ir::kInt16Arithmetic;
  model.graph.outputs = {{"y", y.id}};
  return model;
}

void time(benchmark::State& state, const Layer& layer, const codegen::MicroKernel* row) {
  const TemporaryFolder folder;
  compile(model_of(layer, *row), folder.path() / "layer.camber",
          {.precision = row->precision, .preferred_kernel = std::string(row->name)});
  Session session(folder.path() / "layer.camber");
  if (!session.variant().launches.back().label.starts_with(row->name))
    return state.SkipWithError("it does not take this layer");
  const StepBuffers buffers(session.interface(), random_inputs(session.interface(), 0));
  for ([[maybe_unused]] const auto round : state) benchmark::DoNotOptimize(session.step(buffers.step()));
  const auto flops = static_cast<double>(session.variant().launches.back().flops);
  state.counters["FLOP"] = benchmark::Counter(flops, benchmark::Counter::kIsIterationInvariantRate);
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns each benchmark
void register_table() {
  const std::vector<ResolvedTarget> variants = resolve_targets({});
  for (const Layer& layer : kLayers) {
    for (const codegen::MicroKernel* row : variants.front().owner->backend.micro_kernels()) {
      const auto can_run = [&](const ResolvedTarget& each) { return each.target.has(row->needs); };
      if ((row->operations & operation_of(layer)) == 0 || std::ranges::none_of(variants, can_run)) continue;
      benchmark::RegisterBenchmark(formatted("{}/{}", layer.name, row->name).c_str(), time, layer, row);
    }
  }
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace
}  // namespace camber

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  camber::register_table();
  benchmark::RunSpecifiedBenchmarks();
}
