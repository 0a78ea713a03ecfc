// Arguments and results at the speed of NumPy's C API. A step leaves the interpreter's code out of the processor's
// caches, and the same work in Python then takes several times as long.
#pragma once

#include "bindings.h"
#include "camera/warp_job.h"
#include "openpilot/step/result.h"

namespace camber::python {

void import_numpy();

// These two take only the forms that need no thought. Any other makes the call a TypeError, and Python then converts
// the value or says what is wrong with it.

// A contiguous buffer of bytes, a tuple with one for each plane, or a DeviceTensor that Python has checked.
class FrameArgument {
 public:
  bool read(PyObject* value);

  // Refuses an array whose shape contradicts the layout.
  const LocatedFrame& laid_out_as(const FrameLayout& layout) const;

 private:
  bool read_buffer(PyObject* value, int index);

  LocatedFrame frame_;
  std::array<std::span<const int64_t>, kMaxPlanes> shapes_;
  std::array<std::shared_ptr<BorrowedMemory>, kMaxPlanes> borrowed_;  // a NumPy array is held by the caller instead
};

// Tuples, lists and float arrays that nest to this shape, or one flat list.
bool read_numbers(PyObject* value, std::span<const int64_t> shape, std::span<double> numbers);

template <int64_t... kShape>
struct Numbers {
  bool read(PyObject* value) { return read_numbers(value, std::array{kShape...}, values); }

  std::array<double, (kShape * ...)> values;
};

void* elements_of(nb::handle numpy_array);

// The name and type of one array of a step. `spec` must outlive it.
class ArrayForm {
 public:
  explicit ArrayForm(const TensorSpec& spec);

  const nb::str& name() const { return name_; }
  nb::object new_array(std::span<const int64_t> shape) const;
  nb::object copy_of(const void* elements, std::span<const int64_t> shape) const;

  struct Memory {
    OutputBuffer buffer;
    std::span<const int64_t> shape;  // the array's own, which Python code can change
  };

  // That of a contiguous NumPy array of this type, and nothing for any other value.
  std::optional<Memory> memory_of(nb::handle value, BorrowedMemory::Access access) const;

 private:
  const TensorSpec* spec_;
  nb::str name_;
  nb::object dtype_;
};

// Copies a result, which the next step will overwrite, into a dict of new arrays.
class ResultCopier {
 public:
  explicit ResultCopier(const openpilot::Result& result);
  nb::dict copy() const;

 private:
  const openpilot::Result& result_;
  std::vector<ArrayForm> forms_;
  nb::dict keys_;  // copying a dict is quicker than growing one
};

}  // namespace camber::python

template <class Argument>
  requires requires(Argument argument, PyObject* value) { argument.read(value); }
struct nanobind::detail::type_caster<Argument> {
  NB_TYPE_CASTER(Argument, const_name("object"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return value.read(source.ptr());
  }
};
