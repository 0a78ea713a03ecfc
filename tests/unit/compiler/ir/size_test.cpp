// Whatever the algebra of sizes and indices simplifies or proves must hold for every value of the stored sizes.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::ir {
namespace {

constexpr std::array<Interval, 2> kRanges = {{{0, 9}, {1, 14}}};

// A size, and what plain arithmetic gives for it at each pair of stored values.
struct Sample {
  Size size;
  std::vector<int64_t> values;
};

std::vector<int64_t> values_of(const Size& size) {
  std::vector<int64_t> values;
  for (int64_t first = kRanges[0].min; first <= kRanges[0].max; ++first) {
    for (int64_t second = kRanges[1].min; second <= kRanges[1].max; ++second)
      values.push_back(value_of(size, [&](int number) { return number == 0 ? first : second; }));
  }
  return values;
}

Sample random_sample(std::mt19937& random, int depth) {
  if (depth == 0) {
    const auto choice = static_cast<int>(random() % 3);
    const Size leaf = choice < 2 ? Size::stored(choice, kRanges.at(choice)) : Size(random() % 7);
    return {leaf, values_of(leaf)};
  }
  const Sample a = random_sample(random, depth - 1);
  const Sample b = random_sample(random, static_cast<int>(random() % depth));
  const auto combined = [&](const Size& size, const auto& plain) {
    Sample result{size, a.values};
    std::ranges::transform(a.values, b.values, result.values.begin(), plain);
    return result;
  };
  const bool can_divide = b.size.range().min > 0 && a.size.range().min >= 0;
  switch (random() % (can_divide ? 9 : 5)) {
    case 0: return combined(a.size + b.size, std::plus());
    case 1: return combined(a.size - b.size, std::minus());
    case 2: return combined(a.size * b.size, std::multiplies());
    case 3: return combined(smaller(a.size, b.size), std::ranges::min);
    case 4: return combined(larger(a.size, b.size), std::ranges::max);
    case 5: return combined(a.size % b.size, std::modulus());
    default: return combined(a.size / b.size, std::divides());
  }
}

TEST(Sizes, KeepTheirValuesRangesAndOrder) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const Sample a = random_sample(random, 4);
    const Sample b = random_sample(random, 2);
    ASSERT_EQ(values_of(a.size), a.values) << seed;
    ASSERT_LE(a.size.range().min, std::ranges::min(a.values)) << seed;
    ASSERT_GE(a.size.bound(), std::ranges::max(a.values)) << seed;
    ASSERT_TRUE(!is_at_most(a.size, b.size) || std::ranges::equal(a.values, b.values, std::less_equal())) << seed;
  }
}

TEST(Sizes, ThatAreReachedInTwoWaysAreSpelledAlike) {
  const Size width = Size::stored(0, {32, 2048});
  const auto halved = [](const Size& size) { return (size + 2 - 3) / 2 + 1; };
  EXPECT_TRUE(halved(width) == divide_up(width, 2));
  EXPECT_TRUE(halved(halved(width)) == (width + 3) / 4);
  EXPECT_TRUE((width * halved(width) + 1 - 1) / halved(width) == width);
  EXPECT_EQ((width + (7 - width % 7) % 7).bound(), 2051);
}

TEST(Sizes, CancelInReshapesAndTransposes) {
  const Sizes shape = {Size::stored(0, {1, 8}), Size::stored(1, {3, 99}) / 2 + 1, Size::stored(2, {0, 99}), 24};
  const Indices position = axes_of(shape);
  EXPECT_TRUE(unflatten(flatten(position, shape), shape) == position);
  const Index offset = Index::axis(0, shape.count());
  EXPECT_TRUE(flatten(unflatten(offset, shape), shape) == offset);
}

TEST(Sizes, LeaveIndicesTheirValues) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const auto extent = [&] { return larger(random_sample(random, 1).size, 1); };
    const Sizes from = {extent(), extent(), extent()};
    const Size divisor = random() % 2 == 0 ? from[2] * (random() % 2 == 0 ? from[1] : Size(2)) : extent();
    Indices position = axes_of(from);
    if (random() % 2 == 0) position[2] = from[2] - 1 - position[2];
    const Index offset = flatten(position, from) + extent();
    const std::array<int64_t, 2> stored = {static_cast<int64_t>(random() % 10),
                                           static_cast<int64_t>(random() % 14) + 1};
    const auto number = [&](const Size& size) {
      return Size(value_of(size, [&](int which) { return stored.at(which); }));
    };
    Indices at;
    for (const Size& size : from) at.emplace_back(static_cast<int64_t>(random() % int64_t{number(size)}));
    const auto value = [&](const Index& index) {
      return std::get<int64_t>(substitute(replace_sizes(ir::position(index), number), at)->literal);
    };
    const int64_t plain = number(divisor);
    ASSERT_EQ(value(offset / divisor), value(offset) / plain) << seed;
    ASSERT_EQ(value(offset % divisor), value(offset) % plain) << seed;
    ASSERT_EQ(value(clamp(offset, divisor)), std::min(value(offset), plain - 1)) << seed;
  }
}

}  // namespace
}  // namespace camber::ir
