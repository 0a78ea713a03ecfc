// Every scalar operation, on the values where definitions differ.

#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/backends/problem.h"

namespace camber::testing {
namespace {

using namespace ir;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// A column and a row of the values, so that broadcasting makes every pair.
template <class T>
std::pair<Value, Value> every_pair(Problem& problem, DType type, const std::vector<T>& values) {
  return {problem.input(Tensor::of(type, {std::ssize(values), 1}, values)),
          problem.input(Tensor::of(type, {std::ssize(values)}, values))};
}

// One output holds all the results, since each kernel costs a compilation.
void add_operations(Problem& problem, const std::vector<Value>& arguments, const std::vector<Op>& operations) {
  std::vector<Value> results;
  for (const Op op : operations) {
    results.push_back(elementwise(arguments, [&](const auto& v) { return cast(apply(op, v), arguments[0].dtype()); }));
  }
  problem.output(concat(results, 0), formatted("{} from {}", name_of(arguments[0].dtype()), name_of(operations[0])));
}

std::vector<Op> operations_between(Op first, Op last) {
  std::vector<Op> operations;
  for (auto op = static_cast<int>(first); op <= static_cast<int>(last); ++op) operations.push_back(static_cast<Op>(op));
  return operations;
}

TEST(Operations, FloatsKeepTheirSpecialValues) {
  Problem problem(0);
  const auto [column, row] =
      every_pair<float>(problem, DType::F32, {0, 0.5F, -1.5F, 2.5F, -1, 9.5F, -20, kInfinity, -kInfinity, NAN});
  for (const DType type : {DType::F32, DType::F64}) {
    add_operations(problem, {cast(row, type)}, {Op::Neg, Op::Abs});
    add_operations(problem, {cast(row, type)}, operations_between(Op::Floor, Op::Expm1));
    add_operations(problem, {cast(column, type), cast(row, type)}, operations_between(Op::Add, Op::Max));
    add_operations(problem, {cast(column, type), cast(row, type)}, operations_between(Op::Less, Op::Equal));
  }
  for (const DType type : {DType::U8, DType::I32, DType::I64, DType::U64, DType::Bool}) problem.output(cast(row, type));
  problem.output(elementwise({row}, [](const auto& v) { return apply(Op::Max, {literal(DType::F32, 0), v[0]}); }));
  problem.expect_agreement(1e-6);
}

TEST(Operations, IntegersWrapAndNeverTrap) {
  Problem problem(0);
  const auto [column, row] =
      every_pair<int64_t>(problem, DType::I64, {0, 1, -1, 7, -128, 65535, INT32_MIN, INT64_MIN, INT64_MAX});
  for (const DType type : {DType::I8, DType::U16, DType::I32, DType::I64, DType::U64}) {
    const std::vector<Value> pair = {cast(column, type), cast(row, type)};
    add_operations(problem, {pair[1]}, {Op::Neg, Op::Abs, Op::Not});
    add_operations(problem, pair, {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Min, Op::Max, Op::Xor, Op::Less});
    if (is_unsigned(type)) add_operations(problem, pair, {Op::ShiftLeft, Op::ShiftRight});
  }
  problem.expect_agreement();
}

TEST(Operations, EveryFloat16IsWidenedExactly) {
  Problem problem(0);
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const Value halves = constant(problem.graph(), Tensor::of(DType::F16, {1 << 16}, bits));
  const Value one = problem.input(Tensor::of<float>(DType::F32, {}, {1}));
  problem.output(elementwise({halves, one}, [](const auto& v) { return v[0] * v[1]; }));
  problem.expect_agreement(0);
}

double error_in_ulps(double found, double exact) {
  const double smallest = std::numeric_limits<float>::min();
  if (std::abs(exact) < smallest) return std::abs(found) <= smallest ? 0 : kInfinity;  // steps flush denormals
  if (std::isinf(static_cast<float>(exact))) return std::isinf(found) ? 0 : kInfinity;
  return std::abs(found - exact) / std::ldexp(1, std::ilogb(exact) - 23);
}

TEST(Operations, ActivationsAreAccurateToAFewUlps) {
  std::vector<float> points;
  for (uint32_t bits = 0x0080'0000; bits < 0x7f80'0000;
       bits += bits > 0x3c00'0000 && bits < 0x4300'0000 ? 251 : 65521) {
    points.insert(points.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  const std::vector<std::tuple<Op, double (*)(double), double>> functions = {
      {Op::Exp, std::exp, 2},
      {Op::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 3},
      {Op::Tanh, std::tanh, 6},
      {Op::Erf, std::erf, 7}};
  Problem problem(0);
  const Value x = problem.input(Tensor::of(DType::F32, {std::ssize(points)}, points));
  for (const auto& function : functions) {
    problem.output(elementwise({x}, [&](const auto& v) { return apply(std::get<Op>(function), v); }));
  }
  for (const auto& [target, outputs] : problem.run_everywhere()) {
    for (size_t number = 0; number < functions.size(); ++number) {
      const auto& [op, exact, limit] = functions[number];
      const std::vector<double> found = outputs[number].to_doubles();
      double worst = 0;
      for (size_t i = 0; i < points.size(); ++i) {
        const double error = error_in_ulps(found[i], exact(points[i]));
        if (!(error <= worst)) worst = std::isnan(error) ? kInfinity : error;
      }
      EXPECT_LE(worst, limit) << name_of(op) << " on " << target;
    }
  }
}

}  // namespace
}  // namespace camber::testing
