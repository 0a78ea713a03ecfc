#include "compiler/ir/evaluation.h"

namespace camber::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Builder = GraphTest;

auto rejects(const char* words) { return testing::ThrowsMessage<Error>(HasSubstr(words)); }

TEST_F(Builder, Broadcasts) {
  const Value sum = each(Op::Add, {floats({2, 1}, {10, 20}), counting({3})});
  EXPECT_EQ(sum.shape(), (Shape{2, 3}));
  EXPECT_THAT(reals(sum), ElementsAre(10, 11, 12, 20, 21, 22));
  EXPECT_THAT(reals(broadcast_to(counting({2}), {2, 2})), ElementsAre(0, 1, 0, 1));
}

TEST_F(Builder, ComposesViews) {
  const Value turned = transpose(reshape(counting({12}), {2, 3, 2}), {2, 0, 1});
  EXPECT_EQ(turned.shape(), (Shape{2, 2, 3}));
  EXPECT_THAT(reals(slice(turned, 2, 2, 2, -2)), ElementsAre(4, 0, 10, 6, 5, 1, 11, 7));
}

TEST_F(Builder, ConcatenatesAroundAnEmptyPiece) {
  const Value whole = concat({floats({2, 1}, {8, 9}), counting({2, 0}), counting({2, 2})}, 1);
  EXPECT_THAT(reals(whole), ElementsAre(8, 0, 1, 9, 2, 3));
}

TEST_F(Builder, ConcatenatesManyPiecesInShallowGroups) {
  const Value x = counting({300});
  std::vector<Value> pieces;
  for (int i = 0; i < 300; ++i) pieces.push_back(slice(x, 0, i, 1));
  EXPECT_EQ(reals(concat(pieces, 0)), reals(x));
  for (const Node& node : graph.nodes) EXPECT_LE(sources_of(graph, node).size(), 16U);
}

TEST_F(Builder, Reduces) {
  const Value x = counting({2, 3, 2});
  const Value sums = reduce(x, Reduce::Kind::Sum, {2, 0}, true);
  EXPECT_EQ(sums.shape(), (Shape{1, 3, 1}));
  EXPECT_THAT(reals(sums), ElementsAre(14, 22, 30));
  EXPECT_THAT(reals(reduce(x, Reduce::Kind::Max, {1}, false)), ElementsAre(4, 5, 10, 11));
}

TEST_F(Builder, GivesConstantsAndIdentitiesForEmptyTensors) {
  const Value empty = counting({2, 0});
  const Value compared = each(Op::Less, {empty, empty});
  EXPECT_TRUE(graph[compared.id].is<Constant>());
  EXPECT_EQ(compared.dtype(), DType::Bool);
  EXPECT_THAT(reals(reduce(empty, Reduce::Kind::Product, {1}, false)), ElementsAre(1, 1));
  EXPECT_THAT(reals(matmul(empty, counting({0, 1}))), ElementsAre(0, 0));
}

TEST_F(Builder, ConvolvesWithPaddingStridesAndDilation) {
  const Convolution convolution = {.strides = {2, 1}, .dilations = {1, 2}, .padding = {1, 1}};
  const Value y = convolve(counting({1, 3, 3, 1}), floats({1, 1, 2, 2}, {1, 10, 100, 1000}), convolution, {2, 3});
  EXPECT_THAT(reals(y), ElementsAre(1000, 2000, 100, 7040, 8653, 704));
}

TEST_F(Builder, ConvolvesGroupsApart) {
  const Value y = convolve(floats({1, 1, 1, 4}, {1, 10, 100, 1000}), counting({4, 2, 1, 1}), {.groups = 2}, {1, 1});
  EXPECT_THAT(reals(y), ElementsAre(10, 32, 5400, 7600));
}

TEST_F(Builder, MultipliesBatchesOfFloatsAndIntegers) {
  const Value a = counting({2, 1, 2});
  const Value b = counting({2, 2});
  EXPECT_THAT(reals(matmul(a, b)), ElementsAre(2, 3, 6, 11));
  EXPECT_THAT(integers(matmul(cast(a, DType::I32), cast(b, DType::I32))), ElementsAre(2, 3, 6, 11));
}

TEST_F(Builder, SplicesAGraphTwice) {
  Graph part;
  const Value x = input(part, "x", DType::F32, {2});
  part.outputs = {{"square", each(Op::Mul, {x, x}).id}};
  EXPECT_THAT(reals(splice(graph, part, splice(graph, part, {floats({2}, {2, 3})}))[0]), ElementsAre(16, 81));
  EXPECT_THAT([&] { splice(graph, part, {counting({3})}); }, rejects("'x' takes float32 [2]"));
}

TEST_F(Builder, RejectsWhatDoesNotFit) {
  const Value x = counting({2, 3});
  EXPECT_THAT([&] { each(Op::Add, {x, counting({2})}); }, rejects("do not broadcast"));
  EXPECT_THAT([&] { broadcast_to(x, {1, 3}); }, rejects("does not broadcast"));
  EXPECT_THAT([&] { reshape(x, {5}); }, rejects("cannot be reshaped"));
  EXPECT_THAT([&] { transpose(x, {0, 0}); }, rejects("not an order"));
  EXPECT_THAT([&] { slice(x, 1, 1, 2, 2); }, rejects("not all inside"));
  EXPECT_THAT([&] { concat({x, counting({3, 3})}, 1); }, rejects("cannot be joined"));
  EXPECT_THAT([&] { concat({x, cast(x, DType::U8)}, 1); }, rejects("float32 and uint8"));
  EXPECT_THAT([&] { matmul(x, x); }, rejects("cannot be multiplied"));
}

}  // namespace
}  // namespace camber::ir
