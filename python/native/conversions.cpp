// Errors and descriptions as Python has them. Both extension modules are built with this file.
#include <system_error>

#include "bindings.h"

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
    set_error("UnavailableError", error.what());
  }
}

}  // namespace

void translate_errors() { nb::register_exception_translator(translate); }

nb::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::dict to_python(const Properties& properties) {
  nb::dict texts;
  for (const auto& [key, value] : properties) texts[to_python(key)] = to_python(value);
  return texts;
}

nb::dict to_python(const std::vector<OutputSlice>& slices) {
  nb::dict by_name;
  for (const OutputSlice& slice : slices) by_name[to_python(slice.name)] = nb::slice(slice.start, slice.stop);
  return by_name;
}

}  // namespace camber::python
