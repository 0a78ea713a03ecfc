#include "compiler/model.h"

#include <algorithm>

#include "compiler/size_program.h"

namespace camber {
namespace {

const ir::Port& state_port(const std::vector<ir::Port>& ports, const std::string& name, std::string_view side) {
  const auto found = std::ranges::find(ports, name, &ir::Port::name);
  if (found != ports.end() && name != kReportPort) return *found;
  reject("--state names {0}, which is not an {1}; the {1}s are {2}", in_quotes(name), side,
         joined(ports, ", ", [](const ir::Port& port) { return in_quotes(port.name); }));
}

}  // namespace

Interface Model::interface() const {
  Interface seen{
      .metadata = metadata, .output_slices = output_slices, .pipeline = pipeline, .index_checks = index_checks};
  SizeProgram program(*this, seen.sizes);
  const auto spec_of = [&](const ir::Port& port) {
    const ir::Sizes& shape = graph[port.node].shape;
    TensorSpec spec{port.name, graph[port.node].dtype, shape.bounds(), port.declared_dtype};
    if (shape.is_constant()) return spec;
    for (const ir::Size& size : shape) spec.sizes.push_back(program.number_of(size));
    return spec;
  };
  for (const auto& [violation, what, shown, precedes_launches] : size_checks)
    seen.size_checks.push_back(
        {program.number_of(violation), what, {program.number_of(shown[0]), program.number_of(shown[1])}});
  for (const ir::Port& port : graph.inputs) {
    if (port.name == kSizesPort) continue;
    if (std::ranges::count(states, port.name, &StateLink::input) == 0) seen.inputs.push_back(spec_of(port));
  }
  for (const ir::Port& port : graph.outputs) {
    if (port.name == kReportPort) continue;
    if (std::ranges::count(states, port.name, &StateLink::output) == 0) seen.outputs.push_back(spec_of(port));
  }
  for (const StateLink& state : states) seen.states.push_back(spec_of(state_port(graph.inputs, state.input, "input")));
  return seen;
}

void Model::add_state(const StateLink& link) {
  const ir::Node& input = graph[state_port(graph.inputs, link.input, "input").node];
  const ir::Node& output = graph[state_port(graph.outputs, link.output, "output").node];
  if (!input.shape.is_constant() || !output.shape.is_constant())
    reject("--state cannot feed {} from {}: the sizes of a state must be constants", in_quotes(link.input),
           in_quotes(link.output));
  if (input.dtype != output.dtype || input.shape != output.shape) {
    reject("--state cannot feed input {}, which is {} {}, from output {}, which is {} {}", in_quotes(link.input),
           name_of(input.dtype), to_string(input.shape), in_quotes(link.output), name_of(output.dtype),
           to_string(output.shape));
  }
  const auto twin = std::ranges::find(states, link.output, &StateLink::output);
  if (twin != states.end() && twin->input != link.input) {
    reject("--state cannot feed both {} and {} from {}: an output feeds one state", in_quotes(twin->input),
           in_quotes(link.input), in_quotes(link.output));
  }
  const auto earlier = std::ranges::find(states, link.input, &StateLink::input);
  if (earlier == states.end()) return states.push_back(link);
  if (earlier->output != link.output) {
    reject("--state names {}, which --openpilot already feeds from {}", in_quotes(link.input),
           in_quotes(earlier->output));
  }
}

}  // namespace camber
