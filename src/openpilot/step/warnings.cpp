#include "openpilot/step/warnings.h"

#include <algorithm>
#include <functional>

namespace camber::openpilot {
namespace {

constexpr int64_t kFramesPerHorizon = 40;
constexpr std::array<float, 5> kBraking5Thresholds = {0.05F, 0.05F, 0.15F, 0.15F, 0.15F};
constexpr std::array<float, 2> kBraking3Thresholds = {0.7F, 0.7F};
constexpr double kGreenBelow = 0.01165;
constexpr double kYellowBelow = 0.06157;

template <class Row, size_t kRows>
void push(std::array<Row, kRows>& history, const Row& newest) {
  std::shift_left(history.begin(), history.end(), 1);
  history.back() = newest;
}

// The older layouts predict pedal presses among the events.
size_t events_per_horizon(size_t meta_length) {
  if (meta_length == 48) return 7;
  return meta_length == 53 ? 8 : 6;
}

}  // namespace

Warnings::Warnings(Result& result)
    : meta_(result.get("meta")),
      hard_brake_(result.add<uint8_t>("hard_brake", {1}, DType::Bool)),
      confidence_(result.add<Confidence>("confidence", {1}, DType::U8)) {}

void Warnings::update(int64_t frame_id) {
  push(history_.braking5, chance_of(Event::Braking5, 0));
  push(history_.braking3, chance_of(Event::Braking3, 0));
  if (frame_id % kFramesPerHorizon == 0) push(history_.takeovers, takeover_chances());
  hard_brake_[0] = expects_hard_braking() ? 1 : 0;
  confidence_[0] = confidence();
}

float Warnings::chance_of(Event event, size_t horizon) const {
  return meta_[1 + horizon * events_per_horizon(meta_.size()) + static_cast<size_t>(event)];
}

// The chance of a takeover within each two seconds, given that none came before.
Warnings::ByHorizon Warnings::takeover_chances() const {
  ByHorizon chances = {};
  float earlier = 0;
  for (size_t horizon = 0; horizon < kHorizons; ++horizon) {
    const auto without = [&](Event event) { return 1 - chance_of(event, horizon); };
    const float by_then =
        1 - without(Event::BrakeDisengage) * without(Event::GasDisengage) * without(Event::SteerOverride);
    chances[horizon] = (by_then - earlier) / (1 - earlier);
    earlier = by_then;
  }
  return chances;
}

bool Warnings::expects_hard_braking() const {
  return std::ranges::equal(history_.braking5, kBraking5Thresholds, std::greater()) &&
         std::ranges::equal(history_.braking3, kBraking3Thresholds, std::greater());
}

// Averages what each of the last five predictions said about the coming two seconds.
Confidence Warnings::confidence() const {
  double score = 0;
  for (size_t row = 0; row < kHorizons; ++row) score += history_.takeovers[row][kHorizons - 1 - row];
  score /= kHorizons;
  if (score < kGreenBelow) return Confidence::Green;
  return score < kYellowBelow ? Confidence::Yellow : Confidence::Red;
}

}  // namespace camber::openpilot
