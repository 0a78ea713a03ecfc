#include <cmath>
#include <limits>

#include "compiler/ir/evaluate.h"
#include "compiler/ir/evaluation.h"

namespace camber::ir {
namespace {

using testing::ElementsAre;
using testing::IsNan;
using Interpreter = GraphTest;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

TEST_F(Interpreter, KeepsDoublePrecisionBetweenNodes) {
  const Value large = floats({}, {0x1p30F});
  const Value sum = each(Op::Add, {large, floats({}, {1})});
  EXPECT_EQ(run(sum).dtype(), DType::F64);
  EXPECT_THAT(reals(each(Op::Sub, {sum, large})), ElementsAre(1));
}

TEST_F(Interpreter, RoundsACastToFloat32) {
  EXPECT_THAT(reals(cast(given<double>(DType::F64, {}, {0.1}), DType::F32)), ElementsAre(0.1F));
  EXPECT_THAT(reals(cast(given<int32_t>(DType::I32, {}, {(1 << 24) + 1}), DType::F32)), ElementsAre(1 << 24));
}

TEST_F(Interpreter, SaturatesACastToAnInteger) {
  const Value x = floats({4}, {-1e30F, -2.9F, NAN, 1e30F});
  EXPECT_THAT(integers(cast(x, DType::I8)), ElementsAre(-128, -2, 0, 127));
  EXPECT_THAT(integers(cast(x, DType::I64)), ElementsAre(kLeast, -2, 0, kMost));
}

TEST_F(Interpreter, KeepsIntegersExactAndWrapsThem) {
  const Value a = given<int64_t>(DType::I64, {4}, {kMost - 1, kLeast, -7, 7});
  const Value b = given<int64_t>(DType::I64, {4}, {1, -1, 2, 0});
  EXPECT_THAT(integers(each(Op::Add, {a, b})), ElementsAre(kMost, kMost, -5, 7));
  EXPECT_THAT(integers(each(Op::Div, {a, b})), ElementsAre(kMost - 1, kLeast, -3, 0));
  EXPECT_THAT(integers(each(Op::Rem, {a, b})), ElementsAre(0, 0, -1, 0));
  EXPECT_THAT(integers(each(Op::Less, {cast(a, DType::U64), cast(b, DType::U64)})), ElementsAre(0, 1, 0, 0));
  const Value bytes = given<uint8_t>(DType::U8, {3}, {200, 7, 3});
  EXPECT_THAT(integers(each(Op::Mul, {bytes, bytes})), ElementsAre(64, 49, 9));
  EXPECT_THAT(integers(each(Op::ShiftLeft, {bytes, bytes})), ElementsAre(0, 128, 24));
}

TEST_F(Interpreter, PassesNanThroughMinAndMax) {
  const Value a = floats({3}, {NAN, 1, 2});
  const Value b = floats({3}, {0, NAN, 3});
  EXPECT_THAT(reals(each(Op::Min, {a, b})), ElementsAre(IsNan(), IsNan(), 2));
  EXPECT_THAT(reals(each(Op::Max, {a, b})), ElementsAre(IsNan(), IsNan(), 3));
  EXPECT_THAT(reals(reduce(b, Reduce::Kind::Max, {0}, false)), ElementsAre(IsNan()));
}

TEST_F(Interpreter, ClampsLookups) {
  const Value table = floats({3}, {10, 20, 30});
  const Value indices = given<int64_t>(DType::I64, {3}, {kLeast, 1, kMost});
  const Value found =
      map(graph, {3}, DType::F32, [&](const Indices& at) { return table.at({lookup(indices.at(at), 3)}); });
  EXPECT_THAT(reals(found), ElementsAre(10, 20, 30));
}

TEST_F(Interpreter, RunsProloguesAndEpilogues) {
  const Value bias = floats({2}, {100, 200});
  const Value product = matmul(counting({1, 2}), counting({2, 2}));
  Node& node = graph[product.id];
  node.operands[0].value = node.operands[0].value + 1;
  node.result = node.result * 2 + bias.broadcast_at(axes_of(node.shape));
  EXPECT_THAT(reals(product), ElementsAre(108, 214));
}

TEST_F(Interpreter, ReducesRowsThatStraddleItsBlocks) {
  const Value columns = transpose(counting({700, 3}), {1, 0});
  EXPECT_THAT(reals(reduce(columns, Reduce::Kind::Sum, {1}, false)), ElementsAre(733950, 734650, 735350));
}

TEST_F(Interpreter, TakesFloat64ForAFloat32InputAndChecksItsShape) {
  graph.outputs = {{"y", each(Op::Neg, {input(graph, "x", DType::F16, {1})}).id}};
  EXPECT_THAT(interpret(graph, {Tensor::of<double>(DType::F64, {1}, {0.1})})[0].to_doubles(), ElementsAre(-0.1));
  EXPECT_THROW(interpret(graph, {Tensor::zeros(DType::F32, {2})}), Error);
}

TEST_F(Interpreter, EvaluatesOneNodeToItsOwnType) {
  const Tensor halves = Tensor::of<Half>(DType::F16, {1}, {Half(2)});
  const Value root = each(Op::Sqrt, {constant(graph, halves)});
  const Tensor result = evaluate(graph[root.id], [&](NodeId) -> const Tensor& { return halves; });
  EXPECT_EQ(result.dtype(), DType::F32);
  EXPECT_EQ(result.stored_at<float>(0), std::sqrt(2.0F));
}

}  // namespace
}  // namespace camber::ir
