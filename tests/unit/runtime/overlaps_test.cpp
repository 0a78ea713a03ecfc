#include "runtime/overlaps.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace camber {
namespace {

TEST(OverlapFinder, AgreesWithComparingEveryPair) {
  std::array<std::byte, 256> room = {};
  std::mt19937 random(1);
  OverlapFinder finder(8);
  for (int round = 0; round < 5000; ++round) {
    std::vector<OutputBuffer> all(8);
    for (OutputBuffer& buffer : all) {
      buffer = {&room[random() % 200], random() % 24, random() % 3 == 0 ? Location::Device : Location::Host};
    }
    std::vector<InputBuffer> inputs;
    for (const auto& [data, size, location] : std::span(all).first(random() % 8))
      inputs.push_back({data, size, location});

    const auto meet = [](const OutputBuffer& a, const OutputBuffer& b) {
      const auto end_of = [](const OutputBuffer& buffer) { return static_cast<std::byte*>(buffer.data) + buffer.size; };
      return a.location == b.location && a.size > 0 && b.size > 0 && a.data < end_of(b) && b.data < end_of(a);
    };
    bool any_meet = false;
    for (size_t output = inputs.size(); output < all.size(); ++output) {
      for (size_t other = 0; other < output; ++other) any_meet = any_meet || meet(all[output], all[other]);
    }
    const std::optional<Overlap> found = finder.find(inputs, std::span(all).subspan(inputs.size()));
    ASSERT_EQ(found.has_value(), any_meet);
    if (found) {
      EXPECT_TRUE(found->second >= inputs.size() && meet(all[found->first], all[found->second]));
    }
  }
}

}  // namespace
}  // namespace camber
