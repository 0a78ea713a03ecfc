#include "runtime/plug_in/tensors.h"

#include <algorithm>
#include <set>

#include "runtime/opencl/fit.h"

namespace camber::plug_in {
namespace {

constexpr size_t kChannels = 4;

}  // namespace

Tensors::Tensors(DriverQueue& queue, const Artifact& artifact, const Variant& variant)
    : queue_(queue), are_joined_(queue.has_addresses() && variant.target != opencl::kImagesTarget) {
  std::set<uint32_t> sections;
  for (const Launch& launch : variant.launches) {
    for (const Range& range : launch.ranges) {
      if (range.space == Space::Constant) sections.insert(range.index);
      if (range.space != Space::Arena && range.space != Space::Constant) continue;
      const uint64_t start = are_joined_ ? 0 : range.offset;
      Range& whole = parts_[key_of(range)].range;
      whole = {range.space, range.index, start, std::max(whole.size, range.offset + range.size - start),
               false,       range.image};
    }
  }
  for (auto& [key, part] : parts_) allocate(part);
  for (const uint32_t section : sections) {
    artifact.read_in_pieces(section, [&](uint64_t offset, std::span<const std::byte> piece) {
      for (auto& [key, part] : parts_) {
        if (part.range.space == Space::Constant && part.range.index == section) upload(part, offset, piece);
      }
    });
  }
}

const std::byte* Tensors::operator[](const Range& range) const {
  const Part& part = parts_.at(key_of(range));
  return part.memory.get() + (range.offset - part.range.offset);
}

// An image is widened until its rows are aligned. The new texels stay zero, which is what a kernel reads outside one.
void Tensors::allocate(Part& part) {
  part.allocation = {.size = part.range.size};
  if (const std::optional<Image>& image = part.range.image) {
    const size_t texel = kChannels * size_of(image->dtype);
    const size_t pitch = round_up(image->width * texel, std::max(queue_.driver().table().image_row_alignment, texel));
    part.allocation = {pitch * image->height, pitch / texel, image->height, texel / kChannels};
  }
  part.memory = queue_.allocate(part.allocation);
  if (part.range.image && part.range.space == Space::Arena)
    queue_.write(part.memory.get(), std::vector<std::byte>(part.allocation.size));
}

void Tensors::upload(Part& part, uint64_t offset, std::span<const std::byte> piece) {
  const Range& range = part.range;
  const uint64_t first = std::max(offset, range.offset);
  const uint64_t end = std::min(offset + piece.size(), range.offset + range.size);
  if (first >= end) return;
  std::span bytes = piece.subspan(first - offset, end - first);
  if (!range.image) return queue_.write(part.memory.get() + (first - range.offset), bytes);

  const size_t pitch = part.allocation.size / part.allocation.height;
  const size_t row = range.image->width * kChannels * part.allocation.channel_bytes;
  ensure(range.size <= row * range.image->height, "a constant fits its image");
  part.texels.resize(part.allocation.size);
  for (size_t at = first - range.offset; !bytes.empty();) {
    const size_t length = std::min(row - at % row, bytes.size());
    std::ranges::copy(bytes.first(length), part.texels.data() + at / row * pitch + at % row);
    bytes = bytes.subspan(length);
    at += length;
  }
  if (end == range.offset + range.size) queue_.write(part.memory.get(), std::exchange(part.texels, {}));
}

}  // namespace camber::plug_in
