#include "tools/compile/load_model.h"

#include <algorithm>

#include "compiler/onnx/describe.h"
#include "compiler/onnx/import.h"
#include "compiler/onnx/kept_exact.h"
#include "compiler/onnx/node_choices.h"
#include "openpilot/compose/openpilot.h"

namespace camber {
namespace {

void check_usage(const std::vector<Path>& files, const ModelOptions& options) {
  if (files.empty()) reject("there is no ONNX file to compile");
  const NodeChoices choices = NodeChoices::among(options.settings);
  if (options.openpilot && !choices.extracted.empty()) {
    reject("--extract cannot go with --openpilot, which needs the model's own outputs");
  }
  check_kept_names(files, choices.kept_exact);
  if (options.openpilot) return;
  if (files.size() > 1) reject("several ONNX files can be compiled together only with --openpilot");
  for (const auto& [key, value] : options.settings) {
    if (!is_node_choice(key)) reject("the setting {} has a meaning only with --openpilot", in_quotes(key));
  }
}

// Ahead of the import, so that a misspelt name is not reported as a missing shape.
void check_input_names(const std::vector<Path>& files, const ModelOptions& options) {
  if (options.shapes.empty() && options.bound.empty()) return;
  std::vector<std::string> names;
  for (const Path& file : files) {
    for (const DeclaredTensor& input : describe_onnx(file).inputs) names.push_back(input.name);
  }
  const auto check = [&](std::string_view flag, const std::string& name) {
    if (std::ranges::count(names, name) != 0) return;
    reject("{} names {}, which is not an input; the inputs are {}", flag, in_quotes(name),
           joined(names, ", ", in_quotes));
  };
  for (const auto& entry : options.shapes) check("--shape", entry.first);
  for (const auto& entry : options.bound) check("--bind", entry.first);
}

}  // namespace

Model load_model(const std::vector<Path>& files, const ModelOptions& options, const NoteSink& note) {
  check_usage(files, options);
  check_input_names(files, options);
  std::vector<Model> parts;
  for (const Path& file : files) parts.push_back(import_onnx(file, options, note));
  const auto has_bounded_output = [](const Model& part) { return !part.interface().sizes.empty(); };
  if (options.openpilot && std::ranges::any_of(parts, has_bounded_output)) {
    reject("--openpilot takes no output whose length is known only at run time");
  }
  Model model =
      options.openpilot ? compose_openpilot(std::move(parts), options.settings, note) : std::move(parts.front());
  for (const auto& [input, output] : options.states) model.add_state({input, output});
  return model;
}

Model fixed_model(const Model& model, const std::vector<Path>& files, const ModelOptions& options,
                  const std::optional<InputShapes>& shapes) {
  const Interface interface = model.interface();
  if (!has_free_sizes(interface)) return model;
  const ModelOptions fixed = fixed_at(shapes ? *shapes : modest_shapes(interface), interface, options);
  return load_model(files, fixed, [](const std::string&) {});
}

}  // namespace camber
