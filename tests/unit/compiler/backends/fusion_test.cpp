// Tensors large enough to be computed band by band.

#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

class FusionGroups : public ::testing::TestWithParam<int> {
 protected:
  Problem problem{GetParam()};

  Value convolved(const Value& x, int64_t channels, int64_t size, int64_t groups) {
    const Shape& shape = x.shape();
    const int64_t stride = shape[1] > 200 && problem.one_in(3) ? 2 : 1;
    const int64_t dilation = problem.between(1, 2);
    const int64_t padding = size / 2 * dilation + (size > 1 && problem.one_in(4) ? 4 : 0);
    const Value w = problem.weights({channels, shape[3] / groups, size, size},
                                    std::sqrt(groups) / std::sqrt(size * size * shape[3]));
    return convolve(x, w, {{stride, 1}, {dilation, dilation}, {padding, padding}, groups},
                    {divide_up(shape[1], stride), shape[2]});
  }

  Value pooled(const Value& x) {
    Shape shape = x.shape();
    shape[1] /= 2;
    return reduce(
        problem.graph(), Reduce::Kind::Max, shape, {2}, DType::F32,
        [&](const Indices& at, const Indices& tap) { return x.at({at[0], at[1] * 2 + tap[0], at[2], at[3]}); });
  }

  Value grown_from(const Value& x) {
    const int64_t channels = x.shape()[3];
    switch (problem.between(0, 7)) {
      case 0: return convolved(x, problem.between(12, 24), 3, 1);
      case 1:
      case 2: return convolved(x, problem.between(20, 50), 1, 1);
      case 3: return x.shape()[1] > 200 ? pooled(x) : concat({x, x}, 1);
      case 4: return slice(x, 1, x.shape()[1] - 1, x.shape()[1], -1);
      case 5: {
        const Value y = convolved(x, channels, 3, channels);
        return y.shape() != x.shape()
                   ? y
                   : elementwise({x, y}, [](const auto& v) { return v[0] + apply(Op::Tanh, {v[1]}); });
      }
      default: return convolved(x, channels, problem.one_in(2) ? 3 : 5, channels);
    }
  }
};

TEST_P(FusionGroups, ChainsOfLayersAgreeWithTheInterpreter) {
  for (int chain = 0; chain < 3; ++chain) {
    Value x = problem.input(
        {chain + 1, problem.between(300, 450) / (chain + 1), problem.between(40, 60), problem.between(17, 30)});
    for (int layer = 0; layer < (chain == 0 ? 14 : 7); ++layer) x = grown_from(x);
    problem.output(x);
  }
  problem.expect_agreement(1e-4);
  EXPECT_GT(problem.launches_of("fused"), 0);
}

TEST_P(FusionGroups, AttentionOverManyHeadsAgrees) {
  for (const Shape& heads : {Shape{3, 1, 301}, {2, 5, 197}, {40, 3, 49}, {700, 1, 21}}) {
    const int64_t tokens = heads[2] + problem.between(0, 9);
    problem.output(random_attention(problem, {heads[0], heads[1], tokens, 8}, tokens, 8), to_string(heads));
  }
  problem.expect_agreement();
  EXPECT_EQ(problem.launches_of("fused"), 4);
}

TEST_P(FusionGroups, TheArenaHoldsNoScoresOfAnyHead) {
  for (const Shape& shape : {Shape{1, 12, 1024, 64}, {8, 6, 577, 64}, {1, 2, 16'384, 64}, {1, 4, 2048, 128}}) {
    problem = Problem(GetParam());
    problem.output(random_attention(problem, shape, shape[2], shape[3]));
    for (const std::string target : {"x86-64-v3", "aarch64", "cuda:sm_90", "cuda:sm_90=fast", "opencl"})
      EXPECT_LT(problem.schedule_for(target).arena_bytes, 4 * byte_size(DType::F32, shape))
          << target << to_string(shape);
  }
}

TEST_P(FusionGroups, ABatchFusesAsOnePictureDoes) {
  for (const int64_t batch : {1, 8}) {
    problem = Problem(GetParam());
    const Value wide = convolved(problem.input({batch, 112, 112, 16}), 96, 1, 1);
    problem.output(convolved(convolved(wide, 96, 3, 96), 24, 1, 1));
    EXPECT_EQ(problem.schedule_for("x86-64-v3").arena_bytes, 0) << batch;
  }
}

TEST_P(FusionGroups, AttentionNeverStoresItsScores) {
  const int64_t tokens = problem.between(900, 1100);
  const Value scores = matmul(problem.input({tokens, 5}), problem.input({5, tokens}));
  const Value powers = elementwise({scores, reduce(scores, Reduce::Kind::Max, {1}, true)},
                                   [](const auto& v) { return apply(Op::Exp, {v[0] - v[1]}); });
  const Value weights =
      elementwise({powers, reduce(powers, Reduce::Kind::Sum, {1}, true)}, [](const auto& v) { return v[0] / v[1]; });
  problem.output(matmul(problem.input({20, tokens}), transpose(weights, {1, 0})));
  problem.expect_agreement();
  EXPECT_EQ(problem.launches_of("fused"), 1);
  EXPECT_EQ(problem.launches_of("matmul") + problem.launches_of("reduce"), 0);
}

INSTANTIATE_TEST_SUITE_P(Seeded, FusionGroups, seeds());

}  // namespace
}  // namespace camber::testing
