#include "openpilot/overlay/canvas.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

namespace camber {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr Color kRed = {200, 0, 0};

std::vector<int> reds(const Canvas& canvas) {
  std::vector<int> levels;
  for (size_t i = 0; i < canvas.pixels().size(); i += 3) levels.push_back(canvas.pixels()[i]);
  return levels;
}

TEST(Canvas, APixelTakesTheShareOfItThatIsCovered) {
  Canvas canvas({4, 2});
  canvas.fill({{0, -0.5}, {2.25, -0.5}, {2.25, 1}, {0, 1}}, kRed);
  EXPECT_THAT(reds(canvas), ElementsAre(100, 200, 150, 0, 50, 100, 75, 0));
}

TEST(Canvas, ATriangleCoversItsAreaWhicheverWayItIsWound) {
  for (const Polygon& triangle : {Polygon{{3.2, 1}, {43.2, 1}, {17.7, 31}}, Polygon{{17.7, 31}, {43.2, 1}, {3.2, 1}}}) {
    Canvas canvas({50, 40});
    canvas.fill(triangle, kRed);
    const std::vector<int> levels = reds(canvas);
    EXPECT_NEAR(std::accumulate(levels.begin(), levels.end(), 0) / 200.0, 600, 1);
  }
}

TEST(Canvas, CornersMayLieAnywhere) {
  Canvas canvas({5, 3});
  canvas.fill({{0, 0}, {NAN, 2}, {4, 2}}, kRed);
  canvas.fill({{0, 0}, {3, INFINITY}, {4, 2}}, kRed);
  canvas.fill({{9, -9}, {1e30, 1}, {9, 9}}, kRed);
  EXPECT_THAT(reds(canvas), Each(0));
  canvas.fill({{-1e30, -1e30}, {1e30, -1e30}, {0, 1e30}}, kRed.faded(0.5));
  EXPECT_THAT(reds(canvas), Each(100));
}

TEST(Canvas, AGradientIsLevelBeyondItsRows) {
  Canvas canvas({1, 5});
  canvas.fill({{-1, -1}, {1, -1}, {1, 5}, {-1, 5}}, {3, {}, 1, kRed});
  EXPECT_THAT(reds(canvas), ElementsAre(200, 200, 100, 0, 0));
}

}  // namespace
}  // namespace camber
