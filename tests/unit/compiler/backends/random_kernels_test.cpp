#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

class RandomKernels : public ::testing::TestWithParam<int> {
 protected:
  Problem problem{GetParam()};

  int64_t channel_count() { return problem.one_of<int64_t>({1, 3, 7, 16, 20, 33, 48, 70}); }

  void add_convolution(int64_t groups, int64_t inputs_per_group, int64_t outputs_per_group) {
    Convolution convolution{.groups = groups};
    Shape input = {problem.one_in(4) ? 2 : 1, 0, 0, groups * inputs_per_group};
    Shape weights = {groups * outputs_per_group, inputs_per_group, 0, 0};
    std::array<int64_t, 2> output_size = {};
    for (const int axis : {0, 1}) {
      weights[2 + axis] = problem.one_of<int64_t>({1, 1, 2, 3, 3, 5, 7});
      convolution.strides[axis] = problem.one_of<int64_t>({1, 1, 2, 3});
      convolution.dilations[axis] = problem.one_of<int64_t>({1, 1, 1, 2});
      const int64_t window = (weights[2 + axis] - 1) * convolution.dilations[axis] + 1;
      convolution.padding[axis] = problem.between(0, window);
      input[1 + axis] = problem.between(1, problem.one_in(3) ? 60 : 12);
      const int64_t padded = input[1 + axis] + convolution.padding[axis] + problem.between(0, window);
      output_size[axis] = std::max<int64_t>(padded - window, 0) / convolution.strides[axis] + 1;
    }
    const Value x = random_operand(problem, input);
    const double scale = 1 / std::sqrt(inputs_per_group * weights[2] * weights[3]);
    const Value w = problem.one_in(8)
                        ? elementwise({problem.input(weights)}, [&](const auto& v) { return v[0] * scale; })
                        : problem.weights(weights, scale);
    problem.output(with_random_epilogue(problem, convolve(x, w, convolution, {output_size[0], output_size[1]})),
                   to_string(input) + to_string(weights));
  }
};

TEST_P(RandomKernels, DenseAndGroupedConvolutions) {
  for (int i = 0; i < 12; ++i) {
    const int64_t groups = problem.one_of<int64_t>({1, 1, 2, 3});
    const int64_t inputs = channel_count();
    add_convolution(groups, inputs, channel_count());
  }
  problem.expect_agreement();
}

TEST_P(RandomKernels, DepthwiseConvolutions) {
  for (int i = 0; i < 10; ++i) {
    const int64_t groups = channel_count() + 1;
    add_convolution(groups, 1, problem.one_of<int64_t>({1, 1, 2, 3}));
  }
  problem.expect_agreement();
}

TEST_P(RandomKernels, NarrowGroups) {
  for (int i = 0; i < 8; ++i) {
    const int64_t groups = problem.between(2, 9);
    const int64_t inputs = problem.between(2, 9);
    add_convolution(groups, inputs, problem.one_of<int64_t>({1, 2, 4, 4, 8, 16}));
  }
  problem.expect_agreement();
  EXPECT_GT(nodes_taken_by("narrow_groups", problem.schedule_for("x86-64-v4")), 0);
}

TEST_P(RandomKernels, PatchEmbeddings) {
  const Value planes = transpose(problem.input({2, 3, 50, 70}), {0, 2, 3, 1});
  problem.output(convolve(planes, problem.weights({20, 3, 5, 16}, 0.06), {.strides = {7, 16}}, {7, 4}));
  problem.output(
      convolve(problem.input({2, 9, 11, 32}), problem.weights({40, 32, 2, 3}, 0.07), {.strides = {2, 3}}, {4, 3}));
  problem.expect_agreement();
  EXPECT_EQ(problem.launches_of("matmul"), 2);
}

