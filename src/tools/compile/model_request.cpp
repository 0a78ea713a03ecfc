#include "tools/compile/model_request.h"

#include <charconv>

#include "io/arrays/npy.h"

namespace camber {
namespace {

Shape parse_shape(const std::string& text) {
  Shape shape;
  for (size_t start = 0; start <= text.size();) {
    const size_t stop = std::min(text.find('x', start), text.size());
    const auto [end, error] = std::from_chars(text.data() + start, text.data() + stop, shape.emplace_back());
    if (error != std::errc() || end != text.data() + stop || shape.back() < 0) {
      reject("--shape takes sizes such as 1x3x224x224, not {}", in_quotes(text));
    }
    start = stop + 1;
  }
  return shape;
}

}  // namespace

Precision precision_of(const ModelRequest& request) {
  if (request.precision == "exact") return Precision::Exact;
  if (request.precision == "fast") return Precision::Fast;
  reject("--precision is exact or fast, not {}", in_quotes(request.precision));
}

ModelOptions model_options_of(const ModelRequest& request) {
  ModelOptions options = {.openpilot = request.openpilot, .states = request.states, .settings = request.settings};
  for (const auto& [name, sizes] : request.shapes) options.shapes[name] = parse_shape(sizes);
  for (const auto& [name, value] : request.bound) {
    const Path* file = std::get_if<Path>(&value);
    options.bound[name] = file != nullptr ? read_npy(*file) : std::get<Tensor>(value);
  }
  return options;
}

}  // namespace camber
