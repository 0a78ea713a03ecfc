#include "compiler/model.h"

#include <algorithm>

#include "compiler/onnx/describe.h"
#include "compiler/onnx/import.h"
#include "openpilot/compose/openpilot.h"

namespace camber {
namespace {

void check_usage(const std::vector<Path>& files, const ModelOptions& options) {
  if (files.empty()) reject("there is no ONNX file to compile");
  if (options.openpilot) return;
  if (files.size() > 1) reject("several ONNX files can be compiled together only with --openpilot");
  if (!options.settings.empty()) {
    reject("the setting {} has a meaning only with --openpilot", in_quotes(options.settings.begin()->first));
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

const ir::Port& state_port(const std::vector<ir::Port>& ports, const std::string& name, std::string_view side) {
  const auto found = std::ranges::find(ports, name, &ir::Port::name);
  if (found != ports.end() && found->bounded_axis)
    reject("--state names {}, whose length is known only at run time", in_quotes(name));
  if (found != ports.end() && name != kLengthsPort) return *found;
  reject("--state names {0}, which is not an {1}; the {1}s are {2}", in_quotes(name), side,
         joined(ports, ", ", [](const ir::Port& port) { return in_quotes(port.name); }));
}

void add_state(Model& model, const StateLink& link) {
  const ir::Node& input = model.graph[state_port(model.graph.inputs, link.input, "input").node];
  const ir::Node& output = model.graph[state_port(model.graph.outputs, link.output, "output").node];
  if (input.dtype != output.dtype || input.shape != output.shape) {
    reject("--state cannot feed input {}, which is {} {}, from output {}, which is {} {}", in_quotes(link.input),
           name_of(input.dtype), to_string(input.shape), in_quotes(link.output), name_of(output.dtype),
           to_string(output.shape));
  }
  const auto twin = std::ranges::find(model.states, link.output, &StateLink::output);
  if (twin != model.states.end() && twin->input != link.input) {
    reject("--state cannot feed both {} and {} from {}: an output feeds one state", in_quotes(twin->input),
           in_quotes(link.input), in_quotes(link.output));
  }
  const auto earlier = std::ranges::find(model.states, link.input, &StateLink::input);
  if (earlier == model.states.end()) return model.states.push_back(link);
  if (earlier->output != link.output) {
    reject("--state names {}, which --openpilot already feeds from {}", in_quotes(link.input),
           in_quotes(earlier->output));
  }
}

}  // namespace

Interface Model::interface() const {
  const auto spec_of = [&](const ir::Port& port) {
    return TensorSpec{port.name, graph[port.node].dtype, graph[port.node].shape, port.declared_dtype,
                      port.bounded_axis};
  };
  Interface seen{.metadata = metadata, .output_slices = output_slices, .pipeline = pipeline};
  for (const ir::Port& port : graph.inputs) {
    if (std::ranges::count(states, port.name, &StateLink::input) == 0) seen.inputs.push_back(spec_of(port));
  }
  for (const ir::Port& port : graph.outputs) {
    if (port.name == kLengthsPort) continue;
    if (std::ranges::count(states, port.name, &StateLink::output) == 0) seen.outputs.push_back(spec_of(port));
  }
  for (const StateLink& state : states) seen.states.push_back(spec_of(state_port(graph.inputs, state.input, "input")));
  return seen;
}

Model load_model(const std::vector<Path>& files, const ModelOptions& options, const NoteSink& note) {
  check_usage(files, options);
  check_input_names(files, options);
  std::vector<Model> parts;
  for (const Path& file : files) parts.push_back(import_onnx(file, options, note));
  const auto has_bounded_output = [](const Model& part) { return part.graph.outputs.back().name == kLengthsPort; };
  if (options.openpilot && std::ranges::any_of(parts, has_bounded_output)) {
    reject("--openpilot takes no output whose length is known only at run time");
  }
  Model model =
      options.openpilot ? compose_openpilot(std::move(parts), options.settings, note) : std::move(parts.front());
  for (const auto& [input, output] : options.states) add_state(model, {input, output});
  return model;
}

}  // namespace camber