TEST_P(RandomKernels, PointwiseConvolutions) {
  for (int i = 0; i < 6; ++i) {
    const Shape input = {problem.between(1, 2), problem.between(1, 40), problem.between(1, 40), channel_count()};
    const int64_t stride = problem.between(1, 2);
    const Value x = random_operand(problem, input);
    const Value w = problem.weights({channel_count(), input[3], 1, 1}, 0.2);
    const Value y =
        convolve(x, w, {.strides = {stride, stride}}, {divide_up(input[1], stride), divide_up(input[2], stride)});
    problem.output(with_random_epilogue(problem, y), to_string(input));
  }
  problem.expect_agreement();
}

TEST_P(RandomKernels, NarrowHeadsShareTheirKernels) {
  const Shape input = {1, problem.between(4, 30), problem.between(4, 30), channel_count() + 1};
  const Value x = problem.input(input);
  const auto finished = [&](const Value& y) {
    const int64_t form = problem.between(0, 3);
    return elementwise({y, problem.weights({y.shape()[3]})}, [&](const auto& v) {
      if (form == 0) return v[0];
      const Expr sum = v[0] + v[1];
      return form == 1 ? sum : form == 2 ? sum * apply(Op::Sigmoid, {sum}) : select(sum < 0, sum * v[1], sum);
    });
  };
  for (const int64_t columns : {int64_t{1}, problem.between(2, 4), int64_t{1}, problem.between(5, 10)}) {
    const Value y = finished(convolve(x, problem.weights({columns, input[3], 1, 1}, 0.2), {}, {input[1], input[2]}));
    const Value w = problem.weights({columns, 1, 3, 3});
    problem.output(finished(convolve(y, w, {.padding = {1, 1}, .groups = columns}, {input[1], input[2]})));
    if (problem.one_in(2)) problem.output(transpose(y, {0, 3, 1, 2}));
  }
  problem.expect_agreement();
  EXPECT_EQ(problem.launches_of("matmul"), 1);
  EXPECT_EQ(problem.launches_of("depthwise") + problem.launches_of("convolution"), 1);
}

TEST_P(RandomKernels, NarrowHeadsMayEndInTableLookups) {
  const Value x = problem.input({problem.between(16, 40), 8});
  for (const int64_t columns : {2, 3}) {
    const Value table = problem.weights({2});
    problem.output(elementwise({matmul(x, problem.weights({8, columns}))},
                               [&](const auto& v) { return table.at({lookup(cast(0 < v[0], DType::I64), 2)}); }));
  }
  problem.expect_agreement();
}

TEST_P(RandomKernels, AHugeInputReachesOnlyTheWindowsThatHoldIt) {
  const Value noise = problem.input({1, 32, 32, 32});
  const Value x = map(problem.graph(), noise.shape(), DType::F32, [&](const Indices& at) {
    return select(in_range(at[2], 9), literal(DType::F32, -1e9), noise.at(at));
  });
  const Value y = convolve(x, problem.weights({32, 32, 3, 3}, 0.06), {.padding = {1, 1}}, {32, 32});
  problem.output(slice(y, 2, 10, 22));
  problem.expect_agreement();
}

TEST_P(RandomKernels, LongAndSpreadOutDepthwiseFilters) {
  for (const auto [taps, stride, dilation] : {std::array<int64_t, 3>{256, 1, 1}, {3, 1, 8192}, {4, 1000, 1}}) {
    const Convolution convolution{{1, stride}, {1, dilation}, {0, taps / 2 * dilation}, 19};
    const Value x = problem.input({1, 1, 9000, 19});
    problem.output(convolve(x, problem.weights({19, 1, 1, taps}, 0.1), convolution, {1, 9000 / stride}));
  }
  problem.expect_agreement();
}

TEST_P(RandomKernels, AbsurdScratchIsRefused) {
  const Convolution convolution{.dilations = {8000, 8000}, .padding = {8000, 8000}};
  problem.output(convolve(problem.input({1, 8, 8, 8}), problem.weights({8, 8, 3, 3}), convolution, {8, 8}));
  EXPECT_THROW(problem.run_everywhere(), Error);
}

