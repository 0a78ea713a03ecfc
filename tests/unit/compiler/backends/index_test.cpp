#include "compiler/ir/index.h"

#include <algorithm>

#include "compiler/backends/problem.h"
#include "compiler/ir/access.h"
#include "compiler/ir/print.h"
#include "compiler/ir/rewrite.h"

namespace camber::testing {
namespace {

using namespace ir;

// An index, and its value at each position of a box, worked out with plain integers.
struct Known {
  Index index;
  std::vector<int64_t> values;
};

Known transformed(const Known& a, const Index& index, const std::function<int64_t(int64_t)>& function) {
  Known result{index, a.values};
  std::ranges::transform(a.values, result.values.begin(), function);
  return result;
}

Known random_index(Problem& problem, const Shape& box, int depth) {
  if (depth == 0) {
    const auto axis = static_cast<int>(problem.between(0, std::ssize(box) - 1));
    Known known{Index::axis(axis, box[axis]), {}};
    for (int64_t i = 0; i < element_count(box); ++i) known.values.push_back(i / strides_of(box)[axis] % box[axis]);
    return known;
  }
  Known a = random_index(problem, box, depth - 1);
  const auto n = problem.one_of<int64_t>({1, 2, 3, 4, 6, 8, 12, 24});
  const auto remainder = [n](int64_t x) { return (x % n + n) % n; };
  switch (problem.between(0, 7)) {
    case 0: return transformed(a, a.index / n, [&](int64_t x) { return (x - remainder(x)) / n; });
    case 1: return transformed(a, a.index % n, remainder);
    case 2: return transformed(a, clamp(a.index, n), [n](int64_t x) { return std::clamp<int64_t>(x, 0, n - 1); });
    case 3: return transformed(a, n - a.index, [n](int64_t x) { return n - x; });
    case 4:
      return transformed(a, simplified(a.index / n % 2 * n + a.index % n),
                         [n](int64_t x) { return (x % (2 * n) + 2 * n) % (2 * n); });
    default: {
      const Known b = random_index(problem, box, static_cast<int>(problem.between(0, depth - 1)));
      for (size_t i = 0; i < a.values.size(); ++i) a.values[i] = a.values[i] * n + b.values[i];
      return {simplified(a.index * n + b.index), a.values};
    }
  }
}

TEST(Index, SimplificationKeepsValuesAndRangesHoldThem) {
  Problem problem(0);
  for (int round = 0; round < 3000; ++round) {
    const Shape box = {problem.between(1, 4), problem.between(1, 4), problem.between(1, 6)};
    const Known known = random_index(problem, box, 5);
    const Interval range = known.index.range();
    for (int64_t i = 0; i < element_count(box); ++i) {
      ASSERT_EQ(substitute(known.index, unflatten(i, box)), known.values[i]) << to_string(known.index);
      ASSERT_TRUE(range.min <= known.values[i] && known.values[i] <= range.max) << to_string(known.index);
    }
  }
}

TEST(Index, ReshapesCancel) {
  const Index offset = dense_offset({6, 35, 4});
  for (const Shape& other : std::vector<Shape>{{840}, {2, 3, 5, 7, 4}, {10, 84}, {7, 8, 15}}) {
    EXPECT_EQ(to_string(flatten(unflatten(offset, other), other)), "140*i0 + 4*i1 + i2") << to_string(other);
  }
}

TEST(Index, OverflowIsBadInput) { EXPECT_THROW((Index::axis(0, INT64_MAX / 2) * 4).range(), Error); }

}  // namespace
}  // namespace camber::testing
