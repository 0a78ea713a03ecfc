#include "openpilot/overlay/heads.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace camber {
namespace {

using Line = std::vector<Place>;

constexpr Color kPathNear = {10, 235, 130, 0.6F};
constexpr Color kPathFar = {70, 200, 255, 0.45F};
constexpr Color kLaneLine = {255, 255, 255};
constexpr Color kLaneGlow = {0, 170, 255};
constexpr Color kRoadEdge = {255, 40, 40};
constexpr Color kLead = {215, 35, 50};
constexpr Color kLeadRim = {255, 215, 50};

constexpr double kPathHalfWidth = 0.9;
constexpr double kRailShrinksUntil = 30;  // paths differ most far away
constexpr double kLineHalfWidth = 0.025;
constexpr double kGlowHalfWidth = 0.11;

// A line ends exactly at `length`, so that it does not jump from point to point as that changes.
Line shortened(Line line, double length) {
  const auto beyond = std::ranges::find_if(line, [&](const Place& place) { return place.ahead > length; });
  if (beyond == line.end()) return line;
  if (beyond == line.begin()) return {};
  const Place& before = *(beyond - 1);
  const double share = (length - before.ahead) / (beyond->ahead - before.ahead);
  *beyond = {length, std::lerp(before.right, beyond->right, share), std::lerp(before.down, beyond->down, share)};
  line.erase(beyond + 1, line.end());
  return line;
}

class Painter {
 public:
  Painter(const openpilot::Result& result, const Projection& projection, double camera_height, Canvas& canvas)
      : result_(result), projection_(projection), camera_height_(camera_height), canvas_(canvas) {
    const std::span<const float> plan = head("plan");
    for (size_t row = 0; row < plan.size(); row += plan.size() / kLinePoints) {
      path_.push_back({plan[row], plan[row + 1], plan[row + 2] + camera_height});
    }
    if (!path_.empty()) length_ = std::clamp(path_.back().ahead, 10.0, length_);
  }

  void draw_lane_lines() {
    const std::span<const float> chances = head("lane_lines_prob");
    for (int i = 0; i < 4 && !head("lane_lines").empty(); ++i) {
      const double chance = chances.empty() ? 1 : chances[2 * i + 1];
      draw_line(line_of("lane_lines", i), chance, kLaneLine, kLaneGlow, std::min(chance, 0.7));
    }
  }

  void draw_road_edges() {
    for (int i = 0; i < 2 && !head("road_edges").empty(); ++i) {
      const double deviation = head("road_edges_stds")[2 * kLinePoints * i];
      draw_line(line_of("road_edges", i), 1, kRoadEdge, kRoadEdge, std::clamp(1 - deviation, 0.0, 1.0));
    }
  }

  void draw_path() {
    double length = length_;
    if (const std::optional<Place> lead = lead_of(0)) {
      length = std::clamp(2 * lead->ahead - std::min(0.7 * lead->ahead, 10.0), 0.0, length);
    }
    const auto [visible, top] = visible_part_of(shortened(path_, length));
    const auto bottom = static_cast<double>(canvas_.size().height);
    canvas_.fill(projection_.ribbon(visible, kPathHalfWidth), {bottom, kPathNear, top, kPathFar});
  }

  void draw_path_outline(const PathStyle& style) {
    const Line visible = visible_part_of(path_).first;
    canvas_.fill(projection_.ribbon(visible, kPathHalfWidth), style.color.faded(0.2));
    for (const double side : {-kPathHalfWidth, kPathHalfWidth}) {
      Line rail = visible;
      for (Place& place : rail) place.right += side;
      // It has height too, or it would vanish where it runs along the horizon.
      for (const Place& half : {Place{.right = style.rail_half_width}, Place{.down = style.rail_half_width / 2}}) {
        canvas_.fill(projection_.band(rail, half, kRailShrinksUntil), style.color);
      }
    }
  }

  // The lead as of two seconds from now is shown too if it is another car.
  void draw_leads() {
    const std::optional<Place> now = lead_of(0);
    const std::optional<Place> later = lead_of(1);
    if (later && (!now || std::abs(later->ahead - now->ahead) > 3)) draw_chevron(*later);
    if (now) draw_chevron(*now);
  }

 private:
  std::span<const float> head(const char* name) const {
    return result_.find(name) != nullptr ? result_.get(name) : std::span<const float>();
  }

  // What lies beyond a crest is hidden. Gives the highest row of the picture that it reaches too.
  std::pair<Line, double> visible_part_of(const Line& line) const {
    Line visible;
    double top = std::numeric_limits<double>::infinity();
    for (const Place& place : line) {
      const std::optional<Point> point = projection_(place);
      if (!point || point->y > top) continue;
      top = point->y;
      visible.push_back(place);
    }
    return {visible, top};
  }

  Line line_of(const char* name, int index) const {
    const std::span<const float> points = head(name).subspan(2 * kLinePoints * index);
    Line line;
    for (int i = 0; i < kLinePoints; ++i) line.push_back({distance_of_point(i), points[2 * i], points[2 * i + 1]});
    return shortened(std::move(line), length_);
  }

  // On the road, which is taken to be at the height of the path.
  std::optional<Place> lead_of(size_t index) const {
    const std::span<const float> leads = head("lead");
    const std::span<const float> chances = head("lead_prob");
    if (leads.empty() || chances.empty() || chances[index] <= 0.5) return std::nullopt;
    const std::span<const float> lead = leads.subspan(index * leads.size() / chances.size());
    const Line before = shortened(path_, lead[0]);
    return Place{lead[0], lead[1], before.empty() ? camera_height_ : before.back().down};
  }

  // The glow tells a line from the paint that it lies on.
  void draw_line(const Line& line, double weight, const Color& core, const Color& glow, double opacity) {
    canvas_.fill(projection_.ribbon(line, kGlowHalfWidth * weight), glow.faded(0.6 * opacity));
    canvas_.fill(projection_.ribbon(line, kLineHalfWidth * weight), core.faded(opacity));
  }

  void draw_chevron(const Place& lead) {
    const std::optional<Point> tip = projection_(lead);
    if (!tip) return;
    const double size = static_cast<double>(canvas_.size().height) * std::clamp(1.6 / (lead.ahead + 30), 0.016, 0.045);
    const auto chevron = [&](double scale, double drop) {
      const double top = tip->y + drop * size;
      const double height = scale * size;
      return Polygon{{tip->x, top}, {tip->x + 1.25 * height, top + height}, {tip->x - 1.25 * height, top + height}};
    };
    canvas_.fill(chevron(1, 0.1), kLeadRim);
    canvas_.fill(chevron(0.68, 0.28), kLead);
  }

  const openpilot::Result& result_;
  const Projection& projection_;
  double camera_height_;
  Canvas& canvas_;
  Line path_;
  double length_ = 100;
};

}  // namespace

void draw_heads(const openpilot::Result& result, const Projection& projection, double camera_height, Canvas& canvas) {
  Painter painter(result, projection, camera_height, canvas);
  painter.draw_path();
  painter.draw_road_edges();
  painter.draw_lane_lines();
  painter.draw_leads();
}

void draw_path_outline(const openpilot::Result& result, const Projection& projection, double camera_height,
                       const PathStyle& style, Canvas& canvas) {
  Painter(result, projection, camera_height, canvas).draw_path_outline(style);
}

}  // namespace camber
