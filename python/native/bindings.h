// What the parts of camber._native share. The Python classes around it explain wrong arguments.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <chrono>

#include "artifact/plan.h"
#include "runtime/step.h"

namespace camber::python {

namespace nb = nanobind;

void bind_tinygrad(nb::module_& module);
void bind_camera(nb::module_& module);
void bind_descriptions(nb::module_& module);
void bind_files(nb::module_& module);
void bind_device_tensor(nb::module_& module);
void bind_pipelines(nb::module_& module);
void bind_plug_in(nb::module_& module);
void bind_routes(nb::module_& module);
void bind_session(nb::module_& module);

// Each kind of Error then raises its class in camber._errors.
void translate_errors();

// Names and metadata come from a model's file, so they need not be UTF-8.
nb::str to_python(std::string_view text);
nb::dict to_python(const Properties& properties);
nb::dict to_python(const std::vector<OutputSlice>& slices);

// While the interpreter exits, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack,
// which would abort the process. Like later versions, whoever catches that keeps the thread until the process has gone.
[[noreturn]] inline void sleep_until_exit() {
  for (;;) pause();
}

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      sleep_until_exit();
    }
  }

 private:
  PyThreadState* state_;
};

// Calls `work`, which must not throw, with the GIL, from any thread.
template <class Work>
void with_gil(const Work& work) noexcept {
  try {
    const PyGILState_STATE state = PyGILState_Ensure();
    work();
    PyGILState_Release(state);
  } catch (...) {
    sleep_until_exit();
  }
}

// What `step` returns, and the seconds that it took.
template <class Step>
std::pair<StepStatus, double> timed_without_gil(const Step& step) {
  const WithoutGil unlocked;
  const auto started = std::chrono::steady_clock::now();
  const StepStatus status = step();
  return {status, std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count()};
}

// On macOS the two integer types are alike, but not the same.
inline std::span<const int64_t> as_shape(const Py_ssize_t* sizes, int rank) {
  static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));
  return {reinterpret_cast<const int64_t*>(sizes), static_cast<size_t>(rank)};
}

// The contiguous memory of a Python object, which can be neither freed nor resized while this lives.
class BorrowedMemory {
 public:
  enum class Access : uint8_t { Read, Write };

  explicit BorrowedMemory(nb::handle exporter, Access access = Access::Read) {
    if (PyObject_GetBuffer(exporter.ptr(), &view_,
                           PyBUF_C_CONTIGUOUS | (access == Access::Write ? PyBUF_WRITABLE : 0)) != 0) {
      throw nb::python_error();
    }
  }
  BorrowedMemory(BorrowedMemory&& other) noexcept : view_(std::exchange(other.view_, {})) {}
  ~BorrowedMemory() { PyBuffer_Release(&view_); }

  std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(view_.buf), size()}; }
  std::span<const int64_t> shape() const { return as_shape(view_.shape, view_.ndim); }
  int64_t element_size() const { return view_.itemsize; }
  InputBuffer input() const { return {view_.buf, size()}; }
  OutputBuffer output() const { return {view_.buf, size()}; }

 private:
  size_t size() const { return static_cast<size_t>(view_.len); }

  Py_buffer view_ = {};
};

}  // namespace camber::python
