#include "runtime/opencl/fit.h"

#include <algorithm>

#include "base/error.h"

namespace camber::opencl {
namespace {

struct Demand {
  uint64_t wanted;
  uint64_t limit;
  const char* what;
};

std::vector<Demand> demands_of(const Launch& launch, const Variant& variant, const Limits& limits) {
  const auto count_images = [&](bool written) -> uint64_t {
    return std::ranges::count_if(launch.ranges,
                                 [&](const Range& range) { return range.image && range.written == written; });
  };
  std::vector<Demand> demands = {
      {variant.target == kImagesTarget ? 1 : launch.block[0], limits.work_group, "items in a work-group"},
      {variant.kernels[launch.kernel].scratch_bytes, limits.local_bytes, "bytes of local memory"},
      {launch.ranges.size(), limits.parameters, "arguments"},
      {count_images(false), limits.read_images, "images to read"},
      {count_images(true), limits.written_images, "images to write"}};
  for (const Range& range : launch.ranges) {
    demands.push_back({range.size, limits.allocation_bytes, "bytes in one allocation"});
    if (!range.image) continue;
    demands.push_back({range.image->width, limits.image_width, "texels across an image"});
    demands.push_back({range.image->height, limits.image_height, "rows in an image"});
  }
  return demands;
}

}  // namespace

void check_launches(const Artifact& artifact, const Variant& variant, size_t program_count) {
  const auto is_whole = [](const Range& range) {
    return range.offset == 0 || range.space == Space::Arena || range.space == Space::Constant;
  };
  for (const Launch& launch : variant.launches) {
    const bool is_flat = launch.grid[1] == 1 && launch.grid[2] == 1 && launch.block[1] == 1 && launch.block[2] == 1;
    if (variant.kernels[launch.kernel].module >= program_count || !is_flat || launch.block[0] == 0 ||
        !std::ranges::all_of(launch.ranges, is_whole)) {
      reject("{} is damaged: no driver can run its launch {}", in_quotes(artifact.name()), in_quotes(launch.label));
    }
  }
}

std::optional<std::string> find_misfit(const Hardware& hardware, const Variant& variant) {
  for (const Launch& launch : variant.launches) {
    if (variant.kernels[launch.kernel].uses_float64 && !hardware.has_float64) {
      return describe_misfit(hardware, variant, launch, "float64, but the device lacks cl_khr_fp64");
    }
    for (const auto& [wanted, limit, what] : demands_of(launch, variant, hardware.limits)) {
      if (wanted <= limit) continue;
      return describe_misfit(hardware, variant, launch, formatted("{} {}, but the limit is {}", wanted, what, limit));
    }
  }
  return std::nullopt;
}

std::string describe_misfit(const Hardware& hardware, const Variant& variant, const Launch& launch,
                            const std::string& lack) {
  return formatted("{} ({}) cannot run the {} form: the layer {} needs {}", hardware.name, printable(hardware.model),
                   variant.target == kImagesTarget ? "images" : "buffers", in_quotes(launch.label), lack);
}

}  // namespace camber::opencl
