#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

#include "device_tensor.h"

namespace camber::python {
namespace {

PyArrayObject* as_plain_array(PyObject* value) {
  auto* array = reinterpret_cast<PyArrayObject*>(value);
  return PyArray_CheckExact(value) && PyArray_ISCARRAY_RO(array) ? array : nullptr;
}

bool has_shape(PyArrayObject* array, std::span<const int64_t> shape) {
  return std::ranges::equal(std::span(PyArray_DIMS(array), PyArray_NDIM(array)), shape);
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
  if (nb::isinstance<DeviceTensor>(value)) {
    const DeviceTensor& tensor = *nb::inst_ptr<DeviceTensor>(value);
    frame_ = frame_in(tensor.input());
    shapes_[0] = {tensor.array.shape_ptr(), tensor.array.ndim()};
    return true;
  }
  if (!PyTuple_CheckExact(value)) return read_buffer(value, 0);
  const Py_ssize_t planes = PyTuple_Size(value);
  if (planes < 1 || planes > kMaxPlanes) return false;
  frame_.bytes.count = static_cast<int>(planes);
  for (int plane = 0; plane < frame_.bytes.count; ++plane) {
    if (!read_buffer(PyTuple_GetItem(value, plane), plane)) return false;
  }
  return true;
}

bool FrameArgument::read_buffer(PyObject* value, int index) {
  if (PyArrayObject* array = as_plain_array(value); array != nullptr && PyArray_TYPE(array) == NPY_UINT8) {
    frame_.bytes.buffers[index] = {static_cast<const uint8_t*>(PyArray_DATA(array)),
                                   static_cast<size_t>(PyArray_SIZE(array))};
    shapes_[index] = as_shape(PyArray_DIMS(array), PyArray_NDIM(array));
    return true;
  }
  try {
    borrowed_[index] = std::make_shared<BorrowedMemory>(value);
  } catch (const std::exception&) {
    return false;
  }
  frame_.bytes.buffers[index] = borrowed_[index]->bytes();
  shapes_[index] = borrowed_[index]->shape();
  return borrowed_[index]->element_size() == 1;
}

const LocatedFrame& FrameArgument::laid_out_as(const FrameLayout& layout) const {
  // The warp names a wrong number of planes.
  if (frame_.bytes.count != 1 && frame_.bytes.count != layout.facts().plane_count) return frame_;
  for (int plane = 0; plane < frame_.bytes.count; ++plane) layout.check_shape(shapes_[plane], plane);
  return frame_;
}

bool read_numbers(PyObject* value, std::span<const int64_t> shape, std::span<double> numbers) {
  if (shape.empty()) return read_number(value, numbers[0]);
  if (PyArrayObject* array = as_plain_array(value)) {
    if (!has_shape(array, shape)) return false;
    if (PyArray_TYPE(array) == NPY_FLOAT32) return copy_elements<float>(array, numbers);
    return PyArray_TYPE(array) == NPY_FLOAT64 && copy_elements<double>(array, numbers);
  }
  if (!PyTuple_CheckExact(value) && !PyList_CheckExact(value)) return false;
  const Py_ssize_t count = PySequence_Size(value);
  const bool is_flat = count == std::ssize(numbers);
  if (!is_flat && count != shape[0]) return false;
  const size_t each = numbers.size() / count;
  for (Py_ssize_t i = 0; i < count; ++i) {
    const std::span<const int64_t> inner = shape.subspan(is_flat ? shape.size() : 1);
    PyObject* item = PyTuple_CheckExact(value) ? PyTuple_GetItem(value, i) : PyList_GetItem(value, i);
    if (!read_numbers(item, inner, numbers.subspan(i * each, each))) return false;
  }
  return true;
}

void* elements_of(nb::handle numpy_array) { return PyArray_DATA(reinterpret_cast<PyArrayObject*>(numpy_array.ptr())); }

ArrayForm::ArrayForm(const TensorSpec& spec)
    : spec_(&spec),
      name_(to_python(spec.name)),
      dtype_(nb::module_::import_("numpy").attr("dtype")(to_python(name_of(spec.dtype)))) {}

nb::object ArrayForm::new_array(std::span<const int64_t> shape) const {
  return checked(PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr*>(dtype_.inc_ref().ptr()),
                                      static_cast<int>(shape.size()), reinterpret_cast<const npy_intp*>(shape.data()),
                                      nullptr, nullptr, 0, nullptr));
}

nb::object ArrayForm::copy_of(const void* elements, std::span<const int64_t> shape) const {
  nb::object copy = new_array(shape);
  auto* array = reinterpret_cast<PyArrayObject*>(copy.ptr());
  std::copy_n(static_cast<const char*>(elements), PyArray_NBYTES(array), PyArray_BYTES(array));
  return copy;
}

std::optional<ArrayForm::Memory> ArrayForm::memory_of(nb::handle value, BorrowedMemory::Access access) const {
  PyArrayObject* array = as_plain_array(value.ptr());
  if (array == nullptr || !dtype_.is(reinterpret_cast<PyObject*>(PyArray_DESCR(array)))) return std::nullopt;
  // A NumPy bool can be any byte, where kernels expect 0 or 1.
  if (access == BorrowedMemory::Access::Read ? spec_->dtype == DType::Bool : !PyArray_ISWRITEABLE(array)) {
    return std::nullopt;
  }
  return Memory{{PyArray_DATA(array), static_cast<size_t>(PyArray_NBYTES(array))},
                as_shape(PyArray_DIMS(array), PyArray_NDIM(array))};
}

ResultCopier::ResultCopier(const openpilot::Result& result) : result_(result) {
  for (const openpilot::Result::Field& field : result.fields())
    keys_[forms_.emplace_back(field.spec).name()] = nb::none();
}

nb::dict ResultCopier::copy() const {
  auto arrays = nb::borrow<nb::dict>(checked(PyDict_Copy(keys_.ptr())));
  for (size_t index = 0; index < forms_.size(); ++index) {
    const auto& [spec, bytes] = result_.fields()[index];
    arrays[forms_[index].name()] = forms_[index].copy_of(bytes.data(), spec.shape);
  }
  return arrays;
}

}  // namespace camber::python
