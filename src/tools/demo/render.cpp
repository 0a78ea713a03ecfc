#include "tools/demo/render.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "openpilot/overlay/projection.h"

namespace camber::demo {
namespace {

constexpr double kNearest = 2;
constexpr double kFarthest = 320;
constexpr double kShoulder = 0.9;  // tools/train_demo.py puts the road's edges here too

// Each has its own stream of random numbers.
enum class Feature : uint8_t { Sky = 1, Grass, Asphalt, Paint, Hills, Clouds, Fields, Trees, Cars };

class ScenePainter {
 public:
  ScenePainter(const Scene& scene, const Intrinsics& camera, Canvas& canvas)
      : scene_(scene),
        camera_(camera),
        projection_(camera),
        canvas_(canvas),
        haze_(mix({205, 222, 238}, {246, 214, 184}, random(Feature::Sky, 0))) {}

  void paint() {
    paint_sky();
    paint_hills(0, 0.055, 0.6);
    paint_hills(1, 0.028, 0.35);
    paint_ground();
    paint_road();
    const double horizon = camera_.center_y;
    const double clear = horizon + 0.035 * camera_.focal;
    canvas_.fill(rows(horizon, clear), {horizon, haze_.faded(0.45), clear, haze_.faded(0)});
    paint_trees();
    std::vector<Car> cars = scene_.cars;
    std::ranges::sort(cars, std::greater(), &Car::ahead);
    for (const Car& car : cars) paint_car(car);
  }

 private:
  // A flat thing that faces the camera. Its own coordinates are metres to the right of its foot and above it.
  struct Cutout {
    Point foot;
    double scale;

    Point at(double right, double up) const { return {foot.x + right * scale, foot.y - up * scale}; }

    Polygon trapezoid(double right, double bottom, double top, double bottom_width, double top_width) const {
      return {at(right - bottom_width / 2, bottom), at(right + bottom_width / 2, bottom),
              at(right + top_width / 2, top), at(right - top_width / 2, top)};
    }
    Polygon box(double right, double bottom, double top, double width) const {
      return trapezoid(right, bottom, top, width, width);
    }
    Polygon oval(double right, double up, double half_width, double half_height) const {
      constexpr int kCorners = 28;
      Polygon outline;
      for (int i = 0; i < kCorners; ++i) {
        const double angle = 2 * std::numbers::pi * i / kCorners;
        outline.push_back(at(right + half_width * std::cos(angle), up + half_height * std::sin(angle)));
      }
      return outline;
    }
  };

  double random(Feature feature, int64_t index) const {
    return chance(scene_.seed, (static_cast<uint64_t>(feature) << 48) + index);
  }

  double width() const { return static_cast<double>(canvas_.size().width); }
  Polygon rows(double top, double bottom) const { return {{-1, top}, {width(), top}, {width(), bottom}, {-1, bottom}}; }
  double row_of(double ahead) const { return camera_.center_y + camera_.focal * kUsualCameraHeight / ahead; }
  Color seen_from(double distance, const Color& color) const { return mix(color, haze_, distance / 520); }

  Cutout cutout(double ahead, double beside_middle) const {
    return {*projection_({ahead, scene_.road.middle_at(ahead) + beside_middle, kUsualCameraHeight}),
            camera_.focal / ahead};
  }

  // Calls `paint(number, ahead)` for things that stand `spacing` apart along the road, the farthest first.
  template <class Paint>
  void along_road(double spacing, double reach, const Paint& paint) const {
    const auto nearest = static_cast<int64_t>(std::floor(scene_.travelled / spacing));
    for (int64_t number = nearest + static_cast<int64_t>(reach / spacing); number >= nearest; --number) {
      paint(number, static_cast<double>(number) * spacing - scene_.travelled);
    }
  }

  void paint_strip(double beside_middle, double half_width, const Color& color, double from = 0,
                   double to = kFarthest) {
    if (to <= kNearest) return;
    std::vector<Place> line;
    const auto add = [&](double ahead) {
      line.push_back({ahead, scene_.road.middle_at(ahead) + beside_middle, kUsualCameraHeight});
    };
    for (double ahead = std::max(from, kNearest); ahead < to;) add(std::exchange(ahead, ahead * 1.08));
    add(to);
    canvas_.fill(projection_.ribbon(line, half_width), color);
  }

