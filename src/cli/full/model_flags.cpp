#include "cli/full/model_flags.h"

#include "cli/json.h"

namespace camber::cli {

std::vector<Option> ModelFlags::added_to(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--openpilot", "", &request_.openpilot, "Compose a driving or driver-monitoring model with its history"},
       {"--precision", "exact|fast", &request_.precision, "The arithmetic to use (default exact)"},
       {"--shape", "INPUT=1x3x224x224", &shapes_, "Give an input's sizes; A..B lets each step choose one; repeatable"},
       {"--bind", "INPUT=VALUE|FILE.npy", &bindings_, "Make an input a constant, from JSON or a file; repeatable"},
       {"--state", "INPUT=OUTPUT", &states_, "Feed an output back to an input at each step; repeatable"},
       {"--extract", "TENSOR", &request_.extract, "Make this an output, in place of the model's own; repeatable"},
       {"--keep-exact", "NODE", &request_.keep_exact, "Leave this node in float32 under fast; repeatable"},
       {"--set", "KEY=VALUE", &settings_,
        "Store an openpilot setting: action, curvature, prev_curvature, lat_smooth, long_smooth, latency, "
        "steer_margin, "
        "luma, warp or border; repeatable"}});
  return options;
}

ModelRequest ModelFlags::request(const std::vector<Path>& files) const {
  ModelRequest request = request_;
  request.files = files;
  request.shapes = parse_assignments("--shape", "INPUT=1x3x224x224", shapes_);
  request.states = parse_assignments("--state", "INPUT=OUTPUT", states_);
  request.settings = parse_assignments("--set", "KEY=VALUE", settings_);
  for (const auto& [name, value] : parse_assignments("--bind", "INPUT=VALUE or INPUT=FILE.npy", bindings_)) {
    if (value.ends_with(".npy")) {
      request.bound[name] = Path(value);
    } else {
      request.bound[name] = parse_json_tensor(value);
    }
  }
  return request;
}

}  // namespace camber::cli
