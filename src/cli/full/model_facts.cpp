#include "cli/full/model_facts.h"

#include <algorithm>

#include "artifact/size_bounds.h"
#include "compiler/onnx/node_choices.h"
#include "tank/parts.h"

namespace camber::cli {
namespace {

std::string given_shape(const ModelOptions& options, const std::string& input) {
  const Shape& most = options.shapes.at(input);
  const Shape& least = options.least_shapes.contains(input) ? options.least_shapes.at(input) : most;
  std::vector<std::string> sizes;
  for (size_t axis = 0; axis < std::min(least.size(), most.size()); ++axis) {
    sizes.push_back(to_string(SizeBounds{least[axis], most[axis]}));
  }
  return "[" + joined(sizes, ",") + "]";
}

}  // namespace

// Files go without their folders, since a page is made to be passed around.
diff::Provenance provenance_of(const Path& artifact, const Session& session) {
  const Plan& plan = session.plan();
  diff::Provenance provenance;
  const auto add = [&](const std::string& name, const std::string& value) {
    provenance.facts.emplace_back(name, value);
  };
  add("Artifact", artifact.filename());
  add("Its SHA-256", tank::read_parts(artifact).sha256);
  for (int number = 1; const Source& source : plan.sources) {
    const std::string file = formatted("ONNX file {}", number++);
    add(file, source.name);
    add(file + ", SHA-256", source.sha256);
    if (source.metadata.contains("model_checkpoint"))
      add(file + ", checkpoint", source.metadata.at("model_checkpoint"));
  }
  add("Compiled", formatted("by camber {}, for {}", plan.compiler_version, session.variant().target));
  add("Precision", std::string(name_of(session.variant().precision)));
  add("Device", session.device());
  for (const auto& [key, value] : plan.options.settings) add(is_node_choice(key) ? key : "--set " + key, value);
  for (const auto& [input, shape] : plan.options.shapes) add("--shape " + input, given_shape(plan.options, input));
  for (const auto& [input, output] : plan.options.states) add("--state " + input, output);
  for (const auto& [input, value] : plan.options.bound) {
    add("--bind " + input,
        value.size() <= 8 ? joined(value.to_doubles()) : "SHA-256 " + tank::sha256_of(value.bytes().text()));
  }
  return provenance;
}

}  // namespace camber::cli
