#include <gmock/gmock.h>

#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;
using ::testing::HasSubstr;

class TensorCores : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (!gpu_target().value_or("").starts_with("cuda") || gpu_target() == "cuda:sm_75")
      GTEST_SKIP() << "CAMBER_TEST_TARGET names no CUDA target with asynchronous copies";
  }

  static Value dense(Problem& problem, const Value& x, int64_t columns) {
    const int64_t depth = x.shape().back();
    return matmul(x, problem.weights({depth, columns}, 1 / std::sqrt(depth)));
  }

  // Every seventh row is multiplied by `factor`, a power of two.
  static Value with_rows_scaled(const Value& x, double factor) {
    return map(*x.graph, x.shape(), DType::F32, [&](const Indices& at) {
      return select(in_range(at[at.size() - 2] % 7, 1), x.at(at) * factor, x.at(at));
    });
  }

  static void expect_agreement_by(Problem& problem, const std::string& kernel, Precision precision) {
    problem.preferred_kernel = kernel;
    EXPECT_THAT(describe(problem.schedule_for(*gpu_target(), precision)), HasSubstr(kernel));
    problem.expect_agreement(precision == Precision::Fast ? 1e-2 : 2e-5, precision);
  }

  static constexpr double kHuge = 0x1p40;
};

TEST_P(TensorCores, DeepProductsWithFewResultsAreSplit) {
  for (const Precision precision : {Precision::Fast, Precision::Exact}) {
    Problem problem(GetParam());
    const Value x = problem.input({problem.between(40, 70), 4096});
    problem.output(with_random_epilogue(problem, dense(problem, x, problem.one_of<int64_t>({104, 128, 130}))));
    const Value image = problem.input({1, 8, problem.between(7, 9), 512});
    const Value weights = problem.weights({64, 512, 3, 3}, 0.015);
    problem.output(with_random_epilogue(problem, convolve(image, weights, {.padding = {1, 1}}, {8, image.shape()[2]})));
    const codegen::Schedule schedule = problem.schedule_for(*gpu_target(), precision);
    EXPECT_EQ(schedule.launches.back().groups.size(), 2);
    EXPECT_EQ(schedule.launches.back().groups[0].nodes[0].kernel->name, "map");
    problem.expect_agreement(precision == Precision::Fast ? 1e-2 : 2e-5, precision);
  }
}

TEST_P(TensorCores, FastLayersTakeActivationsPastFloat16) {
  for (const std::string kernel : {"mma_matmul", "pipelined_matmul"}) {
    Problem problem(GetParam());
    const Value x = with_rows_scaled(problem.input({problem.between(100, 130), 96}), kHuge);
    problem.output(with_rows_scaled(dense(problem, dense(problem, x, 128), problem.between(90, 100)), 1 / kHuge));
    const Value image = with_rows_scaled(problem.input({1, 20, 21, 16}), kHuge);
    const Value filtered = convolve(image, problem.weights({32, 16, 5, 1}, 0.1), {.padding = {2, 0}}, {20, 21});
    problem.output(with_rows_scaled(filtered, 1 / kHuge));
    const Value right = transpose(with_rows_scaled(problem.input({130, 80}), kHuge), {1, 0});
    const Value product =
        matmul(elementwise({problem.input({110, 80})}, [](const auto& v) { return v[0] / 8; }), right);
    problem.output(with_rows_scaled(transpose(product, {1, 0}), 1 / kHuge));
    expect_agreement_by(problem, kernel, Precision::Fast);
  }
}

TEST_P(TensorCores, FastPoolsReadFloat16AndItsShadow) {
  Problem problem(GetParam());
  const Value image = problem.input({1, 20, 21, 16});
  const Value filtered = convolve(image, problem.weights({32, 16, 5, 1}, 0.1), {.padding = {2, 0}}, {20, 21});
  const Value scaled = with_rows_scaled(filtered, kHuge);
  problem.output(reduce(scaled, Reduce::Kind::Max, {1}, false));
  expect_agreement_by(problem, "pipelined_matmul", Precision::Fast);
  const auto graph = problem.schedule_for("cuda:sm_90", Precision::Fast).graph;
  EXPECT_EQ(std::ranges::find_if(graph->nodes, &Node::is<Convolution>)->dtype, DType::F16);
}

TEST_P(TensorCores, FastAttentionTakesActivationsPastFloat16) {
  for (const std::string kernel : {"mma_attention", "pipelined_attention"}) {
    Problem problem(GetParam());
    const auto scaled = [&](double factor) {
      return elementwise({problem.input({2, 190, 16})}, [&](const auto& v) { return v[0] * factor; });
    };
    const auto attend = [&](const Value& queries, const Value& keys, const Value& values) {
      const Value scores = matmul(queries, transpose(keys, {0, 2, 1}));
      const Value powers = elementwise({scores, reduce(scores, Reduce::Kind::Max, {2}, true)},
                                       [](const auto& v) { return apply(Op::Exp, {v[0] - v[1]}); });
      return matmul(elementwise({powers, reduce(powers, Reduce::Kind::Sum, {2}, true)},
                                [](const auto& v) { return v[0] / v[1]; }),
                    values);
    };
    // A scale that is an input cannot be seen to be too large.
    const auto times = [&](const Value& x, float factor) {
      const Value scale = problem.input(Tensor::of(DType::F32, {1}, std::vector{factor}));
      return elementwise({x, scale}, [](const auto& v) { return v[0] * v[1]; });
    };
    problem.output(attend(times(scaled(1), 0x1p20), times(scaled(1), 0x1p-22), scaled(1)));
    problem.output(attend(times(scaled(1), 0x1p-22), times(scaled(1), 0x1p20), scaled(1)));
    problem.output(times(attend(scaled(0.5), scaled(0.5), times(scaled(1), 0x1p20)), 0x1p-20));
    expect_agreement_by(problem, kernel, Precision::Fast);
  }
}

TEST_P(TensorCores, AttentionTakesAnyNumberOfKeysAndAnyHead) {
  Problem problem(GetParam());
  for (const int64_t head : {problem.between(1, 8) * 8, problem.between(9, 16) * 8, problem.between(5, 70)}) {
    const Shape queries = {1, problem.between(2, 3), problem.between(70, 150), head};
    problem.output(random_attention(problem, queries, problem.between(470, 600), problem.one_in(2) ? head : 24));
  }
  expect_agreement_by(problem, "pipelined_attention", Precision::Fast);
}

TEST_P(TensorCores, ExactKeepsInfinitiesAndTinyValues) {
  Problem problem(GetParam());
  const Value x = problem.input({70, 100});
  const Value weights = problem.weights({100, 50}, 0.1);
  problem.output(
      matmul(elementwise({x}, [](const auto& v) { return select(v[0] < -1.99, v[0] / 0.0, v[0]); }), weights));
  problem.output(matmul(x, elementwise({problem.input({100, 50})},
                                       [](const auto& v) { return select(1.99 < v[0], v[0] / 0.0, v[0] / 8); })));
  problem.output(with_rows_scaled(matmul(with_rows_scaled(x, 0x1p-90), weights), 0x1p90));
  expect_agreement_by(problem, "tf32_matmul", Precision::Exact);
}

INSTANTIATE_TEST_SUITE_P(Seeded, TensorCores, seeds());

}  // namespace
}  // namespace camber::testing