  void paint_sky() {
    const Color zenith = mix({58, 122, 205}, {104, 140, 186}, random(Feature::Sky, 1));
    canvas_.fill(rows(-1, camera_.center_y + 1),
                 {camera_.center_y - 0.36 * camera_.focal, zenith, camera_.center_y, haze_});
    const Cutout sky = {{camera_.center_x - scene_.bearing * camera_.focal, camera_.center_y}, camera_.focal};
    for (int cloud = 0; cloud < 16; ++cloud) {
      const auto draw = [&](int index) { return random(Feature::Clouds, 16 * cloud + index); };
      const double up = 0.1 + 0.2 * draw(0);
      for (int puff = 0; puff < 5; ++puff) {
        const double right = 2.4 * draw(1) - 1.2 + 0.7 * up * draw(2 + puff);
        canvas_.fill(sky.oval(right, up * (1 + 0.1 * draw(8 + puff)), 0.34 * up, 0.04 * up),
                     Color{255, 252, 248, 0.16F});
      }
    }
  }

  // `height` is an angle.
  void paint_hills(int range, double height, double haziness) {
    Polygon outline = {{width(), camera_.center_y + 1}, {-1, camera_.center_y + 1}};
    for (int i = 0; i <= 128; ++i) {
      const double x = (width() + 1) * i / 128 - 1;
      const double angle = (x - camera_.center_x) / camera_.focal + scene_.bearing;
      double level = 1;
      for (int octave = 0; octave < 4; ++octave) {
        level += 0.45 * std::pow(0.45, octave) *
                 std::sin(7 * std::pow(2.3, octave) * angle + 7 * random(Feature::Hills, 4 * range + octave));
      }
      outline.push_back({x, camera_.center_y - height * level * camera_.focal});
    }
    canvas_.fill(outline, mix({52, 92, 104}, haze_, haziness));
  }

  void paint_ground() {
    const Color grass = mix({74, 124, 56}, {142, 140, 72}, random(Feature::Grass, 0));
    canvas_.fill(rows(camera_.center_y, static_cast<double>(canvas_.size().height)), grass);
    along_road(7, 140, [&](int64_t number, double ahead) {
      if (ahead < kNearest) return;
      canvas_.fill(rows(row_of(ahead + 7), row_of(ahead)),
                   Color{30, 60, 20}.faded(0.14 * random(Feature::Fields, number)));
    });
  }

  void paint_road() {
    const Road& road = scene_.road;
    const double half_width = road.beside_middle(3) + kShoulder;
    paint_strip(0, half_width + 0.5, {150, 140, 116});
    paint_strip(0, half_width, mix({54, 56, 62}, {104, 103, 104}, random(Feature::Asphalt, 0)));
    for (int lane = -1; lane <= 1; ++lane) {
      for (const double wheel : {-0.8, 0.8}) paint_strip(lane * road.lane_width + wheel, 0.28, {0, 0, 0, 0.06F});
    }
    const double wear = 0.7 + 0.3 * random(Feature::Paint, 0);
    const Color white = Color{236, 236, 230}.faded(wear);
    paint_strip(road.beside_middle(0), 0.075, Color{238, 196, 62}.faded(wear));
    paint_strip(road.beside_middle(3), 0.075, white);
    along_road(12, 200, [&](int64_t, double ahead) {
      for (const int line : {1, 2}) paint_strip(road.beside_middle(line), 0.075, white, ahead, ahead + 4);
    });
  }

