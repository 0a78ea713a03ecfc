// Speed without a clock: these pin how many kernels a pattern takes, and what becomes of its weights.

#include <algorithm>

#include "compiler/backends/problem.h"
#include "compiler/ir/access.h"

namespace camber::testing {
namespace {

using namespace ir;

class Passes : public ::testing::Test {
 protected:
  Problem problem{0};

  // As the importer spells it: channels first, with the bias apart.
  Value convolution(const Value& x, int64_t channels, int64_t size) {
    const Shape& shape = x.shape();
    const Value w = problem.weights({channels, shape[1], size, size});
    const Value y = convolve(transpose(x, {0, 2, 3, 1}), w, {.padding = {size / 2, size / 2}}, {shape[2], shape[3]});
    return add(transpose(y, {0, 3, 1, 2}), problem.weights({channels, 1, 1}));
  }

  static Value add(const Value& a, const Value& b) {
    return elementwise({a, b}, [](const auto& v) { return v[0] + v[1]; });
  }
  static Value multiply(const Value& a, const Value& b) {
    return elementwise({a, b}, [](const auto& v) { return v[0] * v[1]; });
  }
  static Value tanh(const Value& x) {
    return elementwise({x}, [](const auto& v) { return apply(Op::Tanh, v); });
  }

  Graph optimised() const { return *problem.schedule_for("x86-64-v3").graph; }

  int64_t kernel_count() const {
    return std::ranges::count_if(optimised().nodes, [](const Node& node) { return static_cast<bool>(node.result); });
  }
};

TEST_F(Passes, ADiamondOfMapsBecomesOneEpilogue) {
  const Value x = convolution(problem.input({1, 3, 8, 8}), 16, 3);
  const Value gate = tanh(add(x, multiply(x, multiply(x, x))));
  problem.output(transpose(multiply(x, gate), {0, 2, 3, 1}));
  EXPECT_EQ(kernel_count(), 1);
}

TEST_F(Passes, ResidualBlocksStayChannelsLast) {
  Value x = convolution(problem.input({1, 3, 8, 8}), 16, 3);
  for (int block = 0; block < 3; ++block) x = add(x, tanh(convolution(x, 16, 1)));
  problem.output(reduce(x, Reduce::Kind::Sum, {2, 3}, false));
  EXPECT_EQ(kernel_count(), 5);
}

TEST_F(Passes, ConversionAndConcatenationBecomeAPrologue) {
  const auto image = [&] { return cast(problem.input({1, 6, 8, 8}, DType::U8), DType::F32); };
  const Value x = multiply(concat({image(), image()}, 1), problem.weights({12, 1, 1}));
  problem.output(transpose(convolution(x, 16, 3), {0, 2, 3, 1}));
  EXPECT_EQ(kernel_count(), 1);
}

TEST_F(Passes, ABroadcastMapIsNotRecomputed) {
  problem.output(multiply(problem.input({50, 8}), tanh(problem.input({8}))));
  EXPECT_EQ(kernel_count(), 2);
}

TEST_F(Passes, Float16WeightsStayFloat16) {
  std::vector<Half> halves;
  for (int i = 0; i < 32 * 8; ++i) halves.emplace_back(i);
  const Value w = transpose(constant(problem.graph(), Tensor::of(DType::F16, {32, 8}, halves)), {1, 0});
  problem.output(matmul(problem.input({1, 8}), w));
  const Graph graph = optimised();
  ASSERT_EQ(graph.size(), 3);
  EXPECT_EQ(storage_type(graph[graph[2].operands[1].value->source]), DType::F16);
}

TEST_F(Passes, ARunOfLayersNeedsOnlyTwoBuffers) {
  Value x = problem.input({10, 32});
  for (int layer = 0; layer < 9; ++layer) x = matmul(x, problem.weights({32, 32}));
  problem.output(x);
  EXPECT_EQ(problem.schedule_for("x86-64-v3").arena_bytes, sizeof(float) * 2 * 10 * 32);
}

}  // namespace
}  // namespace camber::testing
