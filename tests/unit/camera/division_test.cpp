#include "camera/division.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

namespace {

testing::AssertionResult divides_rightly(uint32_t above, uint32_t below) {
  const auto a = std::bit_cast<float>(above);
  const auto b = std::bit_cast<float>(below);
  const float actual = camber_divide_in_integers(a, b);
  if (std::isnan(a / b) ? std::isnan(actual) : std::bit_cast<uint32_t>(actual) == std::bit_cast<uint32_t>(a / b)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << std::hexfloat << a << " / " << b << " gave " << actual;
}

TEST(Division, RoundsAsTheProcessorDoesOnRandomBits) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1'000'000; ++trial) {
    const uint32_t above = random();
    ASSERT_TRUE(divides_rightly(above, random()));
  }
}

// Every pair of exponents, with the significands that give ties, carries, zeros, infinities and NaN.
TEST(Division, RoundsAsTheProcessorDoesAtTheEdges) {
  constexpr std::array<uint32_t, 5> kFractions = {0, 1, 3, 0x400000, 0x7FFFFF};
  for (uint32_t exponents = 0; exponents < 1 << 16; ++exponents) {
    for (const uint32_t above : kFractions) {
      for (const uint32_t below : kFractions) {
        ASSERT_TRUE(divides_rightly((exponents >> 8) << 23 | above, (exponents & 255) << 23 | below));
      }
    }
  }
}

TEST(Division, MendsAnEstimateThatIsFarWorseThanOpenClAllows) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100'000; ++trial) {
    const uint32_t divisor = CAMBER_LEADING_BIT + random() % CAMBER_LEADING_BIT;
    const uint32_t dividend = divisor + (trial % 100 == 0 ? 0 : random() % divisor);
    const uint64_t wide = uint64_t{dividend} << 24;
    ASSERT_EQ(camber_mend_quotient(dividend, divisor, wide / divisor + trial % 253 - 126),
              wide / divisor * 2 + (wide % divisor != 0));
  }
}

}  // namespace
