// A variant's constants and intermediate results on a plug-in's device.
#pragma once

#include <map>
#include <tuple>

#include "artifact/reader.h"
#include "runtime/plug_in/driver_queue.h"

namespace camber::plug_in {

// The arena and each section are one allocation if they can be. Otherwise each place where a range starts has its own
// buffer, and its own image for each shape.
class Tensors {
 public:
  Tensors(DriverQueue& queue, const Artifact& artifact, const Variant& variant);

  const std::byte* operator[](const Range& range) const;

 private:
  struct Part {
    Range range;
    camber_allocation allocation = {};
    DriverQueue::Memory memory;
    std::vector<std::byte> texels;  // of an image, until the last of them has been read
  };
  using Key = std::tuple<Space, uint32_t, uint64_t, std::optional<Image>>;

  Key key_of(const Range& range) const {
    return {range.space, range.index, are_joined_ ? 0 : range.offset, range.image};
  }
  void allocate(Part& part);
  void upload(Part& part, uint64_t offset, std::span<const std::byte> piece);

  DriverQueue& queue_;
  bool are_joined_;
  std::map<Key, Part> parts_;
};

}  // namespace camber::plug_in
