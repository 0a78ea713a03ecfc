// Tensors in a GPU's memory, which come through DLPack or as a cl_mem.
#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "runtime/queue.h"

namespace camber::python {

inline void* handle_at(uintptr_t value) { return reinterpret_cast<void*>(value); }  // NOLINT(performance-no-int-to-ptr)

// Its memory cannot be freed while this lives.
struct DeviceTensor {
  InputBuffer input() const { return {array.data(), array.nbytes(), Location::Device}; }
  OutputBuffer output() const { return {const_cast<void*>(array.data()), array.nbytes(), Location::Device}; }

  nb::ndarray<nb::ro> array;
  bool is_writable = false;
  nb::object exporter;
};

// The memory of DeviceTensors, which the caller holds, and of buffers, which stay borrowed for as long as this lives.
class HeldMemory {
 public:
  InputBuffer input(nb::handle value);
  OutputBuffer output(nb::handle value);

 private:
  std::vector<BorrowedMemory> borrowed_;
};

// What a producer needs to know of a queue: its device's name and its stream. None for null.
nb::object to_python(const Queue* queue);

}  // namespace camber::python
