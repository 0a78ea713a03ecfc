#include "runtime/cuda/program.h"

#include <algorithm>
#include <charconv>

namespace camber::cuda {
namespace {

constexpr int kFirstProgrammaticArchitecture = 90;
constexpr std::string_view kTargetPrefix = "cuda:sm_";

// Takes the next number off the front of `text`, with whatever comes before it. It is 0 if there is none.
int take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  uint16_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

std::vector<uint32_t> sections_in(CodeFormat format, const Variant& variant) {
  std::vector<uint32_t> sections;
  for (const Code& code : variant.code) {
    if (code.format == format) sections.push_back(code.section);
  }
  return sections;
}

// A cubin runs on later chips of its own generation, and the driver compiles PTX for all others.
bool takes_cubins(const Gpu& gpu, const Variant& variant) {
  return gpu.architecture / 10 == architecture_of(variant) / 10 && !sections_in(CodeFormat::Cubin, variant).empty();
}

}  // namespace

std::string target_for(int architecture) { return formatted("{}{}", kTargetPrefix, architecture); }

int architecture_of(const Variant& variant) {
  std::string_view target = variant.target;
  return take_number(target);
}

bool starts_early(const Variant& variant) { return architecture_of(variant) >= kFirstProgrammaticArchitecture; }

// Any driver of a toolkit's major release loads its cubins. Its PTX needs the minor release too.
std::optional<std::string> driver_objection(const Gpu& gpu, const Variant& variant) {
  std::string_view toolchain = variant.toolchain;
  const int major = take_number(toolchain);
  const int needed = 1000 * major + (takes_cubins(gpu, variant) ? 0 : 10 * take_number(toolchain));
  int installed = 0;
  driver().version(&installed);
  if (installed >= needed) return std::nullopt;
  return formatted(
      "the variant {} was compiled by {} and needs a driver for CUDA {} on this GPU, but NVIDIA's driver here supports "
      "CUDA {} (update the driver, or compile with an NVRTC no newer than it)",
      printable(variant.target), printable(variant.toolchain), version_text(needed), version_text(installed));
}

Program::Program(Stream& stream, const Artifact& artifact, const Variant& variant) {
  const Current current(stream.context());
  cores_ = attribute_of(stream.context().gpu().handle, kAttributeMultiprocessors);
  if (starts_early(variant))
    shared_bytes_of_core_ = attribute_of(stream.context().gpu().handle, kAttributeSharedBytesOfCore);
  upload_constants(stream, artifact, variant);
  load_modules(stream.context(), artifact, variant);
  for (const Kernel& kernel : variant.kernels) {
    if (kernel.module >= modules_.size()) {
      reject("{} is damaged: its code lacks the kernel {}", in_quotes(artifact.name()), in_quotes(kernel.symbol));
    }
    functions_.push_back(function_in(stream.context(), modules_[kernel.module], kernel.symbol.c_str()));
    const auto most = static_cast<unsigned>(std::max<uint64_t>(kernel.scratch_bytes, shared_bytes_of_core_ / 2));
    if (most > kPlainSharedBytes) driver().set_function_attribute(functions_.back(), kFunctionSharedBytes, most);
  }
}

// Blocks that start early go wherever there is room, and so would crowd together on the first multiprocessors to have
// any. Asking for more shared memory than they use keeps them apart, which makes a matmul up to twice as quick.
unsigned Program::shared_bytes_for(const Variant& variant, const Launch& launch) const {
  constexpr uint64_t kMostSpreadBlocks = 2;
  const uint64_t together = divide_up(uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2], cores_);
  const uint64_t least = together <= kMostSpreadBlocks ? shared_bytes_of_core_ / (together + 1) : 0;
  return static_cast<unsigned>(std::max(variant.kernels[launch.kernel].scratch_bytes, least));
}

Address Program::address_of(const Range& constant) const {
  const Constants& section = constants_.at(constant.index);
  return section.memory.get() + (constant.offset - section.offset);
}

void Program::upload_constants(Stream& stream, const Artifact& artifact, const Variant& variant) {
  std::map<uint32_t, std::pair<uint64_t, uint64_t>> extents;
  for (const Launch& launch : variant.launches) {
    for (const Range& range : launch.ranges) {
      if (range.space != Space::Constant) continue;
      auto& [start, end] = extents.try_emplace(range.index, range.offset, 0).first->second;
      start = std::min(start, range.offset / kMemoryAlignment * kMemoryAlignment);
      end = std::max(end, range.offset + range.size);
    }
  }
  for (const auto& [section, extent] : extents) {
    const auto [start, end] = extent;
    const SharedBytes bytes = artifact.section(section);
    const Constants& placed = constants_.emplace(section, Constants{start, stream.allocate(end - start)}).first->second;
    if (end > start) driver().upload(placed.memory.get(), bytes.data() + start, end - start, stream.get());
    driver().wait_for_stream(stream.get());
  }
}

void Program::load_modules(const Context& context, const Artifact& artifact, const Variant& variant) {
  const std::vector<uint32_t> cubins = sections_in(CodeFormat::Cubin, variant);
  const std::vector<uint32_t> texts = sections_in(CodeFormat::Ptx, variant);
  const bool tries_cubins = takes_cubins(context.gpu(), variant);
  const auto load = [&](ModuleHandle* module, size_t index) {
    if (tries_cubins) {
      // Tegra chips promise to run only their very own cubins.
      const Result result = driver().load_module.unchecked(module, artifact.section(cubins[index]).data());
      if (result != kNoBinaryForGpu || index >= texts.size()) return driver().load_module.check(result);
    }
    const SharedBytes text = artifact.section(texts[index]);
    if (!text.text().ends_with('\0')) reject("{} is damaged: its PTX has no end", in_quotes(artifact.name()));
    driver().load_module(module, text.data());
  };
  for (size_t index = 0; index < (tries_cubins ? cubins : texts).size(); ++index) {
    modules_.emplace_back(context, load, index);
  }
}

}  // namespace camber::cuda
