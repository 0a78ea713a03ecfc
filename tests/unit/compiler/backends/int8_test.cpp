// Quantised layers, whose sums are exact on every micro-kernel.

#include <algorithm>

#include "compiler/backends/problem.h"
#include "compiler/ir/contractions.h"

namespace camber::testing {
namespace {

using namespace ir;

class Int8 : public ::testing::TestWithParam<int> {
 protected:
  Problem problem{GetParam()};

  Value bytes(const Shape& shape) { return problem.input(shape, problem.one_of<DType>({DType::U8, DType::I8})); }

  // Marks the contraction that was just built.
  Value exactly(const Value& product, bool is_wide) {
    Node& node = problem.graph()[product.id];
    node.arithmetic = kInt16Arithmetic;
    node.dtype = is_wide ? DType::I32 : DType::F32;
    node.result = accumulator(node.dtype);
    return product;
  }

  Value quantised(const Value& x, double scale) {
    const DType type = problem.one_of<DType>({DType::U8, DType::I8});
    return elementwise(
        {x}, [&](const auto& v) { return cast(apply(Op::Round, {cast(v[0], DType::F32) * scale}) + 9, type); });
  }

  Value layer(const Value& x, int64_t outputs, int64_t side, int64_t stride = 1, int64_t groups = 1) {
    const Shape in = x.shape();
    const int64_t dilation = problem.between(1, 2);
    const Value left = centred_bytes(problem, x);
    const Value weights = whole_weights(problem, {outputs, in[3] / groups, side, side}, problem.one_in(5) ? 255 : 127);
    const Convolution window = {{stride, stride}, {dilation, dilation}, {side / 2, side / 2}, groups};
    return exactly(convolve(left, weights, window, {divide_up(in[1], stride), divide_up(in[2], stride)}),
                   groups < in[3] && problem.one_in(2));
  }
};

TEST_P(Int8, Matmuls) {
  for (const int64_t depth : {3, 30, 64, 192}) {
    const Value left = centred_bytes(problem, bytes({problem.one_of<int64_t>({1, 7, 45, 300}), depth}));
    const Value weights = whole_weights(problem, {depth, problem.one_of<int64_t>({5, 24, 70})}, 127);
    problem.output(exactly(matmul(left, weights), problem.one_in(2)));
  }
  problem.expect_agreement(0);
}

TEST_P(Int8, Convolutions) {
  for (const auto [channels, groups] : {std::pair<int64_t, int64_t>{3, 1}, {18, 1}, {64, 1}, {14, 2}, {20, 20}}) {
    const int64_t height = problem.between(3, 12);
    const int64_t width = problem.between(6, 40);
    const Value x = channels == 3 || problem.one_in(4) ? transpose(bytes({2, channels, height, width}), {0, 2, 3, 1})
                                                       : bytes({2, height, width, channels});
    const int64_t outputs = groups == channels ? groups : groups * problem.one_of<int64_t>({7, 16, 40});
    problem.output(layer(x, outputs, problem.between(2, 3), problem.between(1, 2), groups));
  }
  problem.expect_agreement(0);
}

TEST_P(Int8, SmallImagesWithManyChannels) {
  for (const auto [side, stride] : {std::pair<int64_t, int64_t>{7, 1}, {14, 1}, {14, 2}, {5, 1}})
    problem.output(layer(bytes({2, side + 1, side, 128}), 72, 3, stride, 1));
  problem.expect_agreement(0);
}

// The largest activations meet pairs of weights on both sides of what int16 holds, and the sums pass 2^24.
TEST_P(Int8, NoProductSaturates) {
  constexpr int64_t kDepth = 4096;
  const std::vector<std::array<float, 2>> pairs = {{64, 64},   {64, 65},     {-64, -64}, {-65, -64},
                                                   {127, 1},   {127, 2},     {-128, 0},  {-128, -1},
                                                   {127, 127}, {-128, -128}, {127, -128}};
  for (const int64_t gap : {2, 32}) {
    std::vector<float> weights(kDepth * 24, 63);
    for (int64_t k = 0; k < kDepth; k += gap) {
      for (int64_t i = 0; i < 2 * 24; ++i) weights[k * 24 + i] = pairs[i % 24 % pairs.size()][i / 24];
    }
    const Value x = problem.input(Tensor::of(DType::U8, {9, kDepth}, std::vector<uint8_t>(9 * kDepth, 255)));
    const Value right = constant(problem.graph(), Tensor::of(DType::F32, {kDepth, 24}, std::move(weights)));
    problem.output(exactly(matmul(cast(x, DType::F32), right), true));
  }
  problem.expect_agreement(0);
  if (gpu_target()) return;
  const codegen::Schedule schedule = problem.schedule_for("x86-64-v3");
  EXPECT_EQ(schedule.launches.at(0).groups[0].nodes[0].kernel->name, "integer_matmul");
  EXPECT_EQ(schedule.launches.at(1).groups[0].nodes[0].kernel->name, "int8_matmul");
}

// The first signs make the transformed inputs as large as they can be, and the second the results.
TEST_P(Int8, WinogradIsExactAtTheLimitsOfItsTypes) {
  constexpr int64_t kChannels = 115;
  const auto image = [&](const std::array<int, 4>& signs) {
    std::vector<float> values;
    for (int64_t i = 0; i < kChannels * 9 * 10; ++i)
      values.push_back(static_cast<float>(255 * signs[i / kChannels % 10 % 4] * signs[i / kChannels / 10 % 4]));
    return problem.input(Tensor::of(DType::F32, {1, 9, 10, kChannels}, std::move(values)));
  };
  problem.preferred_kernel = "integer_winograd";
  for (const float weight : {127.0F, -128.0F}) {
    const Value weights = constant(
        problem.graph(), Tensor::of(DType::F32, {5, kChannels, 3, 3}, std::vector<float>(kChannels * 45, weight)));
    for (const Value& x : {image({1, 1, -1, -1}), image({1, 1, 1, 1})})
      problem.output(exactly(convolve(x, weights, {}, {7, 8}), true));
  }
  problem.expect_agreement(0);
  // Results of 2^25 are too large for it.
  const std::vector<codegen::ScheduledLaunch> launches = problem.schedule_for("x86-64-v3").launches;
  const auto kernel = [](const codegen::ScheduledLaunch& launch) { return launch.groups[0].nodes[0].kernel->name; };
  EXPECT_EQ(std::ranges::count(launches, "integer_winograd", kernel), 2);
}

TEST_P(Int8, LevelsRoundToEvenAndSaturate) {
  const std::vector<float> steps = {0.5,    1.5,   2.5,  -0.5,  -9.5,  -10.5,  245.5, 246.5,    254.5,    255.5,
                                    -128.5, 118.5, 3e9F, -3e9F, 1e30F, -1e30F, NAN,   INFINITY, -INFINITY};
  const Value x = problem.input(Tensor::of(DType::F32, {std::ssize(steps)}, steps));
  for (const DType type : {DType::U8, DType::I8, DType::U16, DType::I16, DType::I32}) {
    const auto level = [&](const Expr& step) { return cast(apply(Op::Round, {step}) + 9, type); };
    problem.output(elementwise({x}, [&](const auto& v) { return level(v[0]); }));
    problem.output(elementwise({x}, [&](const auto& v) { return cast(level(v[0]), DType::F32); }));
    problem.output(elementwise({x}, [&](const auto& v) { return cast(cast(v[0], type), DType::F32); }));
  }
  problem.expect_agreement(0);
}

TEST_P(Int8, WideSumsOfTwoActivations) {
  const Value left = centred_bytes(problem, bytes({5, 2000}));
  problem.output(exactly(matmul(left, centred_bytes(problem, bytes({2000, 9}))), true));
  problem.expect_agreement(0);
}

TEST_P(Int8, ActivationsStayInBytesBetweenLayers) {
  const Value x = quantised(problem.input({1, 150, 150, 8}), 60);
  const Value expanded = quantised(layer(x, 48, 1), 0x1p-8);
  const Value filtered = quantised(layer(expanded, 48, 3, 1, 48), 0x1p-8);
  const Value narrowed = quantised(layer(filtered, 8, 1), 0x1p-9);
  const Value left = centred_bytes(problem, narrowed);
  const Value sum =
      elementwise({left, centred_bytes(problem, x)}, [](const auto& v) { return v[0] * 0.5 + v[1] * 0.25; });
  problem.output(quantised(layer(quantised(sum, 1), 8, 3, 2), 0x1p-9));
  problem.expect_agreement(0);
  if (gpu_target()) return;
  const codegen::Schedule schedule = problem.schedule_for("x86-64-v3");
  for (const Node& node : schedule.graph->nodes)
    EXPECT_TRUE(!node.result || is_byte(node.dtype)) << name_of(node.dtype);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Int8, seeds());

}  // namespace
}  // namespace camber::testing
