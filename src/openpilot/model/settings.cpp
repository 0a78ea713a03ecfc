#include "openpilot/model/settings.h"

#include <charconv>
#include <cmath>

#include "openpilot/model/heads.h"

namespace camber::openpilot {
namespace {

using Setting = Properties::value_type;

// Whether the value is the first of the two that it may be.
bool is_first_of(const Setting& setting, std::string_view first, std::string_view second) {
  const auto& [key, value] = setting;
  if (value != first && value != second) {
    reject("the setting {} is {} or {}, not {}", key, first, second, in_quotes(value));
  }
  return value == first;
}

double seconds_in(const Setting& setting) {
  const auto& [key, value] = setting;
  const char* end = value.data() + value.size();
  double seconds = 0;
  const auto [stop, error] = std::from_chars(value.data(), end, seconds);
  if (error != std::errc() || stop != end || !std::isfinite(seconds) || seconds < 0) {
    reject("the setting {} is a number of seconds, zero or more, not {}", key, in_quotes(value));
  }
  return seconds;
}

void read_driving_setting(const Setting& setting, const std::vector<OutputSlice>& heads, Settings& parsed) {
  const std::string& key = setting.first;
  if (key == "action") {
    parsed.action = is_first_of(setting, "lateral-accel", "curvature-x100") ? ActionUnit::LateralAcceleration
                                                                            : ActionUnit::CurvatureTimes100;
  } else if (key == "curvature") {
    parsed.curvature_from_plan = !is_first_of(setting, "head", "plan");
    const auto has = [&](const char* name) { return find_head(heads, name) != nullptr; };
    if (parsed.curvature_from_plan ? !has("plan") : !has("desired_curvature") && !has("action")) {
      reject("the setting curvature={} needs a head named {}, which this model lacks", setting.second,
             parsed.curvature_from_plan ? "'plan'" : "'desired_curvature' or 'action'");
    }
  } else if (key == "prev_curvature") {
    parsed.feed_previous_curvature = is_first_of(setting, "feed", "zero");
  } else if (key == "lat_smooth") {
    parsed.lateral_smoothing = seconds_in(setting);
  } else if (key == "long_smooth") {
    parsed.longitudinal_smoothing = seconds_in(setting);
  } else if (key == "latency") {
    parsed.latency = seconds_in(setting);
  } else if (key == "steer_margin") {
    parsed.steer_margin = seconds_in(setting);
  } else {
    reject(
        "there is no setting {}; there are action, curvature, prev_curvature, lat_smooth, long_smooth, latency, "
        "steer_margin, warp and border",
        in_quotes(key));
  }
}

}  // namespace

Settings parse_settings(const Properties& settings, Pipeline pipeline, const std::vector<OutputSlice>& heads) {
  Settings parsed;
  for (const Setting& setting : settings) {
    if (setting.first.starts_with("--")) continue;  // the compiler's own, such as --keep-exact
    if (setting.first == "warp") {
      parsed.bilinear_warp = !is_first_of(setting, "nearest", "bilinear");
    } else if (setting.first == "border") {
      parsed.clamp_bilinear_warp = is_first_of(setting, "edge", "zero");
    } else if (pipeline == Pipeline::Driving) {
      read_driving_setting(setting, heads, parsed);
    } else if (setting.first == "luma") {
      parsed.luma_up_to_one = !is_first_of(setting, "0-255", "0-1");
    } else {
      reject("a driver-monitoring model has no setting {}; it has luma, warp and border", in_quotes(setting.first));
    }
  }
  return parsed;
}

}  // namespace camber::openpilot
