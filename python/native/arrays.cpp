#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

namespace camber::python {
namespace {

PyArrayObject* as_plain_array(PyObject* value) {
  auto* array = reinterpret_cast<PyArrayObject*>(value);
  return PyArray_CheckExact(value) && PyArray_ISCARRAY_RO(array) ? array : nullptr;
}

template <class T>
bool copy_elements(PyArrayObject* array, std::span<double> numbers) {
  std::copy_n(static_cast<const T*>(PyArray_DATA(array)), numbers.size(), numbers.begin());
  return true;
}

bool read_number(PyObject* value, double& number) {
  if (!PyFloat_Check(value) && !PyLong_CheckExact(value)) return false;
  number = PyFloat_AsDouble(value);
  if (PyErr_Occurred() == nullptr) return true;
  PyErr_Clear();
  return false;
}

nb::object checked(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return nb::steal(created);
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

bool FrameArgument::read(PyObject* value) {
  if (PyArrayObject* array = as_plain_array(value); array != nullptr && PyArray_TYPE(array) == NPY_UINT8) {
    bytes = {static_cast<const uint8_t*>(PyArray_DATA(array)), static_cast<size_t>(PyArray_SIZE(array))};
    return true;
  }
  try {
    borrowed = std::make_shared<BorrowedMemory>(value);
  } catch (const std::exception&) {
    return false;
  }
  bytes = borrowed->bytes();
  return borrowed->element_size() == 1;
}

bool read_numbers(PyObject* value, std::span<const int64_t> shape, std::span<double> numbers) {
  if (shape.empty()) return read_number(value, numbers[0]);
  if (PyArrayObject* array = as_plain_array(value)) {
    if (!std::ranges::equal(std::span(PyArray_DIMS(array), PyArray_NDIM(array)), shape)) return false;
    if (PyArray_TYPE(array) == NPY_FLOAT32) return copy_elements<float>(array, numbers);
    return PyArray_TYPE(array) == NPY_FLOAT64 && copy_elements<double>(array, numbers);
  }
  if (!PyTuple_CheckExact(value) && !PyList_CheckExact(value)) return false;
  const Py_ssize_t count = PySequence_Fast_GET_SIZE(value);
  const bool is_flat = count == std::ssize(numbers);
  if (!is_flat && count != shape[0]) return false;
  const size_t each = numbers.size() / count;
  for (Py_ssize_t i = 0; i < count; ++i) {
    const std::span<const int64_t> inner = shape.subspan(is_flat ? shape.size() : 1);
    if (!read_numbers(PySequence_Fast_GET_ITEM(value, i), inner, numbers.subspan(i * each, each))) return false;
  }
  return true;
}

ResultCopier::ResultCopier(const openpilot::Result& result) {
  const nb::object make_dtype = nb::module_::import_("numpy").attr("dtype");
  for (const openpilot::Result::Field& field : result.fields()) {
    fields_.push_back({&field, to_python(field.spec.name), make_dtype(to_python(name_of(field.spec.dtype)))});
    keys_[fields_.back().name] = nb::none();
  }
}

nb::dict ResultCopier::copy() const {
  auto arrays = nb::borrow<nb::dict>(checked(PyDict_Copy(keys_.ptr())));
  for (const auto& [source, name, dtype] : fields_) {
    const Shape& shape = source->spec.shape;
    const nb::object array =
        checked(PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr*>(dtype.inc_ref().ptr()),
                                     static_cast<int>(shape.size()), shape.data(), nullptr, nullptr, 0, nullptr));
    std::ranges::copy(source->bytes,
                      static_cast<std::byte*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr()))));
    arrays[name] = array;
  }
  return arrays;
}

}  // namespace camber::python
