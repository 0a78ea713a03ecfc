#include <algorithm>
#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

class GpuKernels : public ::testing::TestWithParam<int> {
 protected:
  Problem problem{GetParam()};

  void SetUp() override {
    if (!gpu_target()) GTEST_SKIP() << "CAMBER_TEST_TARGET names no GPU";
  }

  Value dense(const Value& x, int64_t columns) {
    const int64_t depth = x.shape().back();
    return matmul(x, problem.weights({depth, columns}, 1 / std::sqrt(depth)));
  }

  static Value softmax(const Value& x) {
    const std::vector last = {static_cast<int>(x.shape().size()) - 1};
    const Value powers = elementwise({x, reduce(x, Reduce::Kind::Max, last, true)},
                                     [](const auto& v) { return apply(Op::Exp, {v[0] - v[1]}); });
    return elementwise({powers, reduce(powers, Reduce::Kind::Sum, last, true)},
                       [](const auto& v) { return v[0] / v[1]; });
  }

  void expect_fast_agreement() {
    problem.expect_agreement(1e-2, Precision::Fast);
    const auto uses_tensor_cores = [](const Launch& launch) {
      return launch.label.starts_with("mma_matmul") || launch.label.starts_with("pipelined_matmul");
    };
    EXPECT_EQ(std::ranges::any_of(problem.launches(), uses_tensor_cores), gpu_target() != "opencl");
  }
};

TEST_P(GpuKernels, FastProducts) {
  problem.preferred_kernel = problem.one_in(3) ? "mma_matmul" : "pipelined_matmul";
  for (int i = 0; i < 6; ++i) {
    const int64_t depth = problem.one_of<int64_t>({16, 27, 100, 256, 1030});
    const int64_t columns = problem.one_of<int64_t>({8, 30, 55, 96, 264});
    Shape left = {std::max<int64_t>((1 << 20) / depth / columns, 5) + problem.between(1, 40), depth};
    Shape right = {depth, columns};
    if (problem.one_in(3)) left.insert(left.begin(), 2);
    if (problem.one_in(4)) right.insert(right.begin(), 2);
    const Value a = random_operand(problem, left);
    const Value b = problem.one_in(4) ? elementwise({random_operand(problem, right)},
                                                    [&](const auto& v) { return v[0] * (1 / std::sqrt(depth)); })
                                      : problem.weights(right, 1 / std::sqrt(depth));
    const Value y = with_random_epilogue(problem, matmul(a, b));
    problem.output(problem.one_in(2) ? y : dense(y, 200), to_string(left) + to_string(right));
  }
  expect_fast_agreement();
}

TEST_P(GpuKernels, FastConvolutions) {
  problem.preferred_kernel = problem.one_in(3) ? "mma_matmul" : "pipelined_matmul";
  for (int i = 0; i < 4; ++i) {
    const Shape input = {problem.between(1, 2), problem.between(30, 40), problem.between(30, 40),
                         problem.one_of<int64_t>({3, 12, 24, 34})};
    const Shape weights = {problem.one_of<int64_t>({40, 64, 70}), input[3], 3, problem.one_of<int64_t>({3, 5})};
    const Convolution convolution{
        {1, problem.between(1, 2)}, {problem.between(1, 2), 1}, {problem.between(0, 2), problem.between(0, 2)}};
    const Value x = random_operand(problem, input);
    const Value y = convolve(x, problem.weights(weights, 1 / std::sqrt(9 * input[3])), convolution,
                             {input[1], input[2] / convolution.strides[1]});
    problem.output(with_random_epilogue(problem, y), to_string(input) + to_string(weights));
  }
  expect_fast_agreement();
}

// A mean of many results hides their rounding, unless it leans one way.
TEST_P(GpuKernels, FastRoundsToNearestBetweenLayers) {
  const Value positive = elementwise({problem.input({64, 256})}, [](const auto& v) { return v[0] + 3; });
  const auto means = [&](int64_t columns) {
    std::vector elements(256 * columns, 1.0F / 256);
    elements.back() = 0;  // equal elements become a literal
    return constant(problem.graph(), Tensor::of(DType::F32, {256, columns}, elements));
  };
  const Value varied =
      elementwise({matmul(positive, means(256)), problem.input({64, 256})}, [](const auto& v) { return v[0] + v[1]; });
  problem.output(matmul(varied, means(64)));
  problem.expect_agreement(7e-5, Precision::Fast);
}

TEST_P(GpuKernels, FastLayersOfOneGroupAgree) {
  const Value image = problem.input({1, 64, 64, 16});
  const Value blurred = convolve(image, problem.weights({16, 1, 3, 3}, 0.3), {{1, 1}, {1, 1}, {1, 1}, 16}, {64, 64});
  problem.output(convolve(blurred, problem.weights({16, 16, 1, 1}, 0.25), {{1, 1}, {1, 1}, {0, 0}}, {64, 64}));
  problem.expect_agreement(1e-2, Precision::Fast);
}

