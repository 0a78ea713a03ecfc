#include "device_tensor.h"

namespace camber::python {
namespace {

// A capsule can be taken only once, but an attempt that is refused leaves it whole.
void take_capsule(DeviceTensor* self, nb::handle capsule, nb::object exporter) {
  nb::ndarray<> writable;
  const bool is_writable = nb::try_cast(capsule, writable, false);
  nb::ndarray<nb::ro> array(writable);
  if (!is_writable && !nb::try_cast(capsule, array, false)) throw nb::type_error("__dlpack__ gave no DLPack tensor");
  new (self) DeviceTensor{array, is_writable, std::move(exporter)};
}

DeviceTensor of_cl_mem(uintptr_t memory, const std::vector<size_t>& shape, uint8_t code, uint8_t bits,
                       nb::object exporter) {
  const nb::ndarray<nb::ro> array(handle_at(memory), shape.size(), shape.data(), nb::handle(), nullptr,
                                  {code, bits, 1});
  return {array, true, std::move(exporter)};
}

Shape shape_of(const DeviceTensor& tensor) {
  return {tensor.array.shape_ptr(), tensor.array.shape_ptr() + tensor.array.ndim()};
}

// As NumPy spells it.
std::string dtype_of(const DeviceTensor& tensor) {
  constexpr std::array kKinds = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};  // by DLPack's codes
  const auto [code, bits, lanes] = tensor.array.dtype();
  if (code >= kKinds.size() || lanes != 1) return formatted("DLPack's type {} in {} lanes", code, lanes);
  return code == static_cast<uint8_t>(nb::dlpack::dtype_code::Bool) && bits == 8
             ? "bool"
             : formatted("{}{}", kKinds[code], bits);
}

bool is_contiguous(const DeviceTensor& tensor) {
  const nb::ndarray<nb::ro>& array = tensor.array;
  int64_t dense = 1;
  for (size_t axis = array.ndim(); axis-- > 0 && array.size() > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != dense) return false;
    dense *= static_cast<int64_t>(array.shape(axis));
  }
  return true;
}

}  // namespace

InputBuffer HeldMemory::input(nb::handle value) {
  if (nb::isinstance<DeviceTensor>(value)) return nb::cast<const DeviceTensor&>(value).input();
  return borrowed_.emplace_back(value).input();
}

OutputBuffer HeldMemory::output(nb::handle value) {
  if (nb::isinstance<DeviceTensor>(value)) return nb::cast<const DeviceTensor&>(value).output();
  return borrowed_.emplace_back(value, BorrowedMemory::Access::Write).output();
}

nb::object to_python(const Queue* queue) {
  if (queue == nullptr) return nb::none();
  return nb::make_tuple(queue->device(), reinterpret_cast<uintptr_t>(queue->handle()));
}

void bind_device_tensor(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor")
      .def("__init__", take_capsule)
      .def_static("of_cl_mem", of_cl_mem)
      .def_prop_ro("byte_offset", [](const DeviceTensor& tensor) { return tensor.array.byte_offset(); })
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", dtype_of)
      .def_prop_ro("is_contiguous", is_contiguous)
      .def_ro("is_writable", &DeviceTensor::is_writable);
}

}  // namespace camber::python
