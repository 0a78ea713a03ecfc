#include <system_error>

#include "arrays.h"
#include "base/version.h"

namespace camber::python {
namespace {

const char* class_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Environment: return "UnavailableError";
    case ErrorKind::Device: return "DeviceError";
    case ErrorKind::Deadline: return "DeadlineError";
    case ErrorKind::NonFinite: return "NonFiniteError";
    default: return "Error";
  }
}

void set_error(const char* class_name, std::string_view message) {
  PyErr_SetObject(nb::module_::import_("camber._errors").attr(class_name).ptr(), to_python(message).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    set_error(class_for(error.kind()), error.what());
  } catch (const std::system_error& error) {
    set_error("Error", error.what());
  }
}

}  // namespace

nb::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::tuple to_python(const TensorSpec& spec) {
  return nb::make_tuple(to_python(spec.name), spec.shape, to_python(name_of(spec.dtype)),
                        to_python(name_of(spec.declared_dtype)), spec.bounded_axis);
}

}  // namespace camber::python

NB_MODULE(_native, module) {
  using namespace camber::python;
  // A daemon thread or a traceback may rightly hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = camber::version();
  import_numpy();
  bind_device_tensor(module);
  bind_session(module);
  bind_chunks(module);
  bind_tinygrad(module);
  bind_camera(module);
  bind_pipelines(module);
#ifdef CAMBER_HAS_ROUTES
  bind_routes(module);
#endif
}