  void paint_trees() {
    along_road(5, 260, [&](int64_t number, double ahead) {
      const auto draw = [&](int index) { return random(Feature::Trees, 8 * number + index); };
      if (ahead < kNearest || draw(0) < 0.25) return;
      Cutout tree = cutout(ahead, (draw(1) < 0.5 ? -1 : 1) * (11 + 30 * draw(2) * draw(2)));
      tree.scale *= 0.7 + 0.6 * draw(3);
      const Color leaves = mix({30, 78, 44}, {84, 122, 48}, draw(4));
      const Gradient lit = {tree.at(0, 1.5).y, seen_from(ahead, mix(leaves, {}, 0.35)), tree.at(0, 7).y,
                            seen_from(ahead, mix(leaves, {190, 215, 110}, 0.25))};
      canvas_.fill(tree.oval(0, 0, 2, 2.4 / ahead), Color{0, 0, 0, 0.22F});
      canvas_.fill(tree.box(0, 0, 2.6, 0.34), seen_from(ahead, {72, 54, 40}));
      if (draw(5) < 0.5) {
        for (const int tier : {0, 1, 2})
          canvas_.fill(tree.trapezoid(0, 1.5 + 1.5 * tier, 5 + 1.3 * tier, 3.9 - 0.8 * tier, 0), lit);
      } else {
        for (const int side : {-1, 1, 0}) canvas_.fill(tree.oval(side * 1.0, side == 0 ? 4.9 : 3.6, 1.6, 1.5), lit);
      }
    });
  }

  void paint_car(const Car& car) {
    const auto level = [&](int index) {
      return static_cast<float>(25 + 200 * random(Feature::Cars, 3 * (car.lane + 1) + index));
    };
    const Color body = mix({level(0), level(1), level(2)}, {level(0), level(0), level(0)}, 0.45);
    const auto paint = [&](const Polygon& part, const Color& color) {
      canvas_.fill(part, seen_from(car.ahead, color));
    };
    // Slices from the front to the back make up its sides.
    for (int slice = 12; slice >= 0; --slice) {
      const Cutout section = cutout(car.ahead + 0.33 * slice, car.lane * scene_.road.lane_width);
      paint(section.box(0, -0.03, 0.3, 1.8), {22, 22, 24});
      paint(section.trapezoid(0, 0.28, 0.98, 1.84, 1.76), mix(body, {}, slice == 0 ? 0 : 0.3));
      if (slice < 8) paint(section.trapezoid(0, 0.96, 1.48, 1.72, 1.3), mix(body, {}, slice == 0 ? 0.08 : 0.55));
    }
    const Cutout back = cutout(car.ahead, car.lane * scene_.road.lane_width);
    paint(back.trapezoid(0, 1.02, 1.4, 1.48, 1.2), {30, 40, 52});
    paint(back.box(0, 0.28, 0.46, 1.84), mix(body, {}, 0.5));
    paint(back.box(0, 0.54, 0.68, 0.46), {232, 232, 220});
    for (const double side : {-0.66, 0.66}) paint(back.box(side, 0.74, 0.89, 0.4), {226, 36, 30});
  }

  const Scene& scene_;
  const Intrinsics& camera_;
  Projection projection_;
  Canvas& canvas_;
  Color haze_;
};

}  // namespace

Renderer::Renderer(const NV12Layout& layout, const Intrinsics& camera)
    : layout_(layout), camera_(camera), canvas_(layout.size()), frame_(layout.buffer_bytes()) {}

Frame Renderer::render(const Scene& scene) {
  ScenePainter(scene, camera_, canvas_).paint();
  encode();
  return frame_;
}

// The weights are BT.601's, in 256ths.
void Renderer::encode() {
  const auto [width, height] = layout_.size();
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* rgb = &canvas_.pixels()[3 * y * width];
    uint8_t* luma = &frame_[y * layout_.stride()];
    for (int64_t x = 0; x < width; ++x)
      luma[x] = 16 + ((66 * rgb[3 * x] + 129 * rgb[3 * x + 1] + 25 * rgb[3 * x + 2] + 128) >> 8);
    if (y % 2 != 0) continue;
    uint8_t* chroma = &frame_[layout_.uv_offset() + y / 2 * layout_.stride()];
    for (int64_t x = 0; x < width; x += 2) {
      const auto sum = [&](int64_t c) {
        return rgb[3 * x + c] + rgb[3 * x + 3 + c] + rgb[3 * (x + width) + c] + rgb[3 * (x + width) + 3 + c];
      };
      chroma[x] = 128 + ((-38 * sum(0) - 74 * sum(1) + 112 * sum(2) + 512) >> 10);
      chroma[x + 1] = 128 + ((112 * sum(0) - 94 * sum(1) - 18 * sum(2) + 512) >> 10);
    }
  }
}

}  // namespace camber::demo
