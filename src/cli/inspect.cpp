#include "cli/inspect.h"

#include "artifact/size_bounds.h"
#include "cli/commands.h"
#include "cli/json.h"

namespace camber::cli {
namespace {

void print_tensors(std::string_view title, const Interface& interface, const std::vector<TensorSpec>& tensors) {
  print_section(title, "<<<<<", tensors, [&](const TensorSpec& tensor) {
    Row row = {printable(tensor.name), std::string(name_of(tensor.dtype)), shape_text(interface, tensor)};
    if (tensor.declared_dtype != tensor.dtype) row.push_back(formatted("declared {}", name_of(tensor.declared_dtype)));
    if (const auto axis = bounded_axis(interface, tensor)) row.push_back(formatted("the data decides axis {}", *axis));
    return row;
  });
}

void print_text(const Artifact& artifact) {
  const Plan& plan = artifact.plan();
  print_line("camber artifact, format version {}, {} bytes, compiled by camber {}", artifact.format_version(),
             artifact.size(), printable(plan.compiler_version));
  if (plan.interface.pipeline != Pipeline::None) print_line("openpilot pipeline: {}", name_of(plan.interface.pipeline));
  print_tensors("inputs", plan.interface, plan.interface.inputs);
  print_tensors("outputs", plan.interface, plan.interface.outputs);
  print_tensors("states", plan.interface, plan.interface.states);
  print_section("bound inputs", "<<<", plan.options.bound, [](const auto& input) {
    return Row{printable(input.first), std::string(name_of(input.second.dtype())), to_string(input.second.shape())};
  });
  print_slices(plan.interface.output_slices);
  print_properties("metadata", plan.interface.metadata);
  print_properties("settings", plan.options.settings);
  print_section("targets", "<<>>><", plan.variants, [](const Variant& variant) {
    return Row{printable(variant.target),
               std::string(name_of(variant.precision)),
               formatted("{} kernels", variant.kernels.size()),
               formatted("{} launches", variant.launches.size()),
               formatted("{} bytes of arena", variant.arena_bytes),
               printable(variant.toolchain)};
  });
  print_section("sources", "<<", plan.sources,
                [](const Source& source) { return Row{printable(source.name), "sha256 " + printable(source.sha256)}; });
}

class Inspect final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", "", &file_, "An ONNX file or an artifact", Use::Required}, {"--json", "", &json_, "Print JSON"}};
  }

  ExitStatus run() override {
    if (is_meant_as_artifact(file_)) {
      const Artifact artifact(file_);
      artifact.verify_all_sections();
      json_ ? print_json(artifact) : print_text(artifact);
    } else {
      inspect_onnx(file_, json_);
    }
    return ExitStatus::Success;
  }

 private:
  Path file_;
  bool json_ = false;
};

}  // namespace

void print_properties(std::string_view title, const Properties& properties) {
  print_section(title, "<<", properties, [](const Properties::value_type& property) {
    constexpr size_t kLongest = 100;
    const auto& [key, value] = property;
    const std::string rest = value.size() > kLongest ? formatted("... ({} bytes)", value.size()) : "";
    return Row{printable(key), printable(value.substr(0, kLongest)) + rest};
  });
}

void print_slices(const std::vector<OutputSlice>& slices) {
  print_section("output slices", "<<", slices, [](const OutputSlice& slice) {
    return Row{printable(slice.name), formatted("{}:{}", slice.start, slice.stop)};
  });
}

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace camber::cli
