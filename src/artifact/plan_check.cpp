#include "artifact/plan_check.h"

#include <algorithm>
#include <set>

#include "artifact/kernel_abi.h"
#include "artifact/size_bounds.h"

namespace camber {
namespace {

// Beyond any machine, and small enough that sums of such sizes cannot overflow.
constexpr uint64_t kMostBytes = uint64_t{1} << 44;

void check_tensors(const std::vector<TensorSpec>& tensors) {
  for (const TensorSpec& tensor : tensors) {
    if (tensor.dtype == DType::F16) reject("{} is float16 at the interface", in_quotes(tensor.name));
    if (tensor.bytes() > kMostBytes) reject("{} is too large", in_quotes(tensor.name));
  }
}

void check_interface(const Interface& interface) {
  check_tensors(interface.inputs);
  check_tensors(interface.outputs);
  check_tensors(interface.states);
  check_sizes(interface);
  const bool has_axis = !interface.outputs.empty() && !interface.outputs[0].shape.empty();
  const int64_t length = has_axis ? interface.outputs[0].shape.back() : -1;
  for (const OutputSlice& slice : interface.output_slices) {
    if (slice.start < 0 || slice.start > slice.stop || slice.stop > length) {
      reject("the slice {} lies outside the first output", in_quotes(slice.name));
    }
  }
}

class VariantCheck {
 public:
  VariantCheck(const Interface& interface, const Variant& variant, std::span<const uint64_t> section_sizes)
      : interface_(interface),
        inputs_(read_inputs(interface)),
        outputs_(written_outputs(interface)),
        variant_(variant),
        section_sizes_(section_sizes) {}

  void run() const {
    if (variant_.arena_bytes > kMostBytes) reject("the arena is too large");
    for (const Code& code : variant_.code) section(code.section);
    for (const Kernel& kernel : variant_.kernels) {
      if (kernel.scratch_bytes > kMostBytes) reject("the scratch of {} is too large", in_quotes(kernel.symbol));
    }
    for (const Launch& launch : variant_.launches) {
      if (launch.kernel >= variant_.kernels.size()) reject("launch {} has no kernel", in_quotes(launch.label));
      for (const Range& range : launch.ranges) check_range(range, launch);
    }
    check_written_whole(Space::Output, outputs_);
    check_written_whole(Space::NextState, interface_.states);
    check_loops();
  }

 private:
  struct Memory {
    uint64_t size;
    uint64_t alignment;
    bool writable;
  };

  static Memory tensor(const std::vector<TensorSpec>& tensors, uint32_t index, bool writable) {
    if (index >= tensors.size()) reject("tensor {} does not exist", index);
    return {tensors[index].bytes(), size_of(tensors[index].dtype), writable};
  }

  Memory section(uint32_t index) const {
    if (index >= section_sizes_.size()) reject("section {} does not exist", index);
    return {section_sizes_[index], abi::kAlignment, false};
  }

  Memory memory_of(const Range& range) const {
    switch (range.space) {
      case Space::Input: return tensor(inputs_, range.index, false);
      case Space::Output: return tensor(outputs_, range.index, true);
      case Space::State: return tensor(interface_.states, range.index, false);
      case Space::NextState: return tensor(interface_.states, range.index, true);
      case Space::Constant: return section(range.index);
      case Space::Arena: return {variant_.arena_bytes, abi::kAlignment, true};
    }
    reject("memory space {} does not exist", static_cast<int>(range.space));
  }

  static void check_image(const Image& image, const Range& range, const Launch& launch) {
    const bool is_private = range.space == Space::Arena || range.space == Space::Constant;
    if (!is_private || widened(image.dtype) != DType::F32 || range.size == 0 ||
        byte_size(image.dtype, {image.height, image.width, 4}) != range.size) {
      reject("launch {} has an image that does not match its range", in_quotes(launch.label));
    }
  }

  void check_range(const Range& range, const Launch& launch) const {
    const Memory memory = memory_of(range);
    if (range.offset > memory.size || range.size > memory.size - range.offset) {
      reject("launch {} reaches outside a buffer", in_quotes(launch.label));
    }
    if (range.offset % memory.alignment != 0) reject("launch {} has a misaligned range", in_quotes(launch.label));
    if (range.image) check_image(*range.image, range, launch);
    if (range.written && !memory.writable) reject("launch {} writes to read-only memory", in_quotes(launch.label));
  }

  void check_written_whole(Space space, const std::vector<TensorSpec>& tensors) const {
    std::multiset<std::tuple<uint64_t, uint64_t, uint32_t>> writes;
    for (const Launch& launch : variant_.launches) {
      for (const Range& range : launch.ranges) {
        if (range.space == space && range.written) writes.emplace(range.offset, range.size, range.index);
      }
    }
    std::vector<uint64_t> covered(tensors.size());
    for (const auto& [offset, size, index] : writes) {
      if (offset <= covered[index]) covered[index] = std::max(covered[index], offset + size);
    }
    for (size_t index = 0; index < tensors.size(); ++index) {
      if (covered[index] != tensors[index].bytes()) reject("{} is not written whole", in_quotes(tensors[index].name));
    }
  }

  void check_loops() const {
    const std::span launches = variant_.launches;
    std::vector<Loop> around = {{0, static_cast<uint32_t>(launches.size())}};
    uint32_t last_first = 0;
    for (const Loop& loop : variant_.loops) {
      while (around.size() > 1 && around.back().end <= loop.first) around.pop_back();
      if (loop.first < last_first || loop.first >= loop.end || loop.end > around.back().end) {
        reject("the loop over launches {} to {} is misplaced", loop.first, loop.end);
      }
      if (last_write_of(loop.condition, launches.first(loop.first)) == nullptr ||
          last_write_of(loop.condition, launches.first(loop.end).subspan(loop.first)) == nullptr) {
        reject("the condition of the loop at launch {} is not written both before it and in it", loop.first);
      }
      last_first = around.emplace_back(loop).first;
    }
  }

  const Interface& interface_;
  std::vector<TensorSpec> inputs_;
  std::vector<TensorSpec> outputs_;
  const Variant& variant_;
  std::span<const uint64_t> section_sizes_;
};

}  // namespace

bool is_understood(const Variant& variant) {
  const auto is_known = [](const Code& code) { return code.format <= CodeFormat::OpenClC; };
  if (variant.abi_version < abi::kOldestVersion || variant.abi_version > abi::kVersionWithSizes) return false;
  return variant.code.empty() || std::ranges::any_of(variant.code, is_known);
}

const Range* last_write_of(uint64_t offset, std::span<const Launch> launches) {
  const Range* last = nullptr;
  for (const Launch& launch : launches) {
    for (const Range& range : launch.ranges) {
      if (range.space != Space::Arena || !range.written || range.image) continue;
      if (offset >= range.offset && offset - range.offset < range.size) last = &range;
    }
  }
  return last;
}

void check_plan(const Plan& plan, std::span<const uint64_t> section_sizes) {
  for (const EmbeddedFile& file : plan.embedded) {
    if (file.section >= section_sizes.size()) reject("section {} does not exist", file.section);
  }
  check_interface(plan.interface);
  for (const Variant& variant : plan.variants) {
    if (is_understood(variant)) VariantCheck(plan.interface, variant, section_sizes).run();
  }
}

}  // namespace camber
