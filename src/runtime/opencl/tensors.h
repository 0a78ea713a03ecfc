// A variant's constants and intermediate results on an OpenCL device.
#pragma once

#include <map>
#include <tuple>

#include "artifact/reader.h"
#include "runtime/opencl/command_queue.h"

namespace camber::opencl {

// A kernel's argument starts where its memory does, and devices limit an allocation's size. So each place where a range
// starts has its own buffer, and its own image for each shape.
class Tensors {
 public:
  Tensors(CommandQueue& queue, const Artifact& artifact, const Variant& variant);

  cl_mem operator[](const Range& range) const { return memory_.at(key_of(range)).get(); }

 private:
  using Key = std::tuple<Space, uint32_t, uint64_t, std::optional<Image>>;
  static Key key_of(const Range& range) { return {range.space, range.index, range.offset, range.image}; }

  std::map<Key, Memory> memory_;
};

}  // namespace camber::opencl
