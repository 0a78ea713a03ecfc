#include "tools/compile/model_request.h"

#include "compiler/onnx/node_choices.h"
#include "io/arrays/npy.h"
#include "tools/shapes.h"

namespace camber {

Precision precision_of(const ModelRequest& request) {
  if (request.precision == "exact") return Precision::Exact;
  if (request.precision == "fast") return Precision::Fast;
  reject("--precision is exact or fast, not {}", in_quotes(request.precision));
}

ModelOptions model_options_of(const ModelRequest& request) {
  ModelOptions options = {.openpilot = request.openpilot, .states = request.states, .settings = request.settings};
  for (const auto& [key, value] : request.settings) {
    if (is_node_choice(key)) reject("there is no setting {}", in_quotes(key));
  }
  NodeChoices{request.extract, request.keep_exact}.add_to(options.settings);
  for (const auto& [name, sizes] : request.shapes) {
    const auto [least, most] = parse_shape(sizes);
    options.shapes[name] = most;
    if (least != most) options.least_shapes[name] = least;
  }
  for (const auto& [name, value] : request.bound) {
    const Path* file = std::get_if<Path>(&value);
    options.bound[name] = file != nullptr ? read_npy(*file) : std::get<Tensor>(value);
  }
  for (const auto& [name, least] : options.least_shapes) {
    const char* rival = options.openpilot               ? "--openpilot"
                        : options.bound.contains(name)  ? "--bind"
                        : options.states.contains(name) ? "--state"
                                                        : nullptr;
    if (rival != nullptr) reject("{} needs fixed sizes, but --shape leaves some of {} free", rival, in_quotes(name));
  }
  return options;
}

}  // namespace camber
