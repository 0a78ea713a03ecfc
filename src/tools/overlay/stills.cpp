#include "tools/overlay/stills.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/video/png.h"
#include "openpilot/step/plan.h"
#include "tools/diff/units.h"

namespace camber::diff {
namespace {

using openpilot::kPlanColumns;
using openpilot::kPlanRows;

constexpr size_t kSidewaysStills = 4;
constexpr size_t kMostStills = 6;
constexpr int64_t kFramesApart = 20;  // a second, so that one event does not take every still
constexpr int64_t kWidestStill = 800;

struct Gap {
  double metres = 0;  // infinite if a path is not finite
  double ahead = 0;
};

struct Gaps {
  Gap sideways;  // between the lines on the road, however fast each is driven
  Gap along;     // between the places at one time
};

Gaps gaps_between(const std::vector<double>& a, const std::vector<double>& b) {
  const auto ahead = [](const std::vector<double>& plan, int row) { return plan[row * kPlanColumns]; };
  const auto right = [](const std::vector<double>& plan, int row) { return plan[row * kPlanColumns + 1]; };
  const auto widen = [](Gap& gap, double difference, double place) {
    if (std::abs(difference) > gap.metres) gap = {std::abs(difference), place};
  };
  Gaps gaps;
  for (int row = 0, next = 0; row < kPlanRows; ++row) {
    const double place = ahead(a, row);
    if (!std::isfinite(place + right(a, row) + ahead(b, row) + right(b, row))) return {{INFINITY}, {INFINITY}};
    widen(gaps.along, place - ahead(b, row), place);
    if (ahead(b, row) == place) {
      widen(gaps.sideways, right(a, row) - right(b, row), place);
      continue;
    }
    while (next < kPlanRows && ahead(b, next) < place) ++next;
    if (next == 0 || next == kPlanRows || place < ahead(b, next - 1)) continue;
    const double share = (place - ahead(b, next - 1)) / (ahead(b, next) - ahead(b, next - 1));
    widen(gaps.sideways, right(a, row) - std::lerp(right(b, next - 1), right(b, next), share), place);
  }
  return gaps;
}

std::vector<Gaps> gaps_in(const RecordedDrive& drive) {
  FrameReader a(drive.rows(0), kPlan);
  FrameReader b(drive.rows(1), kPlan);
  constexpr int64_t kSize = int64_t{kPlanRows} * kPlanColumns;
  std::vector<Gaps> gaps;
  for (int64_t index = 0; index < drive.frames().size(); ++index) {
    gaps.push_back(gaps_between(a.read(index, kSize).to_doubles(), b.read(index, kSize).to_doubles()));
  }
  return gaps;
}

// Adds frames, the worst first, until there are `count`.
void choose(const std::vector<Gaps>& gaps, Gap Gaps::* kind, size_t count, std::vector<int64_t>& chosen) {
  const int64_t apart = std::clamp<int64_t>(std::ssize(gaps) / (2 * kMostStills), 1, kFramesApart);
  while (chosen.size() < count) {
    int64_t worst = 0;
    double widest = 0;
    for (int64_t index = 0; index < std::ssize(gaps); ++index) {
      const double metres = (gaps[index].*kind).metres;
      const auto is_near = [&](int64_t other) { return std::abs(other - index) < apart; };
      if (metres <= widest || std::ranges::any_of(chosen, is_near)) continue;
      worst = index;
      widest = metres;
    }
    if (widest == 0) return;
    chosen.push_back(worst);
  }
}

std::string described(const Gaps& gaps) {
  const auto& [sideways, along] = gaps;
  if (std::isinf(sideways.metres)) return "a path is NaN or infinite";
  std::vector<std::string> parts;
  if (sideways.metres > 0)
    parts.push_back(formatted("{} sideways at {:.0f} m", amount_text(sideways.metres, "m"), sideways.ahead));
  if (along.metres > 0) parts.push_back(amount_text(along.metres, "m") + " along the road");
  return joined(parts, ", and ");
}

// Each pixel is the mean of a square of the canvas's.
std::string small_png_of(const Canvas& canvas) {
  const auto [width, height] = canvas.size();
  const int64_t factor = std::min((width + kWidestStill - 1) / kWidestStill, height);
  const ImageSize size = {width / factor, height / factor};
  std::vector<uint8_t> rgb(3 * size.width * size.height);
  for (int64_t at = 0; at < std::ssize(rgb); ++at) {
    const int64_t corner = 3 * factor * (at / 3 / size.width * width + at / 3 % size.width) + at % 3;
    int64_t sum = 0;
    for (int64_t i = 0; i < factor * factor; ++i)
      sum += canvas.pixels()[corner + 3 * (i / factor * width + i % factor)];
    rgb[at] = static_cast<uint8_t>(sum / (factor * factor));
  }
  return png_of(size, rgb);
}

}  // namespace

std::vector<Still> stills_of(RecordedDrive& drive, const std::function<void(int64_t done, int64_t total)>& progress) {
  const std::vector<Gaps> gaps = gaps_in(drive);
  std::vector<int64_t> chosen;
  choose(gaps, &Gaps::sideways, kSidewaysStills, chosen);
  choose(gaps, &Gaps::along, kMostStills, chosen);
  choose(gaps, &Gaps::sideways, kMostStills, chosen);

  std::vector<Still> stills(chosen.size());
  for (int64_t done = 0; const int64_t index : std::set(chosen.begin(), chosen.end())) {
    progress(done++, std::ssize(chosen));
    stills[std::ranges::find(chosen, index) - chosen.begin()] = {drive.frames().id(index), described(gaps[index]),
                                                                 small_png_of(drive.draw(index))};
  }
  return stills;
}

}  // namespace camber::diff