TEST_P(RandomKernels, Products) {
  for (int i = 0; i < 14; ++i) {
    const int64_t depth = problem.one_of<int64_t>({1, 2, 17, 64, 301});
    Shape left = {problem.one_of<int64_t>({1, 1, 2, 9, 31, 250}), depth};
    Shape right = {depth, problem.one_of<int64_t>({1, 5, 16, 55, 130, 264})};
    if (problem.one_in(3)) left.insert(left.begin(), {2, problem.one_in(2) ? 3 : 1});
    if (problem.one_in(3)) right.insert(right.begin(), 3);
    const Value a = problem.one_in(8) ? problem.weights(left) : random_operand(problem, left);
    const Value b = problem.one_in(3) ? random_operand(problem, right) : problem.weights(right, 1 / std::sqrt(depth));
    problem.output(with_random_epilogue(problem, matmul(a, b)), to_string(left) + to_string(right));
  }
  problem.expect_agreement(1e-4);
}

TEST_P(RandomKernels, SumsOverAFlatFrameDoNotDrift) {
  for (const float level : {0.1F, 130.0F / 255, 0.7F}) {
    const Value flat = problem.input(Tensor::of(DType::F32, {3600, 4}, std::vector(14'400, level)));
    problem.output(reduce(flat, Reduce::Kind::Sum, {0, 1}, false));
    problem.output(reduce(flat, Reduce::Kind::Sum, {0}, false));
  }
  problem.expect_agreement(1e-6);
}

TEST_P(RandomKernels, Reductions) {
  for (int i = 0; i < 16; ++i) {
    Shape shape(problem.between(1, 4));
    for (int64_t& extent : shape) extent = problem.one_of<int64_t>({1, 2, 5, 16, 19});
    if (problem.one_in(4)) shape = {problem.between(1, 3), 20'001, problem.between(1, 3)};
    std::vector<int> axes = problem.permutation(static_cast<int>(shape.size()));
    axes.resize(problem.between(1, std::ssize(axes)));
    const auto kind = problem.one_of<Reduce::Kind>({Reduce::Kind::Sum, Reduce::Kind::Min, Reduce::Kind::Max});
    const Value x = problem.one_in(4) ? problem.input(shape, DType::I32) : random_operand(problem, shape);
    const Value y = reduce(x, kind, axes, true);
    problem.output(y.dtype() == DType::F32 ? with_random_epilogue(problem, y) : y, to_string(shape));
  }
  problem.expect_agreement(5e-4);
}

TEST_P(RandomKernels, ReductionsOfTwoValues) {
  for (const Shape& shape : {Shape{1, 7, 1}, {50, 197, 1}, {3, 19, 40}, {600, 2, 1}, {2, 20'001, 3}, {1, 64, 1024}}) {
    const Value x = random_operand(problem, shape);
    for (const Reduce::Kind kind : {Reduce::Kind::Moments, Reduce::Kind::Softmax}) {
      // A large mean must cost no precision, and a run of masked terms must add nothing.
      const auto term = [&](const Indices& at, const Indices& inner) {
        const Expr value = x.at({at[0], inner[0], at[1]});
        return kind == Reduce::Kind::Moments
                   ? value + 100
                   : select(in_range(inner[0], shape[1] / 2), literal(DType::F32, -INFINITY), value * 20);
      };
      problem.output(reduce(problem.graph(), kind, {shape[0], shape[2]}, {shape[1]}, DType::F32, term),
                     to_string(shape));
    }
  }
  const Value x = problem.input({3, 100});
  problem.output(reduce(
      problem.graph(), Reduce::Kind::Moments, {3}, {100}, DType::F32, [&](const Indices& at, const Indices& inner) {
        return select(in_range(inner[0] - at[0] * 40, 1), literal(DType::F32, INFINITY), x.at({at[0], inner[0]}));
      }));
  problem.expect_agreement(1e-4);
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomKernels, seeds());

}  // namespace
}  // namespace camber::testing
