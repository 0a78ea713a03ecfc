#include "runtime/dependencies.h"

#include <gmock/gmock.h>

#include <bitset>
#include <random>

namespace camber {
namespace {

constexpr size_t kLaunches = 120;
using Ancestors = std::vector<std::bitset<kLaunches>>;

bool conflict(const Launch& first, const Launch& second) {
  for (const Range& a : first.ranges) {
    for (const Range& b : second.ranges) {
      const bool meet = std::max(a.offset, b.offset) < std::min(a.offset + a.size, b.offset + b.size);
      if (a.space == b.space && a.index == b.index && meet && (a.written || b.written)) return true;
    }
  }
  return false;
}

std::vector<Launch> random_launches(unsigned seed, uint64_t bytes) {
  std::mt19937 random(seed);
  std::vector<Launch> launches(kLaunches);
  for (Launch& launch : launches) {
    launch.ranges.resize(1 + random() % 4);
    for (Range& range : launch.ranges) {
      range = {Space::Arena, 0, random() % bytes, random() % 24, random() % 3 == 0};
      if (random() % 4 == 0)
        range = {Space::Output, static_cast<uint32_t>(random() % 2), range.offset, 9, range.written};
    }
  }
  return launches;
}

Ancestors closure_of(const Dependencies& dependencies) {
  Ancestors ancestors(kLaunches);
  for (size_t launch = 0; launch < kLaunches; ++launch) {
    for (const uint32_t earlier : dependencies[launch]) (ancestors[launch] |= ancestors[earlier]).set(earlier);
  }
  return ancestors;
}

TEST(Dependencies, OrderEveryConflictWithNoEdgeToSpare) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const bool is_narrow = seed % 2 == 0;  // the others have more branches than are kept apart
    const std::vector<Launch> launches = random_launches(seed, is_narrow ? 40 : 4000);
    const Dependencies dependencies = find_dependencies(launches);
    const Ancestors ancestors = closure_of(dependencies);
    for (size_t launch = 0; launch < kLaunches; ++launch) {
      for (size_t earlier = 0; earlier < launch; ++earlier) {
        ASSERT_TRUE(ancestors[launch][earlier] || !conflict(launches[earlier], launches[launch])) << seed;
      }
      for (const uint32_t earlier : dependencies[launch]) {
        EXPECT_THAT(dependencies[launch], testing::Contains(earlier).Times(1));
        for (const uint32_t other : dependencies[launch]) ASSERT_FALSE(ancestors[other][earlier]) << seed;
      }
    }
  }
}

TEST(Dependencies, LeaveBranchesSideBySide) {
  const auto launch = [](uint64_t from, uint64_t size, uint64_t to) {
    return Launch{.ranges = {{Space::Arena, 0, from, size}, {Space::Arena, 0, to, 1, true}, {Space::Input, 0, 0, 9}}};
  };
  const std::array diamond = {launch(0, 1, 1), launch(1, 1, 2), launch(1, 1, 3), launch(1, 3, 0)};
  EXPECT_EQ(find_dependencies(diamond), (Dependencies{{}, {0}, {0}, {2, 1}}));
}

}  // namespace
}  // namespace camber
