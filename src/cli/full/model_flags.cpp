#include "cli/full/model_flags.h"

#include <charconv>

#include "cli/json.h"
#include "io/arrays/npy.h"

namespace camber::cli {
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

Properties parse_assignments(std::string_view flag, std::string_view form, const std::vector<std::string>& words) {
  Properties assigned;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
      reject("{} takes {}, not {}", flag, form, in_quotes(word));
    }
    const std::string name = word.substr(0, equals);
    if (!assigned.emplace(name, word.substr(equals + 1)).second) reject("{} names {} twice", flag, in_quotes(name));
  }
  return assigned;
}

std::vector<Option> ModelFlags::added_to(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--openpilot", "", &openpilot_, "Compose a driving or driver-monitoring model with its history"},
       {"--precision", "exact|fast", &precision_, "The arithmetic to use (default exact)"},
       {"--shape", "INPUT=1x3x224x224", &shapes_, "Fix an input's free sizes; repeatable"},
       {"--bind", "INPUT=VALUE|FILE.npy", &bindings_, "Make an input a constant, from JSON or a file; repeatable"},
       {"--state", "INPUT=OUTPUT", &states_, "Feed an output back to an input at each step; repeatable"},
       {"--set", "KEY=VALUE", &settings_, "Store an openpilot setting; repeatable"}});
  return options;
}

Precision ModelFlags::precision() const {
  if (precision_ == "exact") return Precision::Exact;
  if (precision_ == "fast") return Precision::Fast;
  reject("--precision is exact or fast, not {}", in_quotes(precision_));
}

ModelOptions ModelFlags::model_options(std::vector<Path>& files_read) const {
  ModelOptions options = {.openpilot = openpilot_,
                          .states = parse_assignments("--state", "INPUT=OUTPUT", states_),
                          .settings = parse_assignments("--set", "KEY=VALUE", settings_)};
  for (const auto& [name, sizes] : parse_assignments("--shape", "INPUT=1x3x224x224", shapes_)) {
    options.shapes[name] = parse_shape(sizes);
  }
  for (const auto& [name, value] : parse_assignments("--bind", "INPUT=VALUE or INPUT=FILE.npy", bindings_)) {
    const bool is_file = value.ends_with(".npy");
    options.bound[name] = is_file ? read_npy(files_read.emplace_back(value)) : parse_json_tensor(value);
  }
  return options;
}

}  // namespace camber::cli