TEST_P(GpuKernels, LargeProductsGoThroughSharedMemory) {
  problem.preferred_kernel = "shared_matmul";
  for (int i = 0; i < 3; ++i) {
    const int64_t columns = problem.one_of<int64_t>({16, 30, 96, 264});
    const Shape shape = {300'000 / columns + problem.between(0, 40), problem.one_of<int64_t>({16, 27, 100})};
    problem.output(with_random_epilogue(problem, dense(random_operand(problem, shape), columns)), to_string(shape));
  }
  const Value image = random_operand(problem, {1, 90, problem.between(80, 90), problem.one_of<int64_t>({3, 12})});
  const Value weights = problem.weights({40, image.shape()[3], 3, 3}, 0.1);
  problem.output(convolve(image, weights, {{1, 1}, {1, 1}, {1, 1}}, {90, image.shape()[2]}));
  problem.expect_agreement();
  EXPECT_NE(describe(problem.schedule_for(*gpu_target())).find("shared_matmul"), std::string::npos);
}

TEST_P(GpuKernels, WeightsOutsideFloat16KeepFloat32) {
  for (const float weight : {1e5F, 1e-7F}) {
    std::vector elements(128 * 128, weight);
    elements[0] = problem.one_in(2) ? weight : 0;  // equal elements become a literal
    const Value weights = constant(problem.graph(), Tensor::of(DType::F32, {128, 128}, elements));
    problem.output(
        elementwise({matmul(problem.input({128, 128}), weights)}, [&](const auto& v) { return v[0] / weight; }));
  }
  problem.expect_agreement(1e-4, Precision::Fast);
}

TEST_P(GpuKernels, FastPassesOnActivationsPastFloat16) {
  const auto times = [](const Value& x, double factor) {
    return elementwise({x}, [&](const auto& v) { return v[0] * factor; });
  };
  const Value huge = times(dense(problem.input({128, 128}), 128), 0x1p20);
  problem.output(times(dense(huge, 128), 0x1p-20));
  problem.expect_agreement(1e-2, Precision::Fast);
}

TEST_P(GpuKernels, LongSumsOfAlikeTermsDoNotDrift) {
  const Value flat = problem.input(Tensor::of(DType::F32, {100'000, 4}, std::vector(400'000, 0.7F)));
  problem.output(reduce(flat, Reduce::Kind::Sum, {0, 1}, false));
  problem.output(reduce(flat, Reduce::Kind::Sum, {0}, false));
  problem.output(matmul(transpose(flat, {1, 0}), flat));
  problem.output(softmax(reshape(flat, {400'000})));
  problem.expect_agreement(5e-5);
}

TEST_P(GpuKernels, AttentionOverFewTokensIsOneLaunch) {
  const int64_t tokens = problem.between(5, 20);
  const Value scores = matmul(problem.input({4, tokens, 32}), transpose(problem.input({4, tokens, 32}), {0, 2, 1}));
  problem.output(matmul(softmax(scores), problem.input({4, tokens, 32})));
  problem.expect_agreement();
  EXPECT_EQ(problem.launches().size(), 1);
}

TEST_P(GpuKernels, AttentionOverManyTokensIsOneLaunch) {
  problem.output(random_attention(problem, {1, 2, problem.between(190, 260), 24}, problem.between(190, 300), 40));
  problem.output(random_attention(problem, {10, 3, 50, 32}, 49, 7));
  for (const auto& [tolerance, precision] : {std::pair(2e-5, Precision::Exact), {1e-2, Precision::Fast}}) {
    problem.expect_agreement(tolerance, precision);
    EXPECT_EQ(problem.launches().size(), gpu_target() == "opencl" ? 2 : 1);
  }
}

TEST_P(GpuKernels, SoftmaxOfAnyShapeAgrees) {
  for (const Shape& shape : {Shape{4421, 2}, {3, 50'000}, {60, 77, 3}, {1, 1000}, {problem.between(1, 3000), 197}}) {
    const Value x = random_operand(problem, shape);
    problem.output(softmax(x), to_string(shape));
    if (problem.one_in(2)) problem.output(x);
  }
  problem.expect_agreement();
}

TEST_P(GpuKernels, SiblingHeadsShareTheirLaunches) {
  const Value features = problem.input({1, 512});
  for (int head = 0; head < 10; ++head) problem.output(dense(dense(features, 256), problem.between(1, 300)));
  problem.expect_agreement();
  EXPECT_EQ(problem.launches().size(), 2);
}

TEST_P(GpuKernels, HundredsOfSourcesAreJoined) {
  std::vector<Value> pieces;
  for (int i = 0; i < 300; ++i) pieces.push_back(problem.input({2, problem.between(1, 3)}));
  problem.output(concat(pieces, 1));
  problem.expect_agreement(0);
}

TEST_P(GpuKernels, LongRowsAreSortedByMerging) {
  for (const bool descending : {false, true}) {
    const int64_t length = problem.between(600, 5000);
    // Rounding makes many keys equal, and some are NaN or infinite.
    const Value keys = elementwise({problem.input({3, length})}, [](const auto& v) {
      const Expr rounded = apply(Op::Round, {v[0] * 30});
      return select(rounded < -55, rounded * 0 / 0.0, select(apply(Op::Abs, {rounded}) < 3, rounded / 0.0, rounded));
    });
    problem.output(sort(keys, 1, length, descending));
    problem.output(sort(keys, 1, problem.between(1, 400), descending));
    problem.output(sort(problem.input({length, 2}, DType::I8), 0, length - 1, descending));
  }
  problem.expect_agreement(0);
}

TEST_P(GpuKernels, ScattersKeepTheOrderOfUpdatesToOnePlace) {
  const Value updates = problem.input({problem.between(20, 40), 50});
  const Value places = problem.input(updates.shape());
  const auto offset = [&](const Indices& at) { return cast(places.at(at) * 200 + 300, DType::I64); };
  problem.output(scatter(problem.input({20, 30}), updates, offset));
  problem.output(scatter(problem.input({20, 30}), updates, offset, Reduce::Kind::Sum));
  problem.expect_agreement(1e-6);
}

INSTANTIATE_TEST_SUITE_P(Seeded, GpuKernels, seeds());

}  // namespace
}  // namespace camber::testing
