// Every row of the table of micro-kernels, on random nodes that it takes. A new row needs no test of its own.

#include <algorithm>
#include <cmath>

#include "compiler/backends/problem.h"
#include "compiler/ir/contractions.h"

namespace camber::testing {
namespace {

using namespace ir;
using namespace codegen;

constexpr int kMostDraws = 400;

Value whole_numbers(const Value& x) {
  return elementwise({x}, [](const auto& v) { return apply(Op::Round, {v[0] * 20}); });
}

Value random_contraction(Problem& problem, Operations operation, const MicroKernel& row) {
  const bool is_whole = row.precision == Precision::Exact && row.arithmetic != kFloat32Arithmetic;
  const auto size = [&] { return problem.one_of<int64_t>({1, 3, 16, 33, 70, 130}); };
  const auto operands = [&](const Shape& left, const Shape& right, int64_t depth) {
    if (is_byte(row.arithmetic.left)) {
      const Value x = centred_bytes(problem, problem.input(left, problem.one_of<DType>({DType::U8, DType::I8})));
      return std::pair(x, whole_weights(problem, right, 127));
    }
    const Value x = random_operand(problem, left);
    if (is_whole) return std::pair(whole_numbers(x), whole_numbers(problem.weights(right)));
    return std::pair(x, problem.weights(right, 1 / std::sqrt(depth)));
  };
  Value y;
  if (operation == kMatMul) {
    const int64_t depth = size();
    const auto [x, w] = operands({problem.one_of<int64_t>({1, 9, 250, 2100}), depth}, {depth, size()}, depth);
    y = matmul(x, w);
  } else {
    const int64_t groups =
        operation == kDenseConvolution ? 1 : problem.between(2, operation == kGroupedConvolution ? 3 : 40);
    const int64_t channels = operation == kDepthwiseConvolution ? 1 : size() + 1;
    const Shape image = {problem.between(1, 2), problem.between(1, 30), problem.between(1, 30), groups * channels};
    const int64_t side = problem.one_of<int64_t>({2, 3, 3, 5});
    const int64_t outputs = operation == kDepthwiseConvolution ? 1 : size();
    const auto [x, w] = operands(image, {groups * outputs, channels, side, side}, channels * side * side);
    y = convolve(x, w, {.padding = {1, 1}, .groups = groups}, {image[1], image[2]});
  }
  if (is_whole) problem.graph()[y.id].arithmetic = kInt16Arithmetic;
  return is_whole ? y : with_random_epilogue(problem, y);
}

Value random_node(Problem& problem, Operations operation, const MicroKernel& row) {
  if (row.absorbs != nullptr) {
    const auto size = [&] { return problem.one_of<int64_t>({4, 20, 32, 64, 72}); };
    const Shape queries = {problem.between(1, 2), 3, problem.between(16, 200), size()};
    const int64_t keys = problem.between(16, 200);
    return with_random_epilogue(problem, random_attention(problem, queries, keys, size()));
  }
  if (operation >= kMatMul && operation <= kDepthwiseConvolution) return random_contraction(problem, operation, row);
  const Value x = random_operand(problem, {problem.between(1, 40), problem.between(2, 70)});
  const int axis = problem.one_in(2) ? 0 : 1;
  switch (operation) {
    case kMap: return elementwise({x}, [](const auto& v) { return apply(Op::Tanh, v); });
    case kReduce: return reduce(x, Reduce::Kind::Sum, {axis}, false);
    case kScan: return scan(x, Reduce::Kind::Max, axis);
    case kSort: return sort(x, 1, 2);
    case kScatter: return scatter(problem.input({50}), x, [](const Indices& at) { return position(at[0] + at[1]); });
    case kFilter: {
      const Value found = filter(problem.graph(), {x.shape()[0]}, x.shape()[1], x.shape()[1],
                                 [&](const Indices& at) { return 0.5 < x.at(at); });
      return reduce(map(problem.graph(), found.shape(), DType::I64,
                        [&](const Indices& at) { return found.at(at) * position(at[1] + 1); }),
                    Reduce::Kind::Sum, {1}, false);
    }
    default:
      return suppress(cast(x, DType::Bool), 9,
                      [&](const Indices& at) { return x.at({at[0], at[1]}) < x.at({at[0], at[2]}); });
  }
}

bool uses(const Schedule& schedule, const MicroKernel* row) {
  for (const ScheduledLaunch& launch : schedule.launches) {
    for (const FusionGroup& group : launch.groups) {
      if (std::ranges::count(group.nodes, row, &ScheduledNode::kernel) > 0) return true;
    }
  }
  return false;
}

class MicroKernelTable : public ::testing::TestWithParam<int> {
 protected:
  // Draws until the scheduler gives the row a node, which takes no compiling.
  static void check(const std::string& target, const MicroKernel* row, Operations operation) {
    for (int draw = 0; draw < kMostDraws; ++draw) {
      Problem problem(GetParam() * kMostDraws + draw);
      problem.preferred_kernel = row->name;
      problem.output(random_node(problem, operation, *row), std::string(row->name));
      if (uses(problem.schedule_for(target, row->precision), row))
        return problem.expect_agreement(row->precision == Precision::Fast ? 1e-2 : 1e-4, row->precision);
    }
    ADD_FAILURE() << "no random node suits " << row->name;
  }
};

TEST_P(MicroKernelTable, EveryRowAgreesWithTheInterpreter) {
  for (const MicroKernel* row : variants_under_test().front().owner->backend.micro_kernels()) {
    // A row is tried on the plainest operation that it is meant for, and the other tests bring it the rest.
    if (const std::optional<std::string> target = variant_for(*row))
      check(*target, row, row->operations & -row->operations);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, MicroKernelTable, seeds());

}  // namespace
}  // namespace camber::testing
