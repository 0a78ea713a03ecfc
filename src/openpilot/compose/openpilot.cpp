#include "openpilot/compose/openpilot.h"

#include <algorithm>

#include "openpilot/compose/driver_monitor.h"
#include "openpilot/compose/driving.h"
#include "openpilot/model/heads.h"
#include "openpilot/model/ports.h"

namespace camber {
namespace openpilot {
namespace {

bool has(const Part& part, Role role) { return part.find(role) != nullptr; }
bool has_head(const Part& part, std::string_view name) { return find_head(part.model.output_slices, name) != nullptr; }
bool sees_road(const Part& part) { return part.road_camera() != nullptr && !has(part, Role::CabinImage); }
bool sees_cabin(const Part& part) { return part.road_camera() == nullptr && has(part, Role::CabinImage); }

bool is_policy(const Part& part) {
  return part.road_camera() == nullptr && !has(part, Role::CabinImage) && has(part, Role::Features);
}

// It gives features, and has no way to read them back.
bool is_vision(const Part& part) {
  return sees_road(part) && !has(part, Role::Features) && !has(part, Role::State) && has_head(part, "hidden_state");
}

[[noreturn]] void refuse(std::string_view expected, const std::vector<Part>& parts) {
  reject("--openpilot expected {}, but {}", expected,
         joined(parts, "; and ", [](const Part& part) { return part.describe_inputs(); }));
}

// `parts` has the one that sees the road first.
Pipeline pipeline_of(const std::vector<Part>& parts) {
  const Part& first = parts.front();
  if (parts.size() > 1) {
    if (sees_road(first) && !has(first, Role::Features) && std::all_of(parts.begin() + 1, parts.end(), is_policy)) {
      return Pipeline::Driving;
    }
    refuse(formatted("a vision model, which takes 'img', and {} 'features_buffer'",
                     parts.size() == 2 ? "a policy model, which takes" : "two policy models, which take"),
           parts);
  }
  if (sees_cabin(first)) return Pipeline::DriverMonitor;
  if (is_policy(first)) refuse("the vision file (driving_vision.onnx) beside this policy model", parts);
  if (is_vision(first)) refuse("the policy file (driving_policy.onnx) beside this vision model", parts);
  if (sees_road(first)) return Pipeline::Driving;
  refuse(
      "a driving model, which takes 'img' [1,12,128,256] or 'new_img' [2,6,128,256], or a driver-monitoring model, "
      "which takes 'input_img' [1,1382400]",
      parts);
}

// The two policies take the same inputs, so only their names or their heads tell them apart.
bool is_off_policy(const Part& part, const Part& other) {
  const auto leaning = [](const Part& each) {
    const auto is_named = [&](const char* word) {
      return static_cast<int>(each.name().find(word) != std::string::npos);
    };
    return std::pair(is_named("off_policy") - is_named("on_policy"), has_head(each, "lane_lines"));
  };
  if (leaning(part) == leaning(other)) {
    reject("cannot tell which of {} and {} steers; name them driving_on_policy.onnx and driving_off_policy.onnx",
           part.name(), other.name());
  }
  return leaning(part) > leaning(other);
}

// The off-policy model comes last, and yields each head that another file has too.
void rank_policies(std::vector<Part>& parts) {
  if (is_off_policy(parts[1], parts[2])) std::swap(parts[1], parts[2]);
  for (OutputSlice& head : parts[2].model.output_slices) {
    const bool is_taken = has_head(parts[0], head.name) || has_head(parts[1], head.name);
    if (is_taken && head.name != "pad") head.name.insert(0, "off_policy_");
  }
}

void note_unknown_inputs(const std::vector<Part>& parts, const NoteSink& note) {
  for (const Part& part : parts) {
    for (const auto& [spec, role] : part.inputs) {
      if (role != Role::Other || spec.name == kLateralControlInput || spec.name == kPreviousActionInput) continue;
      note(formatted(
          "camber does not fill the input {} of {}, so {}", in_quotes(spec.name), part.name(),
          is_named_like_history(spec.name) ? "every step must give it" : "it is zero unless a step gives it"));
    }
  }
}

Model compose(std::vector<Part> parts, const Properties& properties, const NoteSink& note) {
  if (const auto vision = std::ranges::find_if(parts, sees_road); vision != parts.end())
    std::rotate(parts.begin(), vision, vision + 1);
  const Pipeline pipeline = pipeline_of(parts);
  if (parts.size() == 3) rank_policies(parts);
  if (parts.size() == 2 && parts[1].name().find("off_policy") != std::string::npos) {
    reject("{} does not steer; give driving_on_policy.onnx as well", parts[1].name());
  }
  std::vector<OutputSlice> heads;
  for (const Part& part : parts) std::ranges::copy(part.model.output_slices, std::back_inserter(heads));
  const Settings settings = parse_settings(properties, pipeline, heads);
  note_unknown_inputs(parts, note);
  return pipeline == Pipeline::Driving ? compose_driving(parts, settings)
                                       : compose_driver_monitor(std::move(parts.front()), settings);
}

}  // namespace
}  // namespace openpilot

Model compose_openpilot(std::vector<Model> parts, const Properties& settings, const NoteSink& note) {
  if (parts.empty() || parts.size() > 3) {
    reject("--openpilot expected one file, or a vision file and one or two policy files, but found {}", parts.size());
  }
  std::vector<openpilot::Part> recognised;
  recognised.reserve(parts.size());
  for (Model& part : parts) recognised.emplace_back(std::move(part), settings);
  return openpilot::compose(std::move(recognised), settings, note);
}

}  // namespace camber
