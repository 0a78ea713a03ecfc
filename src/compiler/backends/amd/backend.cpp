#include "compiler/backends/backend.h"

#include <algorithm>
#include <array>

#include "compiler/backends/amd/dialect.h"
#include "compiler/backends/amd/toolchain.h"
#include "compiler/backends/amd/wmma.h"
#include "compiler/backends/gpu/float16.h"
#include "compiler/backends/gpu/micro_kernels.h"
#include "compiler/backends/gpu/program.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen {
namespace {

constexpr std::string_view kPrefix = "amd:";

// cmake/AmdCode.cmake builds the runtime's own kernels for the same chips.
struct Chip {
  std::string_view name;
  int64_t compute_units;
};

constexpr auto kChips = std::to_array<Chip>({
    {"gfx1100", 96},  // RX 7900
    {"gfx1101", 60},  // RX 7800
    {"gfx1102", 32},  // RX 7600
    {"gfx1103", 12},  // 780M
    {"gfx1150", 16},  // 890M
    {"gfx1151", 40},  // 8060S
    {"gfx1200", 32},  // RX 9060, as in comma's USB GPU
    {"gfx1201", 64},  // RX 9070
});

class AmdBackend final : public Backend {
 public:
  AmdBackend() : rows_(gpu::float32_rows(false)) {
    rows_.push_back({{.name = "wmma_matmul",
                      .operations = kMatMul | kDenseConvolution,
                      .arithmetic = ir::kFloat16Arithmetic,
                      .precision = Precision::Fast,
                      .needs = kFloat16Mma,
                      .loops_over_barriers = true,
                      .accepts = gpu::suits_mma,
                      .pack = pack_depth_inside,
                      .cost = [](const Site&) { return 0.125; },
                      .tilings = amd::wmma_tilings},
                     amd::write_wmma});
  }

  std::vector<std::string> names() const override { return {"amd:gfxXXXX"}; }

  std::vector<Target> targets_named(const std::string& name, const PresentGpu& /*present_gpu*/) const override {
    if (name != "amd" && !name.starts_with(kPrefix)) return {};
    const auto* const chip = std::ranges::find(kChips, name.substr(std::min(name.size(), kPrefix.size())), &Chip::name);
    if (chip == kChips.end()) {
      reject("unknown target {}; those for AMD are {}", in_quotes(name),
             joined(kChips, ", ", [](const Chip& each) { return formatted("{}{}", kPrefix, each.name); }));
    }
    return {{.name = name,
             .kind = Target::Kind::Gpu,
             .features = kFloat16Mma | kShuffles,
             .cores = chip->compute_units,
             .threads = 256,
             .lanes = 32,
             .registers = 64,
             .shared_bytes = 64 << 10,
             .fused_bytes = 12 << 10,
             .launch_cost = 36 << 10,
             .architecture = chip->name}};
  }

  // Only a plug-in's driver reaches such a GPU, and `auto` takes none.
  std::optional<std::string> present_target(const PresentGpu& /*present_gpu*/) const override { return std::nullopt; }

  std::unique_ptr<Toolchain> toolchain(const Target& target) const override {
    return std::make_unique<amd::HipClang>(target);
  }
  Program emit(const Schedule& schedule) const override { return gpu::emit_program(schedule, amd::hip_dialect()); }
  MicroKernels micro_kernels() const override { return pointers_to(rows_); }
  std::span<const passes::Pass> passes() const override { return gpu::passes(); }

 private:
  std::vector<gpu::Row> rows_;
};

}  // namespace

const Backend& amd_backend() {
  static const AmdBackend kBackend;
  return kBackend;
}

}  // namespace camber::codegen
