// Chains and diamonds of views, maps and anchors, which is where layout and fusion can go wrong.

#include <algorithm>
#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

class RandomGraphs : public ::testing::TestWithParam<int> {
 protected:
  Problem problem{GetParam()};
  std::vector<Value> values;

  int any_axis(const Value& x) { return static_cast<int>(problem.between(0, x.rank() - 1)); }

  Value regrouped(const Value& x) {
    Shape shape(problem.between(1, 4), 1);
    for (int64_t rest = x.size(), factor = 2; rest > 1; ++factor) {
      for (; rest % factor == 0; rest /= factor) shape[problem.between(0, std::ssize(shape) - 1)] *= factor;
    }
    return reshape(x, shape);
  }

  Value sliced(const Value& x) {
    const int axis = any_axis(x);
    const int64_t extent = x.shape()[axis];
    if (problem.one_in(3)) return slice(x, axis, extent - 1, extent, -1);
    const int64_t step = problem.between(1, 2);
    const int64_t start = problem.between(0, extent / 3);
    return slice(x, axis, start, divide_up(extent - start, step), step);
  }

  // A maximum over windows of three, with padding.
  Value pooled(const Value& x) {
    const int axis = any_axis(x);
    const int64_t extent = x.shape()[axis];
    return reduce(problem.graph(), Reduce::Kind::Max, x.shape(), {3}, DType::F32, [&](Indices at, const Indices& tap) {
      const Index moved = at[axis] + tap[0] - 1;
      at[axis] = clamp(moved, extent);
      return select(in_range(moved, extent), x.at(at), literal(DType::F32, -0.5));
    });
  }

  // Most of the indices are far out of range, and must be clamped.
  Value gathered(const Value& x) {
    const int axis = any_axis(x);
    const Value indices = problem.input({x.shape()[axis]}, DType::I8);
    return map(problem.graph(), x.shape(), DType::F32, [&](Indices at) {
      at[axis] = lookup(indices.at({at[axis]}), x.shape()[axis]);
      return x.at(at);
    });
  }

  Value convolved(const Value& x) {
    if (x.rank() != 4) return matmul(reshape(x, {x.size() / x.shape().back(), x.shape().back()}), product_weights(x));
    const Shape& shape = x.shape();
    const int64_t groups = problem.one_in(2) ? shape[1] : 1;
    const Value w = problem.weights({shape[1], shape[1] / groups, 3, 3}, std::sqrt(groups) / std::sqrt(9 * shape[1]));
    const Value y =
        convolve(transpose(x, {0, 2, 3, 1}), w, {.padding = {1, 1}, .groups = groups}, {shape[2], shape[3]});
    return transpose(y, {0, 3, 1, 2});
  }

  Value product_weights(const Value& x) {
    return problem.weights({x.shape().back(), 12}, 1 / std::sqrt(int64_t{x.shape().back()}));
  }

  Value twin_of(const Value& x) {
    std::vector<Value> twins;
    std::ranges::copy_if(values, std::back_inserter(twins), [&](const Value& v) { return v.shape() == x.shape(); });
    return problem.one_of(twins);
  }

  Value grown_from(const Value& x) {
    switch (problem.between(0, 10)) {
      case 0: return regrouped(x);
      case 1: return transpose(x, problem.permutation(x.rank()));
      case 2: return sliced(x);
      case 3: return x.size() > 4000 ? sliced(x) : concat({x, twin_of(x)}, any_axis(x));
      case 4: return pooled(x);
      case 5: return gathered(x);
      case 6: return x.size() / x.shape().back() > 2000 || (x.rank() == 4 && x.shape()[1] > 64) ? x : convolved(x);
      case 7:
        return elementwise({x, reduce(x, Reduce::Kind::Max, {any_axis(x)}, true)},
                           [](const auto& v) { return apply(Op::Exp, {v[0] - v[1]}); });
      case 8: return elementwise({x, twin_of(x)}, [](const auto& v) { return select(v[0] < v[1], v[0], v[1]) * 0.9; });
      default: return elementwise({x, twin_of(x)}, [](const auto& v) { return apply(Op::Tanh, {v[0]}) + 0.5 * v[1]; });
    }
  }
};

TEST_P(RandomGraphs, AgreeWithTheInterpreter) {
  for (int chain = 0; chain < 6; ++chain) {
    values = {
        problem.input({problem.between(1, 2), problem.between(1, 20), problem.between(1, 9), problem.between(2, 9)})};
    for (int step = 0; step < 12; ++step) {
      values.push_back(grown_from(problem.one_in(6) ? problem.one_of(values) : values.back()));
    }
    problem.output(values.back());
    problem.output(problem.one_of(values));
  }
  problem.expect_agreement();
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomGraphs, seeds());

}  // namespace
}  // namespace camber::testing
