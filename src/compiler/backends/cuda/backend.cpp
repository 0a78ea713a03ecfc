#include "compiler/backends/backend.h"

#include <algorithm>
#include <array>

#include "compiler/backends/cuda/bytes.h"
#include "compiler/backends/cuda/dialect.h"
#include "compiler/backends/cuda/nvrtc.h"
#include "compiler/backends/cuda/pipelined.h"
#include "compiler/backends/gpu/attention.h"
#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/float16.h"
#include "compiler/backends/gpu/micro_kernels.h"
#include "compiler/backends/gpu/program.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen {
namespace {

// The typical chip of an architecture. One that has no row gets the defaults.
struct Chip {
  int architecture = 0;
  int64_t multiprocessors = 64;
};

constexpr auto kChips = std::to_array<Chip>({
    {75, 40},    // T4
    {80, 108},   // A100
    {87, 16},    // Jetson Orin
    {90, 132},   // H100
    {100, 132},  // B200
    {103, 132},  // B300
    {110, 16},   // Jetson Thor
});

Features features_of(int architecture) {
  Features features = kFloat16Mma | kShuffles;
  if (architecture >= 80) features |= kAsyncCopies | kTf32Mma;
  if (architecture == CudaTarget::kHopper) features |= kWarpgroupMma;
  return features;
}

Target target_of(const CudaTarget& cuda) {
  const auto* const row = std::ranges::find(kChips, cuda.architecture, &Chip::architecture);
  return {.name = cuda.name(),
          .kind = Target::Kind::Gpu,
          .features = features_of(cuda.architecture),
          .cores = (row == kChips.end() ? Chip() : *row).multiprocessors,
          .threads = 256,
          .lanes = 32,
          .registers = 64,
          .cache_bytes = 16 << 20,
          .shared_bytes = 48 << 10,                                // what a block may use on every chip without asking
          .staged_bytes = cuda.architecture >= 80 ? 99 << 10 : 0,  // and on every later one by asking
          .fused_bytes = 12 << 10,
          .launch_cost = 36 << 10};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend() : rows_(gpu::float32_rows(false)) {
    rows_.push_back({{.name = "mma_matmul",
                      .operations = kMatMul | kDenseConvolution,
                      .arithmetic = ir::kFloat16Arithmetic,
                      .precision = Precision::Fast,
                      .needs = kFloat16Mma,
                      .accepts = gpu::suits_mma,
                      .pack = pack_depth_inside,
                      .cost = [](const Site&) { return gpu::kMmaCost; },
                      .tilings = gpu::mma_tilings},
                     gpu::write_mma});
    rows_.push_back({{.name = "pipelined_matmul",
                      .operations = kMatMul | kDenseConvolution,
                      .arithmetic = ir::kFloat16Arithmetic,
                      .precision = Precision::Fast,
                      .needs = kFloat16Mma | kAsyncCopies,
                      .accepts = gpu::suits_mma,
                      .pack = pack_depth_inside,
                      .cost = gpu::float16_pipeline_cost,
                      .tilings = gpu::float16_pipelines,
                      .depth_parts = gpu::float16_depth_parts},
                     gpu::write_pipelined});
    rows_.push_back({{.name = "tf32_matmul",
                      .operations = kMatMul | kDenseConvolution,
                      .needs = kTf32Mma | kAsyncCopies,
                      .accepts = gpu::suits_tf32,
                      .pack = pack_depth_inside,
                      .cost = gpu::tf32_cost,
                      .tilings = gpu::tf32_pipelines,
                      .depth_parts = gpu::tf32_depth_parts},
                     gpu::write_pipelined});
    rows_.push_back({{.name = "int8_matmul",
                      .operations = kMatMul | kDenseConvolution,
                      .arithmetic = {DType::U8, DType::I8, DType::I32},
                      .accepts = gpu::suits_byte_mma,
                      .pack = gpu::pack_bytes,
                      .cost = [](const Site&) { return gpu::kMmaCost / 2; },
                      .tilings = gpu::mma_tilings},
                     gpu::write_byte_mma});
    rows_.push_back({{.name = "mma_attention",
                      .operations = kMatMul,
                      .arithmetic = ir::kFloat16Arithmetic,
                      .precision = Precision::Fast,
                      .needs = kFloat16Mma | kShuffles,
                      .accepts = gpu::suits_mma_attention,
                      .absorbs = gpu::absorbed_by_attention,
                      .cost = [](const Site&) { return 0.05; },
                      .tilings = gpu::attention_tilings},
                     gpu::write_mma_attention});
    rows_.push_back({{.name = "pipelined_attention",
                      .operations = kMatMul,
                      .arithmetic = ir::kFloat16Arithmetic,
                      .precision = Precision::Fast,
                      .needs = kFloat16Mma | kShuffles | kAsyncCopies,
                      .accepts = gpu::suits_mma_attention,
                      .absorbs = gpu::absorbed_by_attention,
                      .cost = gpu::pipelined_attention_cost,
                      .tilings = gpu::attention_pipelines},
                     gpu::write_pipelined_attention});
  }

  std::vector<std::string> names() const override { return {"cuda", "cuda:sm_XX"}; }

  std::vector<Target> targets_named(const std::string& name, const PresentGpu& present_gpu) const override {
    const std::optional<CudaTarget> cuda =
        CudaTarget::named(name == "cuda" ? present_target(present_gpu).value_or(CudaTarget().name()) : name);
    if (!cuda) return {};
    if (cuda->architecture < CudaTarget::kOldest)
      reject("{} is too old: camber needs {} or newer", name, CudaTarget().name());
    return {target_of(*cuda)};
  }

  // A GPU that is newer than NVRTC runs the PTX of the newest architecture that NVRTC knows.
  std::optional<std::string> present_target(const PresentGpu& present_gpu) const override {
    const std::optional<CudaTarget> present = CudaTarget::named(present_gpu("cuda").value_or(""));
    if (!present || present->architecture < CudaTarget::kOldest) return std::nullopt;
    CudaTarget best;
    for (const Nvrtc nvrtc(*present); const int known : nvrtc.architectures()) {
      if (known <= present->architecture) best.architecture = known;
    }
    return best.name();
  }

  std::span<const passes::Pass> passes() const override { return gpu::passes(); }
  MicroKernels micro_kernels() const override { return pointers_to(rows_); }
  Program emit(const Schedule& schedule) const override { return gpu::emit_program(schedule, cuda_dialect()); }

  std::unique_ptr<Toolchain> toolchain(const Target& target) const override {
    return std::make_unique<Nvrtc>(CudaTarget::named(target.name).value());
  }

 private:
  std::vector<gpu::Row> rows_;
};

}  // namespace

const Backend& cuda_backend() {
  static const CudaBackend kBackend;
  return kBackend;
}

}  // namespace camber::codegen
