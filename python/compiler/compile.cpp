#include <fcntl.h>

#include "compiler/onnx/describe.h"
#include "io/arrays/npy.h"
#include "job.h"
#include "keywords.h"
#include "tools/compile/compile_request.h"
#include "tools/compile/model_cache.h"

namespace camber::python {
namespace {

void compile_model(const nb::dict& options, nb::handle watcher) {
  const Keywords keywords(options);
  CompileRequest request = {model_request_in(keywords)};
  keywords.read("out", request.artifact.output)
      .read("targets", request.artifact.targets)
      .read("tune", request.artifact.tune)
      .read("chunks", request.artifact.chunks)
      .read("retargetable", request.retargetable)
      .read("depfile", request.depfile)
      .read("dump", request.dump_folder)
      .read("jobs", request.jobs);
  run_job(watcher, [&](const Observer& observer) { compile(request, observer); });
}

// Gives a file descriptor, which the caller closes.
int open_cached_artifact(const nb::dict& options, nb::handle watcher) {
  const Keywords keywords(options);
  CachedRequest request = {model_request_in(keywords)};
  keywords.read("targets", request.targets)
      .read("device", request.device)
      .read("tune", request.tune)
      .read("jobs", request.jobs);
  Descriptor artifact;
  run_job(watcher, [&](const Observer& observer) { artifact = open_cached(request, observer); });
  const int duplicate = fcntl(artifact.number(), F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) fail(ErrorKind::Environment, "cannot open the compiled model: {}", errno_text());
  return duplicate;
}

// A size that the file leaves free is 0.
nb::dict shapes_of(const std::vector<DeclaredTensor>& tensors) {
  nb::dict shapes;
  for (const DeclaredTensor& tensor : tensors) {
    nb::list sizes;
    for (const Dimension& axis : tensor.shape.value_or(std::vector<Dimension>())) sizes.append(axis.size.value_or(0));
    shapes[to_python(tensor.name)] = nb::tuple(sizes);
  }
  return shapes;
}

nb::dict describe_model(const nb::bytes& path) {
  const OnnxDescription model = describe_onnx(path.c_str());
  nb::dict described;
  described["input_shapes"] = shapes_of(model.inputs);
  described["output_shapes"] = shapes_of(model.outputs);
  described["metadata"] = to_python(model.metadata);
  return described;
}

}  // namespace

ModelRequest model_request_in(const Keywords& keywords) {
  ModelRequest request;
  Properties files;
  Properties arrays;  // each as the bytes of an .npy file
  keywords.read("models", request.files)
      .read("openpilot", request.openpilot)
      .read("precision", request.precision)
      .read("shapes", request.shapes)
      .read("states", request.states)
      .read("settings", request.settings)
      .read("extract", request.extract)
      .read("keep_exact", request.keep_exact)
      .read("bound_files", files)
      .read("bound_arrays", arrays);
  for (const auto& [name, file] : files) request.bound[name] = Path(file);
  for (auto& [name, npy] : arrays) {
    try {
      request.bound[name] = parse_npy(SharedBytes::adopt(std::move(npy)));
    } catch (const Error& fault) {
      reject("cannot read the value bound to {}: {}", in_quotes(name), fault.what());
    }
  }
  return request;
}

void bind_compile(nb::module_& module) {
  module.def("compile", compile_model);
  module.def("open_cached", open_cached_artifact);
  module.def("describe_onnx", describe_model);
}

}  // namespace camber::python
