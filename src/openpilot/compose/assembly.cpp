#include "openpilot/compose/assembly.h"

#include <algorithm>

#include "openpilot/model/heads.h"
#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

std::string describe(DType dtype, const Shape& shape) { return formatted("{} {}", name_of(dtype), to_string(shape)); }

void add_output(ir::Graph& graph, ir::Port port) {
  if (port.name == kMainOutput || std::ranges::count(graph.outputs, port.name, &ir::Port::name) > 0) {
    reject("the composed model would have two outputs named {}", in_quotes(port.name));
  }
  graph.outputs.push_back(std::move(port));
}

}  // namespace

ir::Value Assembly::input(const std::string& name, DType declared_dtype, const Shape& shape) {
  const auto port = std::ranges::find(graph().inputs, name, &ir::Port::name);
  if (port == graph().inputs.end()) return ir::input(graph(), name, declared_dtype, shape);
  const ir::Value earlier = {&graph(), port->node};
  if (earlier.dtype() != widened(declared_dtype) || earlier.shape() != shape) {
    reject("expected one meaning for the input {}, but found {} and {}", in_quotes(name),
           describe(earlier.dtype(), earlier.shape()), describe(declared_dtype, shape));
  }
  return earlier;
}

ir::Value Assembly::state(const std::string& name, DType dtype, const Shape& shape) {
  model_.states.push_back({name, next_of(name)});
  return input(name, dtype, shape);
}

void Assembly::update(const ir::Value& state, const ir::Value& next) {
  const ir::Port& port = *std::ranges::find(graph().inputs, state.id, &ir::Port::node);
  if (next.dtype() != state.dtype() || next.shape() != state.shape()) {
    reject("expected the output {} to be {}, like the state that it feeds, but found {}", in_quotes(next_of(port.name)),
           describe(state.dtype(), state.shape()), describe(next.dtype(), next.shape()));
  }
  add_output(graph(), {next_of(port.name), next.id, port.declared_dtype});
}

void Assembly::add(const Part& part, const std::function<std::optional<ir::Value>(const PartInput&)>& feed) {
  std::vector<ir::Value> arguments;
  for (const PartInput& wanted : part.inputs) {
    const TensorSpec& spec = wanted.spec;
    if (wanted.role == Role::State) {
      arguments.push_back(state(spec.name, spec.declared_dtype, spec.shape));
    } else if (const std::optional<ir::Value> fed = feed(wanted)) {
      arguments.push_back(ir::cast(ir::reshape(*fed, spec.shape), spec.dtype));
    } else {
      arguments.push_back(input(spec.name, spec.declared_dtype, spec.shape));
    }
  }
  add_outputs(part, arguments, ir::splice(graph(), part.model.graph, arguments));
  add_provenance(part.model);
}

void Assembly::add_outputs(const Part& part, const std::vector<ir::Value>& arguments,
                           const std::vector<ir::Value>& results) {
  add_heads(part, results.at(0));
  for (size_t i = 1; i < results.size(); ++i) {
    const ir::Port& port = part.model.graph.outputs[i];
    const auto fed = std::ranges::find(part.inputs, port.name, [](const auto& in) { return next_of(in.spec.name); });
    if (port.name == kReportPort) {
      reports_.push_back(results[i]);
      std::ranges::copy(part.model.index_checks, std::back_inserter(model_.index_checks));
    } else if (fed == part.inputs.end()) {
      add_output(graph(), {port.name, results[i].id, port.declared_dtype});
    } else {
      update(arguments[fed - part.inputs.begin()], results[i]);
    }
  }
}

void Assembly::add_heads(const Part& part, const ir::Value& vector) {
  const std::string& name = part.model.graph.outputs.front().name;
  if (!is_float(vector.dtype()) || vector.rank() == 0 || vector.shape().back() != vector.size() ||
      name.starts_with(next_of(""))) {
    reject("expected the first output of {} to be the vector of heads, floating-point [1,N], but found {}, {}",
           part.name(), in_quotes(name), describe(vector.dtype(), vector.shape()));
  }
  if (part.model.output_slices.empty()) {
    reject("expected {} to name its heads in the metadata property output_slices, but found none", part.name());
  }
  const int64_t offset = joined_ ? int64_t{joined_->size()} : 0;
  for (const OutputSlice& slice : part.model.output_slices) {
    if (slice.name == "pad") continue;
    if (find_head(model_.output_slices, slice.name) != nullptr) {
      reject("expected each head once, but found {} in two files", in_quotes(slice.name));
    }
    format_of(slice, model_.pipeline);  // for its check of the length
    model_.output_slices.push_back({slice.name, offset + slice.start, offset + slice.stop});
  }
  const ir::Value row = ir::cast(ir::reshape(vector, {1, vector.size()}), DType::F32);
  joined_ = joined_ ? ir::concat({*joined_, row}, 1) : row;
}

void Assembly::add_provenance(const Model& part) {
  const bool is_first = model_.sources.empty();
  model_.sources.insert(model_.sources.end(), part.sources.begin(), part.sources.end());
  for (const auto& [key, value] : part.metadata) {
    const auto [entry, is_new] = model_.metadata.emplace(key, value);
    if (!is_new && key == "model_checkpoint") entry->second += "/" + value;  // as openpilot names combined models
  }
  // One file's slices would misdescribe the joined vector. Each source keeps its own.
  if (!is_first) model_.metadata.erase("output_slices");
}

ir::Value Assembly::head(const std::string& name, const std::string& reader) const {
  const OutputSlice* slice = find_head(model_.output_slices, name);
  if (slice == nullptr || !joined_) {
    reject("expected a head {} to feed the input {}, but found only {}", in_quotes(name), in_quotes(reader),
           joined(model_.output_slices, ", ", [](const OutputSlice& each) { return in_quotes(each.name); }));
  }
  return ir::slice(*joined_, 1, slice->start, slice->stop - slice->start);
}

Model Assembly::finish() && {
  if (!joined_) fail(ErrorKind::Internal, "an assembly has no parts");
  graph().outputs.insert(graph().outputs.begin(), {kMainOutput, joined_->id, DType::F32});
  if (!reports_.empty()) graph().outputs.push_back({kReportPort, ir::concat(reports_, 0).id, DType::I64});
  return std::move(model_);
}

}  // namespace camber::openpilot
