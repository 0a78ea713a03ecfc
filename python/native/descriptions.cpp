// What can be said of artifacts and devices without loading a model.
#include "artifact/reader.h"
#include "bindings.h"
#include "runtime/device_choice.h"

namespace camber::python {
namespace {

nb::dict shapes_of(const std::vector<TensorSpec>& specs) {
  nb::dict shapes;
  for (const TensorSpec& spec : specs) shapes[to_python(spec.name)] = nb::tuple(nb::cast(spec.shape));
  return shapes;
}

nb::dict describe_artifact(const nb::bytes& path) {
  const Artifact artifact(path.c_str());
  const Interface& interface = artifact.plan().interface;
  nb::list targets;
  nb::dict precisions;
  for (const Variant& variant : artifact.plan().variants) {
    targets.append(to_python(variant.target));
    precisions[to_python(variant.target)] = to_python(name_of(variant.precision));
  }
  nb::dict described;
  described["input_shapes"] = shapes_of(interface.inputs);
  described["output_shapes"] = shapes_of(interface.outputs);
  described["metadata"] = to_python(interface.metadata);
  described["output_slices"] = to_python(interface.output_slices);
  described["pipeline"] = to_python(name_of(interface.pipeline));
  described["targets"] = targets;
  described["precisions"] = precisions;
  return described;
}

std::vector<std::string> device_names(const std::string& family) {
  std::vector<std::string> names;
  for (const auto& device : find_family(family, built_in_backends()).devices) names.push_back(device->name());
  return names;
}

}  // namespace

void bind_descriptions(nb::module_& module) {
  module.def("is_artifact", [](const nb::bytes& path) { return is_meant_as_artifact(path.c_str()); });
  module.def("has_artifact_magic",
             [](nb::handle head) { return has_artifact_magic(std::as_bytes(BorrowedMemory(head).bytes())); });
  module.def("describe_artifact", describe_artifact);
  module.def("device_names", device_names);
  module.attr("backends") = nb::capsule(reinterpret_cast<void*>(&built_in_backends));  // for camber._compiler
}

}  // namespace camber::python
