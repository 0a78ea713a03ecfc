#include "compiler/backends/backend.h"

#include "compiler/backends/gpu/float16.h"
#include "compiler/backends/gpu/micro_kernels.h"
#include "compiler/backends/gpu/program.h"
#include "compiler/backends/opencl/dialects.h"

namespace camber::codegen {
namespace {

// The driver builds the kernels, so the artifact holds their source.
class DriversCompiler final : public Toolchain {
 public:
  std::string version() const override { return "OpenCL C 1.2"; }

  std::vector<CodePiece> build(std::vector<SourceFile> sources, int /*jobs*/, KernelCache& /*cache*/,
                               const std::function<void(int, int)>& /*progress*/) const override {
    std::vector<CodePiece> pieces;
    for (SourceFile& source : sources)
      pieces.push_back({CodeFormat::OpenClC, SharedBytes::adopt(std::move(source.text))});
    return pieces;
  }
};

class OpenClBackend final : public Backend {
 public:
  // At `fast`, each contraction's row has a twin that keeps its operands in float16. Being first, that one wins.
  OpenClBackend() {
    const std::vector<gpu::Row> exact = gpu::float32_rows(true);
    for (gpu::Row row : exact) {
      if ((row.operations & kMatMul) == 0 || row.absorbs != nullptr) continue;
      row.arithmetic = ir::kFloat16Arithmetic;
      row.precision = Precision::Fast;
      row.accepts = gpu::suits_float16;
      rows_.push_back(row);
    }
    rows_.insert(rows_.end(), exact.begin(), exact.end());
  }

  std::vector<std::string> names() const override { return {"opencl"}; }

  // One form for desktop GPUs, and one for Adreno and Mali. The runtime chooses between them.
  std::vector<Target> targets_named(const std::string& name, const PresentGpu& /*present_gpu*/) const override {
    if (name != "opencl") return {};
    return {{.name = "opencl",
             .kind = Target::Kind::Gpu,
             .features = kUniformBarriers,
             .cores = 128,
             .threads = 256,
             .lanes = 32,
             .registers = 64,
             .shared_bytes = 32 << 10,  // what OpenCL promises
             .fused_bytes = 12 << 10,
             .launch_cost = 36 << 10},
            {.name = "opencl:images",
             .kind = Target::Kind::Gpu,
             .features = kImages,
             .cores = 64,
             .threads = 64,
             .lanes = 32,
             .registers = 48,
             .launch_cost = 36 << 10}};
  }

  std::optional<std::string> present_target(const PresentGpu& present_gpu) const override {
    return present_gpu("opencl") ? std::optional<std::string>("opencl") : std::nullopt;
  }

  std::span<const passes::Pass> passes() const override { return gpu::passes(); }
  MicroKernels micro_kernels() const override { return pointers_to(rows_); }

  Program emit(const Schedule& schedule) const override {
    return gpu::emit_program(schedule, opencl_dialect(schedule.target.has(kImages)));
  }

  std::unique_ptr<Toolchain> toolchain(const Target& /*target*/) const override {
    return std::make_unique<DriversCompiler>();
  }

 private:
  std::vector<gpu::Row> rows_;
};

}  // namespace

const Backend& opencl_backend() {
  static const OpenClBackend kBackend;
  return kBackend;
}

}  // namespace camber::codegen
