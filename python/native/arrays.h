// Arguments and results at the speed of NumPy's C API. A step leaves the interpreter's code out of the processor's
// caches, and the same work in Python then takes several times as long.
#pragma once

#include "bindings.h"
#include "openpilot/result.h"

namespace camber::python {

void import_numpy();

// These two take only the forms that need no thought. Any other makes the call a TypeError, and Python then converts
// the value or says what is wrong with it.

// A contiguous buffer of bytes.
struct FrameArgument {
  bool read(PyObject* value);

  Frame bytes;
  std::shared_ptr<BorrowedMemory> borrowed;  // a NumPy array is held by the caller instead
};

// Tuples, lists and float arrays that nest to this shape, or one flat list.
bool read_numbers(PyObject* value, std::span<const int64_t> shape, std::span<double> numbers);

template <int64_t... kShape>
struct Numbers {
  bool read(PyObject* value) { return read_numbers(value, std::array{kShape...}, values); }

  std::array<double, (kShape * ...)> values;
};

// Copies a result, which the next step will overwrite, into a dict of new arrays.
class ResultCopier {
 public:
  explicit ResultCopier(const openpilot::Result& result);
  nb::dict copy() const;

 private:
  struct Field {
    const openpilot::Result::Field* source;
    nb::str name;
    nb::object dtype;
  };

  std::vector<Field> fields_;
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
