#include "tools/diff/provenance.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/arrays/npz.h"

namespace camber::diff {
namespace {

using Json = nlohmann::json;

constexpr const char* kHeading = "camber recording";
constexpr size_t kMostChanges = 500;  // at under 90 bytes each

Json json_of(const Viewpoint& view) {
  Json changes = Json::array();
  for (const auto& [row, angles] : view.calibration.changes())
    changes.push_back({row, angles.roll, angles.pitch, angles.yaw});
  const auto& [focal, center_x, center_y, stretch] = view.intrinsics;
  return {{"size", {view.size.width, view.size.height}},
          {"intrinsics", {focal, center_x, center_y, stretch}},
          {"height", view.height},
          {"log", view.has_log},
          {"logged_ids", view.has_logged_ids},
          {"calibration", changes}};
}

Viewpoint viewpoint_of(const Json& json) {
  const auto [width, height] = json.at("size").get<std::array<int64_t, 2>>();
  const auto [focal, center_x, center_y, stretch] = json.at("intrinsics").get<std::array<double, 4>>();
  Viewpoint view = {
      {width, height}, {focal, center_x, center_y, stretch}, json.at("height"), json.at("log"), json.at("logged_ids")};
  for (const Json& change : json.at("calibration"))
    view.calibration.add(change.at(0), {change.at(1), change.at(2), change.at(3)});
  return view;
}

}  // namespace

void CalibrationTrack::add(int64_t row, const Calibration& calibration) {
  add_if_changed(row, calibration);
  while (changes_.size() > kMostChanges) {
    least_change_ = std::max(1.5F * least_change_, 1e-6F);
    for (const auto& [start, angles] : std::exchange(changes_, {})) add_if_changed(start, angles);
  }
}

void CalibrationTrack::add_if_changed(int64_t row, const Calibration& calibration) {
  const Calibration last = at(row);
  const float change = std::max({std::abs(calibration.roll - last.roll), std::abs(calibration.pitch - last.pitch),
                                 std::abs(calibration.yaw - last.yaw)});
  if (change > least_change_) changes_[row] = calibration;
}

Calibration CalibrationTrack::at(int64_t row) const {
  const auto next = changes_.upper_bound(row);
  return next == changes_.begin() ? Calibration() : std::prev(next)->second;
}

std::string Provenance::text() const {
  Json json = {{kHeading, 1}, {"facts", Json::array()}};
  if (viewpoint) json["viewpoint"] = json_of(*viewpoint);
  const auto dump = [](const Json& part) { return part.dump(-1, ' ', true, Json::error_handler_t::replace); };
  size_t size = dump(json).size();
  for (const auto& [name, value] : facts) {
    const Json fact = Json::array({name, value});
    size += dump(fact).size() + 1;
    if (size <= kLongestNpzComment) json["facts"].push_back(fact);
  }
  return dump(json);
}

Provenance Provenance::of(const NpzFile& recording) try {
  const Json json = Json::parse(recording.comment());
  if (!json.contains(kHeading)) return {};
  Provenance provenance;
  json.at("facts").get_to(provenance.facts);
  if (json.contains("viewpoint")) provenance.viewpoint = viewpoint_of(json["viewpoint"]);
  return provenance;
} catch (const Json::exception&) {
  return {};
}

}  // namespace camber::diff
