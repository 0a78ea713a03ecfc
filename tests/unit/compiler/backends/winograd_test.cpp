// Both forms of Winograd's algorithm. `exact` takes the small one, which must therefore bear awkward data.

#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

class Winograd : public ::testing::TestWithParam<int> {
 protected:
  Problem problem{GetParam()};

  void SetUp() override { problem.preferred_kernel = "small_winograd"; }

  // Noise between -1 and 1, but for what `special` makes of each element.
  Tensor noise(const Shape& shape, const std::function<double(int64_t offset, double value)>& special) {
    std::vector<float> elements(element_count(shape));
    for (int64_t offset = 0; float& element : elements)
      element = static_cast<float>(special(offset++, static_cast<double>(problem.between(-999, 999)) / 999));
    return Tensor::of(DType::F32, shape, std::move(elements));
  }

  // The first row of taps and one more are zero, as in a causal filter.
  Value causal_weights() {
    return constant(problem.graph(),
                    noise({32, 32, 3, 3}, [](int64_t offset, double value) { return offset % 9 < 4 ? 0 : value / 4; }));
  }
};

TEST_P(Winograd, TheLargeFormServesFast) {
  problem.preferred_kernel = "winograd";
  for (int i = 0; i < 4; ++i) {
    const Shape input = {problem.between(1, 2), problem.between(27, 50), problem.between(27, 50),
                         problem.between(40, 70)};
    const Convolution convolution{.padding = {problem.between(0, 2), problem.between(0, 2)}};
    const Value x = random_operand(problem, input);
    const Value w =
        problem.weights({i == 0 ? 270 : problem.between(40, 70), input[3], 3, 3}, 1 / std::sqrt(9 * input[3]));
    const Value y = convolve(x, w, convolution, {input[1] - problem.between(0, 2), input[2] + problem.between(0, 1)});
    problem.output(with_random_epilogue(problem, y), to_string(input));
  }
  problem.expect_agreement(1e-4, Precision::Fast);
  EXPECT_EQ(problem.launches_of("winograd"), 4);
}

TEST_P(Winograd, TheSmallFormTakesAnySize) {
  const std::vector<Shape> inputs = {{1, 1, 1, 8},    {2, 7, 7, 192},
                                     {1, 2, 9, 17},   {1, 3, 701, 64},
                                     {2, 45, 38, 24}, {1, problem.between(1, 30), problem.between(1, 30), 70}};
  for (const Shape& input : inputs) {
    const Convolution convolution{.padding = {problem.between(0, 2), problem.between(0, 2)}};
    const Value w =
        problem.weights({problem.one_of<int64_t>({3, 24, 50, 64}), input[3], 3, 3}, 1 / std::sqrt(9 * input[3]));
    const Value y =
        convolve(random_operand(problem, input), w, convolution, {input[1], input[2] + problem.between(0, 1)});
    problem.output(with_random_epilogue(problem, y), to_string(input));
  }
  problem.expect_agreement();
  EXPECT_EQ(problem.launches_of("small_winograd"), std::ssize(inputs));
}

TEST_P(Winograd, ASpikeOfAnySizeLeavesTheResultsThatGiveItNoWeight) {
  const Value weights = causal_weights();
  for (const double spike : {60.0, 1e2, 2e3, 3e4, 1e9, -3e38}) {
    const auto spiky = [&](int64_t offset, double value) { return offset % 9973 == 500 ? spike : value; };
    problem.output(convolve(problem.input(noise({1, 41, 23, 32}, spiky)), weights, {.padding = {1, 1}}, {41, 23}));
  }
  problem.expect_agreement(5e-4);
  EXPECT_EQ(problem.launches_of("small_winograd"), 6);
}

TEST_P(Winograd, SoDoesARowThatIsLargeInEveryChannel) {
  const auto causal = [](int64_t offset, double value) { return offset % 9 > 4 ? 0 : (value + 1) / 2; };
  const Value weights = constant(problem.graph(), noise({16, 256, 3, 3}, causal));
  for (const double size : {1.9, 3.9, 7.9, 500.0}) {
    const auto row = [&](int64_t offset, double value) { return offset / 256 / 12 == 5 ? size * (value + 3) / 4 : 0; };
    problem.output(convolve(problem.input(noise({1, 10, 12, 256}, row)), weights, {.padding = {1, 1}}, {10, 12}));
  }
  problem.expect_agreement(5e-4);
  EXPECT_EQ(problem.launches_of("small_winograd"), 4);
}

TEST_P(Winograd, InfinitiesKeepTheirSigns) {
  const Value weights =
      constant(problem.graph(), noise({32, 32, 3, 3}, [](int64_t, double value) { return (value + 2) / 99; }));
  for (const float special : {-INFINITY, NAN}) {
    const auto one = [&](int64_t offset, double value) { return offset == 4321 ? special : value; };
    problem.output(convolve(problem.input(noise({1, 20, 21, 32}, one)), weights, {.padding = {1, 1}}, {20, 21}));
  }
  problem.expect_agreement();
  EXPECT_EQ(problem.launches_of("small_winograd"), 2);
}

TEST_P(Winograd, FiltersThatOnlyShiftKeepEveryBit) {
  const auto shift = [](int64_t offset, double) { return offset % (33 * 9) == 1 ? 1 : 0; };
  const Value weights = constant(problem.graph(), noise({32, 32, 3, 3}, shift));
  problem.output(convolve(problem.input({1, 20, 21, 32}), weights, {.padding = {1, 1}}, {20, 21}));
  problem.expect_agreement(0);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Winograd, seeds());

}  // namespace
}  // namespace camber::testing
