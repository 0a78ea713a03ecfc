// The matmuls of `fast`, which scale their operands into 16 bits, and int16 matmuls of whole numbers.

#include <algorithm>
#include <cmath>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

double relative_error(const Tensor& actual, const Tensor& expected) {
  const std::vector<double> found = actual.to_doubles();
  const std::vector<double> wanted = expected.to_doubles();
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    difference += (found[i] - wanted[i]) * (found[i] - wanted[i]);
    size += wanted[i] * wanted[i];
  }
  return std::sqrt(difference / size);
}

Tensor filled(const Shape& shape, const std::function<double(int64_t row, int64_t column)>& element) {
  std::vector<float> elements;
  for (int64_t i = 0; i < element_count(shape); ++i)
    elements.push_back(static_cast<float>(element(i / shape[1], i % shape[1])));
  return Tensor::of(DType::F32, shape, std::move(elements));
}

// For a seed and a row of the table.
class Scaled : public ::testing::TestWithParam<std::tuple<int, std::string>> {
 protected:
  Problem problem{std::get<0>(GetParam())};

  void expect_close(int64_t products) {
    const std::vector<Tensor> expected = problem.expected();
    for (const auto& [target, actual] : problem.run_everywhere(Precision::Fast)) {
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_LT(relative_error(actual[i], expected[i]), target.starts_with("aarch64") ? 2e-3 : 1e-3)
            << target << ", output " << i;
      }
    }
    expect_taken(products);
  }

  void expect_taken(int64_t products) {
    EXPECT_EQ(nodes_taken_by(problem.preferred_kernel, problem.schedule_for(target_, Precision::Fast)), products);
  }

  void SetUp() override {
    problem.preferred_kernel = std::get<1>(GetParam());
    for (const codegen::MicroKernel* row : variants_under_test().front().owner->backend.micro_kernels()) {
      if (row->name == problem.preferred_kernel) target_ = variant_for(*row).value_or("");
    }
    if (target_.empty()) GTEST_SKIP() << "no target here has " << problem.preferred_kernel;
  }

 private:
  std::string target_;
};

TEST_P(Scaled, RandomProducts) {
  for (int i = 0; i < 6; ++i) {
    const int64_t depth = problem.one_of<int64_t>({32, 33, 47, 301});
    const Value a = random_operand(problem, {problem.one_of<int64_t>({5, 9, 31, 250}), depth});
    const Value b = problem.weights({depth, problem.one_of<int64_t>({48, 55, 130, 530})}, 1 / std::sqrt(depth));
    problem.output(with_random_epilogue(problem, matmul(a, b)));
  }
  expect_close(6);
}

TEST_P(Scaled, HeavyTailsKeepTheirAccuracy) {
  const auto cauchy = [&](int64_t, int64_t) {
    return std::tan(static_cast<double>(problem.between(-15'700, 15'700)) * 1e-4);
  };
  const Value a = problem.input(filled({40, 768}, cauchy));
  problem.output(matmul(a, problem.weights({768, 64})));
  problem.output(matmul(a, constant(problem.graph(), filled({768, 64}, cauchy))));
  expect_close(problem.preferred_kernel == "amx_int16_matmul" ? 1 : 2);  // which leaves such weights to the vectors
}

TEST_P(Scaled, AHugeChannelWithSmallWeightsKeepsTheOthersAccurate) {
  const auto noise = [&] { return static_cast<double>(problem.between(-1000, 1000)) / 1000; };
  for (const double size : {1e3, 1e6, 1e-4}) {
    const Value a = problem.input(filled({24, 96}, [&](int64_t, int64_t k) { return noise() * (k == 7 ? size : 1); }));
    for (const double weight : {1 / size, 0.0}) {
      const Tensor b = filled({96, 64}, [&](int64_t k, int64_t) { return noise() * (k == 7 ? weight : 1); });
      problem.output(matmul(a, constant(problem.graph(), b)));
    }
  }
  expect_close(6);
}

TEST_P(Scaled, AHugeWeightKeepsTheOtherColumnsAccurate) {
  const auto weight = [&](int64_t k, int64_t column) {
    return k == 5 && column == 0 ? 1e4 : static_cast<double>(problem.between(-1000, 1000)) / 1e4;
  };
  const Value y = matmul(problem.input({24, 96}), constant(problem.graph(), filled({96, 64}, weight)));
  problem.output(slice(y, 1, 1, 63));
  expect_close(problem.preferred_kernel == "amx_int16_matmul" ? 0 : 1);
}

// A row parallel to a column gives the largest sum that there is, and some depths round every element up.
TEST_P(Scaled, ParallelRowsAndColumnsDoNotOverflow) {
  for (int64_t depth = 1000 + 8 * std::get<0>(GetParam()), end = depth + 4; depth < end; ++depth) {
    for (const double size : {1e-12, 1e12}) {
      const Value a = problem.input(filled(
          {8, depth}, [&](int64_t row, int64_t k) { return row < 4 || k == row ? (row % 2 == 0 ? size : -size) : 0; }));
      const Tensor b =
          filled({depth, 48}, [](int64_t k, int64_t column) { return column < 24 || k == column - 24 ? 1 : 0; });
      problem.output(matmul(a, constant(problem.graph(), b)));
    }
  }
  expect_close(8);
}

