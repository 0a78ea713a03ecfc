#include "runtime/opencl/tensors.h"

#include <array>

namespace camber::opencl {
namespace {

// A driver may keep its own host copy of what comes with CL_MEM_COPY_HOST_PTR, so weights are written instead.
void upload(CommandQueue& queue, const Memory& memory, const Range& range, const SharedBytes& section) {
  const std::byte* data = section.data() + range.offset;
  if (range.image) {
    const std::array<size_t, 3> origin = {};
    const std::array<size_t, 3> extent = {range.image->width, range.image->height, 1};
    queue.submit(driver().upload_image, nullptr, memory.get(), true, origin.data(), extent.data(), size_t{0}, size_t{0},
                 data);
  } else if (range.size > 0) {
    queue.submit(driver().upload, nullptr, memory.get(), true, size_t{0}, range.size, data);
  }
}

}  // namespace

Tensors::Tensors(CommandQueue& queue, const Artifact& artifact, const Variant& variant) {
  std::map<Key, Range> largest;
  for (const Launch& launch : variant.launches) {
    for (const Range& range : launch.ranges) {
      if (range.space != Space::Arena && range.space != Space::Constant) continue;
      Range& kept = largest.try_emplace(key_of(range), range).first->second;
      kept.size = std::max(kept.size, range.size);
    }
  }
  std::map<uint32_t, SharedBytes> sections;
  for (const auto& [key, range] : largest) {
    const cl_bitfield flags = range.space == Space::Constant ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    const Memory& memory = memory_[key] =
        range.image ? queue.allocate(*range.image, flags) : queue.allocate(range.size, flags);
    if (range.space != Space::Constant) continue;
    if (!sections.contains(range.index)) sections[range.index] = artifact.section(range.index);
    upload(queue, memory, range, sections[range.index]);
  }
}

}  // namespace camber::opencl
