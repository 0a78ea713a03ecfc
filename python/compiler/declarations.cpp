// What an ONNX file declares, for a program that asks before anything is compiled.
#include "compiler/onnx/data_files.h"
#include "compiler/onnx/file.h"
#include "compiler/onnx/wire.h"
#include "keywords.h"

namespace camber::python {
namespace {

// The fields of ModelProto and of GraphProto.
constexpr uint32_t kProducerName = 2;
constexpr uint32_t kDomain = 4;
constexpr uint32_t kModelVersion = 5;
constexpr uint32_t kDocString = 6;
constexpr uint32_t kGraph = 7;
constexpr uint32_t kGraphName = 2;
constexpr uint32_t kGraphDocString = 10;

// A number, a name or None for each axis; or None if the rank is unknown.
nb::object shape_of(const DeclaredTensor& tensor) {
  if (!tensor.shape) return nb::none();
  nb::list sizes;
  for (const auto& [size, symbol] : *tensor.shape) {
    if (size || symbol.empty()) {
      sizes.append(size);
    } else {
      sizes.append(to_python(symbol));
    }
  }
  return nb::tuple(sizes);
}

nb::list to_list(const std::vector<onnx::ValueInfo>& tensors) {
  nb::list list;
  for (const onnx::ValueInfo& each : tensors) {
    list.append(nb::make_tuple(to_python(each.name), to_python(each.dtype), shape_of(each)));
  }
  return list;
}

nb::dict about(const onnx::File& file) {
  const std::string_view model = file.bytes.text();
  const std::string_view graph = onnx::find_text(model, kGraph);
  nb::dict facts;
  facts["producer_name"] = to_python(onnx::find_text(model, kProducerName));
  facts["domain"] = to_python(onnx::find_text(model, kDomain));
  facts["description"] = to_python(onnx::find_text(model, kDocString));
  facts["graph_name"] = to_python(onnx::find_text(graph, kGraphName));
  facts["graph_description"] = to_python(onnx::find_text(graph, kGraphDocString));
  facts["custom_metadata_map"] = to_python(file.metadata);
  if (onnx::Fields(model).next(kModelVersion)) facts["version"] = onnx::find_integer(model, kModelVersion);
  return facts;
}

nb::dict declarations_of(const nb::bytes& path) {
  const onnx::File file = onnx::read_file(path.c_str());
  nb::list data_files;
  for (const Path& data : external_data_files(path.c_str())) data_files.append(nb::bytes(data.c_str()));
  nb::dict declared;
  declared["inputs"] = to_list(file.inputs);
  declared["outputs"] = to_list(file.outputs);
  declared["about"] = about(file);
  declared["data_files"] = data_files;
  return declared;
}

}  // namespace

void bind_declarations(nb::module_& module) { module.def("declarations_of", declarations_of); }

}  // namespace camber::python