TEST_P(Scaled, TinyAndHugeRowsKeepTheirAccuracy) {
  const Value weights = problem.weights({70, 64});
  for (const double size : {1e-33, 1e-25, 1e-19, 1e-13, 1e17, 1e20, 1e35}) {
    const auto element = [&](int64_t, int64_t) { return static_cast<double>(problem.between(-99, 99)) / 100 * size; };
    problem.output(matmul(problem.input(filled({8, 70}, element)), weights));
  }
  expect_close(7);
}

TEST_P(Scaled, ANonFiniteRowSpoilsOnlyItself) {
  const std::array<double, 4> firsts = {NAN, INFINITY, 0, 1};
  problem.output(
      matmul(problem.input(filled(
                 {8, 40}, [&](int64_t row, int64_t k) { return k == 0 ? firsts[std::min<int64_t>(row, 3)] : 0; })),
             problem.weights({40, 48})));
  for (const auto& [target, actual] : problem.run_everywhere(Precision::Fast)) {
    const std::vector<double> found = actual[0].to_doubles();
    for (int i = 0; i < 8 * 48; ++i) ASSERT_EQ(std::isfinite(found[i]), i >= 2 * 48) << target << ", element " << i;
    EXPECT_EQ(std::count(found.begin(), found.end(), 0), 48) << target;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, Scaled,
                         ::testing::Combine(seeds(),
                                            ::testing::Values("int16_matmul", "amx_int16_matmul", "float16_matmul")));

class ScaledConvolution : public Scaled {};

// Depth maps mark what they do not know with such values.
TEST_P(ScaledConvolution, AHugeOrNonFinitePixelSpoilsOnlyItsWindows) {
  const int64_t channels = problem.one_of<int64_t>({8, 19, 32});
  const Value weights = problem.weights({problem.one_of<int64_t>({18, 44, 64}), channels, 3, 3}, 0.1);
  const int64_t stride = problem.between(1, 2);
  for (const double special : {1.0, 1e4, -1e12, double{INFINITY}, double{NAN}}) {
    const auto element = [&](int64_t pixel, int64_t channel) {
      return pixel == 100 && channel == 3 ? special : static_cast<double>(problem.between(-99, 99)) / 99;
    };
    const Tensor pixels = filled({int64_t{12} * 14, channels}, element);
    const Value x = problem.input(Tensor(DType::F32, {1, 12, 14, channels}, pixels.bytes()));
    const Value y = convolve(x, weights, {.strides = {stride, stride}, .padding = {1, 1}}, {12 / stride, 14 / stride});
    problem.output(y);
  }
  const std::vector<Tensor> expected = problem.expected();
  for (const auto& [target, actual] : problem.run_everywhere(Precision::Fast)) {
    for (size_t i = 0; i < expected.size(); ++i) {
      const std::vector<double> found = actual[i].to_doubles();
      const std::vector<double> wanted = expected[i].to_doubles();
      for (size_t at = 0; at < wanted.size(); ++at) {
        ASSERT_EQ(std::isfinite(found[at]), std::isfinite(wanted[at])) << target << ", output " << i << " at " << at;
        if (!std::isfinite(wanted[at])) continue;
        ASSERT_NEAR(found[at], wanted[at], 1e-2 * (1 + std::abs(wanted[at]))) << target << ", output " << i;
      }
    }
  }
  expect_taken(5);
}

INSTANTIATE_TEST_SUITE_P(Seeded, ScaledConvolution,
                         ::testing::Combine(seeds(), ::testing::Values("float16_convolution")));

class Int16 : public ::testing::TestWithParam<int> {};

TEST_P(Int16, WholeNumbersKeepTheirBits) {
  Problem problem(GetParam());
  problem.preferred_kernel = "integer_matmul";
  for (int i = 0; i < 4; ++i) {
    const int64_t depth = problem.one_of<int64_t>({16, 17, 47, 257});
    const auto whole = [&](int64_t row, int64_t column) {
      return static_cast<double>(row == 0 || column == 0 ? -255 : problem.between(-255, 255));
    };
    const Value a = problem.input(filled({problem.one_of<int64_t>({4, 9, 31, 250}), depth}, whole));
    const Value b = constant(problem.graph(), filled({depth, problem.one_of<int64_t>({32, 55, 130})}, whole));
    const Value y = matmul(i == 0 ? elementwise({a}, [](const auto& v) { return -v[0]; }) : a, b);
    problem.graph()[y.id].arithmetic = kInt16Arithmetic;
    problem.output(y);
  }
  for (const Precision precision : {Precision::Exact, Precision::Fast}) {
    problem.expect_agreement(0, precision);
    EXPECT_EQ(problem.launches_of("integer_matmul"), 4);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, Int16, seeds());

}  // namespace
}  // namespace camber::testing
